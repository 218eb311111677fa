//! Looks after a running shop: measures its health and backlogs, checks its data and its draws,
//! prunes old rows, and rehearses a big sale.
//!
//! Code here may import `domain`, `infra` and `common`, and may read any table. The shop works
//! without it, so nothing in `domain` calls it.

pub mod backlog;
pub mod checklist;
pub mod consistency;
pub mod dead_letters;
pub mod health;
pub mod instances;
pub mod rehearse;
pub mod retention;
pub mod startup_checks;
pub mod upgrade;
pub mod verify_draw;
pub mod webhook;
