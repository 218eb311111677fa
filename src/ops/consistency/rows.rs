//! Checks that need only Postgres. Each is one query in `sql/`, which returns a `subject` and a
//! `detail` for every row at fault.

use diesel::sql_types::Text;

use super::Violation;
use crate::{
    common::error::Result,
    infra::db::{Db, prelude::*, statement},
};

pub struct SqlCheck {
    name: &'static str,
    query: &'static str,
}

#[derive(QueryableByName)]
struct ViolationRow {
    #[diesel(sql_type = Text)]
    subject: String,
    #[diesel(sql_type = Text)]
    detail: String,
}

/// Lists checks by their names, which are also those of their files.
macro_rules! checks {
    ($($name:literal),+) => {
        &[$(SqlCheck { name: $name, query: include_str!(concat!("sql/", $name, ".sql")) }),+]
    };
}

/// Invariants that hold after every commit.
pub const EXACT: &[SqlCheck] = checks!(
    "on-hand",
    "reserved",
    "count",
    "discount",
    "order-total",
    "timeline",
    "event",
    "idle-cart",
    "guest",
    "cart",
    "erased",
    "search",
    "payment",
    "order-units",
    "refund",
    "refund-due",
    "unmatched",
    "restock",
    "parcel",
    "limit",
    "sale-total",
    "sale-product",
    "winner",
    "disqualified",
    "seal",
    "draw"
);
/// Work that a worker should have finished, and may be finishing at this moment.
pub const OVERDUE: &[SqlCheck] = checks!("expiry", "sale-close", "draw-due", "merge");

pub async fn check(db: &Db, checks: &[SqlCheck]) -> Result<Vec<Violation>> {
    let mut tx = db.begin().await?;
    // Some checks read every order that the shop has ever had.
    statement("SET LOCAL statement_timeout = 0").execute(&mut tx).await?;
    let mut violations = Vec::new();
    for check in checks {
        let findings: Vec<ViolationRow> = statement(check.query).load(&mut tx).await?;
        for ViolationRow { subject, detail } in findings {
            violations.push(Violation { check: check.name, subject, detail });
        }
    }
    tx.commit().await?;
    Ok(violations)
}
