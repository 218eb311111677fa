//! The table in `src/api/scopes.rs` lists each root field and each route of the dashboard, once.

use std::collections::BTreeSet;

use async_graphql::parser::parse_schema;
use async_graphql::parser::types::{TypeKind, TypeSystemDefinition};

use super::assert_none;
use super::source::Token::{Group, Punct, Text, Word};
use super::source::{File, files_in, suffixes};
use crate::support::rushcart;

#[test]
fn every_field_page_and_action_has_a_scope() {
    let (mut listed, mut problems) = (BTreeSet::new(), Vec::new());
    for entry in table() {
        problems.extend(listed.replace(entry).map(|entry| format!("{entry} is listed twice")));
    }
    let root_fields = fields_of(&["Query", "Mutation", "Subscription"]);
    let real = BTreeSet::from_iter(root_fields.into_iter().chain(routes_in("src/api/admin")));
    assert!(real.contains("checkout") && real.contains("/admin/orders/{id}"), "{real:?}");

    problems.extend(real.difference(&listed).map(|entry| format!("{entry} has no scope")));
    problems.extend(listed.difference(&real).map(|entry| format!("{entry} does not exist")));
    assert_none(&problems);
}

fn table() -> Vec<String> {
    let tokens = File::new("scopes.rs", include_str!("../../../src/api/scopes.rs")).tokens();
    let rows = suffixes(&tokens).into_iter().find_map(|tokens| match tokens {
        [Punct('='), Punct('&'), Group(_, rows), ..] => Some(rows),
        _ => None,
    });
    let texts = suffixes(rows.unwrap()).into_iter().filter_map(|tokens| match tokens {
        [Text(entry), ..] => Some(entry.clone()),
        _ => None,
    });
    texts.collect()
}

/// The names of the fields of these types in the schema.
pub fn fields_of(types: &[&str]) -> Vec<String> {
    let schema = rushcart(&["schema"]).output().unwrap().stdout;
    let mut fields = Vec::new();
    for definition in parse_schema(String::from_utf8(schema).unwrap()).unwrap().definitions {
        if let TypeSystemDefinition::Type(ty) = definition
            && types.contains(&ty.node.name.node.as_str())
            && let TypeKind::Object(object) = ty.node.kind
        {
            fields.extend(object.fields.iter().map(|field| field.node.name.node.to_string()));
        }
    }
    fields
}

/// The paths of the routes that the files of this folder define.
pub fn routes_in(folder: &str) -> Vec<String> {
    let mut routes = Vec::new();
    for file in files_in(folder) {
        for tokens in suffixes(&file.tokens()) {
            if let [Punct('.'), Word(method), Group(_, arguments), ..] = tokens
                && method == "route"
                && let [Text(path), ..] = &arguments[..]
            {
                routes.push(path.clone());
            }
        }
    }
    routes
}
