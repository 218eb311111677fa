//! How much work the figures of speed do. Less of it gives a quick, rough reading.

use std::env;
use std::str::FromStr;

/// How often each case runs: `RUSHCART_TEST_ROUNDS`, or three times.
pub fn rounds() -> usize {
    setting("RUSHCART_TEST_ROUNDS").unwrap_or(3)
}

/// The size of a crowd, times `RUSHCART_TEST_SCALE` if that is set.
pub fn scaled(count: usize) -> usize {
    (count as f64 * setting("RUSHCART_TEST_SCALE").unwrap_or(1.0)).ceil() as usize
}

/// The cases that `RUSHCART_TEST_CASES` names, with commas between them, or else all of them.
pub fn chosen_cases<'a>(names: &[&'a str]) -> Vec<&'a str> {
    match setting::<String>("RUSHCART_TEST_CASES") {
        Some(words) => words.split(',').flat_map(|word| named_by(word, names)).collect(),
        None => names.to_vec(),
    }
}

/// This very name, or else all names that contain the word.
pub fn named_by<'a>(word: &str, names: &[&'a str]) -> Vec<&'a str> {
    if let Some(name) = names.iter().find(|name| **name == word) {
        return vec![name];
    }
    let matches = Vec::from_iter(names.iter().copied().filter(|name| name.contains(word)));
    assert!(!matches.is_empty(), "{word} is in none of {names:?}");
    matches
}

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number, and is {text}")))
}
