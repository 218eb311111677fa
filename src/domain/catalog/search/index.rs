//! The search index: each product's text, and the characters and pairs of characters in it.
//!
//! Postgres's own trigram and full-text indexes would not do: most Chinese words have two
//! characters and no spaces between.
//!
//! A haystack is the SKU and name in lower case, a line break, and their folded form if that
//! differs. Rushcart 0.1 finds what it needs in the first line, and writes only that line itself.

use std::{fmt::Write, sync::Arc, time::Duration};

use diesel::sql_types::Text;
use tokio::time::sleep;

use super::fold::{fold, lower};
use crate::{
    common::{error::Result, ids::Sku},
    domain::catalog::{Catalog, ProductRow},
    infra::db::{Conn, prelude::*, statement},
};

/// Rows per transaction. Renaming one of these products waits for it.
const FOLD_AT_ONCE: i64 = 1_000;
const CHECK_EVERY: Duration = Duration::from_secs(1);

pub async fn index(conn: &mut Conn, rows: &[ProductRow]) -> Result<()> {
    let texts =
        rows.iter().map(|row| (row.sku.clone(), lower(&format!("{} {}", row.sku, row.name))));
    write(conn, texts.collect()).await
}

async fn write(conn: &mut Conn, mut texts: Vec<(Sku, String)>) -> Result<()> {
    if texts.is_empty() {
        return Ok(());
    }
    for (_, text) in &mut texts {
        let folded = Some(fold(text)).filter(|folded| folded != text);
        text.extend(["\n", &folded.unwrap_or_default()]);
    }
    statement(
        "INSERT INTO product_search (sku, haystack, grams)
         SELECT sku, haystack, grams::integer[]
         FROM unnest(?::text[], ?::text[], ?::text[]) AS new (sku, haystack, grams)
         ON CONFLICT (sku) DO UPDATE SET haystack = excluded.haystack, grams = excluded.grams
         WHERE product_search.haystack <> excluded.haystack",
    )
    .bind_next_each(texts.iter().map(|(sku, _)| sku.clone()))
    .bind_next_each(texts.iter().map(|(_, haystack)| haystack.clone()))
    .bind_next_each(texts.iter().map(|(_, haystack)| array_literal(&grams_in(haystack))))
    .execute(conn)
    .await?;
    Ok(())
}

impl Catalog {
    /// Folds the rows that Rushcart 0.1 wrote, until there are none and no more can come.
    pub(in crate::domain::catalog) async fn fold_old_rows(self: Arc<Self>) -> Result<()> {
        loop {
            let mut tx = self.infra.db.begin().await?;
            let texts: Vec<(Sku, String)> = statement(
                r"SELECT sku, haystack FROM product_search WHERE strpos(haystack, E'\n') = 0
                  ORDER BY sku LIMIT ? FOR UPDATE SKIP LOCKED",
            )
            .bind_next(FOLD_AT_ONCE)
            .returns::<(Text, Text)>()
            .load(&mut tx)
            .await?;
            let is_idle = texts.is_empty();
            write(&mut tx, texts).await?;
            tx.commit().await?;
            if is_idle {
                // Another instance may hold the last rows, and may yet die.
                if !self.has_old_rows().await? {
                    return Ok(());
                }
                sleep(CHECK_EVERY).await;
            }
        }
    }

    async fn has_old_rows(&self) -> Result<bool> {
        let first = statement(
            r"SELECT sku FROM product_search WHERE strpos(haystack, E'\n') = 0 ORDER BY sku LIMIT 1",
        );
        let skus: Vec<Sku> = first.returns::<Text>().load(&mut self.infra.db.conn().await?).await?;
        Ok(!skus.is_empty())
    }
}

/// A number for each character, and for each pair of characters within a word.
fn grams_in(haystack: &str) -> Vec<i32> {
    let words = haystack.split_whitespace();
    sorted(words.flat_map(|word| word.chars().map(single).chain(pairs(word))))
}

/// The grams that a text must have in order to contain these words.
pub fn grams_to_find(search: &str) -> Vec<i32> {
    let words = search.split_whitespace();
    sorted(words.flat_map(|word| pairs(word).chain(word.parse().ok().map(single))))
}

fn pairs(word: &str) -> impl Iterator<Item = i32> {
    word.chars().zip(word.chars().skip(1)).map(|(first, second)| pair(first, second))
}

/// Two grams may share a number; the match against the haystack decides.
fn pair(first: char, second: char) -> i32 {
    ((first as u32) << 16 ^ second as u32).cast_signed()
}

fn single(sign: char) -> i32 {
    pair('\0', sign)
}

fn sorted(grams: impl Iterator<Item = i32>) -> Vec<i32> {
    let mut grams = Vec::from_iter(grams);
    grams.sort_unstable();
    grams.dedup();
    grams
}

/// Postgres has no arrays of arrays that differ in length, so each travels as text.
fn array_literal(grams: &[i32]) -> String {
    let mut list = String::new();
    for gram in grams {
        _ = write!(list, "{gram},");
    }
    format!("{{{}}}", list.trim_end_matches(','))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn every_part_of_a_name_finds_it(before in "\\PC{0,8}", part in "\\PC{0,8}", after in "\\PC{0,8}") {
            let indexed = grams_in(&format!("{before}{part}{after}"));
            prop_assert!(grams_to_find(&part).iter().all(|gram| indexed.contains(gram)));
        }
    }
}
