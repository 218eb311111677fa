//! The benchmark's table has a case for each root field, route and command.

use std::collections::BTreeSet;

use super::assert_none;
use super::scopes::{fields_of, routes_in};
use crate::support::rushcart;

#[allow(dead_code, unused_imports, reason = "the benchmark plays the cases")]
#[path = "../../figures/table/mod.rs"]
mod table;

const WITHOUT_A_CASE: [&str; 7] = [
    // Every root field's case goes through this.
    "/graphql",
    // These do no work.
    "/admin/",
    "/admin/{id}",
    "/",
    // Only `rushcart dev` serves this, from a constant.
    "/shop",
    // These wait for an identity provider.
    "/admin/login/oidc",
    "/admin/login/oidc/callback",
];

#[test]
fn every_field_route_and_command_has_a_case() {
    let mut real = BTreeSet::from_iter(commands_under(&[]));
    real.extend(routes_in("src/api").iter().map(|path| table::route_of(path)));
    for root in ["Query", "Mutation", "Subscription"] {
        let operation = root.to_lowercase();
        real.extend(fields_of(&[root]).iter().map(|field| format!("{operation} {field}")));
    }
    for sample in ["mutation checkout", "/webhooks/stripe", "rushcart key revoke"] {
        assert!(real.contains(sample), "{real:?}");
    }
    let mut listed = BTreeSet::from_iter(table::all().iter().map(table::Case::subject));
    listed.extend(WITHOUT_A_CASE.map(String::from));

    let lacking =
        real.difference(&listed).map(|one| format!("{one} has no case in tests/figures/table"));
    let unreal = listed.difference(&real).map(|one| format!("{one} does not exist"));
    assert_none(&Vec::from_iter(lacking.chain(unreal)));
}

#[test]
fn each_case_has_a_name_of_its_own() {
    let mut names = BTreeSet::new();
    let repeated = table::all().into_iter().filter_map(|case| names.replace(case.name()));
    assert_none(&Vec::from_iter(repeated));
}

/// Reads the commands from the help, down to those that have no subcommand.
fn commands_under(words: &[&str]) -> Vec<String> {
    let help = rushcart(words).arg("-h").output().unwrap().stdout;
    let help = String::from_utf8(help).unwrap();
    let Some((_, rest)) = help.split_once("Commands:\n") else {
        return vec![format!("rushcart {}", words.join(" "))];
    };
    let lines = rest.lines().take_while(|line| !line.is_empty());
    // A description that runs on is indented further, and so gives an empty name.
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = names.filter(|name| !["", "help"].contains(name));
    names.flat_map(|name| commands_under(&[words, &[name]].concat())).collect()
}
