//! Says what the form for a sale's terms has saved. Times are in the sale's own zone.

use chrono::{DateTime, Utc};

use super::terms::chosen_zone;
use crate::{
    api::admin::{prelude::*, wording},
    domain::seckill::{Item, Sale, Term},
};

/// More SKUs than this are counted and not named, because a banner is short.
const MAX_SKUS_NAMED: usize = 3;

pub fn created(request: &AdminRequest, sale: &Sale) -> String {
    let zone = chosen_zone(request).unwrap_or(request.zone());
    let time = |at: DateTime<Utc>| at.with_timezone(&zone).format("%-d %b %Y, %R %Z");
    let name = sale.label();
    let units = sale.total().of("unit");
    let start = if sale.is_draw() { "sealed at" } else { "starting" };
    format!(
        "Created the sale of {name}: {units}, {start} {} and ending {}.",
        time(sale.starts_at),
        time(sale.ends_at)
    )
}

/// Names each term that has changed, with its new value.
pub fn saved(request: &AdminRequest, old: &Sale, new: &Sale) -> String {
    let zone = chosen_zone(request).unwrap_or(request.zone());
    let mut changes = changes_of_items(request, old, new);
    for change in Term::changes_between(old, new) {
        if !matches!(change.new, Term::Items(_)) {
            let value = wording::sale::term_in_words(&change.new, request.app.currency, zone);
            let cleared = || format!("{} cleared", wording::sale::label(&change.new));
            changes.push(value.unwrap_or_else(cleared));
        }
    }
    if request.input.is_changed("zone") {
        changes.push(format!("time zone {zone}"));
    }
    format!("Saved the sale of {}: {}.", new.label(), changes.join("; "))
}

/// One change, and the items that it was made to.
struct SharedChange<'a> {
    words: String,
    skus: Vec<&'a str>,
}

/// Writes each change once, as in `S, M, L at $49.00`.
fn changes_of_items<'a>(request: &AdminRequest, old: &'a Sale, new: &'a Sale) -> Vec<String> {
    let mut changes: Vec<SharedChange<'a>> = Vec::new();
    let mut note = |item: &'a Item, words: String| {
        let same = changes.iter_mut().find(|change| change.words == words);
        match same {
            Some(change) => change.skus.push(&item.sku),
            None => changes.push(SharedChange { words, skus: vec![&*item.sku] }),
        }
    };
    for item in &new.items {
        let Some(before) = old.items.iter().find(|before| before.sku == item.sku) else {
            note(item, format!("added at {}", item.offer(request)));
            continue;
        };
        if !before.prices().eq(item.prices()) {
            note(item, format!("at {}", item.offer(request)));
        }
        if before.total != item.total {
            note(item, format!("with {}", item.total.of("unit")));
        }
    }
    for before in &old.items {
        if new.items.iter().all(|item| item.sku != before.sku) {
            note(before, "removed".into());
        }
    }
    let in_words = |SharedChange { words, skus }| match skus.len() {
        ..=MAX_SKUS_NAMED => format!("{} {words}", skus.join(", ")),
        count => format!("{} {words}", count.of("item")),
    };
    changes.into_iter().map(in_words).collect()
}
