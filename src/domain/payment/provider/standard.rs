//! Rushcart's own format of events, in which a shop can relay those of any provider.

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;

use super::{
    ProviderEvent, ProviderReport, ReportedCurrency, WITHOUT_WEBHOOK, read, stripe, unreadable,
};
use crate::{
    common::{
        error::Result,
        money::{parse_decimal, with_decimals},
        time::Timestamp,
    },
    domain::payment::{
        Dispute, DisputeStatus, IncomingPayment, Money, Refund, RefundStatus, ReportedDispute,
        ReportedRefund,
    },
};

const MAX_PROVIDER_CHARS: usize = 64;

/// The time of an event that has none. All such events rank equally, so a repeat never replaces the
/// first to arrive.
const UNDATED: DateTime<Utc> = DateTime::UNIX_EPOCH;

#[derive(Deserialize)]
struct ProviderPayload {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    timestamp: Value,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PaymentFields {
    order_id: String,
    reference: String,
}

/// What identifies a refund or a dispute.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct References {
    payment_reference: String,
    reference: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MoneyFields {
    amount: String,
    currency_code: String,
}

pub fn parse(body: &[u8]) -> Result<Option<ProviderEvent>> {
    let ProviderPayload { kind, timestamp, data } =
        serde_json::from_slice(body).map_err(unreadable)?;
    let report = match kind.as_str() {
        "payment.succeeded" => {
            let PaymentFields { order_id, reference } = read(&data)?;
            ProviderReport::Payment(IncomingPayment {
                provider: provider(&data)?,
                reference,
                claimed_order: order_id,
                money: money(&data)?,
            })
        }
        "refund.succeeded" => {
            let References { payment_reference, reference } = read(&data)?;
            let refund = Refund::new(ReportedRefund {
                provider: provider(&data)?,
                reference,
                payment_reference,
                money: money(&data)?,
                status: RefundStatus::Succeeded,
                reported_at: Some(UNDATED),
            });
            // Its arrival is the only clue to when an undated refund was made.
            ProviderReport::Refund(Refund { issued_at: refund.created_at, ..refund })
        }
        "dispute.opened" => dispute(&data, DisputeStatus::Open, &timestamp)?,
        "dispute.closed" => dispute(&data, verdict(&data)?, &timestamp)?,
        _ => return Ok(None),
    };
    Ok(Some(ProviderEvent { report, is_test: false }))
}

fn dispute(data: &Value, status: DisputeStatus, timestamp: &Value) -> Result<ProviderReport> {
    let References { payment_reference, reference } = read(data)?;
    Ok(ProviderReport::Dispute(Dispute::new(ReportedDispute {
        provider: provider(data)?,
        reference,
        payment_reference,
        money: money(data)?,
        status,
        reported_at: time(timestamp)?,
    })))
}

fn verdict(data: &Value) -> Result<DisputeStatus> {
    match data["status"].as_str() {
        Some("won") => Ok(DisputeStatus::Won),
        Some("lost") => Ok(DisputeStatus::Lost),
        _ => Err(unreadable("status must be \"won\" or \"lost\"")),
    }
}

fn time(timestamp: &Value) -> Result<DateTime<Utc>> {
    if timestamp.is_null() {
        return Ok(UNDATED);
    }
    let time = timestamp.as_str().and_then(|text| text.parse::<Timestamp>().ok());
    let time = time.ok_or_else(|| unreadable("timestamp must be a time in RFC 3339 form"))?;
    Ok(time.0)
}

/// Reads the provider's name. It has no spaces, since it is a part of the name of a lock.
fn provider(data: &Value) -> Result<String> {
    if data["provider"].is_null() {
        return Ok(super::UNNAMED.into());
    }
    let name = data["provider"].as_str().unwrap_or_default();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if !(1..=MAX_PROVIDER_CHARS).contains(&name.len()) || !name.bytes().all(is_allowed) {
        return Err(unreadable(format!(
            "provider must be 1 to {MAX_PROVIDER_CHARS} letters, digits, dots, hyphens or underscores"
        )));
    }
    let mut built_in = WITHOUT_WEBHOOK.into_iter().chain([stripe::NAME]);
    if built_in.any(|taken| taken.eq_ignore_ascii_case(name)) {
        return Err(unreadable(format!("provider cannot be {name}, which is a built-in name")));
    }
    Ok(name.into())
}

fn money(data: &Value) -> Result<Money> {
    let MoneyFields { amount, currency_code } = read(data)?;
    let amount = parse_decimal(&amount).filter(Decimal::is_sign_positive);
    let amount = amount.ok_or_else(|| unreadable("amount must be a decimal such as \"19.90\""))?;
    let currency = ReportedCurrency::parse(&currency_code)?;
    Ok(Money { amount: with_decimals(amount, currency.decimals), currency: currency.code })
}
