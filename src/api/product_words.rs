//! Puts changes to products into words, for the audit log and for an import's report.

use std::fmt::Display;

use crate::{
    common::money::Currency,
    domain::audit_log::{Diff, FieldDiff, ImportCounts, ProductDiff},
};

pub fn import_counts_in_words(
    ImportCounts { created, changed, unchanged }: ImportCounts,
) -> String {
    format!("{created} created, {changed} changed, {unchanged} unchanged")
}

/// Returns a line such as `MUG: price 9.50 → 12.50`.
pub fn product_diff_in_words(diff: &ProductDiff, currency: Currency) -> String {
    match diff {
        ProductDiff::Created { sku, name, price, stock, active, sale_only } => {
            let price = currency.decimal(*price);
            let inactive = if *active { "" } else { ", not active" };
            let sale_only = if *sale_only { ", seckills only" } else { "" };
            format!("{sku}: new, {name} at {price}, stock {stock}{inactive}{sale_only}")
        }
        ProductDiff::Changed { sku, fields } => {
            let fields = fields.iter().map(|field| field_diff_in_words(field, currency));
            format!("{sku}: {}", Vec::from_iter(fields).join(", "))
        }
    }
}

fn field_diff_in_words(field: &FieldDiff, currency: Currency) -> String {
    match field {
        FieldDiff::Name(diff) => labelled("name", diff),
        FieldDiff::Price(Diff { old, new }) => {
            labelled("price", &Diff { old: currency.decimal(*old), new: currency.decimal(*new) })
        }
        FieldDiff::Stock(diff) => labelled("stock", diff),
        FieldDiff::Shortfall(diff) => labelled("shortfall", diff),
        FieldDiff::Active(diff) => labelled("active", diff),
        FieldDiff::SaleOnly(diff) => labelled("seckills only", diff),
    }
}

fn labelled(label: &str, Diff { old, new }: &Diff<impl Display>) -> String {
    format!("{label} {old} → {new}")
}
