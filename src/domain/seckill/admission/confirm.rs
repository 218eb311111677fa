//! The consumer of the sales' streams. It turns admissions into orders and records the waitlist,
//! with one transaction for many buyers of many sales.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures_util::future::try_join_all;
use uuid::Uuid;

use super::relay::StreamBatch;
use crate::{
    common::{
        error::Result,
        ids::{OrderId, SaleId},
    },
    domain::seckill::{
        SaleEpoch, Seckills,
        in_postgres::{
            sales,
            waitlist::{self, RejectedClaim},
            wins::{self, SaleCustomer, Win, WonBy},
        },
        in_redis::{SettledEntry, Settlement},
        sale::Sale,
        ticket::{Claim, RejectionCode, StreamEntry, Waiter, WaitlistChange},
        topics,
    },
    infra::{
        db::{self, Tx},
        halving::{Blame, Halving},
    },
};

const ENTRIES_PER_TRANSACTION: usize = 500;

/// A stream entry, with the sale and epoch that it came from.
struct RelayedEntry<'a> {
    source: SaleEpoch,
    entry: &'a StreamEntry,
}

/// Identifies an entry by its kind and its claim's id. The id alone is not enough: a waiter's claim
/// has one entry for joining and another for being admitted, and both may be in one batch.
#[derive(PartialEq, Eq, Hash)]
enum ClaimStep {
    Waitlist(OrderId),
    Admission(OrderId),
}

impl RelayedEntry<'_> {
    fn step(&self) -> ClaimStep {
        match self.entry.waitlist {
            Some(_) => ClaimStep::Waitlist(self.entry.claim.id),
            None => ClaimStep::Admission(self.entry.claim.id),
        }
    }

    fn buyer(&self) -> SaleCustomer {
        SaleCustomer { seckill_id: self.source.sale_id, customer_id: self.entry.claim.customer.id }
    }
}

type Settlements = HashMap<ClaimStep, Settlement>;

impl Seckills {
    /// Handles the relay's messages. If they fail together, they are tried in halves, so that one
    /// sale's fault holds up no other. One that fails alone is dropped: its entries stay in their
    /// stream, which sends them again.
    pub(in crate::domain::seckill) async fn confirm(
        self: Arc<Self>,
        messages: Vec<StreamBatch>,
    ) -> Result<()> {
        let mut halving = Halving::of(&messages);
        while let Some(part) = halving.next_part() {
            let Err(error) = self.write_and_settle(part).await else { continue };
            match (halving.blame(&error), part) {
                (Blame::Outage, _) => return Err(error),
                (Blame::Item { .. }, [message]) => self.report_stuck(message.sale_id, &error).await,
                _ => {}
            }
        }
        Ok(())
    }

    /// Writes the messages' entries to Postgres in batches, and settles each batch in Redis.
    async fn write_and_settle(&self, messages: &[StreamBatch]) -> Result<()> {
        let mut relayed = Vec::new();
        for message in messages {
            let source = SaleEpoch { sale_id: message.sale_id, epoch: message.epoch };
            relayed.extend(message.entries.iter().map(|entry| RelayedEntry { source, entry }));
        }
        for batch in relayed.chunks(ENTRIES_PER_TRANSACTION) {
            let settlements = self.write_batch(batch).await?;
            let mut by_source = BTreeMap::<SaleEpoch, Vec<SettledEntry>>::new();
            for relayed in batch {
                let settled = by_source.entry(relayed.source).or_default();
                if let Some(&settlement) = settlements.get(&relayed.step()) {
                    settled.push(SettledEntry { entry: relayed.entry, settlement });
                }
            }
            try_join_all(by_source.into_iter().map(|(source, all)| self.settle(source, all)))
                .await?;
        }
        Ok(())
    }

    /// Tells Redis, and the tickets' watchers, what Postgres did with some entries of one stream.
    async fn settle(&self, source: SaleEpoch, settled: Vec<SettledEntry<'_>>) -> Result<()> {
        let SaleEpoch { sale_id, epoch } = source;
        let entries_left = self.store(sale_id).settle(epoch, &settled).await?;
        if entries_left > 0 {
            // The relay may have stopped at its limit of unsettled entries.
            self.wake_relay(sale_id);
        }
        for SettledEntry { entry, settlement } in settled {
            let customer = entry.claim.customer.id;
            self.notify_holder(sale_id, customer);
            if settlement != Settlement::Recorded {
                self.infra.hub.notify(topics::ticket(entry.claim.id, customer));
            }
        }
        Ok(())
    }

