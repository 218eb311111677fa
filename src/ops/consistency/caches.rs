//! Compares the cache entries of products and of customers' carts with their rows.

use std::collections::BTreeSet;

use diesel::sql_types::Text;

use super::Violation;
use crate::{
    common::error::Result,
    domain::shop::Shop,
    infra::db::{prelude::*, statement},
};

const AT_ONCE: usize = 1_000;

#[derive(Clone, Copy)]
enum Cache {
    Products,
    Carts,
}

pub async fn all(shop: &Shop) -> Result<Vec<Violation>> {
    let mut found = Vec::new();
    for cache in Cache::ALL {
        let mut keys = cache.keys_after(shop, None).await?;
        while !keys.is_empty() {
            found.extend(cache.compare(shop, &keys).await?);
            keys = cache.keys_after(shop, keys.pop()).await?;
        }
    }
    Ok(found)
}

/// Checks again, but only the entries that `suspects` name.
pub async fn again(shop: &Shop, suspects: &BTreeSet<Violation>) -> Result<Vec<Violation>> {
    let mut found = Vec::new();
    for cache in Cache::ALL {
        let (check, prefix) = cache.names();
        let ours = suspects.iter().filter(|suspect| suspect.check == check);
        let keys = ours.filter_map(|suspect| suspect.subject.strip_prefix(prefix));
        for keys in keys.map(String::from).collect::<Vec<_>>().chunks(AT_ONCE) {
            found.extend(cache.compare(shop, keys).await?);
        }
    }
    Ok(found)
}

impl Cache {
    const ALL: [Self; 2] = [Self::Products, Self::Carts];

    /// The check's name, and the prefix of a violation's subject.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Products => ("product-copy", "product "),
            Self::Carts => ("cart-copy", "customer "),
        }
    }

    async fn keys_after(self, shop: &Shop, last: Option<String>) -> Result<Vec<String>> {
        let (query, before_all) = match self {
            Self::Products => ("SELECT sku FROM products WHERE sku > ? ORDER BY sku LIMIT ?", ""),
            Self::Carts => (
                "SELECT customer_id::text FROM carts WHERE customer_id > ?::text::uuid
                 ORDER BY carts.customer_id LIMIT ?",
                "00000000-0000-0000-0000-000000000000",
            ),
        };
        let page =
            statement(query).bind_next(last.unwrap_or(before_all.into())).bind_next(AT_ONCE as i64);
        Ok(page.returns::<Text>().load(&mut shop.db.conn().await?).await?)
    }

    async fn compare(self, shop: &Shop, keys: &[String]) -> Result<Vec<Violation>> {
        let wrong = match self {
            Self::Products => shop.catalog.wrong_entries(keys).await?,
            Self::Carts => shop.carts.customers.wrong_entries(keys).await?,
        };
        let (check, prefix) = self.names();
        let violation = |(key, version)| Violation {
            check,
            subject: format!("{prefix}{key}"),
            detail: format!("Redis's copy, of version {version}, is not what Postgres has"),
        };
        Ok(wrong.into_iter().map(violation).collect())
    }
}
