//! Decides which sales a round of the reconciler visits, so that its work grows with what changes
//! and not with the number of sales.
//!
//! | A sale is visited | If |
//! | --- | --- |
//! | In the next round | It has a new version, or is due to start or to close. |
//! | Within a second | Its stream has had entries, or a request has found it missing from Redis. |
//! | In its turn | Nothing has happened to it. |
//!
//! The last two kinds of visit are *checks*, which look for what changes no row in Postgres. Redis
//! loses many sales at once, so when a check finds one lost, every sale is checked.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use tokio::time::Instant;

use super::sync::VersionStatus;
use crate::{
    common::ids::SaleId,
    domain::seckill::{in_redis::Synced, sale::Sale, topics},
    infra::pubsub::{Hub, Signal},
};

/// How many idle sales take their turn each second.
const IDLE_CHECKS_PER_TICK: usize = 50;
/// While thousands of sales are rebuilt, one that somebody asks for waits behind only this many.
const CHECKS_PER_ROUND: usize = 100;

/// The sales that have not closed, or have changed lately.
pub struct Agenda {
    hub: Arc<Hub>,
    sales: BTreeMap<SaleId, TrackedSale>,
}

struct TrackedSale {
    sale: Arc<Sale>,
    status: VersionStatus,
    /// Whether the next round must visit the sale, however many others it has.
    is_urgent: bool,
    wanted_check: Option<Check>,
    checked_at: Option<Instant>,
    new_entries: Signal,
    found_missing: Signal,
}

/// Why a sale waits for a check. The greatest is checked first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Check {
    Routine,
    /// Somebody has used the sale. The latest come first, because a new connection to Redis makes
    /// every sale look used once, while a waiting request keeps asking.
    Used {
        noticed_at: Instant,
    },
}

pub struct Visit {
    pub sale: Arc<Sale>,
    pub status: VersionStatus,
    pub is_check: bool,
}

impl Agenda {
    pub fn new(hub: &Arc<Hub>) -> Self {
        Self { hub: hub.clone(), sales: BTreeMap::new() }
    }

    pub fn sales(&self) -> impl Iterator<Item = &Arc<Sale>> {
        self.sales.values().map(|tracked| &tracked.sale)
    }

    /// Those of these sales that are unknown, or known in another version.
    pub fn outdated_among(&self, versions: &HashMap<SaleId, i64>) -> Vec<SaleId> {
        let known_version = |id: &SaleId| Some(self.sales.get(id)?.sale.version);
        let outdated = versions.iter().filter(|(id, version)| known_version(id) != Some(**version));
        outdated.map(|(id, _)| *id).collect()
    }

    /// Takes in a sale that is new, or has a new version.
    pub fn update(&mut self, sale: Sale) {
        let sale = Arc::new(sale);
        if let Some(tracked) = self.sales.get_mut(&sale.id) {
            tracked.sale = sale;
            tracked.status = VersionStatus::Unreconciled;
            tracked.is_urgent = true;
            return;
        }
        let tracked = TrackedSale {
            status: VersionStatus::Unreconciled,
            is_urgent: false,
            wanted_check: Some(Check::Routine),
            checked_at: None,
            new_entries: self.hub.listen(topics::stream(sale.id)),
            found_missing: self.hub.listen(topics::missing(sale.id)),
            sale,
        };
        self.sales.insert(tracked.sale.id, tracked);
    }

    /// Forgets the sales that are not in `versions`. Then wants a check of each sale that has been
    /// used since the last tick, and of the idle ones whose turn has come.
    pub fn tick(&mut self, versions: &HashMap<SaleId, i64>) {
        self.sales.retain(|id, _| versions.contains_key(id));
        let now = Instant::now();
        let mut idle = Vec::new();
        for tracked in self.sales.values_mut().filter(|tracked| !tracked.sale.closed) {
            let had_entries = tracked.new_entries.take_change();
            let was_found_missing = tracked.found_missing.take_change();
            if had_entries || was_found_missing {
                tracked.wanted_check = Some(Check::Used { noticed_at: now });
            } else {
                idle.push(tracked);
            }
        }
        idle.sort_by_key(|tracked| tracked.checked_at);
        for tracked in idle.into_iter().take(IDLE_CHECKS_PER_TICK) {
            tracked.wanted_check.get_or_insert(Check::Routine);
        }
    }

    pub fn wants_checks(&self) -> bool {
        self.sales.values().any(|tracked| tracked.wanted_check.is_some())
    }

    /// The visits of the next round. The caller must report each to [`Self::record`].
    pub fn next_visits(&mut self, now: DateTime<Utc>) -> Vec<Visit> {
        let mut candidates = Vec::from_iter(
            self.sales
                .values_mut()
                .filter(|tracked| tracked.wanted_check.is_some() || tracked.is_due(now)),
        );
        candidates.sort_by_key(|tracked| (Reverse(tracked.wanted_check), tracked.checked_at));

        let mut visits = Vec::new();
        for (place, tracked) in candidates.into_iter().enumerate() {
            if place >= CHECKS_PER_ROUND && !tracked.is_due(now) {
                continue;
            }
            let is_check = tracked.wanted_check.take().is_some();
            if is_check {
                tracked.checked_at = Some(Instant::now());
            }
            visits.push(Visit { sale: tracked.sale.clone(), status: tracked.status, is_check });
        }
        visits
    }

    /// Takes in the result of a visit, which is `None` if it failed.
    pub fn record(&mut self, visit: &Visit, synced: Option<Synced>) {
        let Some(tracked) = self.sales.get_mut(&visit.sale.id) else { return };
        // A sync admits a limited number of waiters, so if it admitted any, more may be due.
        tracked.is_urgent = synced.is_none_or(|synced| synced.waiters_admitted > 0);
        let Some(synced) = synced else { return };
        tracked.status = VersionStatus::Reconciled;

        // A new version may ask for a rebuild itself, but an old one needs it only after a loss.
        if synced.was_rebuilt && visit.status == VersionStatus::Reconciled {
            for tracked in self.sales.values_mut() {
                tracked.wanted_check.get_or_insert(Check::Routine);
            }
        }
    }
}

impl TrackedSale {
    fn is_due(&self, now: DateTime<Utc>) -> bool {
        let sale = &self.sale;
        self.is_urgent || (!sale.closed && (sale.is_start_unannounced(now) || sale.has_ended(now)))
    }
}
