//! Characters that take no room on a screen, such as a zero-width space or a mark of direction.
//! They come along when people paste an address or a code, and make it differ from what it shows.

use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};

pub fn is_invisible(character: char) -> bool {
    !character.is_ascii()
        && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

pub fn without_invisible(text: &str) -> String {
    text.replace(is_invisible, "")
}
