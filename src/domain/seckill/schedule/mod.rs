//! What admins do with a sale.
//!
//! `terms` are what an admin decides, and `check` turns them into a sale. `edit` creates a sale and
//! changes its terms, `manage` pauses, restocks and ends it, and `log` writes each `term` to the
//! audit log. Each change ends in `commit`, which puts it into force in Redis.

mod check;
mod commit;
mod edit;
mod log;
mod manage;
mod term;
mod terms;

pub use self::{
    check::MAX_ITEMS,
    log::SaleDetail,
    manage::Restock,
    term::{OfferedItem, Term},
    terms::{ItemTerms, Terms},
};
