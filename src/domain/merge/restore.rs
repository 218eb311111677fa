//! The guest's way back after a merge that nobody was asked about.
//!
//! The consumer notes such a merge in the guest cart, so other carts are read without a query. A
//! restore first commits `restored_at` with the consumer's message, and then gives the lines back
//! in the same step as an undo does. That step marks the guest cart, so the lines return once,
//! whichever of the two comes first and wherever a process dies.

use chrono::{DateTime, Utc};

use super::{Merge, MergeOutcome, Merges, Status, answer::has_been_ordered, record};
use crate::{
    common::{
        clock,
        error::{Error, Result, UserErrorCode},
        ids::MergeId,
    },
    domain::cart::{Cart, Owner},
    infra::db::{self, Conn, prelude::*, schema::cart_merges},
};

/// It says only what the guest's own cart held, and nothing of the account that took it.
#[derive(Clone, Copy)]
pub struct RestoreOffer {
    pub units: i32,
    pub expires_at: DateTime<Utc>,
}

impl Merges {
    /// Returns what [`Self::restore`] would give back to this cart, if anything.
    pub async fn restore_offer(&self, cart: &Cart) -> Result<Option<RestoreOffer>> {
        let Some(guest) = cart.guest.as_ref().filter(|guest| !guest.restorable.is_empty()) else {
            return Ok(None);
        };
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut conn = self.infra.db.conn().await?;
        let noted = cart_merges::table.filter(cart_merges::id.eq_any(&guest.restorable));
        let noted = noted.select(Merge::as_select()).load(&mut conn).await?;
        let merges = keep_restorable(&mut conn, noted, clock::now()).await?;
        let units =
            merges.iter().flat_map(|merge| merge.steps.iter()).map(|step| step.taken()).sum();
        let first_deadline = merges.iter().filter_map(Merge::restorable_until).min();
        Ok(first_deadline.map(|expires_at| RestoreOffer { units, expires_at }))
    }

    /// Copies the lines of the guest's restore offer back into their cart.
    pub async fn restore(&self, owner: &Owner) -> Result<Cart> {
        let Owner::Guest(Some(token)) = owner else { return Err(nothing_to_restore()) };
        let mut cart = self.carts.guests.get(&token.hash).await?;
        for merge in self.mark_restored(cart.open_restore_offers()).await? {
            cart = self.settle_guest_cart(&merge).await?;
        }
        // A repeat finds the lines back already, and succeeds.
        if !cart.restorable.keys().any(|id| cart.restores.contains_key(id)) {
            return Err(nothing_to_restore());
        }
        Ok(Cart::of_guest(token, cart))
    }

    /// Returns those of the merges that owe the guest their lines from now on.
    async fn mark_restored(&self, ids: Vec<MergeId>) -> Result<Vec<Merge>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let mut tx = self.infra.db.begin().await?;
        let locked = record::lock(&mut tx, ids).await?;
        let now = db::now(&tx).await?;
        let (owing, others): (Vec<_>, Vec<_>) = locked.into_iter().partition(Merge::gives_back);
        let mut restored = keep_restorable(&mut tx, others, now).await?;
        for merge in &mut restored {
            merge.restored_at = Some(now);
            merge.start_work(Status::Applied, now);
        }
        record::save(&mut tx, &mut restored).await?;
        if !restored.is_empty() {
            self.send_to_consumer(&mut tx, restored.iter().map(|merge| merge.id).collect())?;
        }
        tx.commit().await?;
        for _ in &restored {
            self.count(MergeOutcome::Restored);
        }
        Ok([owing, restored].concat())
    }
}

async fn keep_restorable(
    conn: &mut Conn,
    merges: Vec<Merge>,
    now: DateTime<Utc>,
) -> Result<Vec<Merge>> {
    let mut restorable = Vec::new();
    for merge in merges {
        if merge.restorable_until().is_some_and(|until| now < until)
            && !has_been_ordered(conn, &merge).await?
        {
            restorable.push(merge);
        }
    }
    Ok(restorable)
}

fn nothing_to_restore() -> Error {
    UserErrorCode::InvalidState.because("This cart has no restoreOffer.").into()
}
