//! Makes text the same however it was typed: `Crème`, `CREME` and `ｃｒｅｍｅ` all become `creme`.

use icu_properties::{CodePointSetData, props::Dash};
use unicode_normalization::{UnicodeNormalization, char::canonical_combining_class};

use super::invisible::is_invisible;

/// Apostrophes are dropped, so that `mens` finds `Men’s` too.
const APOSTROPHES: [char; 8] = ['\'', '’', '‘', 'ʼ', 'ʻ', '`', '´', '′'];

pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.replace(APOSTROPHES, "").to_ascii_lowercase();
    }
    let dashes = CodePointSetData::new::<Dash>();
    // Decomposing would turn `´` into a space, and the inch mark `″` into two apostrophes.
    let text = text.replace('´', "'").replace('″', "\"");
    let bare = text.nfkd().filter(|character| {
        !is_accent(*character) && !APOSTROPHES.contains(character) && !is_invisible(*character)
    });
    // Going through upper case turns `ß` into `ss`, `ı` into `i`, and both forms of sigma into one.
    let caseless =
        bare.flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    let mut folded = String::with_capacity(text.len());
    // Composing again keeps a Korean syllable or a voiced kana in one piece.
    for character in caseless.nfc() {
        match character {
            // Unicode does not decompose these characters, but people type them as plain ASCII.
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            '“' | '”' | '„' => folded.push('"'),
            '⁄' => folded.push('/'),
            _ if dashes.contains(character) => folded.push('-'),
            _ => folded.push(character),
        }
    }
    folded
}

/// Accents are the marks above and below letters, and the optional vowels of Hebrew and Arabic. The
/// marks of Japanese, Thai and the Indian scripts have other combining classes, and are kept
/// because they change the word.
fn is_accent(character: char) -> bool {
    matches!(canonical_combining_class(character), 10..=36 | 200..)
}

/// Puts text in lower case, with one form of sigma wherever it stands in a word.
pub fn lower(text: &str) -> String {
    text.to_lowercase().replace('ς', "σ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_accents_width_and_punctuation_fold_away() {
        for (text, folded) in [
            ("Men’s Men's Men´s Men＇s", "mens mens mens mens"),
            ("Crème Cre\u{300}me", "creme creme"),
            ("İzmir ıslak", "izmir islak"),
            ("ＡＢＣ ｶﾞﾗｽ", "abc ガラス"),
            ("Straße STRAẞE", "strasse strasse"),
            ("Łódź Smørrebrød Œuf Đỏ", "lodz smorrebrod oeuf do"),
            ("Οδός ΟΔΟΣ Ёлка", "οδοσ οδοσ елка"),
            ("T\u{2011}Shirt Kaf\u{ad}fee 12″ ½", "t-shirt kaffee 12\" 1/2"),
        ] {
            assert_eq!(fold(text), folded);
        }
    }

    #[test]
    fn marks_that_make_another_word_stay() {
        for text in ["ガラス", "각", "ข้าว", "कुर्ता", "龙井"] {
            assert_eq!(fold(text), text);
        }
    }

    /// The index folds text that is in lower case already, and a search folds what the shopper typed.
    #[test]
    fn lower_case_first_changes_nothing() {
        for character in
            ('\0'..=char::MAX).filter(|character| character.to_lowercase().ne([*character]))
        {
            assert_eq!(
                fold(&lower(&character.to_string())),
                fold(&character.to_string()),
                "{character}"
            );
        }
    }
}
