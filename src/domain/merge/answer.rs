//! The customer's answers to a merge: accept, decline and undo. Repeating one changes nothing.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::{
    Merge, MergeOutcome, Merges, Status, Strategy,
    line_choice::LineChoice,
    offer::OfferSource,
    plan,
    record::{self, UNDO_WINDOW},
};
use crate::{
    common::{
        clock,
        error::{Error, Result, UserErrorCode},
        ids::{CustomerId, MergeId},
    },
    domain::{
        cart::{
            Contents,
            customer::{self, CartsById},
        },
        order,
    },
    infra::db::{self, Conn, Tx, prelude::*, schema::cart_merges},
};

/// How many of a customer's latest merges `undoable` considers.
const MAX_LISTED: i64 = 10;

/// A merge and its customer's cart, both locked by `tx`.
struct LockedMerge {
    tx: Tx,
    account: Arc<Contents>,
    merge: Merge,
}

/// Whether an applied merge can still be undone.
enum Undo {
    PossibleUntil(DateTime<Utc>),
    TooLate,
    /// One of the merged lines has been ordered since the merge.
    Ordered,
}

impl Merges {
    pub async fn accept(
        &self,
        customer_id: CustomerId,
        id: MergeId,
        choice: LineChoice,
        strategy: Option<Strategy>,
    ) -> Result<Merge> {
        let LockedMerge { tx, account, mut merge } = self.lock(customer_id, id).await?;
        match merge.status {
            Status::Offered => {}
            // The merge was accepted before, so this is a repeat.
            Status::Pending | Status::Applied | Status::Expired if merge.accepted_at.is_some() => {
                drop(tx);
                return self.wait_until_finished(merge).await;
            }
            _ => return Err(wrong_status("accepted", &merge)),
        }
        let chosen = choice.among(&merge.guest_lines)?;
        merge.strategy = strategy.unwrap_or(merge.strategy);
        merge.record_steps(&account, plan::merge(&account, &chosen, merge.strategy).steps);
        merge.start_work(Status::Pending, db::now(&tx).await?);
        self.commit(tx, &mut merge).await?;
        self.wait_until_finished(merge).await
    }

    pub async fn decline(&self, customer_id: CustomerId, id: MergeId) -> Result<Merge> {
        let LockedMerge { tx, mut merge, .. } = self.lock(customer_id, id).await?;
        match merge.status {
            Status::Offered => {}
            Status::Declined => {
                drop(tx);
                // The first attempt may have crashed before it wrote to the cache.
                self.offers.put(&[OfferSource::cache_entry(&merge)]).await;
                return Ok(merge);
            }
            _ => return Err(wrong_status("declined", &merge)),
        }
        merge.status = Status::Declined;
        merge.declined_version = Some(merge.guest_version);
        self.commit(tx, &mut merge).await?;
        self.count(MergeOutcome::Declined);
        Ok(merge)
    }

    /// Restores both carts: the account's at once, and the guest's through the consumer.
    pub async fn undo(&self, customer_id: CustomerId, id: MergeId) -> Result<Merge> {
        let LockedMerge { mut tx, account, mut merge } = self.lock(customer_id, id).await?;
        match merge.status {
            Status::Applied => {}
            Status::Undone => {
                drop(tx);
                return self.wait_until_finished(merge).await;
            }
            _ => return Err(wrong_status("undone", &merge)),
        }
        let now = db::now(&tx).await?;
        let refuse = |why| Err(UserErrorCode::InvalidState.because(why).at("id").into());
        match check_undo(&mut tx, &merge, now).await? {
            Undo::PossibleUntil(_) => {}
            Undo::TooLate => {
                return refuse("A merge can be undone for 24 hours, and this one is older.");
            }
            Undo::Ordered => {
                return refuse(
                    "This merge cannot be undone: one of its lines has been ordered since.",
                );
            }
        }

        let mut changed = CartsById::new();
        if let Some(restored) = merge.undo_in(&account) {
            changed.insert(customer_id, Arc::new(restored));
        }
        self.carts.customers.save(&mut tx, &changed)?;
        merge.start_work(Status::Undone, now);
        self.commit(tx, &mut merge).await?;
        self.carts.customers.publish(&changed).await;
        self.count(MergeOutcome::Undone);
        self.wait_until_finished(merge).await
    }

