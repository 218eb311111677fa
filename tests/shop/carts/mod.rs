//! Carts. Whatever guests and customers share is tested with both.

pub mod attributes;
mod choices;
mod guest_budget;
mod guests;
mod idle;
mod instances;
mod lines;
mod problems;
mod sale_only;

use crate::support::*;

/// Returns a guest and a customer. Each is named in the output before it is used, to explain a failure.
fn both_kinds(app: &TestApp) -> impl Iterator<Item = Client> {
    [("a guest", app.guest()), ("a customer", app.customer())].into_iter().map(|(kind, shopper)| {
        println!("as {kind}");
        shopper
    })
}
