//! What happens to a guest cart at sign-in: nothing, an offer, or a merge.

use std::time::Duration;

use super::{
    Merge, MergeOutcome, Merges, Mode, Status,
    bounds::{self, Room},
    record,
};
use crate::{
    common::{
        clock,
        error::Result,
        ids::{CustomerId, new_id},
        time,
    },
    domain::{
        account::Customer,
        cart::{Choices, customer},
    },
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::{self, Conn, Json, Locking, Tx, prelude::*, schema::cart_merges},
    },
};

/// Loads open offers into the cache, by customer, guest and version of the guest cart. A browser
/// that still has a guest cart asks for its offer with every read of the customer's cart.
pub(super) struct OfferSource;

impl OfferSource {
    fn key(customer_id: CustomerId, guest_id: &str, guest_version: i32) -> String {
        format!("{customer_id}:{guest_id}:{guest_version}")
    }

    pub fn cache_entry(merge: &Merge) -> CacheEntry<Merge> {
        let key = Self::key(merge.customer_id, &merge.guest_id, merge.guest_version);
        CacheEntry::new(
            key,
            merge.version,
            (merge.status == Status::Offered).then(|| merge.clone()),
        )
    }
}

impl Source for OfferSource {
    type Value = Merge;
    const POLICY: Policy =
        Policy { name: CacheName::MergeOffer, ttl: Duration::from_secs(300), may_lag: false };

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<CacheEntry<Merge>>> {
        let customers: Vec<CustomerId> =
            keys.iter().filter_map(|key| key.split(':').next()?.parse().ok()).collect();
        let open = cart_merges::table
            .filter(cart_merges::customer_id.eq_any(customers))
            .filter(cart_merges::status.eq(Status::Offered));
        let open = open.select(Merge::as_select()).load(conn).await?;
        Ok(open.iter().map(Self::cache_entry).filter(|entry| keys.contains(&entry.key)).collect())
    }
}

impl Merges {
    /// Offers or merges the guest's cart, as the mode decides. Returns `None` if there is nothing
    /// to merge, if the customer has declined this version of the cart, or if too many of their
    /// merges still wait for the consumer.
    pub async fn start(
        &self,
        customer: &Customer,
        guest_id: &str,
        mode: Option<Mode>,
    ) -> Result<Option<Merge>> {
        let mode = mode.unwrap_or(self.config.default_mode);
        match self.open(customer.id, Some(customer), guest_id, mode).await? {
            Some(merge) => Ok(Some(self.wait_until_finished(merge).await?)),
            None => Ok(None),
        }
    }

    /// Returns the open offer for this customer and guest cart. Returns `None` if there is none, or
    /// if the guest cart has changed since the offer was made.
    pub async fn offer(&self, customer_id: CustomerId, guest_id: &str) -> Result<Option<Merge>> {
        let guest = self.carts.guests.get(guest_id).await?.contents;
        if guest.lines.is_empty() {
            return Ok(None);
        }
        match self.offers.get(&OfferSource::key(customer_id, guest_id, guest.version)).await? {
            Some(offer) => Ok(Some(self.with_fresh_preview(Merge::clone(&offer)).await?)),
            None => Ok(None),
        }
    }

