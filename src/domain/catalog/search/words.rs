//! Turns a search's words into conditions on `products`.
//!
//! Postgres guesses badly how many products have a word. Given the choice, it walks the catalog in
//! SKU order for a rare one, in the hope of soon filling a page. So each condition here allows only
//! one plan, and `Listing::search` chooses between them.

use diesel::{
    BoxableExpression,
    dsl::sql,
    pg::Pg,
    sql_types::{Array, BigInt, Bool, Integer, Text},
};

use super::{
    fold::{fold, lower},
    index::grams_to_find,
};
use crate::infra::db::schema::products;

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
        // A search for nothing but an apostrophe is not a search for everything.
        Some(Self { folded: if folded.trim().is_empty() { lower(search) } else { folded } })
    }

    /// Looks at each product's haystack. This suits a query that has few products to begin with.
    pub fn in_each(&self) -> Condition {
        let condition = sql("(SELECT ")
            .bind::<Bool, _>(self.in_haystack())
            .sql(" FROM product_search WHERE sku = products.sku)");
        Box::new(condition)
    }

    /// Looks at no more than the `count` products that follow the SKU `after`.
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

    /// Looks at all the products that have the words' grams, and at no others.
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
