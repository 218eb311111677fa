//! The table of cases: at least one for each root field, webhook, page and command.
//!
//! It is plain data. `everything` times each case in a small and in a large shop, `crowd` measures
//! the top rates of some, and a test in `tests/shop/structure` fails for whatever has no case.

mod case;
mod catalog;
mod orders;
mod sales;

pub use case::{Action, Caller, Case, Graphql, Operation, Step};
pub use orders::purchase;

pub fn all() -> Vec<Case> {
    [catalog::cases(), orders::cases(), sales::cases()].concat()
}

/// Makes what the cases share. Every visit has the values that this keeps.
pub fn scenery() -> Case {
    sales::scenery(Case::new())
}
