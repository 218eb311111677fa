//! The consumer of the sales' streams. It turns admissions into orders and records the waitlist,
//! with one transaction for many buyers of many sales.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures_util::{FutureExt, future::try_join_all};
use uuid::Uuid;

use super::{
    RejectionCode, Sale, Seckills,
    claim::{Claim, StreamEntry, WaitlistChange},
    relay::{self, StreamBatch},
    row,
    store::Outcome,
    ticket,
    waitlist::{self, Waiter},
    wins::{self, Win},
};
use crate::{
    common::{
        error::{Error, Result},
        ids::{OrderId, SaleId},
    },
    infra::db::{self, Tx},
};

const PER_TRANSACTION: usize = 1_000;

/// An entry, with the sale and the epoch whose stream it came from.
type Relayed = (SaleId, Uuid, StreamEntry);

/// What an entry asks for. A waiter's claim takes both steps, and may do so in one batch.
#[derive(PartialEq, Eq, Hash)]
enum Step {
    Waitlist(OrderId),
    Admission(OrderId),
}

impl Step {
    fn of(StreamEntry { claim, waitlist, .. }: &StreamEntry) -> Self {
        if waitlist.is_some() { Self::Waitlist(claim.id) } else { Self::Admission(claim.id) }
    }
}

type Outcomes = HashMap<Step, Outcome>;

impl Seckills {
    pub(super) async fn confirm(self: Arc<Self>, messages: Vec<StreamBatch>) -> Result<()> {
        let mut relayed = Vec::new();
        for StreamBatch { sale_id, epoch, entries } in messages {
            relayed.extend(entries.into_iter().map(|entry| (sale_id, epoch, entry)));
        }
        for batch in relayed.chunks(PER_TRANSACTION) {
            let outcomes = self.write(batch).await?;
            let mut by_stream = BTreeMap::<_, Vec<_>>::new();
            for (sale_id, epoch, entry) in batch {
                let outcome = outcomes.get(&Step::of(entry)).copied();
                by_stream
                    .entry((*sale_id, *epoch))
                    .or_default()
                    .extend(outcome.map(|outcome| (entry, outcome)));
            }
            try_join_all(
                by_stream.into_iter().map(|((id, epoch), settled)| self.settle(id, epoch, settled)),
            )
            .await?;
        }
        Ok(())
    }

    async fn settle(
        &self,
        id: SaleId,
        epoch: Uuid,
        settled: Vec<(&StreamEntry, Outcome)>,
    ) -> Result<()> {
        if self.store(id).settle(epoch, &settled).await? > 0 {
            // The relay may be waiting for room in its window.
            self.infra.hub.notify(relay::topic(id));
        }
        for (StreamEntry { claim, .. }, outcome) in settled {
            self.notify_holder(id, claim.customer.id);
            if outcome != Outcome::Recorded {
                self.infra.hub.notify(ticket::topic(claim.id, claim.customer.id));
            }
        }
        Ok(())
    }

    /// Returns what became of each claim, now or on an earlier delivery. A claim from an epoch that
    /// has ended has no outcome: the rebuild rejects its ticket.
    async fn write(&self, batch: &[Relayed]) -> Result<Outcomes> {
        let mut tx = self.infra.db.begin().await?;
        let ids = BTreeSet::from_iter(batch.iter().map(|(id, ..)| *id));
        let locked = row::lock_all(&mut tx, Vec::from_iter(ids)).await?;
        let mut sales: BTreeMap<_, _> = locked.iter().map(|sale| (sale.id, sale.clone())).collect();
        let is_current = |(id, epoch, _): &&Relayed| {
            sales.get(id).is_some_and(|sale| sale.epoch == *epoch && !sale.closed)
        };
        let current: Vec<_> =
            batch.iter().filter(is_current).map(|(id, _, entry)| (*id, entry)).collect();

        let (changes, admissions): (Vec<_>, Vec<_>) =
            current.into_iter().partition(|(_, entry)| entry.waitlist.is_some());
        let mut outcomes = HashMap::new();
        record_waitlist(&mut tx, &changes, &mut outcomes).await?;
        self.admit(&mut tx, &mut sales, &admissions, &mut outcomes).await?;

        let mut changed: Vec<_> = sales
            .into_values()
            .zip(locked)
            .filter_map(|(now, before)| (now != before).then_some(now))
            .collect();
        if !changed.is_empty() {
            let now = db::now(&tx).await?;
            self.save_progress(&mut tx, &mut changed, now).await?;
        }
        tx.commit().await?;
        if !changed.is_empty() || outcomes.values().any(|outcome| *outcome == Outcome::Rejected) {
            self.wake_reconciler();
        }
        Ok(outcomes)
    }

