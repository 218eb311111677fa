//! The transaction that changes to orders share.
//!
//! It locks and reads all that its changes need, and then takes them in turn, so each sees what the
//! earlier ones have done. A change is first planned, which may refuse it and cannot alter
//! anything. Then it is carried out in memory, which cannot refuse it. All is written at the end.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
    mem,
    sync::Arc,
};

use diesel::sql_types::{BigInt, Text, Uuid};

use super::{
    amend::{self, Amendment, Circumstances},
    audit::AuditEntries,
    pay::{self, BatchPayments},
    request::{ChangeKind, Changed, OrderChange, order_not_found},
};
use crate::{
    common::{error::Result, ids::OrderId},
    domain::{
        audit_log::{Action, Actor},
        order::{
            Order, Orders, Status, TimelineDetail, TimelineEvent,
            lifecycle::{self, Effect, Trigger},
            model::{OrderRow, Transfer},
            read::{self, Loaded},
            write::{OrderWrites, events, lock},
        },
        payment::{IncomingPayment, Payment, link},
    },
    infra::{
        db::{Conn, Locking, Tx, prelude::*, statement},
        group_commit::{self, Job, JobResult, Progress},
    },
};

impl Job for OrderChange {
    type Owner = Orders;
    type Output = Changed;

    async fn commit_all(
        service: &Arc<Orders>,
        mut tx: Tx,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> Result<Vec<JobResult<Changed>>> {
        let mut batch = ChangeBatch::lock(service, &mut tx, locking, jobs).await?;
        let mut results = Vec::with_capacity(jobs.len());
        for job in jobs {
            results.push(match batch.plan(job) {
                Ok(Progress::Done(plan)) => {
                    Ok(Progress::Done(batch.carry_out(&mut tx, job, plan).await?))
                }
                Ok(Progress::Blocked) => Ok(Progress::Blocked),
                Ok(Progress::NeedsOwnTransaction) => Ok(Progress::NeedsOwnTransaction),
                Err(refusal) => Err(refusal),
            });
        }
        batch.commit(tx).await?;
        Ok(results)
    }
}

/// What a change that has passed the rules is going to do.
enum Plan<'job> {
    /// The change has been made before. A repeated payment comes with its first record.
    Repeat(Option<Payment>),
    Amend {
        amendment: &'job Amendment,
        amended: Box<OrderRow>,
    },
    Cancel,
    Pay(Cow<'job, IncomingPayment>),
}

struct ChangeBatch<'a> {
    locking: Locking,
    has_several_jobs: bool,
    /// The lock names of the payments' references that this transaction holds.
    locked_references: HashSet<String>,
    /// The orders that this transaction has locked, with the changes so far.
    orders: HashMap<OrderId, Order>,
    /// The orders that cannot end now, because their sale or a product is locked elsewhere.
    without_stock_locks: HashSet<OrderId>,
    timeline_counts: Vec<TimelineCount>,
    has_changes: bool,
    writes: OrderWrites<'a>,
    payments: BatchPayments,
    /// The order of each payment page that has been opened, by the page's reference.
    links: BTreeMap<String, OrderId>,
    audit: AuditEntries,
}

