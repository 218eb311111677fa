//! What carts know of codes. It comes from the cache and may lag, so checkout decides again.

use std::{net::IpAddr, slice, sync::Arc, time::Duration};

use super::{
    Discounts,
    code::{DiscountCode, Shopper, normal_code},
    customer_uses::CodeUser,
};
use crate::{
    common::{
        clock,
        error::{Result, UserErrorCode},
        ids::CustomerId,
    },
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::{Conn, Tx, prelude::*, schema::discount_codes},
        rate_limit::Limit,
    },
};

/// Loads codes into the cache.
pub(super) struct CodeSource;

impl Source for CodeSource {
    type Value = DiscountCode;
    const POLICY: Policy =
        Policy { name: CacheName::DiscountCode, ttl: Duration::from_secs(300), may_lag: true };
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, codes: &[String]) -> Result<Vec<CacheEntry<DiscountCode>>> {
        let rows = discount_codes::table.filter(discount_codes::code.eq_any(codes));
        let rows = rows.select(DiscountCode::as_select()).load(conn).await?;
        Ok(rows.into_iter().map(cache_entry).collect())
    }
}

fn cache_entry(row: DiscountCode) -> CacheEntry<DiscountCode> {
    CacheEntry { key: row.code.clone(), version: row.version, value: Some(Arc::new(row)) }
}

/// A code as the cache has it, and the shopper whose cart it is on.
pub struct CachedCode {
    pub found: Option<Arc<DiscountCode>>,
    pub shopper: Shopper,
}

impl Discounts {
    /// Reads the code on a guest's or a customer's cart.
    pub async fn cached(&self, code: &str, customer_id: Option<CustomerId>) -> Result<CachedCode> {
        let found = self.codes.get(code).await?;
        let is_capped = found.as_deref().is_some_and(DiscountCode::is_capped_per_customer);
        let shopper = match customer_id {
            None => Shopper::Guest,
            Some(customer_id) if is_capped => {
                let key = CodeUser { code: code.into(), customer_id }.cache_key();
                let uses = self.customer_uses.get(&key).await?;
                Shopper::Customer { uses: uses.map_or(0, |uses| *uses) }
            }
            Some(_) => Shopper::Customer { uses: 0 },
        };
        Ok(CachedCode { found, shopper })
    }

    /// Returns the code that a shopper has typed, in its stored form. One that is unknown, inactive
    /// or not started is a wrong guess, and nothing tells those three apart.
    pub async fn recognize(
        &self,
        text: &str,
        address: IpAddr,
        customer_id: Option<CustomerId>,
    ) -> Result<String> {
        // Anybody can get a new guest token, so only its address limits a guest.
        let person = customer_id.map(|id| id.to_string());
        let person = person.as_deref();
        let limits = &self.infra.limits;
        limits.check_room(Limit::WRONG_DISCOUNT_CODE, address, person).await?;
        let found = match normal_code("code", text) {
            Ok(code) => self.codes.get(&code).await?,
            Err(_) => None,
        };
        let Some(found) = found.filter(|found| found.terms.is_public(clock::now())) else {
            limits.count(Limit::WRONG_DISCOUNT_CODE, address, person).await?;
            let unknown = UserErrorCode::NotFound.because("There is no such discount code.");
            return Err(unknown.at("code").into());
        };
        // Guesses that are sent all at once all pass the first check.
        limits.check_room(Limit::WRONG_DISCOUNT_CODE, address, person).await?;
        if let Some(customer_id) = customer_id.filter(|_| found.is_capped_per_customer()) {
            // The customer may have used the code a moment ago, and should hear so at once.
            let user = CodeUser { code: found.code.clone(), customer_id };
            self.recount(slice::from_ref(&user)).await;
        }
        Ok(found.code.clone())
    }

    /// Writes committed rows to the cache.
    pub(super) async fn cache(&self, rows: Vec<DiscountCode>) {
        self.codes.put(&Vec::from_iter(rows.into_iter().map(cache_entry))).await;
    }

    /// Caches the rows and these users' counts once `tx` has committed. Nobody waits for that.
    pub(super) fn cache_after_commit(
        self: &Arc<Self>,
        tx: &mut Tx,
        rows: Vec<DiscountCode>,
        users: Vec<CodeUser>,
    ) {
        if rows.is_empty() {
            return;
        }
        let discounts = self.clone();
        let tasks = self.infra.tasks.clone();
        tx.after_commit(move || {
            tasks.spawn(async move {
                discounts.cache(rows).await;
                discounts.recount(&users).await;
            });
        });
    }

    /// If this fails, the old counts are shown until they expire.
    async fn recount(&self, users: &[CodeUser]) {
        let keys = Vec::from_iter(users.iter().map(CodeUser::cache_key));
        if let Err(error) = self.customer_uses.refresh(&keys).await {
            tracing::debug!(%error, "customers' uses of a code were not cached");
        }
    }
}