    /// Postgres has the last word: it checks the stock and the buyer of each admission again.
    async fn admit(
        &self,
        tx: &mut Tx,
        sales: &mut BTreeMap<SaleId, Sale>,
        admissions: &[(SaleId, &StreamEntry)],
        outcomes: &mut Outcomes,
    ) -> Result<()> {
        if admissions.is_empty() {
            return Ok(());
        }
        let buyers = admissions.iter().map(|(id, entry)| (*id, entry.claim.customer.id)).collect();
        let mut won = wins::orders_of(tx, buyers).await?;
        let rejected = waitlist::rejected(
            tx,
            admissions.iter().map(|(id, entry)| (*id, entry.claim.id)).collect(),
        )
        .await?;

        let mut new = Vec::new();
        for (id, StreamEntry { claim, .. }) in admissions {
            let Some(sale) = sales.get_mut(id) else { continue };
            let outcome = match won.get(&(*id, claim.customer.id)) {
                Some(order) if *order == claim.id => Outcome::Confirmed,
                _ if rejected.contains(&claim.id) => Outcome::Rejected,
                None if let Some(win) = take_units(sale, claim) => {
                    won.insert((*id, claim.customer.id), claim.id);
                    new.push(win);
                    Outcome::Confirmed
                }
                _ => {
                    tracing::warn!(sale = %id, "Redis admitted a buyer whom Postgres cannot serve");
                    sale.epoch = Uuid::new_v4();
                    continue;
                }
            };
            outcomes.insert(Step::Admission(claim.id), outcome);
        }

        let mut failed = Vec::new();
        for (position, error) in self.place_orders(tx, &new).await? {
            let Some(Win { sale_id, claim, .. }) = new.get(position) else { continue };
            if let Some(item) = sales.get_mut(sale_id).and_then(|sale| sale.item_mut(claim.item)) {
                item.ordered -= i64::from(claim.quantity);
            }
            outcomes.insert(Step::Admission(claim.id), Outcome::Rejected);
            failed.push(interrupted(*sale_id, claim, &error));
        }
        waitlist::reject(tx, failed).await
    }
}

/// Counts the claim's units as ordered, if the sale has them and no entrant waits for them.
fn take_units(sale: &mut Sale, claim: &Claim) -> Option<Win> {
    let (item, units) = (sale.item(claim.item)?, i64::from(claim.quantity));
    let fits = units <= item.available() - item.entrants.waiting
        && claim.quantity <= sale.per_customer_limit;
    let win = (fits && !sale.awaits_draw()).then(|| Win::new(sale, item, claim.clone(), false))?;
    sale.item_mut(claim.item)?.ordered += units;
    Some(win)
}

async fn record_waitlist(
    tx: &mut Tx,
    changes: &[(SaleId, &StreamEntry)],
    outcomes: &mut Outcomes,
) -> Result<()> {
    let (mut joined, mut rejections) = (Vec::new(), Vec::new());
    for &(sale_id, StreamEntry { claim, waitlist, .. }) in changes {
        outcomes.insert(Step::Waitlist(claim.id), Outcome::Recorded);
        match *waitlist {
            Some(WaitlistChange::Joined { position }) => {
                joined.push(Waiter { sale_id, claim: claim.clone(), position })
            }
            _ => rejections.push((sale_id, claim.id, RejectionCode::Withdrawn)),
        }
    }
    let failures =
        tx.isolate_failures(&(), &joined, |(), tx, part| waitlist::insert(tx, part).boxed());
    for (position, error) in failures.await? {
        let Some(Waiter { sale_id, claim, .. }) = joined.get(position) else { continue };
        outcomes.insert(Step::Waitlist(claim.id), Outcome::Rejected);
        rejections.push(interrupted(*sale_id, claim, &error));
    }
    waitlist::reject(tx, rejections).await
}

/// Trying again would fail again, and no ticket may stay queued for ever.
fn interrupted(sale_id: SaleId, claim: &Claim, error: &Error) -> (SaleId, OrderId, RejectionCode) {
    tracing::error!(sale = %sale_id, customer = %claim.customer.id, %error, "a ticket cannot be written");
    (sale_id, claim.id, RejectionCode::Interrupted)
}
