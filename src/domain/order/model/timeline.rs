//! An order's timeline, which lists all that has happened to it.

use std::fmt;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::Parcel;
use crate::{
    domain::{
        audit_log::Loggable,
        payment::{Dispute, DisputeStatus, Payment, PaymentFlag, Refund, RefundLine, RefundStatus},
    },
    infra::db::{Json, prelude::*, schema::order_timeline, text_enum},
};

text_enum! {
    pub enum TimelineEvent {
        Created, Paid, Expired, Cancelled, Extended, AddressSet, AdjustmentsSet, RefundDue, Refunded,
        PaymentBegun, PaymentAborted, RefundUpdated, RefundFailed, Disputed, Claimed, Fulfilled,
        EmailSet, NoteAdded,
    }
}

#[derive(Clone, Queryable, Selectable)]
#[diesel(table_name = order_timeline)]
pub struct TimelineEntry {
    pub at: DateTime<Utc>,
    pub event: TimelineEvent,
    /// This is `None` if the event has no detail, or if the order's customer has been erased.
    pub detail: Option<Json<TimelineDetail>>,
}

impl TimelineEntry {
    /// The detail as the API gives it, which is empty if there is none.
    pub fn detail_text(&self) -> String {
        self.detail.as_deref().map(ToString::to_string).unwrap_or_default()
    }
}

/// The details of an event, for the timeline and the audit log. It is stored as JSON, so its
/// variants and fields must not be renamed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum TimelineDetail {
    /// The deadline moved by this much.
    Extension { seconds: i32 },
    /// New adjustments gave the order this total.
    Total {
        #[serde(with = "decimal_as_text")]
        amount: Decimal,
        currency: String,
    },
    /// The provider's payment page with this id was opened or closed.
    PaymentPage { reference: String },
    /// This payment paid the order.
    Payment { payment: Transfer },
    /// This payment was not applied to the order, and must be refunded. `flag` says why.
    StrayPayment { payment: Transfer, flag: PaymentFlag },
    /// An admin marked this payment refunded.
    MarkedRefunded { payment: Transfer },
    /// This refund was reported, or has changed.
    Refund { refund: Transfer, status: RefundStatus, excess: bool, lines: Vec<RefundLine> },
    /// This dispute was opened or decided.
    Dispute { dispute: Transfer, status: DisputeStatus },
    /// This parcel was sent.
    Parcel { reference: String, units: i32 },
    /// Staff corrected the guest's email.
    Email { from: String, to: String },
    /// An earlier release stored this detail as words.
    Text { text: String },
}

impl TimelineDetail {
    /// Returns the payment, refund or dispute that this is about.
    pub fn transfer(&self) -> Option<&Transfer> {
        match self {
            Self::Payment { payment }
            | Self::StrayPayment { payment, .. }
            | Self::MarkedRefunded { payment } => Some(payment),
            Self::Refund { refund, .. } => Some(refund),
            Self::Dispute { dispute, .. } => Some(dispute),
            Self::Extension { .. }
            | Self::Total { .. }
            | Self::PaymentPage { .. }
            | Self::Parcel { .. }
            | Self::Email { .. }
            | Self::Text { .. } => None,
        }
    }
}

impl Loggable for TimelineDetail {}

impl From<&Refund> for TimelineDetail {
    fn from(refund: &Refund) -> Self {
        Self::Refund {
            refund: Transfer {
                amount: refund.amount.0,
                currency: refund.currency.clone(),
                reference: refund.reference.clone(),
            },
            status: refund.status,
            excess: refund.excess,
            lines: refund.lines.to_vec(),
        }
    }
}

impl From<&Dispute> for TimelineDetail {
    fn from(dispute: &Dispute) -> Self {
        Self::Dispute {
            dispute: Transfer {
                amount: dispute.amount.0,
                currency: dispute.currency.clone(),
                reference: dispute.reference.clone(),
            },
            status: dispute.status,
        }
    }
}

impl From<&Parcel> for TimelineDetail {
    fn from(parcel: &Parcel) -> Self {
        Self::Parcel { reference: parcel.reference.clone(), units: parcel.units() }
    }
}