    /// Records an offer or an automatic merge, or returns the one that exists for this guest cart.
    /// If `create_cart_for` is given, that customer's cart is created first in case it is missing.
    pub(super) async fn open(
        &self,
        customer_id: CustomerId,
        create_cart_for: Option<&Customer>,
        guest_id: &str,
        mode: Mode,
    ) -> Result<Option<Merge>> {
        let guest = self.carts.guests.get(guest_id).await?;
        if guest.contents.lines.is_empty() {
            return Ok(None);
        }
        let guest_version = guest.contents.version;
        let mut tx = self.infra.db.begin().await?;
        if let Some(customer) = create_cart_for {
            customer::create_missing(&tx, &[customer]).await?;
        }
        let mut locked = customer::lock(&tx, vec![customer_id], Locking::Wait).await?;
        // Only a customer who was erased just now has no cart.
        let Some(account) = locked.remove(&customer_id) else { return Ok(None) };

        let earlier = lock_earlier(&mut tx, customer_id, guest_id, guest_version).await?;
        // An undo or a restore counts as a decline, even while its lines are on their way back.
        if earlier.iter().any(|merge| merge.status == Status::Declined || merge.gives_back()) {
            return Ok(None);
        }
        if let Some(pending) = earlier.iter().find(|merge| merge.status == Status::Pending) {
            return Ok(Some(pending.clone()));
        }
        let mut current_offer = None;
        let mut outdated = Vec::new();
        for offer in earlier.into_iter().filter(|merge| merge.status == Status::Offered) {
            if offer.guest_version == guest_version {
                current_offer = Some(offer);
            } else {
                outdated.push(Merge { status: Status::Expired, ..offer });
            }
        }
        record::save(&mut tx, &mut outdated).await?;

        let now = db::now(&tx).await?;
        let is_new = current_offer.is_none();
        let mut stale_cache_keys =
            Vec::from_iter(outdated.iter().map(|offer| OfferSource::cache_entry(offer).key));
        if is_new {
            let room = bounds::make_room_for_merge(&mut tx, customer_id, now).await?;
            let Room::Made { deleted } = room else { return Ok(None) };
            for offer in deleted.iter().filter(|merge| merge.status == Status::Offered) {
                let key = OfferSource::key(customer_id, &offer.guest_id, offer.guest_version);
                stale_cache_keys.push(key);
            }
        }
        let mut merge = current_offer.unwrap_or_else(|| Merge {
            id: new_id(),
            customer_id,
            guest_id: guest_id.to_owned(),
            guest_version,
            guest_lines: Json(guest.contents.lines),
            guest_choices: Json(guest.contents.choices),
            mode,
            automatic: false,
            status: Status::Offered,
            strategy: self.config.default_strategy,
            account_lines: Json(Vec::new()),
            account_choices: Json(Choices::default()),
            steps: Json(Vec::new()),
            declined_version: None,
            version: 0,
            created_at: now,
            accepted_at: None,
            applied_at: None,
            restored_at: None,
            resend_at: None,
        });
        merge.preview_all(&account);

        let idle_for = guest.used_at.map(|used_at| time::until(clock::now(), used_at));
        let was_just_used = idle_for.is_some_and(|idle_for| idle_for < self.config.idle);
        let is_automatic = match mode {
            Mode::Auto => true,
            // A merge that has been offered once waits for the customer's answer.
            Mode::Smart => is_new && was_just_used && account.lines.is_empty(),
            Mode::Ask => false,
        };
        if is_automatic {
            merge.mode = mode;
            merge.automatic = true;
            merge.start_work(Status::Pending, now);
        }
        self.commit(tx, &mut merge).await?;
        for key in &stale_cache_keys {
            // An entry that stays behind expires within minutes, and cannot be accepted meanwhile.
            self.forget_offer(key).await.ok();
        }
        for _ in &outdated {
            self.count(MergeOutcome::Expired);
        }
        if is_new && !is_automatic {
            self.count(MergeOutcome::Offered);
        }
        Ok(Some(merge))
    }
}

/// Locks the earlier merges of this customer and guest that affect a new one: open offers, merges
/// with work left, and a decline, an undo or a restore that left the guest cart at its present
/// version.
async fn lock_earlier(
    tx: &mut Tx,
    customer_id: CustomerId,
    guest_id: &str,
    guest_version: i32,
) -> Result<Vec<Merge>> {
    let still_matters = cart_merges::status
        .eq(Status::Offered)
        .or(cart_merges::resend_at.is_not_null())
        .or(cart_merges::declined_version.eq(guest_version));
    let earlier = cart_merges::table
        .filter(cart_merges::customer_id.eq(customer_id).and(cart_merges::guest_id.eq(guest_id)))
        .filter(still_matters)
        .order(cart_merges::id);
    Ok(earlier.select(Merge::as_select()).for_update().load(tx).await?)
}