    /// Returns the deadline for undoing the merge, or `None` if it cannot be undone now.
    pub async fn undoable_until(&self, merge: &Merge) -> Result<Option<DateTime<Utc>>> {
        if merge.status != Status::Applied {
            return Ok(None);
        }
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut conn = self.infra.db.conn().await?;
        match check_undo(&mut conn, merge, clock::now()).await? {
            Undo::PossibleUntil(deadline) => Ok(Some(deadline)),
            Undo::TooLate | Undo::Ordered => Ok(None),
        }
    }

    /// Lists those of the customer's latest merges that can be undone now, newest first.
    pub async fn undoable(&self, customer_id: CustomerId) -> Result<Vec<Merge>> {
        let permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut conn = self.infra.db.conn().await?;
        let now = clock::now();
        let latest: Vec<Merge> = cart_merges::table
            .filter(cart_merges::customer_id.eq(customer_id))
            .filter(cart_merges::status.eq(Status::Applied))
            .filter(cart_merges::applied_at.gt(now - UNDO_WINDOW))
            .order(cart_merges::applied_at.desc())
            .limit(MAX_LISTED)
            .select(Merge::as_select())
            .load(&mut conn)
            .await?;
        let mut undoable = Vec::new();
        for merge in latest {
            if let Undo::PossibleUntil(_) = check_undo(&mut conn, &merge, now).await? {
                undoable.push(merge);
            }
        }
        // Refreshing the cart needs a connection and a permit of its own.
        drop(conn);
        drop(permits);
        self.refresh_cart_if_stale(&undoable).await;
        Ok(undoable)
    }

    async fn lock(&self, customer_id: CustomerId, id: MergeId) -> Result<LockedMerge> {
        let mut tx = self.infra.db.begin().await?;
        let account = customer::lock_one(&mut tx, customer_id).await?;
        let merge = record::lock(&mut tx, vec![id]).await?.pop();
        let missing =
            || UserErrorCode::NotFound.because("You have no merge with this id.").at("id");
        let merge = merge.filter(|merge| merge.customer_id == customer_id).ok_or_else(missing)?;
        Ok(LockedMerge { tx, account, merge })
    }
}

async fn check_undo(conn: &mut Conn, merge: &Merge, now: DateTime<Utc>) -> Result<Undo> {
    let deadline = merge.applied_at.unwrap_or(merge.created_at) + UNDO_WINDOW;
    if now >= deadline {
        return Ok(Undo::TooLate);
    }
    if has_been_ordered(conn, merge).await? {
        return Ok(Undo::Ordered);
    }
    Ok(Undo::PossibleUntil(deadline))
}

/// Whether the customer has ordered any of the merged lines since the merge.
pub(super) async fn has_been_ordered(conn: &mut Conn, merge: &Merge) -> Result<bool> {
    let merged = Vec::from_iter(merge.steps.iter().filter(|step| step.result > 0));
    let skus = merged.iter().map(|step| &step.sku).collect();
    let since = merge.applied_at.unwrap_or(merge.created_at);
    let ordered = order::lines_ordered_since(conn, merge.customer_id, skus, since).await?;
    Ok(!ordered.is_empty() && merged.iter().any(|step| ordered.contains(&step.line_id())))
}

fn wrong_status(verb: &str, merge: &Merge) -> Error {
    let message = format!("A merge that is {} cannot be {verb}.", merge.status);
    UserErrorCode::InvalidState.because(message).at("id").into()
}
