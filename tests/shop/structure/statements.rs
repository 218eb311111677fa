//! The plain SQL in `src/`, which the compiler sees only as text.

use std::collections::{BTreeSet, HashMap};

use super::assert_none;
use super::source::Token::{Group, Punct, Text, Word};
use super::source::{File, Token, files_in, suffixes};
use crate::support::*;

/// Postgres infers the parameters' types here, so `unnest($ids)` needs a cast: `unnest($ids::uuid[])`.
#[tokio::test]
async fn every_statement_can_be_prepared_on_the_migrated_database() {
    let app = TestApp::start().await;
    let postgres = app.postgres().await;
    let mut prepared = 0;
    let mut problems = Vec::new();
    for file in files_in("src") {
        for sql in statements_in(&file) {
            match postgres.prepare(&with_numbered_parameters(&sql)).await {
                Ok(_) => prepared += 1,
                Err(error) => {
                    let cause = error.as_db_error().expect("an answer from Postgres").message();
                    problems.push(format!("{}: {cause}, in: {sql}", file.path));
                }
            }
        }
    }
    assert_none(&problems);
    assert!(prepared > 50, "the search found only {prepared} statements");
}

/// Only the binds that directly follow `statement(…)` count, so write them all in that chain.
#[test]
fn every_statement_binds_the_parameters_that_it_names() {
    let mut checked = 0;
    let mut problems = Vec::new();
    for file in files_in("src") {
        for Call { sql, bound } in calls(&file.tokens(), HashMap::new()) {
            checked += 1;
            let mut named = BTreeSet::from_iter(sql.split('$').skip(1).map(leading_name));
            named.remove("");
            if bound != named {
                problems.push(format!("{}: {bound:?} are bound in: {sql}", file.path));
            }
        }
    }
    assert_none(&problems);
    assert!(checked > 25, "the search found only {checked} calls");
}

#[test]
fn binds_are_found_along_the_chain_and_not_inside_its_arguments() {
    let code = r#"
        const ALL: &str = "SELECT 0";
        fn run() {
            let sql = "SELECT $low, $high";
            statement(sql).bind("low", other.bind("high", 1)).execute(tx).await?;
            statement("SELECT $id",).bind::<i32>("id", 1).bind_each("ids", ids).returns::<Text>();
            statement(ALL);
        }"#;
    let tokens = File::new("example.rs", code).tokens();
    let expected = [
        Call { sql: "SELECT $low, $high", bound: ["low"].into() },
        Call { sql: "SELECT $id", bound: ["id", "ids"].into() },
        Call { sql: "SELECT 0", bound: [].into() },
    ];
    assert_eq!(calls(&tokens, HashMap::new()), expected);
}

fn statements_in(file: &File) -> Vec<String> {
    if file.path.ends_with(".sql") {
        return vec![file.text.clone()];
    }
    let tokens = file.tokens();
    let statements = suffixes(&tokens).into_iter().filter_map(|tokens| match tokens {
        [Text(text), ..] if is_statement(text) => Some(text.clone()),
        _ => None,
    });
    statements.collect()
}

fn is_statement(text: &str) -> bool {
    let first_word = text.split_whitespace().next();
    matches!(first_word, Some("SELECT" | "INSERT" | "UPDATE" | "DELETE" | "WITH"))
}

/// Turns each `$name` into `$1`, `$2` and so on. A name that repeats keeps its number.
fn with_numbered_parameters(sql: &str) -> String {
    let mut parts = sql.split('$');
    let mut numbered = parts.next().unwrap().to_owned();
    let mut numbers = HashMap::new();
    for part in parts {
        let name = leading_name(part);
        if name.is_empty() {
            numbered += &format!("${part}");
            continue;
        }
        let next = numbers.len() + 1;
        let number = numbers.entry(name).or_insert(next);
        numbered += &format!("${number}{}", &part[name.len()..]);
    }
    numbered
}

/// The name of the parameter in the text that follows a `$`.
fn leading_name(text: &str) -> &str {
    text.split(|char: char| !char.is_ascii_lowercase() && char != '_').next().unwrap()
}

/// One `statement(…)` in the source.
#[derive(Debug, PartialEq)]
struct Call<'a> {
    sql: &'a str,
    bound: BTreeSet<&'a str>,
}

/// Finds each call whose argument is a literal, or a variable or constant that was given one
/// earlier. `texts` holds those by their names.
fn calls<'a>(tokens: &'a [Token], mut texts: HashMap<&'a str, &'a str>) -> Vec<Call<'a>> {
    let mut found = Vec::new();
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [Word(name), Punct('='), Text(sql), ..]
            | [Word(name), Punct(':'), Punct('&'), Word(_), Punct('='), Text(sql), ..] => {
                texts.insert(name, sql);
            }
            [Word(function), Group(_, arguments), chain @ ..] if function == "statement" => {
                let sql = match &arguments[..] {
                    [Text(sql), ..] => Some(sql.as_str()),
                    [Word(name)] => texts.get(name.as_str()).copied(),
                    _ => None,
                };
                if let Some(sql) = sql.filter(|sql| is_statement(sql)) {
                    found.push(Call { sql, bound: names_bound_by(chain) });
                }
            }
            [Group(_, inner), ..] => found.extend(calls(inner, texts.clone())),
            _ => {}
        }
    }
    found
}

fn names_bound_by(mut chain: &[Token]) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    while let [Punct('.'), Word(method), rest @ ..] = chain
        && matches!(method.as_str(), "bind" | "bind_each")
    {
        let position = rest.iter().position(|token| matches!(token, Group(..))).unwrap();
        if let Group(_, arguments) = &rest[position]
            && let [Text(name), ..] = &arguments[..]
        {
            names.insert(name.as_str());
        }
        chain = &rest[position + 1..];
    }
    names
}
