//! Decides what a change will do, and whether its batch can do that now. Planning alters nothing.

use std::{borrow::Cow, time::Duration};

use super::{
    amend::{self, Amendment, Circumstances},
    batch::ChangeBatch,
    pay,
    request::{ChangeKind, OrderChange, order_not_found},
};
use crate::{
    common::{error::Result, ids::OrderId},
    domain::{
        order::{
            Order, Parcel, TimelineEvent, fulfillment,
            lifecycle::{self, Effect, Trigger},
            model::OrderRow,
            notes::{self, NewNote},
        },
        payment::{IncomingPayment, Payment, provider},
    },
};

/// A shared transaction that meets a lock rolls back and runs again, and then reads the clock anew.
/// That could make a change late that came in time, so one this near its deadline runs alone.
const NEAR_DEADLINE: Duration = Duration::from_secs(1);
/// A blocked change unlocks its order until it tries again, so it stops trying this long before the
/// deadline, and waits alone. If it did so earlier, most payments of a busy sale would each take a
/// connection, and queue for the sale's row.
const TOO_LATE_TO_RETRY: Duration = Duration::from_secs(3);

/// What a change that has passed the rules is going to do.
pub enum Plan<'job> {
    /// The change has been made before. A repeated payment comes with its first record.
    Repeat(Option<Box<Payment>>),
    Amend {
        amendment: &'job Amendment,
        amended: Box<OrderRow>,
    },
    Cancel,
    Pay(Cow<'job, IncomingPayment>),
    RecordParcel(Box<Parcel>),
    AddNote(&'job NewNote),
}

/// When a change that has come in a shared transaction can be made.
pub enum Turn<'job> {
    Now(Plan<'job>),
    /// A row that the change needs is locked elsewhere.
    InLaterBatch,
    /// The change would hold up the others, or must keep its locks while it waits for more.
    Alone,
}

impl ChangeBatch<'_> {
    /// Plans a change in a transaction of its own, which has waited for its locks.
    pub fn plan<'job>(&self, job: &'job OrderChange) -> Result<Plan<'job>> {
        self.apply_rules(job, self.order_of(job))
    }

    /// Plans a change in a shared transaction, where it may have to be put off.
    pub fn plan_shared<'job>(&self, job: &'job OrderChange) -> Result<Turn<'job>> {
        if self.has_skipped_lock_of(job) {
            return Ok(Turn::InLaterBatch);
        }
        let plan = self.plan(job)?;
        if matches!(plan, Plan::Repeat(_)) {
            return Ok(Turn::Now(plan));
        }
        let order = self.order_of(job);
        let now = self.writes.now;
        let expires_within = |time| order.is_some_and(|order| order.is_overdue(now + time));
        let is_slow_payment =
            matches!(&plan, Plan::Pay(incoming) if self.payments.is_slow(incoming, order, now));
        let finds_its_money =
            job.begun_reference().is_some_and(|begun| self.payments.is_unmatched(begun));
        if is_slow_payment || finds_its_money || expires_within(NEAR_DEADLINE) {
            return Ok(Turn::Alone);
        }
        let needs_locked_stock = order.is_some_and(|order| {
            self.skipped.stock_of_orders.contains(&order.id) && self.ends_order(job, &plan, order)
        });
        Ok(if !needs_locked_stock {
            Turn::Now(plan)
        } else if expires_within(TOO_LATE_TO_RETRY) {
            Turn::Alone
        } else {
            Turn::InLaterBatch
        })
    }

    /// Returns the job's order, unless it does not exist or is not the caller's.
    fn order_of(&self, job: &OrderChange) -> Option<&Order> {
        let order = self.orders.get(&job.order_id?)?;
        job.may_reach(order.customer_id).then_some(order)
    }

    /// Somebody else's order counts as missing, also while it is locked.
    fn has_skipped_lock_of(&self, job: &OrderChange) -> bool {
        let owner = job.order_id.and_then(|id| self.skipped.orders.get(&id));
        let names = &self.skipped.names;
        owner.is_some_and(|owner| job.may_reach(*owner))
            || (!names.is_empty() && job.lock_name().is_some_and(|name| names.contains(&name)))
    }

    /// Whether the plan ends an unpaid order, and so moves its stock.
    fn ends_order(&self, job: &OrderChange, plan: &Plan<'_>, order: &Order) -> bool {
        match plan {
            Plan::Repeat(_) | Plan::RecordParcel(_) | Plan::AddNote(_) => false,
            Plan::Amend { amended, .. } => job.may_end_order() && amend::is_free(amended),
            Plan::Cancel => true,
            Plan::Pay(incoming) => pay::is_total_of(order, &incoming.money),
        }
    }

    fn apply_rules<'job>(
        &self,
        job: &'job OrderChange,
        order: Option<&Order>,
    ) -> Result<Plan<'job>> {
        match (&job.change, order) {
            (ChangeKind::Pay(incoming), _) | (ChangeKind::PayIfOrderExists(incoming), Some(_)) => {
                Ok(self.plan_payment(Cow::Borrowed(incoming), order))
            }
            (ChangeKind::MarkPaid(reported), _) => {
                let incoming = pay::in_currency_of(order, reported)?;
                Ok(self.plan_payment(Cow::Owned(incoming), order))
            }
            (ChangeKind::RecordParcel(_), None) => Err(order_not_found().at("orderId").into()),
            (_, None) => Err(order_not_found().into()),
            _ if self.has_used_key_of(job)? => Ok(Plan::Repeat(None)),
            (ChangeKind::PayInSandbox, Some(order)) => {
                let incoming = pay::without_money(provider::SANDBOX, order);
                Ok(self.plan_payment(Cow::Owned(incoming), Some(order)))
            }
            (ChangeKind::Cancel, Some(order)) => {
                let status = order.status_at(self.writes.now);
                match lifecycle::effect(status, Trigger::Cancel) {
                    Effect::Becomes(..) => Ok(Plan::Cancel),
                    Effect::Unchanged => Ok(Plan::Repeat(None)),
                    _ => Err(amend::cannot_be("cancelled", status).into()),
                }
            }
            (ChangeKind::Amend(amendment), Some(order)) => {
                let circumstances = Circumstances {
                    now: self.writes.now,
                    is_by_admin: job.admin().is_some(),
                    earlier_of_its_kind: self
                        .count_on_timeline(order.id, amendment.timeline_event()),
                };
                Ok(match amendment.applied_to(order, &circumstances)? {
                    Some(amended) => Plan::Amend { amendment, amended: Box::new(amended) },
                    None => Plan::Repeat(None),
                })
            }
            (ChangeKind::RecordParcel(new), Some(order)) => {
                if let Some(known) = order.parcel(&new.reference) {
                    fulfillment::check_is_repeat(order, known, new)?;
                    return Ok(Plan::Repeat(None));
                }
                Ok(Plan::RecordParcel(Box::new(fulfillment::pack(order, new, self.writes.now)?)))
            }
            (ChangeKind::AddNote(new), Some(order)) => {
                let earlier_notes = self.count_on_timeline(order.id, TimelineEvent::NoteAdded);
                notes::check_takes_note(order, earlier_notes)?;
                Ok(Plan::AddNote(new))
            }
        }
    }

    /// Fails if the job's idempotency key was used with other input.
    fn has_used_key_of(&self, job: &OrderChange) -> Result<bool> {
        let Some(key) = job.idempotency_key() else { return Ok(false) };
        Ok(self.keys.first_use(key)?.is_some())
    }

    fn plan_payment<'job>(
        &self,
        incoming: Cow<'job, IncomingPayment>,
        order: Option<&Order>,
    ) -> Plan<'job> {
        match self.payments.first_record(&incoming, order) {
            Some(first) => Plan::Repeat(Some(Box::new(first.clone()))),
            None => Plan::Pay(incoming),
        }
    }

    fn count_on_timeline(&self, order_id: OrderId, event: TimelineEvent) -> i64 {
        let counts = self.timeline_counts.iter();
        let alike = counts.filter(|count| count.order_id == order_id && count.event == event);
        alike.map(|count| count.entries).sum()
    }
}
