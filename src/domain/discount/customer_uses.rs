//! How often a customer has used a code. Their orders are the only record of it, so there is no
//! counter to keep in step, and nothing more to erase.

use std::time::Duration;

use diesel::sql_types::{BigInt, Text, Uuid};

use crate::{
    common::{error::Result, ids::CustomerId},
    infra::{
        cache::{CacheEntry, CacheName, Policy, Source},
        db::{Conn, prelude::*, statement},
    },
};

/// One customer of one code.
#[derive(Clone, PartialEq, Eq, Hash, QueryableByName)]
pub struct CodeUser {
    #[diesel(sql_type = Text)]
    pub code: String,
    #[diesel(sql_type = Uuid)]
    pub customer_id: CustomerId,
}

impl CodeUser {
    pub(super) fn cache_key(&self) -> String {
        format!("{}:{}", self.customer_id, self.code)
    }

    fn from_cache_key(key: &str) -> Option<Self> {
        let (customer_id, code) = key.split_once(':')?;
        Some(Self { code: code.into(), customer_id: customer_id.parse().ok()? })
    }
}

#[derive(QueryableByName)]
pub(super) struct CustomerUses {
    #[diesel(embed)]
    pub user: CodeUser,
    /// Their unpaid and paid orders with the code.
    #[diesel(sql_type = BigInt)]
    pub uses: i64,
    /// The sum of the versions of all their orders, which grows whenever `uses` moves.
    #[diesel(sql_type = BigInt)]
    version: i64,
}

/// Counts each user's uses. They cannot change while `conn` has locked the code's row.
pub(super) async fn count(conn: &mut Conn, users: &[CodeUser]) -> Result<Vec<CustomerUses>> {
    if users.is_empty() {
        return Ok(Vec::new());
    }
    // The code is compared outside the `WHERE`. Otherwise Postgres may search all the orders of a
    // code that its statistics do not know yet, and a rush creates many.
    let counts = statement(
        "SELECT wanted.code, wanted.customer_id, counted.uses, counted.version
         FROM unnest($codes::text[], $customer_ids::uuid[]) AS wanted (code, customer_id), LATERAL (
             SELECT count(*) FILTER (WHERE discount_code = wanted.code
                                       AND status IN ('PENDING_PAYMENT', 'PAID')) AS uses,
                    coalesce(sum(version), 0) AS version
             FROM orders WHERE customer_id = wanted.customer_id
         ) AS counted",
    )
    .bind_each("codes", users.iter().map(|user| user.code.clone()))
    .bind_each("customer_ids", users.iter().map(|user| user.customer_id));
    Ok(counts.load(conn).await?)
}

/// Loads the counts into the cache, by [`CodeUser::cache_key`].
pub(super) struct UsesSource;

impl Source for UsesSource {
    type Value = i64;
    const POLICY: Policy =
        Policy { name: CacheName::DiscountUses, ttl: Duration::from_secs(300), may_lag: true };
    const BATCHES_LOADS: bool = true;

    async fn load(conn: &mut Conn, keys: &[String]) -> Result<Vec<CacheEntry<i64>>> {
        let users = Vec::from_iter(keys.iter().filter_map(|key| CodeUser::from_cache_key(key)));
        let entry = |counted: CustomerUses| {
            CacheEntry::new(counted.user.cache_key(), counted.version, Some(counted.uses))
        };
        Ok(count(conn, &users).await?.into_iter().map(entry).collect())
    }
}
