//! Imports point down the layers, and siblings do not import each other in a circle.

mod cycles;
mod examples;
mod imports;

use std::collections::BTreeSet;

use self::imports::{Import, imports, module_of};
use super::assert_none;
use super::source::{File, files_in};

/// The modules at the top of `src/`, and those that each may import. `""` is `lib.rs` and `main.rs`.
const LAYERS: &[(&str, &[&str])] = &[
    ("", &["app", "settings", "api", "ops", "domain", "infra", "common", "dev_servers"]),
    ("app", &["", "settings", "api", "ops", "domain", "infra", "common", "dev_servers"]),
    ("settings", &["", "app", "api", "ops", "domain", "infra", "common"]),
    ("api", &["ops", "domain", "infra", "common", "dev_servers"]),
    ("ops", &["domain", "infra", "common"]),
    ("domain", &["infra", "common"]),
    ("infra", &["common"]),
    ("dev_servers", &["common"]),
    ("common", &[]),
];

/// The children of these modules may not even import the module's own file. Deeper down, that file
/// holds the service that its children share.
const STRICT: &[&[&str]] =
    &[&[], &["api"], &["api", "graphql"], &["ops"], &["domain"], &["infra"], &["common"]];

#[test]
fn imports_point_down_the_layers_and_close_no_cycle() {
    let mut files = files_in("src");
    files.extend(files_in("templates"));
    assert_none(&violations(&files));
}

fn violations(files: &[File]) -> Vec<String> {
    let mut problems = Vec::new();
    for file in files {
        if may_import(layer(&module_of(&file.path))).is_none() {
            problems.push(format!("{} is in no layer", file.path));
        }
    }
    let mut allowed = Vec::new();
    for import in imports(files) {
        match layer_violation(&import) {
            Some(problem) => problems.push(problem),
            None => allowed.push(import),
        }
    }
    let modules = BTreeSet::from_iter(files.iter().map(|file| module_of(&file.path)));
    let parents = modules.iter().filter_map(|module| Some(module.split_last()?.1));
    for parent in BTreeSet::from_iter(parents.chain([&[][..]])) {
        let parent = Vec::from_iter(parent.iter().map(String::as_str));
        if holds_graphql_types(&parent) {
            continue;
        }
        let is_strict = STRICT.contains(&&parent[..]);
        let counted = allowed.iter().filter(|import| is_strict || import.to != parent);
        problems.extend(cycles::among_children(&parent, counted));
    }
    problems
}

/// GraphQL types refer to each other, as an order and its payments do.
fn holds_graphql_types(module: &[&str]) -> bool {
    matches!(module, ["api", "graphql", feature, ..] if *feature != "engine")
}

fn layer_violation(import: &Import) -> Option<String> {
    let (from, to) = (layer(&import.from), layer(&import.to));
    let allowed = from == to || may_import(from)?.contains(&to);
    let [from, to] = [from, to].map(|layer| if layer.is_empty() { "lib.rs" } else { layer });
    (!allowed).then(|| format!("{import}, but {from} may not import {to}"))
}

fn layer(module: &[String]) -> &str {
    module.first().map_or("", String::as_str)
}

fn may_import(layer: &str) -> Option<&'static [&'static str]> {
    LAYERS.iter().find(|(name, _)| *name == layer).map(|(_, below)| *below)
}
