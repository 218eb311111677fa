//! Rushcart's own format of events, in which a shop can relay those of any provider.

use chrono::DateTime;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;

use super::{ProviderEvent, ProviderReport, ReportedCurrency, read, unreadable};
use crate::{
    common::{
        error::Result,
        money::{parse_decimal, with_decimals},
    },
    domain::payment::{IncomingPayment, Money, Refund, RefundStatus, ReportedRefund},
};

pub const NAME: &str = "webhook";

#[derive(Deserialize)]
struct ProviderPayload {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PaymentFields {
    order_id: String,
    reference: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RefundFields {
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
    let ProviderPayload { kind, data } = serde_json::from_slice(body).map_err(unreadable)?;
    let report = match kind.as_str() {
        "payment.succeeded" => {
            let PaymentFields { order_id, reference } = read(&data)?;
            ProviderReport::Payment(IncomingPayment {
                provider: NAME,
                reference,
                claimed_order: order_id,
                money: money(&data)?,
            })
        }
        "refund.succeeded" => {
            let RefundFields { payment_reference, reference } = read(&data)?;
            ProviderReport::Refund(Refund::new(ReportedRefund {
                provider: NAME.into(),
                reference,
                payment_reference,
                money: money(&data)?,
                status: RefundStatus::Succeeded,
                // These events carry no time. Giving them all the same time ranks them equally, so
                // a repeat never replaces the first to arrive.
                reported_at: Some(DateTime::UNIX_EPOCH),
            }))
        }
        _ => return Ok(None),
    };
    Ok(Some(ProviderEvent { report, is_test: false }))
}

fn money(data: &Value) -> Result<Money> {
    let MoneyFields { amount, currency_code } = read(data)?;
    let amount = parse_decimal(&amount).filter(Decimal::is_sign_positive);
    let amount = amount.ok_or_else(|| unreadable("amount must be a decimal such as \"19.90\""))?;
    let currency = ReportedCurrency::parse(&currency_code)?;
    Ok(Money { amount: with_decimals(amount, currency.decimals), currency: currency.code })
}
