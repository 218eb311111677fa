//! The customer's answers to a merge: accept, decline and undo. Repeating one changes nothing.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::{
    Merge, MergeOutcome, Merges, Status, Strategy,
    offer::OfferSource,
    plan,
    record::{self, UNDO_WINDOW},
};
use crate::{
    common::{
        clock,
        error::{Error, Result, UserError, UserErrorCode, UserErrors, check_count},
        ids::{CustomerId, MergeId},
    },
    domain::{
        cart::{
            Contents, MAX_LINES,
            customer::{self, CartsById},
        },
        order,
    },
    infra::db::{self, Conn, Json, Tx, prelude::*, schema::cart_merges},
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
    /// One of the merged products has been ordered since the merge.
    Ordered,
}

impl Merges {
    /// Accepts the offered lines with these SKUs, or all of them.
    pub async fn accept(
        &self,
        customer_id: CustomerId,
        id: MergeId,
        skus: Option<Vec<String>>,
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
        let mut chosen = merge.guest_lines.0.clone();
        if let Some(skus) = skus {
            check_offered(&skus, &merge)?;
            chosen.retain(|line| skus.iter().any(|sku| **sku == *line.sku));
        }
        merge.strategy = strategy.unwrap_or(merge.strategy);
        merge.steps = Json(plan::merge(&account.lines, &chosen, merge.strategy).steps);
        merge.account_lines = Json(account.lines.clone());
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
                    "This merge cannot be undone: one of its products has been ordered since.",
                );
            }
        }

        let restored_lines = plan::undo(&account.lines, &merge.account_lines, &merge.steps);
        let mut changed = CartsById::new();
        if let Some(restored) = account.with_lines(restored_lines) {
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
    let applied_at = merge.applied_at.unwrap_or(merge.created_at);
    let deadline = applied_at + UNDO_WINDOW;
    if now >= deadline {
        return Ok(Undo::TooLate);
    }
    let merged_skus: Vec<_> =
        merge.steps.iter().filter(|step| step.result > 0).map(|step| &step.sku).collect();
    if order::has_ordered_since(conn, merge.customer_id, merged_skus, applied_at).await? {
        return Ok(Undo::Ordered);
    }
    Ok(Undo::PossibleUntil(deadline))
}

/// Checks that `skus` names at least one line, and only lines of the offer.
fn check_offered(skus: &[String], merge: &Merge) -> Result<()> {
    check_count("skus", skus, MAX_LINES)?;
    let mut user_errors = UserErrors::default();
    if skus.is_empty() {
        let message = "Name at least one line, or decline the merge.";
        user_errors.push(UserError::invalid("skus", message));
    }
    for (index, sku) in skus.iter().enumerate() {
        if !merge.guest_lines.iter().any(|line| *line.sku == **sku) {
            let user_error =
                UserErrorCode::NotFound.because("The offer has no line with this SKU.");
            user_errors.push(user_error.at(format_args!("skus.{index}")).for_sku(sku));
        }
    }
    user_errors.finish()
}

fn wrong_status(verb: &str, merge: &Merge) -> Error {
    let message = format!("A merge that is {} cannot be {verb}.", merge.status);
    UserErrorCode::InvalidState.because(message).at("id").into()
}
