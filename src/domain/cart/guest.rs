//! Guest carts: one Redis hash each, named by the hash of the guest's token.
//!
//! A change reads the hash, applies the rules in Rust, and writes it back with one script that
//! refuses if anyone wrote in between. Changes within an instance wait for each other, so only two
//! instances can collide, and the loser tries again.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::SubsecRound;
use tokio::sync::Mutex;
use uuid::Uuid;

pub use super::guest_hash::GuestCart;
use super::{
    Choices, Line,
    guest_budget::{Charge, GuestBudget},
};
use crate::{
    common::{
        clock,
        error::{Result, Server},
        time,
    },
    infra::{
        Infra,
        db::idempotency::{self, IdempotencyKey},
        redis::script,
    },
};

script!(SAVE = "save_guest.lua");

/// Carts share this many locks within an instance, which bounds the memory that the locks take.
const LOCK_STRIPES: usize = 1_024;
/// How long a receipt is kept if the client sent no idempotency key. It is longer than the Redis
/// client would go on resending a command.
const RESEND_WINDOW: Duration = Duration::from_secs(30);

/// What Redis spends on a key with a TTL, besides its text.
const BYTES_PER_KEY: usize = 200;
/// What Redis spends on a field of a hash, besides its text.
const BYTES_PER_FIELD: usize = 70;

/// Makes a change idempotent. The receipt is stored in Redis with the change, and a change whose
/// receipt is already there is skipped.
pub struct Receipt {
    key: IdempotencyKey,
    kept_for: Duration,
}

impl Receipt {
    /// If the client sent no key, one is made up. The receipt then still keeps the change from
    /// being applied twice when the Redis client resends the script.
    pub(super) fn new(key: Option<&IdempotencyKey>) -> Self {
        if let Some(key) = key {
            return Self { key: key.clone(), kept_for: idempotency::LIFETIME };
        }
        let key = IdempotencyKey {
            id: Uuid::new_v4().to_string(),
            fingerprint: String::new(),
            order_id: None,
            seckill_id: None,
        };
        Self { key, kept_for: RESEND_WINDOW }
    }
}

/// The carts of all guests. A guest's `id` is the hash of their token.
pub struct GuestCarts {
    infra: Arc<Infra>,
    ttl: Duration,
    pub budget: Arc<GuestBudget>,
    locks: [Mutex<()>; LOCK_STRIPES],
    hasher: RandomState,
}

impl GuestCarts {
    pub(super) fn new(infra: &Arc<Infra>, ttl: Duration, budget_bytes: Option<u64>) -> Self {
        let budget = GuestBudget::new(&infra.redis, budget_bytes);
        let locks = std::array::from_fn(|_| Mutex::new(()));
        Self { infra: infra.clone(), ttl, budget, locks, hasher: RandomState::new() }
    }

    pub async fn get(&self, id: &str) -> Result<GuestCart> {
        let fields =
            redis::Cmd::hgetall(self.key(id)).query_async(&mut self.infra.redis.conn()).await?;
        GuestCart::from_fields(&fields)
    }

    /// Restarts the cart's TTL. [`Self::update`] saves only a cart that has a TTL, so this is also
    /// how a new cart is created.
    pub fn renew(&self, cart: &mut GuestCart) {
        cart.expires_at = Some(clock::now().trunc_subsecs(3) + self.ttl);
    }

