//! What orders need from seckills. Seckills build on orders, so they implement this trait, and
//! only they write their own tables.

use futures_util::future::BoxFuture;

use super::Order;
use crate::{
    common::{error::Result, ids::SaleId},
    domain::catalog::stock::Move,
    infra::db::Tx,
};

pub trait SaleLedger: Send + Sync {
    /// Updates the sales' counters for these orders' units, which are sold or released according to
    /// `how`. It runs in the transaction that ends the orders. Returns the sales that are still
    /// open: released units stay reserved for those sales, and do not return to the product's
    /// stock.
    fn settle<'a>(
        &'a self,
        tx: &'a mut Tx,
        ended: &'a [Order],
        how: Move,
    ) -> BoxFuture<'a, Result<Vec<SaleId>>>;

    /// Locks these sales, skipping any that another transaction has locked. Returns those it
    /// locked.
    fn try_lock<'a>(
        &'a self,
        tx: &'a mut Tx,
        ids: Vec<SaleId>,
    ) -> BoxFuture<'a, Result<Vec<SaleId>>>;

    /// Tells the seckills that a change to one of their orders has been committed.
    fn notify(&self);
}
