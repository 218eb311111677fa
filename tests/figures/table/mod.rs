//! The table of cases: at least one for each root field, webhook, page and command.
//!
//! It is plain data. `everything` times each case in a small and in a large shop, `crowd` measures
//! the top rates of some, and a test in `tests/shop/structure` fails for whatever has no case.
//! A variant that is named `any` picks its input at random in each visit.

mod accounts;
mod carts;
mod case;
mod catalog;
mod commands;
mod forms;
mod operators;
mod orders;
mod pages;
mod payments;
mod sales;

#[allow(unused_imports, reason = "the test of the table uses it")]
pub use case::route_of;
pub use case::{Action, Caller, Case, Command, Deed, Ending, Graphql, Operation, Step};
pub use orders::purchase;

pub fn all() -> Vec<Case> {
    let groups = [
        catalog::cases(),
        carts::cases(),
        accounts::cases(),
        orders::cases(),
        payments::cases(),
        sales::cases(),
        operators::cases(),
        pages::cases(),
        forms::cases(),
        commands::cases(),
    ];
    groups.concat()
}

/// Makes what a crowd looks at. Every later visit has the values that a scenery keeps.
pub fn scenery_of_a_crowd() -> Case {
    sales::live_sales(Case::new())
}

/// Makes what the other cases share, and the event and the code that `history.sql` copies.
pub fn other_scenery() -> Case {
    let code = r#"discountCodesUpsert(codes: [{ code: "WELCOME", percent: "10" }])"#;
    sales::other_kinds(orders::a_paid_order()).mutation(Caller::Admin, code, "")
}
