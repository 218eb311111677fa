//! Puts changes to products into words, for the audit log and for an import's report.

use chrono::{DateTime, Utc};

use crate::{
    common::{
        money::{Amount, Currency},
        time::to_the_second,
    },
    domain::{
        audit_log::{Diff, FieldDiff, ImportCounts, ProductDiff},
        catalog::options,
    },
};

/// What stands for a field that has no value.
const NONE: &str = "none";

pub fn import_counts_in_words(
    ImportCounts { created, changed, unchanged }: ImportCounts,
) -> String {
    format!("{created} created, {changed} changed, {unchanged} unchanged")
}

/// Returns a line such as `MUG: price 9.50 → 12.50`.
pub fn product_diff_in_words(diff: &ProductDiff, currency: Currency) -> String {
    match diff {
        ProductDiff::Created { sku, name, price, stock, active, sale_only, details } => {
            let price = currency.decimal(*price);
            let inactive = if *active { "" } else { ", not active" };
            let sale_only = if *sale_only { ", seckills only" } else { "" };
            let details = String::from_iter(details.iter().map(|field| {
                let FieldInWords { label, new, .. } = FieldInWords::of(field, currency);
                format!(", {label} {new}")
            }));
            format!("{sku}: new, {name} at {price}, stock {stock}{inactive}{sale_only}{details}")
        }
        ProductDiff::Changed { sku, fields } => {
            let fields = fields.iter().map(|field| {
                let FieldInWords { label, old, new } = FieldInWords::of(field, currency);
                format!("{label} {old} → {new}")
            });
            format!("{sku}: {}", Vec::from_iter(fields).join(", "))
        }
    }
}

struct FieldInWords {
    label: String,
    old: String,
    new: String,
}

impl FieldInWords {
    fn of(field: &FieldDiff, currency: Currency) -> Self {
        let price = |amount: &Amount| currency.decimal(*amount).to_string();
        let time = |time: &DateTime<Utc>| to_the_second(*time);
        match field {
            FieldDiff::Name(diff) => Self::new("name", diff, String::clone),
            FieldDiff::Price(diff) => Self::new("price", diff, price),
            FieldDiff::Stock(diff) => Self::new("stock", diff, i32::to_string),
            FieldDiff::Shortfall(diff) => Self::new("shortfall", diff, i32::to_string),
            FieldDiff::Active(diff) => Self::new("active", diff, bool::to_string),
            FieldDiff::SaleOnly(diff) => Self::new("seckills only", diff, bool::to_string),
            FieldDiff::PriceIn { currency, diff } => {
                let price = |amount: &Amount| currency.decimal(*amount).to_string();
                Self::optional(&format!("{currency} price"), diff, price)
            }
            FieldDiff::CompareAtPrice(diff) => Self::optional("compare-at price", diff, price),
            FieldDiff::ImageUrl(diff) => Self::optional("picture", diff, String::clone),
            FieldDiff::Url(diff) => Self::optional("link", diff, String::clone),
            FieldDiff::Group(diff) => Self::optional("group", diff, String::clone),
            FieldDiff::Options(diff) => Self::new("options", diff, |options| {
                if options.is_empty() { NONE.into() } else { options::to_text(options) }
            }),
            FieldDiff::VisibleFrom(diff) => Self::optional("hidden until", diff, time),
            FieldDiff::TracksStock(diff) => Self::new("tracks stock", diff, bool::to_string),
            FieldDiff::MaxPerCustomer(diff) => {
                Self::optional("limit per customer", diff, i32::to_string)
            }
            FieldDiff::LimitFrom(diff) => Self::optional("limit from", diff, time),
        }
    }

    fn new<T>(label: &str, diff: &Diff<T>, words: impl Fn(&T) -> String) -> Self {
        Self { label: label.into(), old: words(&diff.old), new: words(&diff.new) }
    }

    fn optional<T>(label: &str, diff: &Diff<Option<T>>, words: impl Fn(&T) -> String) -> Self {
        Self::new(label, diff, |value| value.as_ref().map_or_else(|| NONE.into(), &words))
    }
}
