//! The transaction that places guests' orders.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::{Integer, Text};

use super::{Caps, GuestCheckout, caps::Unpaid, cart::CartOrdered};
use crate::{
    common::error::Result,
    domain::{
        account::Customer,
        cart::guest::GuestCart,
        order::checkout::{OrderBatch, Placed, Terms, cart_empty},
    },
    infra::{
        db::{
            self, Conn, Locking, Tx,
            idempotency::{IdempotencyKey, UsedKeys},
            prelude::*,
            statement,
        },
        group_commit::{Job, Outcome, Progress},
        queue::OutboxMessage,
    },
};

pub(super) struct GuestOrder {
    pub guest_id: String,
    pub network: String,
    /// It gets its row with the order.
    pub customer: Customer,
    pub cart: GuestCart,
    pub key: IdempotencyKey,
    pub terms: Terms,
    pub caps: Caps,
}

impl GuestOrder {
    /// Neither a guest nor a network has a row to lock. Their checkouts take turns all the same.
    fn lock_names(&self) -> [String; 2] {
        [format!("guest {}", self.guest_id), format!("network {}", self.network)]
    }
}

impl Job for GuestOrder {
    type Owner = GuestCheckout;
    /// `None` if an earlier order has not been taken out of the cart yet.
    type Output = Option<Placed>;

    async fn commit_all(
        owner: &Arc<GuestCheckout>,
        mut tx: Tx,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<Outcome<Self::Output>>> {
        let names = jobs.iter().flat_map(|job| job.lock_names()).collect();
        let locked = tx.lock_names(names, locking).await?;
        let keys = Vec::from_iter(jobs.iter().map(|job| &job.key));
        let guests = jobs.iter().map(|job| job.guest_id.clone()).collect();
        let networks = jobs.iter().map(|job| job.network.clone()).collect();
        let (keys, ordered, unpaid, now) = tokio::join!(
            UsedKeys::among(&tx, keys),
            last_ordered_versions(&tx, guests),
            Unpaid::by_network(&tx, networks),
            db::now(&tx),
        );
        let (keys, mut ordered, mut unpaid, now) = (keys?, ordered?, unpaid?, now?);
        let carts = jobs.iter().map(|job| (&job.key, &job.cart.contents)).collect();
        let mut batch = OrderBatch::lock(&owner.orders, &mut tx, locking, keys, carts).await?;

        let mut accepted = Vec::new();
        let mut check_out = |job: &Arc<Self>| {
            let Self { guest_id, network, customer, cart, key, terms, caps } = &**job;
            if !job.lock_names().iter().all(|name| locked.contains(name)) {
                return Ok(Progress::Blocked);
            }
            if let Some(id) = batch.first_order(key)? {
                return Ok(Progress::Done(Some(id)));
            }
            let units = cart.contents.selected().map(|line| i64::from(line.quantity)).sum();
            if units == 0 {
                return Err(cart_empty().into());
            }
            if ordered.get(guest_id).is_some_and(|version| *version > cart.ordered_version) {
                return Ok(Progress::Done(None));
            }
            let unpaid = unpaid.entry(network.clone()).or_default();
            caps.check(*unpaid, units)?;
            if batch.is_blocked(&cart.contents) {
                return Ok(Progress::Blocked);
            }
            let id = batch.add(customer, key, &cart.contents, terms)?;
            *unpaid = Unpaid { orders: unpaid.orders + 1, units: unpaid.units + units };
            ordered.insert(guest_id.clone(), cart.contents.version);
            accepted.push(job.clone());
            Ok(Progress::Done(Some(id)))
        };
        let outcomes: Vec<Outcome<_>> = jobs.iter().map(&mut check_out).collect();

        owner.record(&mut tx, &accepted).await?;
        let mut new = batch.commit(tx, now).await?;
        let mut with_order = |id: Option<_>| id.map(|id| Placed::take(id, &mut new));
        Ok(outcomes.into_iter().map(|outcome| Ok(outcome?.map(&mut with_order))).collect())
    }
}

impl GuestCheckout {
    /// Gives each order its customer, and notes which version of which cart it was made of.
    async fn record(&self, tx: &mut Tx, jobs: &[Arc<GuestOrder>]) -> Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let customers = Vec::from_iter(jobs.iter().map(|job| &job.customer));
        Customer::insert_guests(tx, &customers).await?;
        let insert = statement(
            "INSERT INTO guest_checkouts (customer_id, guest_id, cart_version, network)
             SELECT * FROM unnest(?::uuid[], ?::text[], ?::integer[], ?::text[])",
        )
        .bind_next_each(jobs.iter().map(|job| job.customer.id))
        .bind_next_each(jobs.iter().map(|job| job.guest_id.clone()))
        .bind_next_each(jobs.iter().map(|job| job.cart.contents.version))
        .bind_next_each(jobs.iter().map(|job| job.network.clone()));
        tx.defer(insert);
        let message = |job: &Arc<GuestOrder>| {
            OutboxMessage::work(&CartOrdered { guest_id: job.guest_id.clone() })
        };
        self.infra.outbox.send_all(tx, jobs.iter().map(message).collect::<Result<_>>()?);
        Ok(())
    }
}

async fn last_ordered_versions(
    mut conn: &Conn,
    guests: Vec<String>,
) -> Result<HashMap<String, i32>> {
    let versions = statement(
        "SELECT guest_id, max(cart_version) FROM guest_checkouts WHERE guest_id = ANY (?)
         GROUP BY guest_id",
    )
    .bind_next(guests)
    .returns::<(Text, Integer)>()
    .load::<(String, i32)>(&mut conn);
    Ok(HashMap::from_iter(versions.await?))
}
