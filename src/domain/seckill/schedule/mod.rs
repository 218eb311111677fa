//! What admins do with a sale.
//!
//! `terms` holds what an admin decides, and `check` and `draw_terms` validate that and build a sale.
//! `edit` creates a sale and changes its terms, and `manage` pauses, restocks and ends it. `term` finds
//! which terms have changed, and `log` writes them to the audit log. Every change ends in `commit`,
//! which commits it and syncs it to Redis.

mod check;
mod commit;
mod draw_terms;
mod edit;
mod log;
mod manage;
mod term;
mod terms;

pub use self::{
    check::MAX_ITEMS,
    draw_terms::DEFAULT_SEAL_SECONDS,
    log::SaleDetail,
    manage::Restock,
    term::{OfferedItem, Term},
    terms::{ItemTerms, Terms},
};
