//! Converts the search index of Rushcart 0.1, once, while the database is migrated.
//!
//! That release stored only the first line of each haystack, and fewer grams.

use diesel::sql_types::Text;

use super::index::{self, ProductText};
use crate::{
    common::{error::Result, ids::Sku},
    domain::catalog::Catalog,
    infra::db::{Conn, prelude::*, statement},
};

const ROWS_AT_ONCE: i64 = 5_000;

#[derive(QueryableByName)]
struct UnfoldedRow {
    #[diesel(sql_type = Text)]
    sku: Sku,
    #[diesel(sql_type = Text)]
    haystack: String,
}

impl Catalog {
    /// Rewrites the index rows that are still in 0.1's form. Each batch commits by itself, so an
    /// interrupted run loses little.
    pub async fn refold_search_index(conn: &mut Conn) -> Result<()> {
        let mut after = String::new();
        loop {
            let rows: Vec<UnfoldedRow> = statement(
                r"SELECT sku, haystack FROM product_search
                  WHERE strpos(haystack, E'\n') = 0 AND sku > $after ORDER BY sku LIMIT $limit",
            )
            .bind("after", after)
            .bind("limit", ROWS_AT_ONCE)
            .load(conn)
            .await?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = last.sku.to_string();
            let texts =
                rows.into_iter().map(|row| ProductText { sku: row.sku, lowered: row.haystack });
            index::write(conn, texts.collect()).await?;
        }
    }
}