    /// Applies `edit` atomically and returns the cart afterwards. `edit` may run more than once.
    pub async fn update(
        &self,
        id: &str,
        receipt: Option<&Receipt>,
        edit: impl Fn(&mut GuestCart) -> Result<()>,
    ) -> Result<GuestCart> {
        let stripe = self.hasher.hash_one(id) as usize % LOCK_STRIPES;
        let _guard = self.locks[stripe].lock().await;
        let mut conn = self.infra.redis.conn();
        let key = self.key(id);
        let receipt_key =
            format!("{key}:receipt:{}", receipt.map_or("", |receipt| &receipt.key.id));
        let started = Instant::now();
        while started.elapsed() < self.infra.timeout {
            let (old_fields, stored_fingerprint): (HashMap<String, String>, Option<String>) =
                redis::pipe()
                    .atomic()
                    .hgetall(&key)
                    .get(&receipt_key)
                    .query_async(&mut conn)
                    .await?;
            let before = GuestCart::from_fields(&old_fields)?;
            if let Some(receipt) = receipt
                && let Some(fingerprint) = stored_fingerprint
            {
                receipt.key.check_same_input(&fingerprint)?;
                return Ok(before);
            }

            let mut after = before.clone();
            edit(&mut after)?;
            let Some(expires_at) = after.expires_at else { return Ok(before) };
            if after == before {
                return Ok(before);
            }

            let new_fields = after.to_fields()?;
            let is_saved: bool = SAVE
                .key(&key)
                .key(&receipt_key)
                .arg(old_fields.get("revision").map_or("", String::as_str))
                .arg(time::until(expires_at, clock::now()).as_millis() as u64)
                .arg(receipt.map_or("", |receipt| &receipt.key.fingerprint))
                .arg(receipt.map_or(0, |receipt| receipt.kept_for.as_millis() as u64))
                .arg(&new_fields)
                .invoke_async(&mut conn)
                .await?;
            if !is_saved {
                // Another instance has written the cart since it was read.
                continue;
            }

            // In the budget, the new cart and its receipt take the place of the old cart.
            self.count_cart(&before, -stored_bytes(&key, &old_fields));
            let new_fields = new_fields.iter().map(|(name, value)| (name, value));
            self.count_cart(&after, stored_bytes(&key, new_fields));
            if let Some(receipt) = receipt {
                self.count_beside(&after, stored_bytes(&receipt_key, []), receipt.kept_for);
            }
            self.infra.hub.notify(topic(id));
            return Ok(after);
        }
        Err(Server::Rushcart.unavailable("a guest cart is changing too fast"))
    }

    /// Keeps room in the budget for lines and choices that have left the cart, and that may be put
    /// back within `time` whether or not the budget has room by then.
    pub fn keep_room(
        &self,
        cart: &GuestCart,
        lines: &[Line],
        choices: &Choices,
        time: Duration,
    ) -> Result<()> {
        let bytes = serde_json::to_vec(&(lines, choices))?.len() + lines.len() * BYTES_PER_FIELD;
        self.count_beside(cart, bytes as i64, time);
        Ok(())
    }

    /// Counts bytes that expire with the cart. A cart that does not exist has none.
    fn count_cart(&self, cart: &GuestCart, bytes: i64) {
        let Some(expires_at) = cart.expires_at else { return };
        self.budget.count(Charge { bytes, source: cart.source, expires_at, lifetime: self.ttl });
    }

    /// Counts bytes that belong to the cart's source, and that have a lifetime of their own.
    fn count_beside(&self, cart: &GuestCart, bytes: i64, lifetime: Duration) {
        let expires_at = clock::now() + lifetime;
        self.budget.count(Charge { bytes, source: cart.source, expires_at, lifetime });
    }

    /// Returns the cart's Redis key. The braces are a hash tag, which puts the cart and its
    /// receipts into one cluster slot so that one script can write both.
    fn key(&self, id: &str) -> String {
        self.infra.redis.key(format_args!("guest-cart:{{{id}}}"))
    }
}

/// Estimates the memory that Redis needs for a key with these fields.
fn stored_bytes<'a>(key: &str, fields: impl IntoIterator<Item = (&'a String, &'a String)>) -> i64 {
    let fields = fields.into_iter().map(|(name, value)| BYTES_PER_FIELD + name.len() + value.len());
    (BYTES_PER_KEY + key.len() + fields.sum::<usize>()) as i64
}

pub(super) fn topic(id: &str) -> String {
    format!("guest-cart:{id}")
}
