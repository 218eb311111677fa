//! Carries merges out, exactly once, in four steps that are each safe to repeat.
//!
//! 1. Redis: move the chosen lines into a claim inside the guest cart, if it is as previewed.
//! 2. Postgres: apply the claim to the account's cart, if the merge is still PENDING.
//! 3. Redis: drop the claim, giving back what was not taken; after an undo, give back the rest.
//! 4. Postgres: note that no work is left.
//!
//! A message names only the merge. Its row says which steps are due, so a crash between any two
//! of them, or a second delivery, leads to the same end.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use futures_util::future::try_join_all;

use super::{Merge, Merges, Mode, Outcome, Status, message::MergeDue, plan, record, topic};
use crate::{
    common::{error::Result, ids::MergeId, time},
    domain::cart::{
        Contents, Line,
        customer::{self, CartsById},
        guest::GuestCart,
    },
    infra::{
        db::{self, Json, Locking, prelude::*, schema::cart_merges, statement},
        stats::Metric,
    },
};

impl Merges {
    pub(super) async fn process(self: Arc<Self>, messages: Vec<MergeDue>) -> Result<()> {
        let ids: Vec<_> = messages.iter().map(|message| message.id).collect();
        let is_due = cart_merges::id.eq_any(ids).and(cart_merges::resend_at.is_not_null());
        let due = cart_merges::table.filter(is_due).select(Merge::as_select());
        let due: Vec<Merge> = due.load(&mut self.infra.db.conn().await?).await?;
        if due.is_empty() {
            return Ok(());
        }
        let claimed = try_join_all(due.iter().map(|merge| self.claim(merge))).await?;
        let claimed = due.iter().map(|merge| merge.id).zip(claimed).collect();
        let merges = self.apply(&due, claimed).await?;
        let declined_versions =
            try_join_all(merges.iter().map(|merge| self.settle_guest(merge))).await?;
        let expired = merges.iter().filter(|merge| merge.status == Status::Expired);
        for merge in expired.filter(|merge| merge.automatic) {
            // The customer has seen no preview of this automatic merge, so offer the changed cart
            // instead.
            self.open(merge.customer_id, None, &merge.guest_id, Mode::Ask).await?;
        }
        self.finish(&merges, declined_versions).await?;
        merges.iter().for_each(|merge| self.infra.hub.notify(topic(merge.id)));
        Ok(())
    }

    /// Moves the chosen lines into a claim. Returns whether the claim exists.
    async fn claim(&self, merge: &Merge) -> Result<bool> {
        if merge.status != Status::Pending {
            return Ok(false);
        }
        let chosen = merge.chosen_lines();
        let claim = |cart: &mut GuestCart| {
            let Contents { version, lines } = &cart.contents;
            if *version == merge.guest_version && *lines == *merge.guest_lines {
                let rest = lines.iter().filter(|line| !chosen.contains(line)).cloned().collect();
                set_lines(cart, rest);
                cart.claims.insert(merge.id, chosen.clone());
                if !cart.contents.lines.is_empty() {
                    // The customer saw these lines and left them, so SMART must not take them later.
                    cart.changed_at = None;
                }
            }
            Ok(())
        };
        let cart = self.carts.guests.update(&merge.guest_id, None, claim).await?;
        Ok(cart.claims.contains_key(&merge.id))
    }

