//! Splits text in any script into words that compare equal however they were typed.

use icu_properties::{
    CodePointMapData,
    props::{GeneralCategory, LineBreak},
};
use unicode_normalization::char::is_combining_mark;

use crate::common::fold::fold;

/// Folds the text, and writes the digits of every script as ASCII.
pub fn plain(text: &str) -> String {
    fold(text).chars().map(|character| ascii_digit(character).unwrap_or(character)).collect()
}

/// The runs of letters and digits. A run also ends where a script without spaces begins or ends.
pub fn words(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(plain(text).chars());
    let runs = characters.split(|&next| !next.is_alphanumeric() && !is_combining_mark(next));
    runs.flat_map(|run| run.chunk_by(|&left, &right| is_unspaced(left) == is_unspaced(right)))
        .map(String::from_iter)
        .collect()
}

/// Whether the character is of a script that need not put spaces between the parts of a name, such
/// as Chinese, Japanese, Korean or Thai. Unicode's rules for breaking lines tell these apart.
pub fn is_unspaced(character: char) -> bool {
    matches!(
        CodePointMapData::<LineBreak>::new().get(character),
        LineBreak::Ideographic
            | LineBreak::ConditionalJapaneseStarter
            | LineBreak::Nonstarter
            | LineBreak::H2
            | LineBreak::H3
            | LineBreak::ComplexContext
    )
}

/// Unicode encodes each script's digits in a row, from zero to nine. Two such rows may be adjacent.
fn ascii_digit(character: char) -> Option<char> {
    let categories = CodePointMapData::<GeneralCategory>::new();
    let is_digit = |other: &char| categories.get(*other) == GeneralCategory::DecimalNumber;
    let digits_up_to_it = ('\0'..=character).rev().take_while(is_digit).count();
    char::from_digit(digits_up_to_it.checked_sub(1)? as u32 % 10, 10)
}
