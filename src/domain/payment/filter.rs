//! The filter for lists and exports of payments.

use std::fmt;

use diesel::{dsl::sql, pg::Pg, sql_types::Bool};

use super::PaymentStatus;
use crate::{
    common::ids::OrderId,
    infra::db::{prelude::*, schema::payments},
};

/// A payment must meet every condition that is set.
#[derive(Clone, Default)]
pub struct PaymentFilter {
    pub status: Option<PaymentStatus>,
    pub has_open_dispute: bool,
    pub search: Option<PaymentSearch>,
}

/// Finds the payments that match `text`, and the payments of `orders`.
#[derive(Clone)]
pub struct PaymentSearch {
    /// Is compared with each payment's `reference` and `claimed_order`.
    pub text: String,
    /// The orders that a search of orders found for the same text.
    pub orders: Vec<OrderId>,
}

impl PaymentFilter {
    pub fn with_status(status: PaymentStatus) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    pub fn rows(&self) -> payments::BoxedQuery<'static, Pg> {
        let mut query = payments::table.into_boxed();
        if let Some(status) = self.status {
            query = query.filter(payments::status.eq(status));
        }
        if self.has_open_dispute {
            // `ARRAY` makes Postgres read the few open disputes first, and not scan all payments.
            query = query.filter(sql::<Bool>(
                "payments.id = ANY (ARRAY (SELECT payment_id FROM disputes WHERE status = 'OPEN'))",
            ));
        }
        if let Some(PaymentSearch { text, orders }) = self.search.clone() {
            let named = payments::reference.eq(text.clone()).or(payments::claimed_order.eq(text));
            query = query.filter(named.or(payments::order_id.assume_not_null().eq_any(orders)));
        }
        query
    }
}

/// Describes the filter for the audit log. It leaves out what was searched for, which may be a
/// customer's email.
impl fmt::Display for PaymentFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = [
            self.status.map(|status| status.to_string().to_lowercase().replace('_', " ")),
            self.has_open_dispute.then(|| "in dispute".into()),
            self.search.as_ref().map(|_| "found by a search".into()),
        ];
        f.write_str(&Vec::from_iter(conditions.into_iter().flatten()).join(", "))
    }
}
