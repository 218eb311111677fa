//! Writes the search index. For each product it holds a haystack, which is the text that a search
//! looks through, and grams, which are the characters and pairs of characters in that text.
//!
//! The grams narrow a search down to a few products, and their haystacks then decide. Postgres's own
//! trigram and full-text indexes would not do: most Chinese words have two characters and no spaces
//! between.
//!
//! A haystack is the SKU and name in lower case, a line break, and their folded form if that
//! differs. The first line lets a search match characters that folding drops, such as an
//! apostrophe.

use std::fmt::Write;

use crate::{
    common::{
        error::Result,
        fold::{fold, lower},
        ids::Sku,
    },
    domain::catalog::ProductRow,
    infra::db::{Conn, prelude::*, statement},
};

pub(super) struct ProductText {
    pub sku: Sku,
    /// The SKU and the name, in lower case.
    pub lowered: String,
}

impl ProductText {
    fn haystack(&self) -> String {
        let folded = fold(&self.lowered);
        let second_line = if folded == self.lowered { "" } else { &folded };
        format!("{}\n{second_line}", self.lowered)
    }
}

/// Adds these products to the index, or brings them up to date there.
pub async fn index(conn: &mut Conn, products: &[ProductRow]) -> Result<()> {
    let texts = products.iter().map(|product| ProductText {
        sku: product.sku.clone(),
        lowered: lower(&format!("{} {}", product.sku, product.name)),
    });
    write(conn, texts.collect()).await
}

pub(super) async fn write(conn: &mut Conn, texts: Vec<ProductText>) -> Result<()> {
    if texts.is_empty() {
        return Ok(());
    }
    let haystacks = Vec::from_iter(texts.iter().map(ProductText::haystack));
    statement(
        "INSERT INTO product_search (sku, haystack, grams)
         SELECT sku, haystack, grams::integer[]
         FROM unnest($skus::text[], $haystacks::text[], $grams::text[]) AS new (sku, haystack, grams)
         ON CONFLICT (sku) DO UPDATE SET haystack = excluded.haystack, grams = excluded.grams
         WHERE product_search.haystack <> excluded.haystack",
    )
    .bind_each("skus", texts.into_iter().map(|text| text.sku))
    .bind_each("grams", haystacks.iter().map(|haystack| array_literal(&grams_in(haystack))))
    .bind("haystacks", haystacks)
    .execute(conn)
    .await?;
    Ok(())
}

/// Returns a number for each character, and for each pair of characters within a word.
fn grams_in(haystack: &str) -> Vec<i32> {
    let words = haystack.split_whitespace();
    sorted(words.flat_map(|word| word.chars().map(char_gram).chain(pairs(word))))
}

/// Returns the grams that a text must have in order to contain these words: their pairs, or the
/// character itself for a word of one character.
pub fn grams_to_find(search: &str) -> Vec<i32> {
    let words = search.split_whitespace();
    sorted(words.flat_map(|word| pairs(word).chain(word.parse::<char>().ok().map(char_gram))))
}

fn pairs(word: &str) -> impl Iterator<Item = i32> {
    word.chars().zip(word.chars().skip(1)).map(|(first, second)| pair_gram(first, second))
}

/// Two pairs may share a number, which does no harm, since the haystack decides what matches.
fn pair_gram(first: char, second: char) -> i32 {
    ((first as u32) << 16 ^ second as u32).cast_signed()
}

fn char_gram(character: char) -> i32 {
    pair_gram('\0', character)
}

fn sorted(grams: impl Iterator<Item = i32>) -> Vec<i32> {
    let mut grams = Vec::from_iter(grams);
    grams.sort_unstable();
    grams.dedup();
    grams
}

/// Formats grams as a Postgres array literal, such as `{1,2}`. They are bound as text because
/// Postgres has no arrays of arrays that differ in length.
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
