//! The state of one transaction of changes: what it has locked, and what it has yet to write.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use diesel::sql_types::{BigInt, Text, Uuid};

use super::{
    audit::AuditEntries,
    pay::BatchPayments,
    request::{ChangeKind, OrderChange},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
    },
    domain::{
        order::{
            Note, Order, Orders, Parcel, Status, TimelineEvent, fulfillment, notes,
            read::{self, Loaded},
            write::{OrderWrites, lock},
        },
        payment::link,
    },
    infra::db::{self, Conn, Locking, Tx, idempotency::UsedKeys, prelude::*, statement},
};

pub struct ChangeBatch<'a> {
    /// The orders that this transaction has locked, with the changes so far.
    pub orders: HashMap<OrderId, Order>,
    pub skipped: SkippedLocks,
    pub timeline_counts: Vec<TimelineCount>,
    pub has_changes: bool,
    pub writes: OrderWrites<'a>,
    pub payments: BatchPayments,
    pub keys: UsedKeys,
    /// The order of each payment page that has been opened, by the page's reference.
    pub links: BTreeMap<String, OrderId>,
    pub parcels: Vec<Parcel>,
    pub notes: Vec<Note>,
    pub audit: AuditEntries,
}

/// What another transaction had locked. All of this is empty unless the batch skips locks.
#[derive(Default)]
pub struct SkippedLocks {
    /// The lock names of payments' references and of idempotency keys.
    pub names: HashSet<String>,
    /// Each locked order, with the customer whom it belongs to.
    pub orders: HashMap<OrderId, CustomerId>,
    /// The orders whose sale, or one of whose products, is locked. They cannot end now.
    pub stock_of_orders: HashSet<OrderId>,
}

/// All that a batch locks and reads in its first round trip.
pub struct LockedRows {
    locked_names: HashSet<String>,
    locked_ids: HashSet<OrderId>,
    loaded: Loaded,
    payments: BatchPayments,
    keys: UsedKeys,
    timeline_counts: Vec<TimelineCount>,
}

impl LockedRows {
    pub async fn lock(conn: &Conn, locking: Locking, jobs: &[Arc<OrderChange>]) -> Result<Self> {
        let order_ids = Vec::from_iter(jobs.iter().filter_map(|job| job.order_id));
        let keys = Vec::from_iter(jobs.iter().filter_map(|job| job.idempotency_key()));
        let (locked_names, locked_ids, loaded, payments, keys, timeline_counts) = tokio::join!(
            biased;
            db::lock_names(conn, lock_names(jobs), locking),
            lock::rows(conn, &order_ids, locking),
            read::load(conn, &order_ids),
            BatchPayments::load(conn, jobs),
            UsedKeys::among(conn, keys),
            count_timelines(conn, orders_with_capped_changes(jobs)),
        );
        Ok(Self {
            locked_names: locked_names?,
            locked_ids: locked_ids?,
            loaded: loaded?,
            payments: payments?,
            keys: keys?,
            timeline_counts: timeline_counts?,
        })
    }
}

impl<'a> ChangeBatch<'a> {
    /// This makes no round trip unless the batch skips locks.
    pub async fn new(
        service: &'a Arc<Orders>,
        tx: &mut Tx,
        locking: Locking,
        jobs: &[Arc<OrderChange>],
        rows: LockedRows,
    ) -> Result<Self> {
        let LockedRows { locked_names, locked_ids, loaded, payments, keys, timeline_counts } = rows;
        let Loaded { orders, now } = loaded;
        let (locked, not_locked): (Vec<_>, Vec<_>) =
            orders.into_iter().partition(|order| locked_ids.contains(&order.id));
        let orders: HashMap<_, _> = locked.into_iter().map(|order| (order.id, order)).collect();

        let skipped = match locking {
            // The stock is locked as it is moved, so that popular rows are held for the least time.
            Locking::Wait => SkippedLocks::default(),
            Locking::Skip => {
                let not_locked_names =
                    lock_names(jobs).into_iter().filter(|name| !locked_names.contains(name));
                let may_end = orders_that_may_end(&orders, jobs);
                SkippedLocks {
                    names: not_locked_names.collect(),
                    orders: not_locked.iter().map(|order| (order.id, order.customer_id)).collect(),
                    stock_of_orders: lock::try_stock(service, tx, may_end).await?,
                }
            }
        };
        Ok(Self {
            orders,
            skipped,
            timeline_counts,
            has_changes: false,
            writes: OrderWrites::new(service, now),
            payments,
            keys,
            links: BTreeMap::new(),
            parcels: Vec::new(),
            notes: Vec::new(),
            audit: AuditEntries::default(),
        })
    }

    /// A batch that has changed nothing rolls back, which does not wait for Postgres's disk.
    pub async fn commit(mut self, mut tx: Tx) -> Result<()> {
        if !self.has_changes {
            return Ok(());
        }
        self.audit.write(&mut tx).await?;
        link::add_all(&mut tx, self.links);
        fulfillment::insert_all(&mut tx, &self.parcels);
        notes::insert_all(&mut tx, &self.notes);
        self.keys.save(&mut tx);
        self.payments.write(&mut tx, self.writes.infra());
        self.writes.defer(&mut tx).await?;
        tx.commit().await
    }
}

fn lock_names(jobs: &[Arc<OrderChange>]) -> BTreeSet<String> {
    jobs.iter().filter_map(|job| job.lock_name()).collect()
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

/// The orders that get a change of which an order can have only so many.
fn orders_with_capped_changes(jobs: &[Arc<OrderChange>]) -> Vec<OrderId> {
    let is_capped =
        |change: &ChangeKind| matches!(change, ChangeKind::Amend(_) | ChangeKind::AddNote(_));
    jobs.iter().filter(|job| is_capped(&job.change)).filter_map(|job| job.order_id).collect()
}

/// A number of entries with one event on one order's timeline.
#[derive(QueryableByName)]
pub struct TimelineCount {
    #[diesel(sql_type = Uuid)]
    pub order_id: OrderId,
    #[diesel(sql_type = Text)]
    pub event: TimelineEvent,
    #[diesel(sql_type = BigInt)]
    pub entries: i64,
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
