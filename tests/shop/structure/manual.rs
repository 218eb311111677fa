//! The manual's tables that must be complete: how each mutation is safe to repeat, and how long
//! each table and Redis key is kept.

use std::collections::BTreeSet;

use super::source::Token::{Group, Punct, Text, Word};
use super::source::{files_in, suffixes};
use super::{assert_none, schema, scopes};

#[test]
fn the_page_on_retries_has_every_mutation() {
    let listed = first_column(include_str!("../../../docs/retries.md"));
    assert_same(&listed, &BTreeSet::from_iter(scopes::fields_of(&["Mutation"])));
}

#[test]
fn the_page_on_retention_has_every_table_and_every_kind_of_redis_key() {
    let page = include_str!("../../../docs/retention.md");
    let (on_postgres, on_redis) = page.split_once("## In Redis").unwrap();

    let declared = schema::declared();
    let tables = declared.iter().filter_map(|line| Some(line.split_once(" (")?.0.to_owned()));
    assert_same(&first_column(on_postgres), &tables.collect());

    let listed_keys = first_column(on_redis).iter().map(|key| first_segment(key)).collect();
    assert_same(&listed_keys, &kinds_of_redis_key());
}

#[track_caller]
fn assert_same(listed: &BTreeSet<String>, real: &BTreeSet<String>) {
    let missing = real.difference(listed).map(|name| format!("the page lacks {name}"));
    let extra = listed.difference(real).map(|name| format!("{name} does not exist"));
    assert_none(&Vec::from_iter(missing.chain(extra)));
}

/// The names in backticks in the first column of a page's tables.
fn first_column(page: &str) -> BTreeSet<String> {
    let cells = page.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from).collect()
}

/// The first segment of each name that the source passes to `redis.key`.
fn kinds_of_redis_key() -> BTreeSet<String> {
    let mut kinds = BTreeSet::new();
    for file in files_in("src") {
        for tokens in suffixes(&file.tokens()) {
            if let [Word(receiver), Punct('.'), Word(method), Group(_, arguments), ..] = tokens
                && receiver == "redis"
                && method == "key"
            {
                kinds.extend(suffixes(arguments).into_iter().find_map(|tokens| match tokens {
                    [Text(name), ..] => Some(first_segment(name)),
                    _ => None,
                }));
            }
        }
    }
    kinds
}

fn first_segment(key: &str) -> String {
    key.split(':').next().unwrap().to_owned()
}