impl<'a> ChangeBatch<'a> {
    async fn lock(
        service: &'a Arc<Orders>,
        tx: &mut Tx,
        locking: Locking,
        jobs: &[Arc<OrderChange>],
    ) -> Result<Self> {
        let incoming = Vec::from_iter(jobs.iter().filter_map(|job| job.incoming_payment()));
        let lock_names = incoming.iter().map(|payment| payment.lock_name()).collect();
        let references = incoming.iter().map(|payment| payment.reference.clone()).collect();
        let locked_references = tx.lock_names(lock_names, locking).await?;
        let order_ids = Vec::from_iter(jobs.iter().filter_map(|job| job.order_id));
        let locked_ids = lock::rows(tx, &order_ids, locking).await?;

        let (loaded, payments, timeline_counts) = tokio::join!(
            read::load(tx, &locked_ids),
            BatchPayments::load(tx, references),
            count_timelines(tx, amended_orders(jobs)),
        );
        let Loaded { orders, now } = loaded?;
        let payments = payments?;
        let timeline_counts = timeline_counts?;
        let orders: HashMap<_, _> = orders.into_iter().map(|order| (order.id, order)).collect();

        let without_stock_locks = match locking {
            // The stock is locked as it is moved, so that popular rows are held for the least time.
            Locking::Wait => HashSet::new(),
            Locking::Skip => {
                lock::try_stock(service, tx, orders_that_may_end(&orders, jobs)).await?
            }
        };
        Ok(Self {
            locking,
            has_several_jobs: jobs.len() > 1,
            locked_references,
            orders,
            without_stock_locks,
            timeline_counts,
            has_changes: false,
            writes: OrderWrites::new(service, now),
            payments,
            links: BTreeMap::new(),
            audit: AuditEntries::default(),
        })
    }

    /// Says what the change will do, or why it cannot be made in this batch or at all.
    fn plan<'job>(&self, job: &'job OrderChange) -> JobResult<Plan<'job>> {
        if !self.has_locks_for(job) {
            return Ok(Progress::Blocked);
        }
        let order = job.order_id.and_then(|id| self.orders.get(&id));
        let order = order.filter(|order| job.may_reach(order));
        let plan = self.apply_rules(job, order)?;
        let now = self.writes.now;
        let moves_stock = match &plan {
            Plan::Repeat(_) => false,
            Plan::Amend { amended, .. } => job.may_end_order() && amend::is_free(amended),
            Plan::Cancel | Plan::Pay(_) => true,
        };
        if let Some(order) = order
            && moves_stock
            && self.without_stock_locks.contains(&order.id)
        {
            // A blocked job lets go of its order, and must not find it expired when it comes back.
            let may_expire_meanwhile = order.is_overdue(now + group_commit::LONGEST_WAIT);
            return Ok(if may_expire_meanwhile {
                Progress::NeedsOwnTransaction
            } else {
                Progress::Blocked
            });
        }
        if let Plan::Pay(incoming) = &plan
            && self.has_several_jobs
            && self.payments.is_slow(incoming, order, now)
        {
            return Ok(Progress::NeedsOwnTransaction);
        }
        Ok(Progress::Done(plan))
    }

    /// When locks are skipped, an order that does not exist cannot be told from one that is locked.
    fn has_locks_for(&self, job: &OrderChange) -> bool {
        if self.locking == Locking::Wait {
            return true;
        }
        let has_order = job.order_id.is_none_or(|id| self.orders.contains_key(&id));
        let lock_name = job.incoming_payment().map(IncomingPayment::lock_name);
        has_order && lock_name.is_none_or(|name| self.locked_references.contains(&name))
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
            (_, None) => Err(order_not_found().into()),
            (ChangeKind::PayInSandbox, Some(order)) => {
                let incoming = pay::without_money("sandbox", order, self.writes.currency());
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
                    currency: self.writes.currency(),
                    is_by_admin: job.admin().is_some(),
                    earlier_of_its_kind: self
                        .count_on_timeline(order.id, amendment.timeline_event()),
                };
                Ok(match amendment.applied_to(order, &circumstances)? {
                    Some(amended) => Plan::Amend { amendment, amended: Box::new(amended) },
                    None => Plan::Repeat(None),
                })
            }
        }
    }

    fn plan_payment<'job>(
        &self,
        incoming: Cow<'job, IncomingPayment>,
        order: Option<&Order>,
    ) -> Plan<'job> {
        match self.payments.first_record(&incoming, order) {
            Some(first) => Plan::Repeat(Some(first.clone())),
            None => Plan::Pay(incoming),
        }
    }

    fn count_on_timeline(&self, order_id: OrderId, event: TimelineEvent) -> i64 {
        let counts = self.timeline_counts.iter();
        let alike = counts.filter(|count| count.order_id == order_id && count.event == event);
        alike.map(|count| count.entries).sum()
    }

    /// An error here fails the whole batch, since the change may be half made.
    async fn carry_out(
        &mut self,
        tx: &mut Tx,
        job: &OrderChange,
        plan: Plan<'_>,
    ) -> Result<Changed> {
        self.has_changes |= !matches!(plan, Plan::Repeat(_));
        let mut order = job.order_id.and_then(|id| self.orders.remove(&id));
        let payment = match (plan, order.as_mut()) {
            (Plan::Repeat(first_record), _) => first_record,
            (Plan::Pay(incoming), order) => {
                Some(self.pay(tx, job.admin(), order, &incoming).await?)
            }
            (Plan::Cancel, Some(order)) => {
                self.cancel(job.admin(), order);
                None
            }
            (Plan::Amend { amendment, amended }, Some(order)) => {
                self.amend(job.admin(), order, amendment, *amended);
                if let Amendment::BeginPayment(begin) = amendment {
                    self.begin_payment(tx, order, &begin.reference).await?;
                }
                None
            }
            (Plan::Cancel | Plan::Amend { .. }, None) => return Err(order_not_found().into()),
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
        let currency = self.writes.currency();
        let detail = amendment.detail(&amended, currency);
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
            self.writes.publish(events::updated(order, currency, self.writes.now));
        }
        let event = amendment.timeline_event();
        self.writes.add_to_timeline(order, event, detail);
        self.timeline_counts.push(TimelineCount { order_id: order.id, event, entries: 1 });
    }

    /// Links the payment page to the order, and pays the order if its total is zero.
    async fn begin_payment(
        &mut self,
        tx: &mut Tx,
        order: &mut Order,
        page_reference: &str,
    ) -> Result<()> {
        self.links.insert(page_reference.into(), order.id);
        if amend::is_free(order) {
            let incoming = pay::without_money("free", order, self.writes.currency());
            self.payments.record(tx, &mut self.writes, Some(order), &incoming).await?;
        }
        Ok(())
    }

    /// A batch that has changed nothing rolls back, which does not wait for Postgres's disk.
    async fn commit(mut self, mut tx: Tx) -> Result<()> {
        if !self.has_changes {
            return Ok(());
        }
        self.audit.write(&mut tx).await?;
        link::add_all(&mut tx, self.links);
        self.payments.write(&mut tx, self.writes.infra());
        self.writes.send(&mut tx).await?;
        tx.commit().await
    }
}

