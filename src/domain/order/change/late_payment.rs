//! Whether a payment that arrives after its order has expired can still pay it.

use std::collections::HashMap;

use crate::{
    common::{
        error::{Result, Server},
        ids::Sku,
    },
    domain::{
        catalog::{ProductRow, stock},
        discount::uses,
        order::{Order, Status, purchases::Purchases, write::OrderWrites},
    },
    infra::db::{Locking, Tx, prelude::*, statement},
};

/// Whether the order has expired and can have its units and its code's use again, within its
/// customer's limits. This locks its code and its products, so that the answer holds until the commit.
pub async fn can_retake_units(
    tx: &mut Tx,
    writes: &mut OrderWrites<'_>,
    order: &Order,
) -> Result<bool> {
    // A seckill's units have gone back to its sale, and an erased customer's order has no address.
    if order.status != Status::Expired || order.seckill_id.is_some() || order.customer.is_erased() {
        return Ok(false);
    }
    let skus = Vec::from_iter(order.lines.iter().map(|line| line.sku.clone()));
    uses::lock(tx, Vec::from_iter(order.discount_code.clone()), Locking::Wait).await?;
    lock_with_limited_groups(tx, skus.clone()).await?;
    // If the order expired just now, what it held must be back before anything is counted. That
    // locks rows too, so it comes after all of them have been locked in their usual order.
    writes.defer(tx).await?;
    tx.send_deferred().await?;

    if let Some(code) = &order.discount_code
        && !uses::can_retake(tx, code, order.customer_id).await?
    {
        return Ok(false);
    }
    let products = stock::lock(tx, skus).await?;
    if !order.lines.iter().all(|line| is_available(order, &line.sku, &products)) {
        return Ok(false);
    }
    fits_limits(tx, order, &products).await
}

/// Fails if the answer depends on an overdue order that another transaction has locked. That one may
/// be waiting for these products, so this transaction must end before it can be told.
async fn fits_limits(
    tx: &mut Tx,
    order: &Order,
    products: &HashMap<Sku, ProductRow>,
) -> Result<bool> {
    let customer = order.customer_id;
    let purchases = Purchases::load(tx, [customer].into(), products, order.created_at).await?;
    let fits = purchases.check(customer, &order.lines, products, order.created_at).is_ok();
    if !fits && purchases.is_in_doubt(customer) {
        return Err(Server::Rushcart.unavailable("another order of this customer is just ending"));
    }
    Ok(fits)
}

/// Locks the products, and every other product that their limits count. No checkout or late payment
/// can then add to those counts.
async fn lock_with_limited_groups(tx: &mut Tx, skus: Vec<Sku>) -> Result<()> {
    statement(
        "SELECT FROM products
         WHERE sku = ANY ($skus) OR product_group = ANY (ARRAY(
             SELECT product_group FROM products WHERE sku = ANY ($skus) AND max_per_customer IS NOT NULL))
         ORDER BY sku FOR NO KEY UPDATE",
    )
    .bind("skus", skus)
    .execute(tx)
    .await?;
    Ok(())
}

fn is_available(order: &Order, sku: &Sku, products: &HashMap<Sku, ProductRow>) -> bool {
    let holding = order.lines.iter().filter(|line| line.sku == *sku && line.holds_stock);
    let units: i32 = holding.map(|line| line.quantity).sum();
    // These lines move stock even if the product has stopped tracking it since.
    products
        .get(sku)
        .is_some_and(|product| product.is_on_open_sale() && product.unreserved() >= units)
}
