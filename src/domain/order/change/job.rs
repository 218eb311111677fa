//! Lets the payments that providers report at the same time share one transaction.
//!
//! It takes only the ordinary case: a new payment of the right amount, for an unpaid order that has
//! time left. It writes nothing for any other, and `pay` then records that one on its own.

use std::{collections::HashMap, sync::Arc};

use crate::domain::order::{Orders, Status, lifecycle::Trigger, pay::new_payment, query};
use crate::{
    common::{error::Result, ids::OrderId},
    domain::payment::{IncomingPayment, Payment, known_references, reference_lock},
    infra::{
        db::{Locking, Tx, prelude::*, schema::orders},
        group_commit::{self, Job, Outcome, Progress},
        stats::Metric,
    },
};

pub(in crate::domain::order) struct OrdinaryPayment {
    order_id: OrderId,
    incoming: IncomingPayment,
}

impl OrdinaryPayment {
    fn lock_name(&self) -> String {
        reference_lock(self.incoming.provider, &self.incoming.reference)
    }
}

impl Orders {
    /// `None` if the payment is not an ordinary one, and is still to be recorded.
    pub(in crate::domain::order) async fn pay_together(
        &self,
        incoming: IncomingPayment,
    ) -> Result<Option<Payment>> {
        let Ok(order_id) = incoming.order_id.parse() else { return Ok(None) };
        self.payments.run(OrdinaryPayment { order_id, incoming }).await
    }
}

impl Job for OrdinaryPayment {
    type Owner = Orders;
    type Output = Option<Payment>;

    async fn commit_all(
        owner: &Arc<Orders>,
        mut tx: Tx,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<Outcome<Option<Payment>>>> {
        let names = jobs.iter().map(|job| job.lock_name()).collect();
        let locked_references = tx.lock_names(names, locking).await?;
        let ids = lock(&mut tx, jobs.iter().map(|job| job.order_id).collect(), locking).await?;
        let references = jobs.iter().map(|job| job.incoming.reference.clone()).collect();
        let (known, loaded) =
            tokio::join!(known_references(&tx, references), query::load(&tx, &ids));
        let (mut known, (mut payable, now)) = (known?, loaded?);
        // A payment that is blocked lets go of its order, which must not expire meanwhile.
        let soon = now + group_commit::LONGEST_WAIT;
        payable.retain(|order| order.status == Status::PendingPayment && !order.is_overdue(soon));
        let blocked = owner.blocked(&mut tx, &payable, locking).await?;

        let mut payable: HashMap<_, _> =
            payable.into_iter().map(|order| (order.id, order)).collect();
        let mut paid = Vec::new();
        let mut pay = |job: &Self| {
            let Self { order_id, incoming } = job;
            let has_locks = locked_references.contains(&job.lock_name()) && ids.contains(order_id);
            if locking == Locking::Skip && !has_locks {
                return Progress::Blocked;
            }
            let Some(order) = payable.get(order_id) else { return Progress::Done(None) };
            if known.contains(&incoming.reference) || !owner.is_right_amount(order, incoming) {
                return Progress::Done(None);
            }
            if blocked.contains(order_id) {
                return Progress::Blocked;
            }
            let payment = new_payment(incoming.clone(), Some(order), None, now);
            known.insert(incoming.reference.clone());
            paid.extend(payable.remove(order_id).map(|order| (order, payment.clone())));
            Progress::Done(Some(payment))
        };
        let outcomes = jobs.iter().map(|job| Ok(pay(job))).collect();

        Payment::insert_paid(&mut tx, &Vec::from_iter(paid.iter().map(|(_, payment)| payment)));
        let mut paid = Vec::from_iter(paid.into_iter().map(|(mut order, payment)| {
            order.payments.push(payment.into());
            order
        }));
        owner.trigger(&mut tx, &mut paid, Trigger::Payment { can_restock: false }, now).await?;
        tx.commit().await?;
        owner.infra.stats.counter(Metric::Payment, "PAID").add(paid.len() as u64);
        Ok(outcomes)
    }
}

/// Returns the orders that exist and that it has locked.
async fn lock(tx: &mut Tx, ids: Vec<OrderId>, locking: Locking) -> Result<Vec<OrderId>> {
    let rows = orders::table.filter(orders::id.eq_any(ids)).order(orders::id);
    let rows = rows.select(orders::id).for_no_key_update();
    Ok(match locking {
        Locking::Wait => rows.load(tx).await?,
        Locking::Skip => rows.skip_locked().load(tx).await?,
    })
}
