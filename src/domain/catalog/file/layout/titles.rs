//! Finds a layout's columns in a header.
//!
//! A layout's title may have a placeholder. `Option{n} name` stands for a numbered series of
//! columns, and `name:{language}` for the first of a column's translations.

use crate::domain::catalog::file::title::{position, same_title};

/// The titles that one column has in a system's versions and languages, the preferred one first.
pub type Titles = &'static [&'static str];

const NUMBER: &str = "{n}";
const LANGUAGE: &str = ":{language}";
/// A product can have no more options than this.
const MAX_SERIES: usize = 10;

/// Finds a column, or the first of a series.
pub fn find(header: &[String], wanted: &[&str]) -> Option<usize> {
    find_numbered(header, wanted, 1)
}

/// Finds a column, or all those of a series.
pub fn find_all(header: &[String], wanted: &[&str]) -> Vec<usize> {
    let count = if wanted.iter().any(|title| title.contains(NUMBER)) { MAX_SERIES } else { 1 };
    (1..=count).filter_map(|number| find_numbered(header, wanted, number)).collect()
}

/// The title of one column in a series.
pub fn numbered(title: &str, number: usize) -> String {
    title.replace(NUMBER, &number.to_string())
}

fn find_numbered(header: &[String], wanted: &[&str], number: usize) -> Option<usize> {
    wanted.iter().find_map(|wanted| match wanted.strip_suffix(LANGUAGE) {
        Some(wanted) => header.iter().position(|title| {
            title.split_once(':').is_some_and(|(title, _)| same_title(title, wanted))
        }),
        None => position(header, &[&numbered(wanted, number)]),
    })
}
