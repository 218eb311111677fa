//! Puts a sale's terms into words, for the audit log and for banners.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use crate::{
    common::{money::Currency, time},
    domain::{
        audit_log::Diff,
        seckill::{OfferedItem, SaleDetail, Term},
    },
};

pub fn in_words(detail: &SaleDetail, currency: Currency) -> String {
    match detail {
        SaleDetail::Created { terms } => {
            let terms = terms.iter().filter_map(|term| term_in_words(term, currency, Tz::UTC));
            Vec::from_iter(terms).join("; ")
        }
        SaleDetail::Updated { changes } => {
            let changes = changes.iter().filter_map(|change| change_in_words(change, currency));
            Vec::from_iter(changes).join("; ")
        }
        SaleDetail::PriceSet { sale, sku, price } => {
            let old = currency.decimal(price.old);
            let new = currency.decimal(price.new);
            format!("{sku}: price {old} → {new}, in the sale {sale}")
        }
        SaleDetail::Restocked { sku, added, total } => {
            format!("{added} more of {sku}, to {total}.")
        }
    }
}

/// Returns `None` for a term that is not set.
pub fn term_in_words(term: &Term, currency: Currency, zone: Tz) -> Option<String> {
    Some(format!("{} {}", label(term), value_in_words(term, currency, zone)?))
}

/// Describes a change as `label old → new`. Returns `None` if both values read the same, as for a
/// time that moved by less than a second.
fn change_in_words(change: &Diff<Term>, currency: Currency) -> Option<String> {
    let old = value_in_words(&change.old, currency, Tz::UTC);
    let new = value_in_words(&change.new, currency, Tz::UTC);
    if old == new {
        return None;
    }
    let old = old.as_deref().unwrap_or("none");
    let new = new.as_deref().unwrap_or("none");
    Some(format!("{} {old} → {new}", label(&change.new)))
}

pub fn label(term: &Term) -> &'static str {
    match term {
        Term::Name(_) => "name",
        Term::StartsAt(_) => "start",
        Term::EndsAt(_) => "end",
        Term::VisibleFrom(_) => "hidden until",
        Term::EarlyAccessAt(_) => "early access",
        Term::EntriesOpenAt(_) => "entries open",
        Term::EntriesCloseAt(_) => "entries close",
        Term::SealSeconds(_) => "time sealed",
        Term::PassRequired(_) => "open to",
        Term::PerCustomerLimit(_) => "units per customer",
        Term::PaymentWindowSeconds(_) => "time to pay",
        Term::Items(_) => "items",
        Term::TimeZone(_) => "time zone",
    }
}

fn value_in_words(term: &Term, currency: Currency, zone: Tz) -> Option<String> {
    let to_the_second = |at: DateTime<Utc>| time::to_the_second(at.with_timezone(&zone));
    let item = |item: &OfferedItem| {
        let offer =
            format!("{} of {} at {}", item.quantity, item.sku, currency.decimal(item.price));
        if item.other_prices.is_empty() {
            offer
        } else {
            format!("{offer} ({})", item.other_prices)
        }
    };
    match term {
        Term::Name(name) | Term::TimeZone(name) => name.clone(),
        Term::StartsAt(at) | Term::EndsAt(at) => Some(to_the_second(*at)),
        Term::VisibleFrom(at)
        | Term::EarlyAccessAt(at)
        | Term::EntriesOpenAt(at)
        | Term::EntriesCloseAt(at) => at.map(to_the_second),
        Term::SealSeconds(seconds) => seconds.map(time::in_words),
        Term::PassRequired(true) => Some("pass holders".into()),
        Term::PassRequired(false) => Some("everybody".into()),
        Term::PerCustomerLimit(units) => Some(units.to_string()),
        Term::PaymentWindowSeconds(seconds) => Some(time::in_words(*seconds)),
        Term::Items(items) => Some(Vec::from_iter(items.iter().map(item)).join(", ")),
    }
}
