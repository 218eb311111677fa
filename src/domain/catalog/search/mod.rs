//! Lists products, and finds them by any part of their name or SKU.
//!
//! `common::fold` makes text comparable, `index` stores it for each product, and `words` looks it up.

mod index;
mod released;
mod words;

pub(super) use self::index::index;
use self::words::{Condition, Words};
use super::{Audience, Catalog, ProductRow, warehouse};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::Sku,
    },
    infra::db::{
        Conn,
        page::{Page, PageRequest},
        prelude::*,
        schema::products,
    },
};

const MAX_SEARCH_CHARS: usize = 100;
/// A word is common if one product in this many has it. Reading the next products in SKU order then
/// fills a page sooner than the index does, which yields every match in the catalog.
const COMMON_ONE_IN: i64 = 100;

/// Says which products a list includes. It never includes deleted ones.
pub enum Shown {
    Active { audience: Audience, among: Option<Vec<Sku>>, group: Option<String> },
    InactiveToo,
    WithShortfall,
}

impl Shown {
    /// Whether an index other than the search's narrows the list to a few products.
    fn is_narrow(&self) -> bool {
        match self {
            Self::Active { among, group, .. } => among.is_some() || group.is_some(),
            Self::InactiveToo => false,
            Self::WithShortfall => true,
        }
    }
}

impl Catalog {
    /// Lists products with all that is stored of them, for admins.
    pub async fn rows(
        &self,
        request: PageRequest<String>,
        search: Option<&str>,
        shown: Shown,
    ) -> Result<Page<ProductRow>> {
        let search = search.unwrap_or_default();
        let after = request.after.as_deref().unwrap_or_default();
        if search.chars().count() > MAX_SEARCH_CHARS {
            let message = format!("A search takes at most {MAX_SEARCH_CHARS} characters.");
            return Err(Error::BadRequest(message));
        }
        if search.contains('\0') || after.contains('\0') {
            let message = "search and after must not contain a NUL character.";
            return Err(Error::BadRequest(message.into()));
        }
        let words = Words::new(search);
        let _permits = match words {
            Some(_) => self.infra.load_limiter.acquire_for_search().await?,
            None => self.infra.load_limiter.acquire_for_list().await?,
        };
        let listing = Listing { shown: &shown, after, limit: request.limit() };
        let mut conn = self.infra.db.conn().await?;
        let rows = match words {
            Some(words) => listing.search(&mut conn, &words).await?,
            None => listing.load(&mut conn, None).await?,
        };
        request.page(rows, |row: &ProductRow| row.sku.to_string())
    }
}

/// One page of products: up to `limit` of them, whose SKUs follow `after`.
struct Listing<'a> {
    shown: &'a Shown,
    after: &'a str,
    limit: i64,
}

impl Listing<'_> {
    async fn search(&self, conn: &mut Conn, words: &Words) -> Result<Vec<ProductRow>> {
        if self.shown.is_narrow() {
            return self.load(conn, Some(words.in_each())).await;
        }
        let among_next_products = words.in_next(self.limit * COMMON_ONE_IN, self.after);
        let found = self.load(conn, Some(among_next_products)).await?;
        if found.len() as i64 == self.limit {
            return Ok(found);
        }
        self.load(conn, Some(words.in_index(self.after))).await
    }

    async fn load(&self, conn: &mut Conn, condition: Option<Condition>) -> Result<Vec<ProductRow>> {
        let mut query = products::table
            .filter(products::deleted.eq(false).and(products::sku.gt(self.after.to_owned())))
            .order(products::sku)
            .limit(self.limit)
            .select(ProductRow::as_select())
            .into_boxed();
        match self.shown {
            Shown::Active { audience, among, group } => {
                query = query.filter(products::active);
                if *audience == Audience::Public {
                    let has_appeared = products::visible_from.assume_not_null().le(clock::now());
                    query = query.filter(products::visible_from.is_null().or(has_appeared));
                }
                if let Some(skus) = among {
                    query = query.filter(products::sku.eq_any(skus.clone()));
                }
                if let Some(group) = group {
                    query =
                        query.filter(products::product_group.assume_not_null().eq(group.clone()));
                }
            }
            Shown::InactiveToo => {}
            Shown::WithShortfall => query = query.filter(warehouse::is_short()),
        }
        if let Some(condition) = condition {
            query = query.filter(condition);
        }
        Ok(query.load(conn).await?)
    }
}
