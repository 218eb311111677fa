//! The transaction that changes to orders share.
//!
//! It locks and reads all that its changes need, and then takes them in turn, so each sees what the
//! earlier ones have done. A change is first planned, which may refuse it and cannot alter
//! anything. Then it is carried out in memory, which cannot refuse it. All is written at the end.

use std::{mem, slice, sync::Arc};

use super::{
    amend::{self, Amendment},
    batch::{ChangeBatch, LockedRows, TimelineCount},
    pay,
    plan::{Plan, Turn},
    request::{Changed, OrderChange, order_not_found},
};
use crate::{
    common::error::Result,
    domain::{
        audit_log::{Action, Actor},
        order::{
            Order, Orders, Parcel, TimelineDetail, TimelineEvent,
            lifecycle::Trigger,
            model::{OrderRow, Transfer},
            notes::NewNote,
            write::events,
        },
        payment::{IncomingPayment, Payment, provider},
    },
    infra::{
        db::{Locking, Opening, Tx},
        group_commit::{Job, JobResult, Progress},
    },
};

/// What a shared transaction did with a change.
pub enum InBatch {
    Made(Box<Changed>),
    /// Nothing was written, and the change must go to [`OrderChange::commit_alone`].
    NeedsOwnTransaction,
}

impl Job for OrderChange {
    type Owner = Orders;
    type Output = InBatch;

    async fn commit_all(
        service: &Arc<Orders>,
        opening: Opening,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<JobResult<InBatch>>> {
        let (mut tx, rows) =
            opening.begin_with(async |conn| LockedRows::lock(conn, locking, jobs).await).await?;
        let mut batch = ChangeBatch::new(service, &mut tx, locking, jobs, rows).await?;
        let mut results = Vec::with_capacity(jobs.len());
        for job in jobs {
            results.push(match batch.plan_shared(job) {
                Ok(Turn::Now(plan)) => {
                    let changed = batch.carry_out(&mut tx, job, plan).await?;
                    Ok(Progress::Done(InBatch::Made(Box::new(changed))))
                }
                Ok(Turn::InLaterBatch) => Ok(Progress::Blocked),
                Ok(Turn::Alone) => Ok(Progress::Done(InBatch::NeedsOwnTransaction)),
                Err(refusal) => Err(refusal),
            });
        }
        batch.commit(tx).await?;
        Ok(results)
    }
}

impl OrderChange {
    /// Makes the change in `tx`, which waits for its locks, and commits.
    pub async fn commit_alone(
        service: &Arc<Orders>,
        mut tx: Tx,
        job: Arc<Self>,
    ) -> Result<Changed> {
        let jobs = slice::from_ref(&job);
        let rows = LockedRows::lock(&tx, Locking::Wait, jobs).await?;
        let mut batch = ChangeBatch::new(service, &mut tx, Locking::Wait, jobs, rows).await?;
        let plan = batch.plan(&job)?;
        let changed = batch.carry_out(&mut tx, &job, plan).await?;
        batch.commit(tx).await?;
        Ok(changed)
    }
}

impl ChangeBatch<'_> {
    /// An error here fails the whole batch, since the change may be half made.
    async fn carry_out(
        &mut self,
        tx: &mut Tx,
        job: &OrderChange,
        plan: Plan<'_>,
    ) -> Result<Changed> {
        if !matches!(plan, Plan::Repeat(_)) {
            self.has_changes = true;
            if let Some(key) = job.idempotency_key() {
                self.keys.add(key.clone());
            }
        }
        let mut order = job.order_id.and_then(|id| self.orders.remove(&id));
        let payment = match (plan, order.as_mut()) {
            (Plan::Repeat(first_record), _) => first_record.map(|payment| *payment),
            (Plan::Pay(incoming), order) => {
                Some(self.pay(tx, job.admin(), order, &incoming).await?)
            }
            (Plan::Cancel, Some(order)) => {
                self.cancel(job.admin(), order);
                None
            }
            (Plan::Amend { amendment, amended }, Some(order)) => {
                self.amend(job.admin(), order, amendment, *amended);
                if let Some(reference) = job.begun_reference() {
                    self.begin_payment(tx, order, reference).await?;
                }
                None
            }
            (Plan::RecordParcel(parcel), Some(order)) => {
                self.record_parcel(job.admin(), order, *parcel);
                None
            }
            (Plan::AddNote(new), Some(order)) => {
                self.add_note(job.admin(), order, new);
                None
            }
            (_, None) => return Err(order_not_found().into()),
        };

        let mut shown = if job.access.is_some() { order.clone() } else { None };
        if let Some(Order { row, .. }) = &mut shown {
            row.status = row.status_at(self.writes.now);
        }
        self.orders.extend(order.map(|order| (order.id, order)));
        Ok(Changed { order: shown, payment })
    }

