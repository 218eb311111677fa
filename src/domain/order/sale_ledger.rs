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
    /// Counts the units of these orders as sold or returned, in the transaction that ends them.
    /// Returns the sales that are still open, which keep what is returned to them.
    fn settle<'a>(
        &'a self,
        tx: &'a mut Tx,
        ended: &'a [Order],
        how: Move,
    ) -> BoxFuture<'a, Result<Vec<SaleId>>>;

    /// Locks those of these sales that nobody else has locked, and returns them.
    fn try_lock<'a>(
        &'a self,
        tx: &'a mut Tx,
        ids: Vec<SaleId>,
    ) -> BoxFuture<'a, Result<Vec<SaleId>>>;

    /// Tells the seckills that a change to one of their orders has been committed.
    fn notify(&self);
}
