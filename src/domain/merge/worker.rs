//! Carries merges out, exactly once, in four steps that are each safe to repeat.
//!
//! 1. In Redis, if the guest cart is unchanged since the preview, the chosen lines are set aside in
//!    a *claim*: an entry in `GuestCart::claims` that the guest can no longer edit.
//! 2. In Postgres, the claim is applied to the account's cart, if the merge is still PENDING.
//! 3. In Redis, the claim is dropped and the guest gets back what was not taken. After an undo or
//!    a restore, they get back what was taken too. This step is in `settle`.
//! 4. In Postgres, the merge is marked as having no work left.
//!
//! A message holds only the merge's id, and the merge's row says which steps are due. So a crash
//! between any two steps, or a second delivery, gives the same result.

use std::{collections::HashSet, sync::Arc};

use chrono::{DateTime, Utc};
use futures_util::future::try_join_all;

use super::{Merge, MergeOutcome, Merges, Mode, Status, message::MergeDue, plan, record, topic};
use crate::{
    common::{error::Result, ids::MergeId, time},
    domain::cart::{
        Contents,
        customer::{self, CartsById},
        guest::GuestCart,
    },
    infra::{
        db::{self, Locking, prelude::*, schema::cart_merges, statement},
        stats::Metric,
    },
};

impl Merges {
    pub(super) async fn carry_out(self: Arc<Self>, messages: Vec<MergeDue>) -> Result<()> {
        let ids: Vec<_> = messages.iter().map(|message| message.id).collect();
        let is_due = cart_merges::id.eq_any(ids).and(cart_merges::resend_at.is_not_null());
        let due = cart_merges::table.filter(is_due).select(Merge::as_select());
        let due: Vec<Merge> = due.load(&mut self.infra.db.conn().await?).await?;
        if due.is_empty() {
            return Ok(());
        }
        let claims = try_join_all(due.iter().map(|merge| self.claim_lines(merge))).await?;
        let claimed = claims.into_iter().flatten().collect();
        let merges = self.apply_to_accounts(&due, &claimed).await?;
        let guest_carts =
            try_join_all(merges.iter().map(|merge| self.settle_guest_cart(merge))).await?;
        for merge in &merges {
            // An automatic merge expires if either cart changed before it was applied. The customer
            // never saw it, so offer them the guest cart as it is now.
            if merge.automatic && merge.status == Status::Expired {
                self.open(merge.customer_id, None, &merge.guest_id, Mode::Ask).await?;
            }
        }
        self.mark_finished(&merges, &guest_carts).await?;
        for merge in &merges {
            self.infra.hub.notify(topic(merge.id));
        }
        Ok(())
    }

    /// Step 1. Returns the merge's id if its claim exists, from this delivery or an earlier one.
    async fn claim_lines(&self, merge: &Merge) -> Result<Option<MergeId>> {
        if merge.status != Status::Pending {
            return Ok(None);
        }
        let chosen = merge.chosen_lines();
        let claim = |cart: &mut GuestCart| {
            let Contents { version, lines, .. } = &cart.contents;
            if *version == merge.guest_version && *lines == *merge.guest_lines {
                let rest = lines.iter().filter(|line| !chosen.contains(line)).cloned().collect();
                cart.set(rest, cart.contents.choices.clone());
                cart.claims.insert(merge.id, chosen.clone());
                if !cart.contents.lines.is_empty() {
                    // The customer chose not to merge the remaining lines. Clearing `used_at`
                    // makes the cart look idle, so SMART will not merge them without asking.
                    cart.used_at = None;
                }
            }
            Ok(())
        };
        let cart = self.carts.guests.update(&merge.guest_id, None, claim).await?;
        Ok(cart.claims.contains_key(&merge.id).then_some(merge.id))
    }

    /// Step 2. Returns the merges that still have work left, none of which is PENDING any more.
    async fn apply_to_accounts(
        &self,
        due: &[Merge],
        claimed: &HashSet<MergeId>,
    ) -> Result<Vec<Merge>> {
        let customer_ids = due.iter().map(|merge| merge.customer_id).collect();
        let merge_ids = due.iter().map(|merge| merge.id).collect();
        let mut tx = self.infra.db.begin().await?;
        let mut carts = customer::lock(&tx, customer_ids, Locking::Wait).await?;
        let locked = record::lock(&mut tx, merge_ids).await?;
        let now = db::now(&tx).await?;
        let unfinished = locked.into_iter().filter(Merge::is_unfinished);
        let (mut pending, others): (Vec<_>, Vec<_>) =
            unfinished.partition(|merge| merge.status == Status::Pending);

        let mut changed = CartsById::new();
        for merge in &mut pending {
            let account = carts.entry(merge.customer_id).or_default();
            if !claimed.contains(&merge.id) || smart_merge_needs_consent(merge, account) {
                merge.status = Status::Expired;
            } else if let Some(merged) = apply(merge, account, now) {
                *account = Arc::new(merged);
                changed.insert(merge.customer_id, account.clone());
            }
        }
        self.carts.customers.save(&mut tx, &changed)?;
        record::save(&mut tx, &mut pending).await?;
        tx.commit().await?;
        // Publish even the unchanged carts: an earlier delivery may have committed a change and
        // crashed before publishing it.
        self.carts.customers.publish(&carts).await;
        let delay = self.infra.stats.histogram(Metric::MergeDelay);
        for merge in &pending {
            delay.record(time::until(now, merge.accepted_at.unwrap_or(now)));
            self.count(match merge.status {
                Status::Applied if merge.automatic => MergeOutcome::Automatic,
                Status::Applied => MergeOutcome::Accepted,
                _ => MergeOutcome::Expired,
            });
        }
        Ok([pending, others].concat())
    }

    /// Step 4. A merge that was undone or restored in the meantime has a newer version, so it is
    /// skipped and stays unfinished.
    async fn mark_finished(&self, merges: &[Merge], guest_carts: &[GuestCart]) -> Result<()> {
        // The version at which a guest cart got its lines back counts as declined.
        let declined = |(merge, cart): (&Merge, &GuestCart)| cart.restores.get(&merge.id).copied();
        let declined_versions = Vec::from_iter(merges.iter().zip(guest_carts).map(declined));
        statement(
            "UPDATE cart_merges SET resend_at = NULL, declined_version = done.declined_version
             FROM unnest($ids::uuid[], $versions::bigint[], $declined_versions::integer[])
                 AS done (id, version, declined_version)
             WHERE cart_merges.id = done.id AND cart_merges.version = done.version",
        )
        .bind_each("ids", merges.iter().map(|merge| merge.id))
        .bind_each("versions", merges.iter().map(|merge| merge.version))
        .bind("declined_versions", declined_versions)
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        Ok(())
    }
}

/// Whether this is an automatic SMART merge whose account cart has gained lines since it began.
/// SMART merges without asking only into an empty cart.
fn smart_merge_needs_consent(merge: &Merge, account: &Contents) -> bool {
    merge.automatic && merge.mode == Mode::Smart && !account.lines.is_empty()
}

/// Marks a PENDING merge as APPLIED. Returns the account's new cart, unless it stays as it is.
fn apply(merge: &mut Merge, account: &Contents, now: DateTime<Utc>) -> Option<Contents> {
    let merged = plan::merge(account, &merge.chosen_lines(), merge.strategy);
    merge.status = Status::Applied;
    merge.applied_at = Some(now);
    merge.record_steps(account, merged.steps);
    let choices = plan::choices::merge(account, &merge.guest_choices, &merged.lines);
    account.with(merged.lines, choices)
}
