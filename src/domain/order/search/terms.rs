//! The terms by which the index finds an order, and the query that a search makes of them.
//!
//! | Term | Is |
//! | --- | --- |
//! | `smith` | A word of the name, the postcode or an email's name, or the whole postcode |
//! | `@annsmith84`, `@examplecom`, `@smith84` | One half of an email, or a word of its name that mixes letters and digits |
//! | `+447700900123`, `-7700900123` | A whole form of the phone number, or its national form |
//!
//! A search matches words by their start. Postgres reads every term that has that start, so the
//! terms of which each order has its own carry a mark, which keeps them apart from the words.
//!
//! Apart from its mark, a term has only letters and digits, and so needs no escaping.

use std::collections::BTreeSet;

use diesel::sql_types::{Nullable, Text};

use super::{
    phone::Phone,
    words::{is_unspaced, words},
};
use crate::infra::db::prelude::*;

/// Terms are cut off here, and so are the words that are searched for.
const MAX_TERM_CHARS: usize = 32;
/// This bounds the work that one made-up name can cause.
const MAX_TERMS_OF_NAME: usize = 64;
/// A shorter word must match whole, so that Li does not find every Lisa.
const MIN_START_CHARS: usize = 3;

const EMAIL_PART: &str = "@";
const WHOLE_PHONE: &str = "+";
const NATIONAL_PHONE: &str = "-";
const WORD: &str = "";

/// What an order's terms are made from.
#[derive(QueryableByName)]
pub struct Source {
    #[diesel(sql_type = Nullable<Text>)]
    name: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    postcode: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    phone: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    email: Option<String>,
    /// The email that a claimed order was placed with.
    #[diesel(sql_type = Nullable<Text>)]
    guest_email: Option<String>,
}

impl Source {
    pub fn terms(&self) -> BTreeSet<String> {
        let Self { name, postcode, phone, email, guest_email } = self;
        let mut terms = BTreeSet::new();
        terms.extend(name.as_deref().into_iter().flat_map(of_name).take(MAX_TERMS_OF_NAME));
        terms.extend(postcode.as_deref().into_iter().flat_map(of_postcode));
        terms.extend(phone.as_deref().into_iter().flat_map(Phone::read_all).flat_map(of_phone));
        terms.extend(email.iter().chain(guest_email).flat_map(|email| of_email(email)));
        // A postcode of nothing but punctuation gives an empty term, which Postgres refuses.
        terms.remove("");
        terms
    }
}

/// What is written without spaces gets a term from each of its characters on. So any part of it is
/// the start of a term, whether or not the shopper put spaces in it.
fn of_name(name: &str) -> Vec<String> {
    let mut terms = Vec::new();
    let mut unspaced = String::new();
    for word in words(name) {
        if word.starts_with(is_unspaced) {
            unspaced.push_str(&word);
        } else {
            terms.push(term(WORD, &word));
        }
    }
    terms.extend(unspaced.char_indices().map(|(start, _)| term(WORD, &unspaced[start..])));
    terms
}

fn of_postcode(code: &str) -> Vec<String> {
    let parts = words(code);
    parts.iter().chain([&parts.concat()]).map(|part| term(WORD, part)).collect()
}

fn of_email(email: &str) -> Vec<String> {
    let Some((name, domain)) = email.rsplit_once('@') else { return Vec::new() };
    let name = words(name);
    let halves = [name.concat(), words(domain).concat()].map(|half| term(EMAIL_PART, &half));
    let letters = name.iter().flat_map(|word| word.split(is_digit));
    let letters = letters.filter(|run| run.chars().count() > 1).map(|run| term(WORD, run));
    let mixed = name.iter().filter(|word| word.contains(is_digit) && !word.chars().all(is_digit));
    letters.chain(mixed.map(|word| term(EMAIL_PART, word))).chain(halves).collect()
}

