//! A discount code's terms in words, for its pages, for banners and for the audit log.

use chrono::{DateTime, Utc};

use crate::{
    api::admin::format::Grouped,
    common::time::to_the_second,
    domain::discount::{DiscountDetail, Reduction, Terms},
};

/// One of a code's terms.
#[derive(PartialEq)]
pub struct Fact {
    pub label: &'static str,
    /// This is `None` for a condition that the code does not have.
    pub text: Option<String>,
}

/// Writes `10% off`, or `4.50 EUR, 5.00 USD off`.
pub fn reduction_in_words(terms: &Terms) -> String {
    match &terms.reduction {
        Reduction::Percent(percent) => format!("{}% off", percent.decimal()),
        Reduction::Amounts(amounts) => format!("{amounts} off"),
    }
}

pub fn skus_in_words(terms: &Terms) -> Option<String> {
    Some(Vec::from_iter(terms.skus.as_ref()?.iter().map(|sku| &**sku)).join(", "))
}

/// Every term, always in the same order. `time` writes an instant.
pub fn facts_of(terms: &Terms, time: impl Fn(DateTime<Utc>) -> String) -> [Fact; 8] {
    let minimums = Some(&terms.minimum_subtotals).filter(|minimums| !minimums.is_empty());
    [
        Fact { label: "Gives", text: Some(reduction_in_words(terms)) },
        Fact { label: "Minimum", text: minimums.map(ToString::to_string) },
        Fact { label: "Only for", text: skus_in_words(terms) },
        Fact { label: "Start", text: terms.starts_at.map(&time) },
        Fact { label: "End", text: terms.ends_at.map(&time) },
        Fact { label: "Uses in all", text: terms.max_uses.map(|most| most.grouped()) },
        Fact {
            label: "Uses per customer",
            text: terms.max_uses_per_customer.map(|most| most.grouped()),
        },
        Fact { label: "Switched", text: Some(if terms.active { "on" } else { "off" }.into()) },
    ]
}

pub(super) fn in_words(detail: &DiscountDetail) -> String {
    match detail {
        DiscountDetail::Saved { old: None, new } => format!("New. {}", all_in_words(new)),
        DiscountDetail::Saved { old: Some(old), new } => changes_in_words(old, new),
        DiscountDetail::ListUploaded { codes, terms } => {
            format!("{}. {}", codes.of("code"), all_in_words(terms))
        }
        DiscountDetail::ListSwitched { codes, active } => {
            format!("{} switched {}.", codes.of("code"), if *active { "on" } else { "off" })
        }
    }
}

fn all_in_words(terms: &Terms) -> String {
    let sentence = |fact: Fact| Some(format!("{}: {}.", fact.label, fact.text?));
    Vec::from_iter(facts_of(terms, to_the_second).into_iter().filter_map(sentence)).join(" ")
}

fn changes_in_words(old: &Terms, new: &Terms) -> String {
    let pairs = facts_of(old, to_the_second).into_iter().zip(facts_of(new, to_the_second));
    let sentences = pairs.filter(|(old, new)| old != new).map(|(old, new)| {
        let [from, to] = [old.text, new.text].map(|text| text.unwrap_or_else(|| "none".into()));
        format!("{}: {from} → {to}.", new.label)
    });
    Vec::from_iter(sentences).join(" ")
}
