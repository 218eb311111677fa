//! Keeps a sale's counters in step with its orders as they are paid, expire or are cancelled.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use super::{in_postgres::sales, topics};
use crate::{
    common::{
        error::{Error, Result},
        ids::SaleId,
    },
    domain::{
        catalog::stock::Move,
        order::{Order, SaleLedger},
    },
    infra::{
        db::{Tx, prelude::*, schema::seckills},
        pubsub::Hub,
    },
};

/// The `SaleLedger` that `Orders` calls. It is separate from `Seckills` to avoid a reference cycle,
/// because `Seckills` holds `Orders`.
pub struct Ledger(pub Arc<Hub>);

impl SaleLedger for Ledger {
    fn settle<'a>(
        &'a self,
        tx: &'a mut Tx,
        ended: &'a [Order],
        how: Move,
    ) -> BoxFuture<'a, Result<Vec<SaleId>>> {
        settle(tx, ended, how).boxed()
    }

    fn try_lock<'a>(
        &'a self,
        tx: &'a mut Tx,
        ids: Vec<SaleId>,
    ) -> BoxFuture<'a, Result<Vec<SaleId>>> {
        let rows = seckills::table.filter(seckills::id.eq_any(ids)).select(seckills::id);
        async move { Ok(rows.for_no_key_update().skip_locked().load(tx).await?) }.boxed()
    }

    fn notify(&self) {
        self.0.notify(topics::SALES_CHANGED.into());
    }
}

/// Adds these orders' units to their items' `returned` if `how` is `Move::Release`, or else to
/// `sold`. Returns the ids of those of their sales that have not closed.
async fn settle(tx: &mut Tx, ended: &[Order], how: Move) -> Result<Vec<SaleId>> {
    let ids: Vec<_> = ended.iter().filter_map(|order| order.seckill_id).collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut sales = sales::lock_all(tx, ids).await?;
    for sale in &mut sales {
        let id = sale.id;
        let own_orders = ended.iter().filter(|order| order.seckill_id == Some(id));
        for line in own_orders.flat_map(|order| &order.lines) {
            let item = sale.items.iter_mut().find(|item| item.sku == line.sku);
            let item =
                item.ok_or_else(|| Error::internal("an order's line is no item of its sale"))?;
            let counter = if how == Move::Release { &mut item.returned } else { &mut item.sold };
            *counter += i64::from(line.quantity);
        }
    }
    sales::save_progress(tx, &mut sales).await?;
    Ok(sales.iter().filter(|sale| !sale.closed).map(|sale| sale.id).collect())
}
