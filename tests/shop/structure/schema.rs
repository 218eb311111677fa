//! The tables in `db/schema` are written by hand, and must say what the migrations made.
//!
//! Both are turned into lines such as `orders.id -> Uuid` and `orders (id)`, and those are compared.

use std::collections::BTreeSet;

use super::assert_none;
use super::source::Token::{Group, Punct, Word};
use super::source::{Token, files_in, suffixes};
use crate::support::*;

const COLUMNS: &str = "
    SELECT table_name::text, column_name::text, udt_name::text, is_nullable = 'YES'
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = 'public' AND table_name <> '__diesel_schema_migrations'
      AND table_type = 'BASE TABLE'";

const PRIMARY_KEYS: &str = "
    SELECT format('%s (%s)', table_name, string_agg(column_name, ',' ORDER BY ordinal_position))
    FROM information_schema.table_constraints
    JOIN information_schema.key_column_usage USING (table_schema, table_name, constraint_name)
    WHERE table_schema = 'public' AND table_name <> '__diesel_schema_migrations'
      AND constraint_type = 'PRIMARY KEY'
    GROUP BY table_name";

#[tokio::test]
async fn the_diesel_schema_matches_the_migrated_database() {
    let (declared, migrated) = (declared(), migrated().await);
    assert!(migrated.contains("orders.id -> Uuid"), "{migrated:?}");

    let missing = migrated.difference(&declared).map(|line| format!("db/schema lacks {line}"));
    let extra = declared.difference(&migrated).map(|line| format!("the database lacks {line}"));
    assert_none(&Vec::from_iter(missing.chain(extra)));
}

pub(super) fn declared() -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for file in files_in("src").iter().filter(|file| file.path.contains("/db/schema/")) {
        for tokens in suffixes(&file.tokens()) {
            if let [Word(name), Punct('!'), Group(_, body), ..] = tokens
                && name == "table"
                && let [.., Word(table), Group(_, key), Group(_, columns)] = &body[..]
            {
                lines.insert(format!("{table} ({})", spell(key)));
                for column in columns.split(|token| matches!(token, Punct(','))) {
                    if let Some((name, sql_type)) = spell(column).split_once("->") {
                        lines.insert(format!("{table}.{name} -> {sql_type}"));
                    }
                }
            }
        }
    }
    lines
}

/// The tokens without spaces, attributes and doc comments.
fn spell(tokens: &[Token]) -> String {
    let spell_one = |token: &Token| match token {
        Word(word) => word.clone(),
        Punct(punct) if *punct != '#' => punct.to_string(),
        _ => String::new(),
    };
    tokens.iter().map(spell_one).collect()
}

async fn migrated() -> BTreeSet<String> {
    let app = TestApp::start().await;
    let postgres = app.postgres().await;
    let keys = postgres.query(PRIMARY_KEYS, &[]).await.unwrap();
    let mut lines: BTreeSet<String> = keys.iter().map(|row| row.get(0)).collect();
    for row in postgres.query(COLUMNS, &[]).await.unwrap() {
        let (table, column): (&str, &str) = (row.get(0), row.get(1));
        let sql_type = diesel_type(row.get(2));
        let sql_type = if row.get(3) { format!("Nullable<{sql_type}>") } else { sql_type };
        lines.insert(format!("{table}.{column} -> {sql_type}"));
    }
    lines
}

fn diesel_type(postgres_type: &str) -> String {
    if let Some(element) = postgres_type.strip_prefix('_') {
        return format!("Array<{}>", diesel_type(element));
    }
    match postgres_type {
        "int2" => "SmallInt".into(),
        "int4" => "Integer".into(),
        "int8" => "BigInt".into(),
        "float8" => "Double".into(),
        "bytea" => "Binary".into(),
        other => other[..1].to_uppercase() + &other[1..],
    }
}
