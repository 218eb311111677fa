//! Puts the values in the audit log, and on an order's timeline, into the dashboard's words.

pub mod discount;
mod order;
pub mod sale;
mod shipping;

use serde::Deserialize;

use crate::{
    api::product_words::{import_counts_in_words, product_diff_in_words},
    common::{money::Currency, time::in_utc},
    domain::{
        audit_log::{AuditEntry, Detail, SignInRefusal},
        discount::DiscountDetail,
        order::TimelineDetail,
        seckill::SaleDetail,
    },
};

/// Any type of audit log detail. The `kind` in its JSON decides which variant it parses as.
#[derive(Deserialize)]
#[serde(untagged)]
enum AnyDetail {
    General(Detail),
    Order(TimelineDetail),
    Sale(SaleDetail),
    Discount(DiscountDetail),
}

impl AuditEntry {
    /// Describes the entry's detail, or returns an empty string if it has none.
    pub(super) fn detail_in_words(&self, currency: &Currency) -> String {
        match AnyDetail::deserialize(&self.detail) {
            Ok(AnyDetail::General(detail)) => in_words(&detail, *currency),
            Ok(AnyDetail::Order(detail)) => order::in_audit_log(&detail),
            Ok(AnyDetail::Sale(detail)) => sale::in_words(&detail, *currency),
            Ok(AnyDetail::Discount(detail)) => discount::in_words(&detail),
            Err(_) if self.detail.is_null() => String::new(),
            Err(_) => self.detail.to_string(),
        }
    }
}

fn in_words(detail: &Detail, currency: Currency) -> String {
    match detail {
        Detail::Text { text } => text.clone(),
        Detail::SignIn { from } => format!("From {from}."),
        Detail::SignInRefused { from, reason } => {
            format!("From {from}. {}", sign_in_refusal_in_words(*reason))
        }
        Detail::ScopesGranted { scopes } => format!("Scopes: {}.", scopes.join(",")),
        Detail::ScopesChanged { old, new } => {
            format!("From {} to {}.", old.join(","), new.join(","))
        }
        Detail::CustomerErased { orders_kept } => format!("Orders kept: {orders_kept}."),
        Detail::ProductSaved { change } => product_diff_in_words(change, currency),
        Detail::ProductImported { change } => {
            format!("{}, by an import", product_diff_in_words(change, currency))
        }
        Detail::ProductDeleted { name } => name.clone(),
        Detail::StockAdjusted { delta, on_hand } => format!("By {delta:+}, to {on_hand} on hand."),
        Detail::StockCounted { change, quantity, as_of } => {
            let change = product_diff_in_words(change, currency);
            format!("{change}. Counted {quantity} as of {}.", in_utc(*as_of))
        }
        Detail::CatalogImported(counts) => {
            format!("Imported: {}.", import_counts_in_words(*counts))
        }
        Detail::EntriesDisqualified { count, reason: Some(reason) } => {
            format!("Entries: {count}. Reason: {reason}")
        }
        Detail::EntriesDisqualified { count, reason: None } => format!("Entries: {count}."),
        Detail::CacheWarmed { products } => format!("Products: {products}."),
        Detail::MessageRetried { queue } => format!("Sent to {queue} again."),
        Detail::MessageDiscarded { queue } => format!("From {queue}."),
        Detail::Event { event_type, order_number } => {
            event_in_words(event_type, order_number.as_deref())
        }
        Detail::AllEvents { count } => format!("Events: {count}."),
        Detail::Rehearsal { shoppers, units } => format!("{shoppers} shoppers for {units} units."),
    }
}

fn sign_in_refusal_in_words(reason: SignInRefusal) -> &'static str {
    match reason {
        SignInRefusal::InvalidAnswer => "The identity provider's answer was not valid.",
        SignInRefusal::NoEmail => "The identity provider gave no email.",
        SignInRefusal::UnverifiedEmail => "The email is not verified.",
        SignInRefusal::NotStaff => "The email has no login.",
        SignInRefusal::LinkedToAnother => "The login is linked to another account.",
    }
}

/// Names an event, as in `order.paid of order 100001`.
pub fn event_in_words(event_type: &str, order_number: Option<&str>) -> String {
    match order_number {
        Some(number) => format!("{event_type} of order {number}"),
        None => event_type.to_owned(),
    }
}
