//! A sale's terms in the audit log: one entry for the sale, and one under the SKU of each item
//! whose price is set. This is the only place that puts a term into words.

use chrono::{DateTime, Utc};

use super::terms::{ItemTerms, Term, TermChange};
use crate::{
    common::{error::Result, time::in_words},
    domain::{
        audit_log::{Action, Actor},
        catalog::stock,
        seckill::{
            Seckills,
            sale::{Item, Sale},
        },
    },
    infra::db::Tx,
};

impl Seckills {
    pub(super) async fn log_creation(&self, tx: &mut Tx, actor: &Actor, sale: &Sale) -> Result<()> {
        self.log_prices(tx, actor, sale, &[]).await?;
        let terms = Term::all_of(sale, self.orders.currency);
        let detail = Vec::from_iter(terms.iter().filter_map(term_in_words));
        actor.log(tx, Action::SaleCreated, sale.id, detail.join("; ")).await
    }

    pub(super) async fn log_update(
        &self,
        tx: &mut Tx,
        actor: &Actor,
        sale: &Sale,
        old_items: &[Item],
        changes: &[TermChange],
    ) -> Result<()> {
        self.log_prices(tx, actor, sale, old_items).await?;
        let detail = Vec::from_iter(changes.iter().filter_map(change_in_words));
        actor.log(tx, Action::SaleUpdated, sale.id, detail.join("; ")).await
    }

    /// The old price of an item that is new to the sale is its product's, which `tx` has locked.
    async fn log_prices(
        &self,
        tx: &mut Tx,
        actor: &Actor,
        sale: &Sale,
        old_items: &[Item],
    ) -> Result<()> {
        let old_price =
            |item: &Item| old_items.iter().find(|old| old.sku == item.sku).map(|old| old.price);
        let repriced =
            Vec::from_iter(sale.items.iter().filter(|item| old_price(item) != Some(item.price)));
        if repriced.is_empty() {
            return Ok(());
        }
        let skus = repriced.iter().map(|item| item.sku.clone()).collect();
        let products = stock::lock(tx, skus).await?;
        let mut entries = Vec::new();
        for item in repriced {
            let product_price = products.get(&item.sku).map(|product| product.price);
            let Some(before) = old_price(item).or(product_price) else { continue };
            let before = self.orders.currency.decimal(before);
            let after = self.orders.currency.decimal(item.price);
            let detail = format!("{}: price {before} → {after}, in the sale {}", item.sku, sale.id);
            entries.push((item.sku.to_string(), detail));
        }
        actor.log_each(tx, Action::SalePriceSet, entries).await
    }
}

/// Returns `None` for a term that is not set.
fn term_in_words(term: &Term) -> Option<String> {
    Some(format!("{} {}", label(term), value_in_words(term)?))
}

/// Returns `None` for a time that has moved by less than the second that the log shows.
fn change_in_words(change: &TermChange) -> Option<String> {
    let before = value_in_words(&change.before);
    let after = value_in_words(&change.after);
    if before == after {
        return None;
    }
    let before = before.as_deref().unwrap_or("none");
    let after = after.as_deref().unwrap_or("none");
    Some(format!("{} {before} → {after}", label(&change.after)))
}

fn label(term: &Term) -> &'static str {
    match term {
        Term::Name(_) => "name",
        Term::StartsAt(_) => "start",
        Term::EndsAt(_) => "end",
        Term::VisibleFrom(_) => "hidden until",
        Term::EarlyAccessAt(_) => "early access",
        Term::EntriesOpenAt(_) => "entries open",
        Term::PassRequired(_) => "open to",
        Term::PerCustomerLimit(_) => "units per customer",
        Term::PaymentWindowSeconds(_) => "time to pay",
        Term::Items(_) => "items",
    }
}

fn value_in_words(term: &Term) -> Option<String> {
    let time = |at: DateTime<Utc>| at.format("%F %T %Z").to_string();
    let item = |item: &ItemTerms| format!("{} of {} at {}", item.quantity, item.sku, item.price);
    match term {
        Term::Name(name) => name.clone(),
        Term::StartsAt(at) | Term::EndsAt(at) => Some(time(*at)),
        Term::VisibleFrom(at) | Term::EarlyAccessAt(at) | Term::EntriesOpenAt(at) => at.map(time),
        Term::PassRequired(true) => Some("pass holders".into()),
        Term::PassRequired(false) => Some("everybody".into()),
        Term::PerCustomerLimit(units) => Some(units.to_string()),
        Term::PaymentWindowSeconds(seconds) => Some(in_words(*seconds)),
        Term::Items(items) => Some(Vec::from_iter(items.iter().map(item)).join(", ")),
    }
}
