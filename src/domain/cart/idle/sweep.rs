//! The worker that marks idle carts, and sends `cart.abandoned` for them.
//!
//! It prices a cart without locking it, and marks it only if it is still at that version. The event
//! commits with the mark, so it is sent once however many instances sweep.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::Uuid;

use super::{IdleCarts, event};
use crate::{
    common::{error::Result, ids::CustomerId, money::Money},
    domain::{
        account::Customer,
        cart::{Cart, Contents, PricedCart, customer},
    },
    infra::db::{self, Tx, prelude::*, schema::customers, statement},
};

const BATCH_SIZE: i64 = 200;

struct LeftCart {
    contents: Arc<Contents>,
    priced: PricedCart,
}

impl LeftCart {
    /// Returns `None` for a cart without lines, which is marked only so that it is not read again.
    fn worth(&self) -> Option<Money> {
        (!self.contents.lines.is_empty()).then_some(self.priced.total)
    }
}

impl IdleCarts {
    pub(super) async fn sweep(self: Arc<Self>) -> Result<()> {
        let mut after = CustomerId::default();
        loop {
            let due = self.due_carts(after).await?;
            let Some(&last) = due.last() else { return Ok(()) };
            after = last;
            let carts = self.price(&due).await?;
            let mut tx = self.infra.db.begin().await?;
            let marked = self.mark(&mut tx, &carts).await?;
            if self.sends_events() {
                self.announce(&mut tx, &carts, &marked).await?;
            }
            tx.commit().await?;
        }
    }

    /// Finds the next carts that have become idle, and those that an instance without the setting
    /// has marked but not announced.
    async fn due_carts(&self, after: CustomerId) -> Result<Vec<CustomerId>> {
        let due = statement(
            "(SELECT customer_id FROM carts
              WHERE idle_since IS NULL AND customer_id > $after
                AND coalesce(changed_at, (SELECT carts_timed_since FROM shop))
                    <= now() - make_interval(secs => $seconds)
              ORDER BY customer_id LIMIT $batch_size)
             UNION ALL
             (SELECT customer_id FROM carts
              WHERE $announces AND idle_worth IS NOT NULL AND NOT idle_announced
                AND customer_id > $after AND idle_since <= now() - make_interval(secs => $seconds)
              ORDER BY customer_id LIMIT $batch_size)
             ORDER BY customer_id LIMIT $batch_size",
        )
        .bind("after", after)
        .bind("seconds", self.idle_after().as_secs_f64())
        .bind("announces", self.sends_events())
        .bind("batch_size", BATCH_SIZE);
        Ok(due.returns::<Uuid>().load(&mut self.infra.db.conn().await?).await?)
    }

    async fn price(&self, ids: &[CustomerId]) -> Result<HashMap<CustomerId, LeftCart>> {
        let stored = customer::read(&mut *self.infra.db.conn().await?, ids).await?;
        let mut carts = HashMap::with_capacity(stored.len());
        for (id, contents) in stored {
            let priced = self.carts.priced(&Cart::of_customer(id, contents.clone())).await?;
            carts.insert(id, LeftCart { contents, priced });
        }
        Ok(carts)
    }

    /// Marks the carts that are still as they were priced, and returns their customers' ids.
    async fn mark(
        &self,
        tx: &mut Tx,
        carts: &HashMap<CustomerId, LeftCart>,
    ) -> Result<Vec<CustomerId>> {
        // The time is checked again, because a cart may have changed before it was read.
        let mark = statement(
            "WITH unchanged AS (
                 SELECT customer_id, since, worth, priced.currency
                 FROM carts
                 JOIN unnest($ids::uuid[], $versions::integer[], $worths::bigint[], $currencies::text[])
                     AS priced (customer_id, version, worth, currency) USING (customer_id, version),
                 coalesce(changed_at, (SELECT carts_timed_since FROM shop)) AS since
                 WHERE since <= now() - make_interval(secs => $seconds)
                   AND (idle_since IS NULL OR ($announces AND NOT idle_announced))
                 FOR NO KEY UPDATE OF carts SKIP LOCKED
             )
             UPDATE carts
             SET idle_since = since, idle_worth = worth, idle_currency = unchanged.currency,
                 idle_announced = $announces
             FROM unchanged WHERE carts.customer_id = unchanged.customer_id
             RETURNING carts.customer_id",
        )
        .bind_each("ids", carts.keys().copied())
        .bind_each("versions", carts.values().map(|cart| cart.contents.version))
        .bind_each("worths", carts.values().map(|cart| cart.worth().map(|worth| worth.amount)))
        .bind_each("currencies", carts.values().map(|cart| cart.worth().map(|worth| worth.currency)))
        .bind("seconds", self.idle_after().as_secs_f64())
        .bind("announces", self.sends_events());
        Ok(mark.returns::<Uuid>().load(tx).await?)
    }

    async fn announce(
        &self,
        tx: &mut Tx,
        carts: &HashMap<CustomerId, LeftCart>,
        marked: &[CustomerId],
    ) -> Result<()> {
        let owners = customers::table.filter(customers::id.eq_any(marked));
        let owners: Vec<Customer> = owners.select(Customer::as_select()).load(tx).await?;
        let now = db::now(tx).await?;
        let mut events = Vec::new();
        for owner in &owners {
            if let Some(cart) = carts.get(&owner.id).filter(|cart| cart.worth().is_some()) {
                events.push(event::abandoned(owner, &cart.contents, &cart.priced, now));
            }
        }
        self.events.publish(tx, &events)
    }
}