    /// Writes a batch in one transaction. Returns each entry's settlement, also for an entry that
    /// an earlier delivery wrote. An entry from an outdated epoch is skipped and gets no
    /// settlement, because the rebuild decides what becomes of its ticket.
    async fn write_batch(&self, batch: &[RelayedEntry<'_>]) -> Result<Settlements> {
        let mut tx = self.infra.db.begin().await?;
        let ids = BTreeSet::from_iter(batch.iter().map(|relayed| relayed.source.sale_id));
        let sales_before = sales::lock_all(&mut tx, Vec::from_iter(ids)).await?;
        let mut sales: BTreeMap<SaleId, Sale> =
            sales_before.iter().map(|sale| (sale.id, sale.clone())).collect();

        let mut waitlist_changes = Vec::new();
        let mut admissions = Vec::new();
        for relayed in batch {
            let Some(sale) = sales.get(&relayed.source.sale_id) else { continue };
            if sale.closed || sale.epoch != relayed.source.epoch {
                continue;
            }
            match relayed.step() {
                ClaimStep::Waitlist(_) => waitlist_changes.push(relayed),
                ClaimStep::Admission(_) => admissions.push(relayed),
            }
        }
        let mut settlements = Settlements::new();
        record_waitlist(&mut tx, &waitlist_changes, &mut settlements).await?;
        self.confirm_admissions(&mut tx, &mut sales, &admissions, &mut settlements).await?;

        // Both lists are in the order of the sales' ids.
        let pairs = sales.into_values().zip(sales_before);
        let mut changed: Vec<Sale> =
            pairs.filter_map(|(after, before)| (after != before).then_some(after)).collect();
        if !changed.is_empty() {
            let now = db::now(&tx).await?;
            self.save_progress_and_announce(&mut tx, &mut changed, now).await?;
        }
        tx.commit().await?;
        // The units of a rejected ticket may serve a waiter.
        let has_rejections = settlements.values().any(|one| *one == Settlement::Rejected);
        if !changed.is_empty() || has_rejections {
            self.wake_reconciler();
        }
        Ok(settlements)
    }

    /// Writes the orders for these admissions. It checks the stock and the buyer of each again, in
    /// case Redis was wrong.
    async fn confirm_admissions(
        &self,
        tx: &mut Tx,
        sales: &mut BTreeMap<SaleId, Sale>,
        admissions: &[&RelayedEntry<'_>],
        settlements: &mut Settlements,
    ) -> Result<()> {
        if admissions.is_empty() {
            return Ok(());
        }
        let buyers = Vec::from_iter(admissions.iter().map(|admission| admission.buyer()));
        let tickets = Vec::from_iter(
            admissions
                .iter()
                .map(|admission| admission.entry.claim.ticket_id(admission.source.sale_id)),
        );
        let mut order_of_buyer = wins::orders_of(tx, &buyers).await?;
        let rejected_claims = waitlist::rejected_among(tx, &tickets).await?;

        let mut new_wins = Vec::new();
        for admission in admissions {
            let Some(sale) = sales.get_mut(&admission.source.sale_id) else { continue };
            let claim = &admission.entry.claim;
            let existing_order = order_of_buyer.get(&admission.buyer()).copied();
            if existing_order == Some(claim.id) {
                settlements.insert(admission.step(), Settlement::Confirmed);
            } else if rejected_claims.contains(&claim.id) {
                settlements.insert(admission.step(), Settlement::Rejected);
            } else if existing_order.is_none()
                && let Some(win) = take_units(sale, claim)
            {
                order_of_buyer.insert(admission.buyer(), claim.id);
                new_wins.push(win);
                settlements.insert(admission.step(), Settlement::Confirmed);
            } else {
                // The copy in Redis is wrong. Changing the epoch makes the reconciler rebuild it.
                tracing::warn!(sale = %sale.id, "Redis admitted a buyer whom Postgres cannot serve");
                sale.epoch = Uuid::new_v4();
            }
        }

        let mut rejections = Vec::new();
        for (index, error) in self.place_orders(tx, &new_wins).await? {
            let Some(Win { sale_id, claim, .. }) = new_wins.get(index) else { continue };
            if let Some(item) = sales.get_mut(sale_id).and_then(|sale| sale.item_mut(claim.item)) {
                item.ordered -= i64::from(claim.quantity);
            }
            settlements.insert(ClaimStep::Admission(claim.id), Settlement::Rejected);
            rejections.push(RejectedClaim::of_unwritable(*sale_id, claim, &error));
        }
        waitlist::reject(tx, &rejections).await
    }
}

/// Counts the claim's units as ordered, if the sale has them at a price in the claim's currency,
/// and no entrant waits for them.
fn take_units(sale: &mut Sale, claim: &Claim) -> Option<Win> {
    let item = sale.item(claim.item)?;
    let units = i64::from(claim.quantity);
    let spare_units = item.available() - item.draw.entrants_waiting;
    if sale.awaits_draw() || units > spare_units || claim.quantity > sale.per_customer_limit {
        return None;
    }
    let win = Win::new(sale, item, claim.clone(), WonBy::Admission)?;
    sale.item_mut(claim.item)?.ordered += units;
    Some(win)
}

async fn record_waitlist(
    tx: &mut Tx,
    changes: &[&RelayedEntry<'_>],
    settlements: &mut Settlements,
) -> Result<()> {
    let mut joiners = Vec::new();
    let mut rejections = Vec::new();
    for change in changes {
        let sale_id = change.source.sale_id;
        let claim = &change.entry.claim;
        settlements.insert(change.step(), Settlement::Recorded);
        if let Some(WaitlistChange::Joined { position }) = change.entry.waitlist {
            joiners.push(Waiter { sale_id, claim: claim.clone(), position });
        } else {
            let code = RejectionCode::Withdrawn;
            rejections.push(RejectedClaim { sale_id, claim_id: claim.id, code });
        }
    }
    for unwritable in waitlist::record_joins(tx, &joiners).await? {
        settlements.insert(ClaimStep::Waitlist(unwritable.claim_id), Settlement::Rejected);
        rejections.push(unwritable);
    }
    waitlist::reject(tx, &rejections).await
}