    async fn pay(
        &mut self,
        tx: &mut Tx,
        admin: Option<&Actor>,
        mut order: Option<&mut Order>,
        incoming: &IncomingPayment,
    ) -> Result<Payment> {
        let payment =
            self.payments.record(tx, &mut self.writes, order.as_deref_mut(), incoming).await?;
        let Some(actor) = admin else { return Ok(payment) };
        let transfer = Transfer::from(&payment);
        match payment.flag {
            None => {
                let detail = Some(TimelineDetail::Payment { payment: transfer });
                self.audit.add(actor, Action::OrderMarkedPaid, order.as_deref(), detail);
            }
            Some(flag) => {
                let detail = Some(TimelineDetail::StrayPayment { payment: transfer, flag });
                self.audit.add(actor, Action::StrayPaymentRecorded, order.as_deref(), detail);
            }
        }
        Ok(payment)
    }

    fn cancel(&mut self, admin: Option<&Actor>, order: &mut Order) {
        self.writes.trigger(order, Trigger::Cancel);
        if let Some(actor) = admin {
            self.audit.add(actor, Action::OrderCancelled, Some(order), None);
        }
    }

    /// An amendment that leaves the order as it was shows on its timeline, and nowhere else.
    fn amend(
        &mut self,
        admin: Option<&Actor>,
        order: &mut Order,
        amendment: &Amendment,
        amended: OrderRow,
    ) {
        let detail = amendment.detail(&amended);
        let before = mem::replace(&mut order.row, amended);
        if order.row != before {
            self.writes.save(order);
            if let Some(actor) = admin {
                self.audit.add(actor, amendment.audit_action(), Some(order), detail.clone());
            }
        }
        if order.shipping_address != before.shipping_address
            || order.adjustments != before.adjustments
            || order.expires_at != before.expires_at
        {
            self.writes.publish(events::updated(order, self.writes.now));
        }
        let event = amendment.timeline_event();
        self.writes.add_to_timeline(order, event, detail);
        self.timeline_counts.push(TimelineCount { order_id: order.id, event, entries: 1 });
    }

    fn record_parcel(&mut self, admin: Option<&Actor>, order: &mut Order, parcel: Parcel) {
        let detail = Some(TimelineDetail::from(&parcel));
        if let Some(actor) = admin {
            self.audit.add(actor, Action::ParcelRecorded, Some(order), detail.clone());
        }
        order.parcels.push(parcel.clone());
        self.writes.save(order);
        self.writes.add_to_timeline(order, TimelineEvent::Fulfilled, detail);
        self.writes.publish(events::fulfilled(&parcel, order, self.writes.now));
        self.parcels.push(parcel);
    }

    fn add_note(&mut self, admin: Option<&Actor>, order: &mut Order, new: &NewNote) {
        self.writes.expire_if_overdue(order);
        if let Some(actor) = admin {
            self.audit.add(actor, Action::OrderNoteAdded, Some(order), None);
        }
        let event = TimelineEvent::NoteAdded;
        self.writes.add_to_timeline(order, event, None);
        self.timeline_counts.push(TimelineCount { order_id: order.id, event, entries: 1 });
        self.notes.push(new.on(order.id, self.writes.now));
    }

    /// Links the payment page to the order, and pays the order if its total is zero or if
    /// the money has arrived already.
    async fn begin_payment(
        &mut self,
        tx: &mut Tx,
        order: &mut Order,
        page_reference: &str,
    ) -> Result<()> {
        self.links.insert(page_reference.into(), order.id);
        if amend::is_free(order) {
            let incoming = pay::without_money(provider::FREE, order);
            self.payments.record(tx, &mut self.writes, Some(&mut *order), &incoming).await?;
        }
        if let Some(incoming) = self.payments.claim_unmatched(page_reference) {
            self.payments.record(tx, &mut self.writes, Some(order), &incoming).await?;
        }
        Ok(())
    }
}
