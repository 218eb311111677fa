//! One row of the file of money: a payment, a refund or a lost dispute.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;

use crate::{
    common::{error::Result, export_file::Row, ids::OrderId, money::with_decimals},
    domain::payment::{Dispute, Payment, PaymentHistory, Refund, RefundStatus, provider},
    infra::db::{Conn, prelude::*, schema::orders},
};

/// Scripts read columns by position, so a new one goes at the end.
pub const HEADER: [&str; 12] = [
    "type",
    "at",
    "amount",
    "currency",
    "status",
    "provider",
    "reference",
    "payment_reference",
    "refund_reason",
    "order_number",
    "order_id",
    "moved",
];

pub struct Movement {
    kind: &'static str,
    at: DateTime<Utc>,
    /// The amount is negative for money that leaves the shop.
    amount: Decimal,
    currency: String,
    status: String,
    reference: String,
    has_moved_money: bool,
    /// The payment itself, or the one that was refunded or disputed.
    payment: Payment,
}

impl Movement {
    pub fn of_payment(payment: Payment) -> Self {
        Self {
            kind: "payment",
            at: payment.received_at,
            amount: payment.amount.0,
            currency: payment.currency.clone(),
            status: payment.status.to_string(),
            reference: payment.reference.clone(),
            has_moved_money: true,
            payment,
        }
    }

    pub fn of_refund(refund: Refund, payment: Payment) -> Self {
        Self {
            kind: "refund",
            at: refund.created_at,
            amount: -refund.amount.0,
            currency: refund.currency,
            status: refund.status.to_string(),
            reference: refund.reference,
            has_moved_money: refund.status == RefundStatus::Succeeded,
            payment,
        }
    }

    /// The refund that an admin's mark stands for, unless reported refunds have taken its place.
    pub fn of_mark(history: PaymentHistory) -> Option<Self> {
        let amount = Some(history.refunded_by_mark()).filter(|amount| !amount.is_zero())?;
        Some(Self {
            kind: "refund",
            at: history.marked_refunded_at?,
            amount: -amount,
            currency: history.currency.clone(),
            status: RefundStatus::Succeeded.to_string(),
            reference: String::new(),
            has_moved_money: true,
            payment: history.payment,
        })
    }

    pub fn of_lost_dispute(dispute: Dispute, payment: Payment) -> Self {
        Self {
            kind: "dispute",
            at: dispute.changed_at,
            amount: -dispute.amount.0,
            currency: dispute.currency,
            status: dispute.status.to_string(),
            reference: dispute.reference,
            has_moved_money: true,
            payment,
        }
    }

    /// What the row adds to the shop's money. Nothing that happens in the sandbox adds any.
    fn moved(&self) -> Decimal {
        if self.has_moved_money && self.payment.provider != provider::SANDBOX {
            self.amount
        } else {
            with_decimals(Decimal::ZERO, self.amount.scale())
        }
    }
}

/// Gives each movement its cells, in the order of [`HEADER`].
pub async fn rows(conn: &mut Conn, movements: Vec<Movement>) -> Result<Vec<Row>> {
    let ids = Vec::from_iter(movements.iter().filter_map(|movement| movement.payment.order_id));
    let numbers = orders::table.filter(orders::id.eq_any(ids)).select((orders::id, orders::number));
    let numbers: HashMap<OrderId, i64> = numbers.load(conn).await?.into_iter().collect();
    let row = |movement: Movement| -> Row {
        let moved = movement.moved();
        let Movement { kind, at, amount, currency, status, reference, payment, .. } = movement;
        vec![
            kind.into(),
            at.into(),
            amount.into(),
            currency.into(),
            status.into(),
            payment.provider.into(),
            reference.into(),
            payment.reference.into(),
            payment.flag.map(|flag| flag.to_string()).into(),
            payment.order_id.and_then(|id| numbers.get(&id)).map(i64::to_string).into(),
            payment.order_id.map(|id| id.to_string()).into(),
            moved.into(),
        ]
    };
    Ok(movements.into_iter().map(row).collect())
}