fn of_phone(Phone { whole_forms, national_form }: Phone) -> Vec<String> {
    let whole = whole_forms.iter().map(|form| term(WHOLE_PHONE, form));
    whole.chain(national_form.map(|form| term(NATIONAL_PHONE, &form))).collect()
}

/// Returns the text of a `tsquery`, or `None` if the index has nothing to add to an exact lookup.
pub fn query(search: &str) -> Option<String> {
    let all_words = words(search);
    let is_whole_email = search.split_whitespace().any(|part| {
        part.split_once('@').is_some_and(|(name, domain)| !name.is_empty() && !domain.is_empty())
    });
    if all_words.is_empty() || is_whole_email || search.starts_with('#') {
        return None;
    }
    let joined = all_words.concat();
    let mut readings = vec![
        all_of(all_words.iter().map(|word| word_starting(word))),
        exactly(WORD, &joined),
        exactly(EMAIL_PART, &joined),
    ];
    readings.extend(ending_in_postcode(&all_words));
    readings.extend(with_postcode(all_words));
    readings.extend(with_domain(search));
    readings.extend(with_phone(search));
    Some(any_of(readings))
}

/// Reads everything from the first word with a digit on as a postcode, as in `jansen 9712 AB`.
fn ending_in_postcode(all_words: &[String]) -> Option<String> {
    let start = all_words.iter().position(|word| word.contains(is_digit))?;
    let (names, parts) = all_words.split_at(start);
    Some(each_word_and(names, exactly(WORD, &parts.concat())))
}

/// Reads the words that have digits as the parts of one postcode, which may be spaced in any way.
fn with_postcode(all_words: Vec<String>) -> Option<String> {
    let (parts, names): (Vec<_>, Vec<_>) =
        all_words.into_iter().partition(|word| word.contains(is_digit));
    (!parts.is_empty()).then(|| each_word_and(&names, exactly(WORD, &parts.concat())))
}

/// Reads the search as words beside an email's domain, as in `lee @example.com`.
fn with_domain(search: &str) -> Option<String> {
    let (domains, others): (Vec<_>, Vec<_>) =
        search.split_whitespace().partition(|part| part.starts_with('@'));
    let domain = words(domains.first()?).concat();
    Some(each_word_and(&words(&others.join(" ")), exactly(EMAIL_PART, &domain)))
}

/// Reads the search as words that are followed by a phone number.
fn with_phone(search: &str) -> Option<String> {
    let Phone { whole_forms, national_form } = Phone::read(search)?;
    let mut forms = Vec::from_iter(national_form.map(|form| exactly(WHOLE_PHONE, &form)));
    for form in &whole_forms {
        forms.extend([exactly(WHOLE_PHONE, form), exactly(NATIONAL_PHONE, form)]);
    }
    let before_number = search.split(char::is_numeric).next().unwrap_or_default();
    Some(each_word_and(&words(before_number), any_of(forms)))
}

fn each_word_and(words: &[String], query: String) -> String {
    all_of(words.iter().map(|word| word_starting(word)).chain([query]))
}

/// A number must match whole, or an order's number would find every postcode that starts with it.
fn word_starting(word: &str) -> String {
    let is_telling = word.starts_with(is_unspaced)
        || (word.chars().count() >= MIN_START_CHARS && !word.starts_with(is_digit));
    let whole = exactly(WORD, word);
    let query = if is_telling { format!("{whole}:*") } else { whole };
    if word.contains(is_digit) { any_of(vec![query, exactly(EMAIL_PART, word)]) } else { query }
}

fn exactly(mark: &str, text: &str) -> String {
    format!("'{}'", term(mark, text))
}

fn all_of(queries: impl Iterator<Item = String>) -> String {
    Vec::from_iter(queries).join(" & ")
}

fn any_of(queries: Vec<String>) -> String {
    format!("({})", queries.join(" | "))
}

fn term(mark: &str, text: &str) -> String {
    mark.chars().chain(text.chars().take(MAX_TERM_CHARS)).collect()
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}
