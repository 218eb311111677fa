//! Carries out the transitions of `lifecycle`: the status, the stock and the timeline together.
//!
//! Rows are locked in one order everywhere: orders, then seckills, then products.

use std::{collections::HashSet, slice, sync::Arc};

use chrono::{DateTime, Utc};

use crate::domain::order::{
    Access, Order, Orders, Status, TimelineEvent,
    lifecycle::{self, Outcome, Trigger},
    query,
};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::OrderId,
    },
    domain::{
        audit_log::Action,
        catalog::stock::{self, Move, Moves},
    },
    infra::db::{Locking, Tx, prelude::*, schema::orders},
};

/// An order that the transaction has locked, and that is not overdue.
pub struct Locked {
    pub order: Order,
    /// Postgres's clock, read after the lock was acquired.
    pub now: DateTime<Utc>,
}

impl Orders {
    /// Locks an order, and expires it first if its deadline has passed.
    pub async fn lock(self: &Arc<Self>, tx: &mut Tx, id: OrderId) -> Result<Option<Locked>> {
        orders::table.find(id).select(orders::id).for_no_key_update().execute(tx).await?;
        let (mut found, now) = query::load(tx, &[id]).await?;
        if found.iter().any(|order| order.is_overdue(now)) {
            self.trigger(tx, &mut found, Trigger::Deadline, now).await?;
        }
        Ok(found.pop().map(|order| Locked { order, now }))
    }

    pub async fn lock_for(self: &Arc<Self>, access: &Access, id: OrderId) -> Result<(Tx, Locked)> {
        let mut tx = self.infra.db.begin().await?;
        let locked =
            self.lock(&mut tx, id).await?.filter(|locked| access.reaches(locked.order.customer.id));
        Ok((tx, locked.ok_or_else(not_found)?))
    }

    pub async fn cancel(self: &Arc<Self>, access: &Access, id: OrderId) -> Result<Order> {
        let (mut tx, Locked { mut order, now }) = self.lock_for(access, id).await?;
        let outcome = self.trigger(&mut tx, slice::from_mut(&mut order), Trigger::Cancel, now);
        match (outcome.await?, access.admin()) {
            (Outcome::Impossible, _) => return Err(impossible("cancelled", order.status).into()),
            (Outcome::Becomes(..), Some(actor)) => {
                actor.log(&mut tx, Action::OrderCancelled, order.number, "").await?;
            }
            _ => {}
        }
        tx.commit().await?;
        Ok(order)
    }

    /// What a new payment of the right amount would do. For an expired order this locks its
    /// products, so that the answer still holds when it is carried out.
    pub async fn payment_trigger(&self, tx: &mut Tx, order: &Order) -> Result<Trigger> {
        // An erased customer's order has nowhere to go.
        if order.status != Status::Expired
            || order.seckill_id.is_some()
            || order.customer.is_erased()
        {
            return Ok(Trigger::Payment { can_restock: false });
        }
        let products =
            stock::lock(tx, order.lines.iter().map(|line| line.sku.clone()).collect()).await?;
        let can_restock = order.lines.iter().all(|line| {
            products.get(&line.sku).is_some_and(|product| {
                product.is_on_open_sale() && product.available() >= line.quantity
            })
        });
        Ok(Trigger::Payment { can_restock })
    }

    /// The orders that [`Self::trigger`] would wait for, since their sale or one of their products
    /// is locked elsewhere. There are none for a caller that chooses to wait.
    pub(in crate::domain::order) async fn blocked(
        &self,
        tx: &mut Tx,
        orders: &[Order],
        locking: Locking,
    ) -> Result<HashSet<OrderId>> {
        if locking == Locking::Wait {
            return Ok(HashSet::new());
        }
        let sales = orders.iter().filter_map(|order| order.seckill_id).collect();
        let sales = self.sale_ledger.lock_free(tx, sales).await?;
        let skus =
            orders.iter().flat_map(|order| &order.lines).map(|line| line.sku.clone()).collect();
        let products = stock::lock_with(tx, skus, locking).await?;
        let is_blocked = |order: &&Order| {
            order.seckill_id.is_some_and(|id| !sales.contains(&id))
                || order.lines.iter().any(|line| !products.contains_key(&line.sku))
        };
        Ok(orders.iter().filter(is_blocked).map(|order| order.id).collect())
    }

    /// Applies one trigger to locked orders that all have the same status.
    pub async fn trigger(
        self: &Arc<Self>,
        tx: &mut Tx,
        locked: &mut [Order],
        trigger: Trigger,
        now: DateTime<Utc>,
    ) -> Result<Outcome> {
        let outcome = locked
            .first()
            .map_or(Outcome::Unchanged, |order| lifecycle::outcome(order.status, trigger));
        let Outcome::Becomes(status, how) = outcome else { return Ok(outcome) };
        for Order { head, .. } in &mut *locked {
            (head.status, head.version) = (status, head.version + 1);
            (head.ended_at, head.updated_at) = (Some(now), Some(now));
        }
        let ids: Vec<_> = locked.iter().map(|order| order.id).collect();
        let ended = (
            orders::status.eq(status),
            orders::version.eq(orders::version + 1),
            orders::ended_at.eq(now),
            orders::updated_at.eq(now),
        );
        diesel::update(orders::table.filter(orders::id.eq_any(ids))).set(ended).execute(tx).await?;
        self.record_change(tx, locked, TimelineEvent::reaching(status), "", now)?;
        self.move_units(tx, locked, how).await?;
        Ok(outcome)
    }

    async fn move_units(&self, tx: &mut Tx, ended: &[Order], how: Move) -> Result<()> {
        let open_sales = self.sale_ledger.settle(tx, ended, how).await?;
        let mut moves = Moves::default();
        for order in ended {
            // Units that return to an open sale stay reserved for it.
            let stays_in_sale =
                how == Move::Release && order.seckill_id.is_some_and(|id| open_sales.contains(&id));
            if !stays_in_sale {
                order.lines.iter().for_each(|line| moves.add(how, &line.sku, line.quantity));
            }
        }
        self.catalog.move_stock(tx, moves).await
    }
}

pub fn not_found() -> UserError {
    UserErrorCode::NotFound.because("There is no order with this id.").at("id")
}

pub(in crate::domain::order) fn impossible(verb: &str, status: Status) -> UserError {
    UserErrorCode::InvalidState
        .because(format!("An order that is {status} cannot be {verb}."))
        .at("id")
}
