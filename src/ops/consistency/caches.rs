//! Compares the cache entries of products and of customers' carts with their rows.

use std::collections::BTreeSet;

use diesel::sql_types::Text;
use uuid::Uuid;

use super::Violation;
use crate::{
    common::error::Result,
    domain::shop::Shop,
    infra::cache::KeyVersion,
    infra::db::{prelude::*, statement},
};

const KEYS_AT_ONCE: usize = 1_000;

#[derive(Clone, Copy)]
enum CheckedCache {
    Products,
    Carts,
}

pub async fn check_all(shop: &Shop) -> Result<Vec<Violation>> {
    let mut found = Vec::new();
    for cache in CheckedCache::ALL {
        let mut keys = cache.keys_after(shop, None).await?;
        while !keys.is_empty() {
            found.extend(cache.compare(shop, &keys).await?);
            keys = cache.keys_after(shop, keys.pop()).await?;
        }
    }
    Ok(found)
}

/// Checks again, but only the entries that `suspects` name.
pub async fn check_again(shop: &Shop, suspects: &BTreeSet<Violation>) -> Result<Vec<Violation>> {
    let mut found = Vec::new();
    for cache in CheckedCache::ALL {
        let keys: Vec<String> = suspects
            .iter()
            .filter(|suspect| suspect.check == cache.check_name())
            .filter_map(|suspect| suspect.subject.strip_prefix(cache.subject_prefix()))
            .map(String::from)
            .collect();
        for keys in keys.chunks(KEYS_AT_ONCE) {
            found.extend(cache.compare(shop, keys).await?);
        }
    }
    Ok(found)
}

impl CheckedCache {
    const ALL: [Self; 2] = [Self::Products, Self::Carts];

    fn check_name(self) -> &'static str {
        match self {
            Self::Products => "product-copy",
            Self::Carts => "cart-copy",
        }
    }

    /// A violation's subject is this text, and then the entry's key.
    fn subject_prefix(self) -> &'static str {
        match self {
            Self::Products => "product ",
            Self::Carts => "customer ",
        }
    }

    /// Reads the next page of keys from Postgres: those after `last`, or the first page if it is
    /// `None`.
    async fn keys_after(self, shop: &Shop, last: Option<String>) -> Result<Vec<String>> {
        let limit = KEYS_AT_ONCE as i64;
        let page = match self {
            Self::Products => {
                statement("SELECT sku FROM products WHERE sku > $last ORDER BY sku LIMIT $limit")
                    .bind("last", last.unwrap_or_default())
                    .bind("limit", limit)
            }
            Self::Carts => statement(
                "SELECT customer_id::text FROM carts WHERE customer_id > $last::text::uuid
                 ORDER BY carts.customer_id LIMIT $limit",
            )
            .bind("last", last.unwrap_or_else(|| Uuid::nil().to_string()))
            .bind("limit", limit),
        };
        Ok(page.returns::<Text>().load(&mut shop.db.conn().await?).await?)
    }

    async fn compare(self, shop: &Shop, keys: &[String]) -> Result<Vec<Violation>> {
        let wrong = match self {
            Self::Products => shop.catalog.wrong_entries(keys).await?,
            Self::Carts => shop.carts.customers.wrong_entries(keys).await?,
        };
        let violation = |KeyVersion { key, version }| Violation {
            check: self.check_name(),
            subject: format!("{}{key}", self.subject_prefix()),
            detail: format!("Redis's copy, of version {version}, is not what Postgres has"),
        };
        Ok(wrong.into_iter().map(violation).collect())
    }
}