/// The orders whose stock these jobs could move. A late payment moves that of an expired order.
fn orders_that_may_end<'a>(
    orders: &'a HashMap<OrderId, Order>,
    jobs: &[Arc<OrderChange>],
) -> Vec<&'a Order> {
    let ids = jobs.iter().filter(|job| job.may_end_order()).filter_map(|job| job.order_id);
    let found = ids.filter_map(|id| orders.get(&id));
    found.filter(|order| matches!(order.status, Status::PendingPayment | Status::Expired)).collect()
}

fn amended_orders(jobs: &[Arc<OrderChange>]) -> Vec<OrderId> {
    let amendments = jobs.iter().filter(|job| matches!(job.change, ChangeKind::Amend(_)));
    amendments.filter_map(|job| job.order_id).collect()
}

/// A number of entries with one event on one order's timeline.
#[derive(QueryableByName)]
struct TimelineCount {
    #[diesel(sql_type = Uuid)]
    order_id: OrderId,
    #[diesel(sql_type = Text)]
    event: TimelineEvent,
    #[diesel(sql_type = BigInt)]
    entries: i64,
}

async fn count_timelines(mut conn: &Conn, ids: Vec<OrderId>) -> Result<Vec<TimelineCount>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let counts = statement(
        "SELECT order_id, event, count(*) AS entries FROM order_timeline
         WHERE order_id = ANY ($ids) GROUP BY order_id, event",
    )
    .bind("ids", ids);
    Ok(counts.load(&mut conn).await?)
}
