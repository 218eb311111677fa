//! The one way to lock orders.
//!
//! Locks are taken in one order everywhere: payments' references, then orders, then seckills, then
//! discount codes, then products, and within each kind by its key.

use std::collections::HashSet;

use crate::{
    common::{
        error::Result,
        ids::{OrderId, Sku},
    },
    domain::{
        catalog::stock,
        discount::uses,
        order::{
            Order, Orders,
            read::{self, Loaded},
        },
    },
    infra::db::{Conn, Locking, Tx, prelude::*, schema::orders},
};

/// Returns the orders that it has locked, which leaves out those that do not exist.
///
/// Read the orders and Postgres's clock in later statements. A statement that waited for a lock
/// sees other tables as they were before, and a deadline may pass during the wait.
pub async fn rows(mut conn: &Conn, ids: &[OrderId], locking: Locking) -> Result<HashSet<OrderId>> {
    if ids.is_empty() {
        return Ok(HashSet::new());
    }
    let rows = orders::table.filter(orders::id.eq_any(ids)).order(orders::id);
    let rows = rows.select(orders::id).for_no_key_update();
    let locked: Vec<OrderId> = match locking {
        Locking::Wait => rows.load(&mut conn).await?,
        Locking::Skip => rows.skip_locked().load(&mut conn).await?,
    };
    Ok(HashSet::from_iter(locked))
}

/// Locks the orders, and then reads them and the clock, in one round trip.
pub async fn and_load(conn: &Conn, ids: &[OrderId], locking: Locking) -> Result<Loaded> {
    let (locked, loaded) = tokio::join!(biased; rows(conn, ids, locking), read::load(conn, ids));
    let locked = locked?;
    let mut loaded = loaded?;
    loaded.orders.retain(|order| locked.contains(&order.id));
    Ok(loaded)
}

/// Locks the sales, codes and products of these orders without waiting. Returns the orders that
/// cannot end now, because one of those rows is locked elsewhere.
pub async fn try_stock(
    service: &Orders,
    tx: &mut Tx,
    ending: Vec<&Order>,
) -> Result<HashSet<OrderId>> {
    let mut sale_ids = Vec::new();
    let mut codes = Vec::new();
    let mut skus = Vec::new();
    for order in &ending {
        sale_ids.extend(order.seckill_id);
        codes.extend(order.discount_code.clone());
        skus.extend(skus_in_stock(order).cloned());
    }
    let sales = service.sale_ledger.try_lock(tx, sale_ids).await?;
    let codes = uses::lock(tx, codes, Locking::Skip).await?;
    let products = stock::lock_with(tx, skus, Locking::Skip).await?;
    let is_blocked = |order: &&Order| {
        order.seckill_id.is_some_and(|id| !sales.contains(&id))
            || order.discount_code.as_ref().is_some_and(|code| !codes.contains_key(code))
            || skus_in_stock(order).any(|sku| !products.contains_key(sku))
    };
    Ok(ending.into_iter().filter(is_blocked).map(|order| order.id).collect())
}

/// The products whose stock the order moves. A fee that is in every order must not hold them all up.
fn skus_in_stock(order: &Order) -> impl Iterator<Item = &Sku> {
    order.lines.iter().filter(|line| line.holds_stock).map(|line| &line.sku)
}
