//! The check itself, on small made-up trees.

use super::{File, violations};

fn check(tree: &[(&str, &str)]) -> Vec<String> {
    violations(&Vec::from_iter(tree.iter().map(|(path, text)| File::new(path, text))))
}

#[test]
fn a_tree_that_keeps_the_rules_passes() {
    let problems = check(&[
        ("src/lib.rs", "mod app; pub use app::run;"),
        ("src/app.rs", "use crate::{dev_servers, domain::Shop};"),
        ("src/dev_servers/mod.rs", "use crate::common::Error;"),
        ("src/domain/mod.rs", "mod cart; pub struct Shop(cart::Carts, order::Orders);"),
        ("src/domain/cart.rs", "pub(in crate::domain) struct Carts; mod tests { use super::*; }"),
        ("src/domain/order/mod.rs", "use super::cart::Carts; use self::place::place;"),
        ("src/domain/order/place.rs", "use super::Orders;"),
        ("src/common/mod.rs", "/// See [`crate::app`].\nconst NAME: &str = \"crate::app\";"),
    ]);
    assert_eq!(problems, [""; 0]);
}

#[test]
fn an_import_that_points_up_is_found_however_it_is_written() {
    for text in [
        "use crate::domain::Shop;",
        "use crate::{infra::{self}, domain::{Shop as Store,}};",
        "use {std::fmt, crate::domain::Shop};",
        "use super::super::domain::Shop;",
        "mod tests { use super::super::super::domain::Shop; }",
        "fn open(shop: crate::domain::Shop) {}",
        "fn open() { let shops = Vec::<crate::domain::Shop>::new(); }",
        "macro_rules! shop { () => { $crate::domain::Shop } }",
    ] {
        assert_eq!(
            check(&[("src/domain/mod.rs", ""), ("src/infra/db.rs", text)]),
            ["src/infra/db.rs imports crate::domain::Shop, but infra may not import domain"],
            "{text}"
        );
    }
}

#[test]
fn templates_keep_to_the_layers_too() {
    let template = ("templates/admin/page.html", "<p>{{ crate::app::name() }}</p>");
    assert_eq!(
        check(&[("src/app.rs", ""), template]),
        ["templates/admin/page.html imports crate::app::name, but api may not import app"]
    );
}

#[test]
fn the_dev_servers_stand_apart_from_the_shop() {
    let problems = check(&[
        ("src/dev_servers/mod.rs", "use crate::infra::Db;"),
        ("src/infra/mod.rs", "use crate::dev_servers::*;"),
    ]);
    assert_eq!(problems.len(), 2, "{problems:?}");
    assert!(problems[0].ends_with("dev_servers may not import infra"));
    assert!(problems[1].ends_with("infra may not import dev_servers"));
}

#[test]
fn a_module_outside_the_layers_is_rejected() {
    assert_eq!(check(&[("src/utils.rs", "")]), ["src/utils.rs is in no layer"]);
}

#[test]
fn a_cycle_between_siblings_is_reported_once_with_its_imports() {
    for parent in ["domain", "api/graphql", "domain/seckill/draw"] {
        let problems = check(&[
            (&format!("src/{parent}/cart.rs"), "use super::merge::Merge;"),
            (&format!("src/{parent}/merge/plan.rs"), "use super::super::order::Order;"),
            (&format!("src/{parent}/order/mod.rs"), "use super::cart::Cart;"),
        ]);
        let module = parent.replace('/', "::");
        let expected = format!(
            "cycle cart → merge → order → cart:
  src/{parent}/cart.rs imports crate::{module}::merge::Merge
  src/{parent}/merge/plan.rs imports crate::{module}::order::Order
  src/{parent}/order/mod.rs imports crate::{module}::cart::Cart"
        );
        assert_eq!(problems, [expected]);
    }
}

#[test]
fn a_part_may_not_import_the_bundle_that_holds_it() {
    let problems = check(&[
        ("src/infra/mod.rs", "mod cache; pub struct Infra { cache: cache::Cache }"),
        ("src/infra/cache.rs", "use super::Infra;"),
    ]);
    assert_eq!(problems.len(), 1, "{problems:?}");
    assert!(problems[0].starts_with("cycle cache → mod.rs → cache:"), "{problems:?}");
}
