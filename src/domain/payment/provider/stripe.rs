//! Parses Stripe's events. A payment's reference is the id of its PaymentIntent, which its Checkout
//! Session, refunds and disputes all carry.

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;

use super::{Charge, ProviderEvent, ProviderReport, ReportedCurrency, read, unreadable};
use crate::{
    common::{error::Result, money::with_decimals, time::Timestamp},
    domain::payment::{
        Dispute, DisputeStatus, Money, Refund, RefundStatus, ReportedDispute, ReportedRefund,
    },
};

pub const NAME: &str = "stripe";

/// The `object` of a thin event, which holds only the id of what has changed.
const THIN_EVENT: &str = "v2.core.event";

#[derive(Deserialize)]
struct ProviderPayload {
    #[serde(rename = "type")]
    kind: String,
    livemode: Option<bool>,
    /// When the event happened, in seconds since 1970.
    #[serde(default)]
    created: i64,
    #[serde(default)]
    data: Value,
}

/// The fields that are read from Checkout Sessions, PaymentIntents, refunds and disputes alike.
#[derive(Deserialize)]
struct CommonFields {
    id: String,
    payment_intent: Option<String>,
    status: Option<String>,
}

pub fn parse(body: &[u8]) -> Result<Option<ProviderEvent>> {
    let payload: Value = serde_json::from_slice(body).map_err(unreadable)?;
    if payload["object"] == THIN_EVENT {
        return Err(unreadable(
            "it is a thin event; choose snapshot events for this endpoint in Stripe",
        ));
    }
    let ProviderPayload { kind, livemode, created, data } = read(&payload)?;
    let object = &data["object"];
    let report = match kind.as_str() {
        "checkout.session.completed" | "checkout.session.async_payment_succeeded" => {
            session(object)?
        }
        "payment_intent.succeeded" => Some(intent(object)?),
        "refund.created" | "refund.updated" | "refund.failed" => refund(object, time(created)?)?,
        "charge.dispute.created" | "charge.dispute.closed" => dispute(object, time(created)?)?,
        _ => None,
    };
    Ok(report.map(|report| ProviderEvent { report, is_test: livemode == Some(false) }))
}

/// Reads a Checkout Session. With manual capture or a delayed payment method, the session completes
/// before the money arrives, so `received` is then `None`.
fn session(object: &Value) -> Result<Option<ProviderReport>> {
    let received = match object["payment_status"].as_str() {
        Some("paid") => Some(money(object, "amount_total")?),
        Some("unpaid") => None,
        _ => return Ok(None),
    };
    let CommonFields { id, payment_intent, .. } = read(object)?;
    Ok(Some(ProviderReport::Charge(Charge {
        provider: NAME,
        reference: payment_intent.unwrap_or_else(|| id.clone()),
        page: Some(id),
        claimed_order: claimed_order(object),
        received,
    })))
}

/// Reads a PaymentIntent. It often has no order id, because Stripe copies neither the session's
/// metadata nor its `client_reference_id` to it.
fn intent(object: &Value) -> Result<ProviderReport> {
    Ok(ProviderReport::Charge(Charge {
        provider: NAME,
        reference: read::<CommonFields>(object)?.id,
        page: None,
        claimed_order: claimed_order(object),
        received: Some(money(object, "amount_received")?),
    }))
}

fn refund(object: &Value, at: DateTime<Utc>) -> Result<Option<ProviderReport>> {
    let CommonFields { id, payment_intent: Some(payment), status } = read(object)? else {
        return Ok(None);
    };
    let status = match status.as_deref() {
        Some("succeeded") => RefundStatus::Succeeded,
        Some("failed" | "canceled") => RefundStatus::Failed,
        _ => RefundStatus::Pending,
    };
    Ok(Some(ProviderReport::Refund(Refund::new(ReportedRefund {
        provider: NAME.into(),
        reference: id,
        payment_reference: payment,
        money: money(object, "amount")?,
        status,
        reported_at: Some(at),
    }))))
}

fn dispute(object: &Value, at: DateTime<Utc>) -> Result<Option<ProviderReport>> {
    let CommonFields { id, payment_intent: Some(payment), status } = read(object)? else {
        return Ok(None);
    };
    let case_type = &object["payment_method_details"]["card"]["case_type"];
    let status = match status.as_deref() {
        Some("lost") => DisputeStatus::Lost,
        // Stripe prevents a dispute either by returning the money, or by blocking the claim.
        Some("prevented") if case_type == "resolution" => DisputeStatus::Lost,
        Some("won" | "warning_closed" | "prevented") => DisputeStatus::Won,
        _ => DisputeStatus::Open,
    };
    Ok(Some(ProviderReport::Dispute(Dispute::new(ReportedDispute {
        provider: NAME.into(),
        reference: id,
        payment_reference: payment,
        money: money(object, "amount")?,
        status,
        reported_at: at,
    }))))
}

fn claimed_order(object: &Value) -> Option<String> {
    let claim = object["metadata"]["order_id"].as_str().or(object["client_reference_id"].as_str());
    claim.map(String::from)
}

fn money(object: &Value, field: &str) -> Result<Money> {
    let units = object[field].as_u64();
    let units = units.ok_or_else(|| unreadable(format!("{field} must be a whole number")))?;
    let currency = ReportedCurrency::parse(object["currency"].as_str().unwrap_or_default())?;
    // For a few currencies, Stripe's smallest unit is not that of ISO 4217.
    let stripe_decimals = match currency.code.as_str() {
        "ISK" | "UGX" => 2,
        "MGA" => 0,
        _ => currency.decimals,
    };
    let amount = Decimal::from_i128_with_scale(units.into(), stripe_decimals);
    Ok(Money { amount: with_decimals(amount, currency.decimals), currency: currency.code })
}

fn time(seconds: i64) -> Result<DateTime<Utc>> {
    let time = DateTime::from_timestamp_secs(seconds).and_then(|at| Timestamp::try_from(at).ok());
    time.map(|time| time.0).ok_or_else(|| unreadable("created must be a time in seconds"))
}