impl TimelineDetail {
    /// The API's wording, but with each amount as `money` writes it, given its currency's code.
    pub fn in_words(&self, money: impl Fn(Decimal, &str) -> String) -> String {
        match self {
            Self::Extension { seconds } => format!("by {seconds} s"),
            Self::Total { amount, currency } => format!("total {}", money(*amount, currency)),
            Self::PaymentPage { reference } => reference.clone(),
            Self::StrayPayment { payment, flag } => format!("{} ({flag})", payment.in_words(money)),
            Self::Payment { payment } | Self::MarkedRefunded { payment } => payment.in_words(money),
            Self::Refund { refund, status, excess, lines } => {
                let remark = match status {
                    RefundStatus::Pending => " (pending)",
                    _ if *excess => " (more than was paid)",
                    _ => "",
                };
                let mut text = refund.in_words(money) + remark;
                for line in lines {
                    let fate = if line.restocked { " restocked" } else { "" };
                    text += &format!("; {} × {}{fate}", line.quantity, line.sku);
                }
                text
            }
            Self::Dispute { dispute, status } => {
                format!("{} ({})", dispute.in_words(money), status.to_string().to_lowercase())
            }
            Self::Parcel { reference, units: 1 } => format!("1 unit in parcel {reference}"),
            Self::Parcel { reference, units } => format!("{units} units in parcel {reference}"),
            Self::Email { from, to } => format!("from {from} to {to}"),
            Self::Text { text } => text.clone(),
        }
    }
}

/// The API's wording, on which programs may rely.
impl fmt::Display for TimelineDetail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.in_words(with_code))
    }
}

fn with_code(amount: Decimal, currency_code: &str) -> String {
    format!("{amount} {currency_code}")
}

/// The money of a payment, a refund or a dispute, and the provider's id for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    #[serde(with = "decimal_as_text")]
    pub amount: Decimal,
    pub currency: String,
    pub reference: String,
}

impl From<&Payment> for Transfer {
    fn from(payment: &Payment) -> Self {
        Self {
            amount: payment.amount.0,
            currency: payment.currency.clone(),
            reference: payment.reference.clone(),
        }
    }
}

impl Transfer {
    pub fn in_words(&self, money: impl Fn(Decimal, &str) -> String) -> String {
        format!("{}, {}", money(self.amount, &self.currency), self.reference)
    }
}

impl fmt::Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.in_words(with_code))
    }
}

/// Stores a decimal as a JSON string, which keeps it exact and keeps its trailing zeros.
mod decimal_as_text {
    use rust_decimal::Decimal;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(amount: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(amount)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn assert_wording(stored: Value, text: &str) {
        let detail: TimelineDetail = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(detail.to_string(), text);
        assert_eq!(serde_json::to_value(&detail).unwrap(), stored);
    }

    #[test]
    fn each_stored_detail_reads_back_and_has_the_apis_wording() {
        let money = json!({ "amount": "9.50", "currency": "USD", "reference": "r_1" });
        assert_wording(json!({ "kind": "extension", "seconds": 900 }), "by 900 s");
        assert_wording(
            json!({ "kind": "total", "amount": "21.90", "currency": "USD" }),
            "total 21.90 USD",
        );
        assert_wording(json!({ "kind": "paymentPage", "reference": "cs_1" }), "cs_1");
        assert_wording(
            json!({ "kind": "strayPayment", "payment": money, "flag": "LATE" }),
            "9.50 USD, r_1 (LATE)",
        );
        assert_wording(json!({ "kind": "markedRefunded", "payment": money }), "9.50 USD, r_1");
        assert_wording(
            json!({ "kind": "dispute", "dispute": money, "status": "OPEN" }),
            "9.50 USD, r_1 (open)",
        );
        assert_wording(
            json!({ "kind": "parcel", "reference": "box", "units": 2 }),
            "2 units in parcel box",
        );
        assert_wording(json!({ "kind": "text", "text": "any words" }), "any words");

        let lines = json!([
            { "sku": "MUG", "quantity": 1, "restocked": true },
            { "sku": "TEA", "quantity": 2, "restocked": false },
        ]);
        let pending = json!({
            "kind": "refund", "refund": money, "status": "PENDING", "excess": false, "lines": lines,
        });
        assert_wording(pending, "9.50 USD, r_1 (pending); 1 × MUG restocked; 2 × TEA");
        let in_excess = json!({
            "kind": "refund", "refund": money, "status": "SUCCEEDED", "excess": true, "lines": [],
        });
        assert_wording(in_excess, "9.50 USD, r_1 (more than was paid)");
    }
}