    /// Returns the merges that have work left, none of them PENDING.
    async fn apply(&self, due: &[Merge], claimed: HashMap<MergeId, bool>) -> Result<Vec<Merge>> {
        let mut tx = self.infra.db.begin().await?;
        let mut carts = customer::lock(
            &mut tx,
            due.iter().map(|merge| merge.customer_id).collect(),
            Locking::Wait,
        )
        .await?;
        let locked = record::lock(&mut tx, claimed.keys().copied().collect()).await?;
        let now = db::now(&tx).await?;
        let unfinished = locked.into_iter().filter(Merge::is_unfinished);
        let (mut pending, others): (Vec<_>, Vec<_>) =
            unfinished.partition(|merge| merge.status == Status::Pending);

        let mut changed = CartsById::new();
        for merge in &mut pending {
            let account = carts.entry(merge.customer_id).or_default();
            let has_claim = claimed.get(&merge.id) == Some(&true);
            if let Some(merged) = decide(merge, has_claim, account, now) {
                *account = Arc::new(merged);
                changed.insert(merge.customer_id, account.clone());
            }
        }
        self.carts.customers.save(&mut tx, &changed)?;
        record::save(&mut tx, &mut pending).await?;
        tx.commit().await?;
        // Also those that an earlier delivery changed, which may have died before this step.
        self.carts.customers.publish(&carts).await;
        let delay = self.infra.stats.histogram(Metric::MergeDelay);
        for merge in &pending {
            delay.record(time::until(now, merge.accepted_at.unwrap_or(now)));
            self.count(match merge.status {
                Status::Applied if merge.automatic => Outcome::Automatic,
                Status::Applied => Outcome::Accepted,
                _ => Outcome::Expired,
            });
        }
        Ok([pending, others].concat())
    }

    /// Returns the version of the guest cart that an undo left.
    async fn settle_guest(&self, merge: &Merge) -> Result<Option<i32>> {
        let settle = |cart: &mut GuestCart| {
            if let Some(claim) = cart.claims.remove(&merge.id) {
                let untaken = match merge.status {
                    Status::Expired => claim,
                    _ => plan::portions(&claim, &merge.steps, |step| step.left),
                };
                set_lines(cart, plan::give_back(&cart.contents.lines, untaken));
            }
            if merge.status == Status::Undone && !cart.restores.contains_key(&merge.id) {
                // A cart that has to be recreated must not go back to a version it once had.
                cart.contents.version = cart.contents.version.max(merge.guest_version + 1);
                let taken =
                    plan::portions(&merge.guest_lines, &merge.steps, |step| step.guest - step.left);
                set_lines(cart, plan::give_back(&cart.contents.lines, taken));
                cart.restores.insert(merge.id, cart.contents.version);
                self.carts.guests.renew(cart);
            }
            Ok(())
        };
        let cart = self.carts.guests.update(&merge.guest_id, None, settle).await?;
        Ok(cart.restores.get(&merge.id).copied())
    }

    /// A merge that was undone meanwhile has a newer version, and keeps its work.
    async fn finish(&self, merges: &[Merge], declined_versions: Vec<Option<i32>>) -> Result<()> {
        statement(
            "UPDATE cart_merges SET resend_at = NULL, declined_version = nullif(done.declined_version, 0)
             FROM unnest(?::uuid[], ?::bigint[], ?::integer[])
                 AS done (id, version, declined_version)
             WHERE cart_merges.id = done.id AND cart_merges.version = done.version",
        )
        .bind_next_each(merges.iter().map(|merge| merge.id))
        .bind_next_each(merges.iter().map(|merge| merge.version))
        .bind_next_each(declined_versions.into_iter().map(Option::unwrap_or_default))
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        Ok(())
    }
}

/// Ends a PENDING merge as APPLIED or EXPIRED. Returns the account's cart, if that changes.
fn decide(
    merge: &mut Merge,
    claimed: bool,
    account: &Contents,
    now: DateTime<Utc>,
) -> Option<Contents> {
    // SMART merged unasked because the account's cart was empty, which may no longer be so.
    let would_mix_unasked =
        merge.automatic && merge.mode == Mode::Smart && !account.lines.is_empty();
    if !claimed || would_mix_unasked {
        merge.status = Status::Expired;
        return None;
    }
    let (lines, steps) = plan::merge(&account.lines, &merge.chosen_lines(), merge.strategy);
    (merge.status, merge.applied_at) = (Status::Applied, Some(now));
    (merge.account_lines, merge.steps) = (Json(account.lines.clone()), Json(steps));
    account.with_lines(lines)
}

fn set_lines(cart: &mut GuestCart, lines: Vec<Line>) {
    if let Some(changed) = cart.contents.with_lines(lines) {
        cart.contents = changed;
    }
}
