//! Turns a search's words into conditions on `products`.
//!
//! Postgres guesses badly how many products have a word. Given the choice, it scans the catalog in
//! SKU order even for a rare word, expecting to fill a page soon. So each condition here allows
//! only one plan, and `Listing::search` chooses between them.

use diesel::{
    BoxableExpression,
    dsl::sql,
    pg::Pg,
    sql_types::{Array, BigInt, Bool, Integer, Text},
};

use super::index::grams_to_find;
use crate::{
    common::fold::{fold, lower},
    infra::db::schema::products,
};

pub type Condition = Box<dyn BoxableExpression<products::table, Pg, SqlType = Bool>>;

pub struct Words {
    folded: String,
}

impl Words {
    /// Returns `None` if the search is blank.
    pub fn new(search: &str) -> Option<Self> {
        let search = search.trim();
        if search.is_empty() {
            return None;
        }
        let folded = fold(search);
        // If folding leaves nothing, as for a lone apostrophe, search for the unfolded text. An
        // empty search would match every product.
        Some(Self { folded: if folded.trim().is_empty() { lower(search) } else { folded } })
    }

    /// Matches the words against the haystack of each product that the query selects. This suits a
    /// query that has few products to begin with.
    pub fn in_each(&self) -> Condition {
        let condition = sql("(SELECT ")
            .bind::<Bool, _>(self.in_haystack())
            .sql(" FROM product_search WHERE sku = products.sku)");
        Box::new(condition)
    }

    /// Matches the words against only the `count` products that follow the SKU `after`.
    pub fn in_next(&self, count: i64, after: &str) -> Condition {
        let condition =
            sql("sku = ANY (ARRAY(SELECT sku FROM (SELECT * FROM product_search WHERE sku > ")
                .bind::<Text, _>(after.to_owned())
                .sql(" ORDER BY sku LIMIT ")
                .bind::<BigInt, _>(count)
                .sql(") AS next WHERE ")
                .bind::<Bool, _>(self.in_haystack())
                .sql("))");
        Box::new(condition)
    }

    /// Matches the words against the products after the SKU `after` that the gram index finds.
    pub fn in_index(&self, after: &str) -> Condition {
        let condition = sql("sku = ANY (ARRAY(SELECT sku FROM product_search WHERE sku > ")
            .bind::<Text, _>(after.to_owned())
            .sql(" AND grams @> ")
            .bind::<Array<Integer>, _>(grams_to_find(&self.folded))
            .sql(" AND ")
            .bind::<Bool, _>(self.in_haystack())
            .sql("))");
        Box::new(condition)
    }

    fn in_haystack(&self) -> Condition {
        let escaped = self.folded.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let patterns = Vec::from_iter(escaped.split_whitespace().map(|word| format!("%{word}%")));
        Box::new(sql("(haystack LIKE ALL (").bind::<Array<Text>, _>(patterns).sql("))"))
    }
}
