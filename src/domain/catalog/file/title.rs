//! Compares the titles of columns, which every system and every person writes a little differently.

use unicode_normalization::UnicodeNormalization;

/// Whether two titles differ only as `Stock on hand`, `stock_on_hand` and `stockOnHand *` do.
pub(super) fn same_title(one: &str, other: &str) -> bool {
    fn letters(title: &str) -> impl Iterator<Item = char> {
        let kept = title.nfkc().filter(|sign| !sign.is_whitespace() && !"_-*\"'’".contains(*sign));
        kept.flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

/// Tries each of the `wanted` titles in turn, and returns the index of the first that `header` has.
pub fn position(header: &[String], wanted: &[&str]) -> Option<usize> {
    wanted.iter().find_map(|wanted| header.iter().position(|title| same_title(title, wanted)))
}
