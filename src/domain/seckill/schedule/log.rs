//! A sale's terms in the audit log: one entry for the sale, and one under the SKU of each item
//! whose price is set.

use chrono::{DateTime, Utc};

use super::{Item, Sale, Seckills, Terms};
use crate::{
    common::{error::Result, time::in_words},
    domain::{
        audit_log::{Action, Actor},
        catalog::stock,
    },
    infra::db::Tx,
};

impl Seckills {
    pub(super) async fn log_creation(&self, tx: &mut Tx, actor: &Actor, sale: &Sale) -> Result<()> {
        self.log_prices(tx, actor, &[], sale).await?;
        let terms = self.readable_terms(sale).into_iter();
        let detail =
            Vec::from_iter(terms.filter_map(|(term, value)| Some(format!("{term} {}", value?))));
        actor.log(tx, Action::SaleCreated, sale.id, detail.join("; ")).await
    }

    pub(super) async fn log_update(
        &self,
        tx: &mut Tx,
        actor: &Actor,
        old: &Sale,
        sale: &Sale,
    ) -> Result<()> {
        self.log_prices(tx, actor, &old.items, sale).await?;
        let pairs = self.readable_terms(old).into_iter().zip(self.readable_terms(sale));
        let changes = pairs.filter(|(old, new)| old != new).map(|((term, old), (_, new))| {
            let [old, new] = [old, new].map(|value| value.unwrap_or("none".into()));
            format!("{term} {old} → {new}")
        });
        let detail = Vec::from_iter(changes);
        actor.log(tx, Action::SaleUpdated, sale.id, detail.join("; ")).await
    }

    fn readable_terms(&self, sale: &Sale) -> [(&'static str, Option<String>); 10] {
        let terms = Terms::of(sale, self.orders.currency);
        let time = |at: DateTime<Utc>| at.format("%F %T %Z").to_string();
        let audience = if terms.pass_required { "pass holders" } else { "everybody" };
        [
            ("name", terms.name.clone()),
            ("start", Some(time(terms.starts_at))),
            ("end", Some(time(terms.ends_at))),
            ("hidden until", terms.visible_from.map(time)),
            ("early access", terms.early_access_at.map(time)),
            ("entries open", terms.entries_open_at.map(time)),
            ("open to", Some(audience.into())),
            ("units per customer", Some(terms.per_customer_limit.to_string())),
            ("time to pay", terms.payment_window_seconds.map(in_words)),
            ("items", Some(terms.list_items())),
        ]
    }

    /// The old price of an item that is new to the sale is its product's, which `tx` has locked.
    async fn log_prices(
        &self,
        tx: &mut Tx,
        actor: &Actor,
        old: &[Item],
        sale: &Sale,
    ) -> Result<()> {
        let old_price =
            |item: &Item| old.iter().find(|old| old.sku == item.sku).map(|old| old.price);
        let set =
            Vec::from_iter(sale.items.iter().filter(|item| old_price(item) != Some(item.price)));
        if set.is_empty() {
            return Ok(());
        }
        let products = stock::lock(tx, set.iter().map(|item| item.sku.clone()).collect()).await?;
        let entry = |item: &Item| {
            let before =
                old_price(item).or(products.get(&item.sku).map(|product| product.price))?;
            let [before, after] =
                [before, item.price].map(|price| self.orders.currency.decimal(price));
            let detail = format!("{}: price {before} → {after}, in the sale {}", item.sku, sale.id);
            Some((item.sku.to_string(), detail))
        };
        let entries = Vec::from_iter(set.into_iter().filter_map(entry));
        actor.log_each(tx, Action::SalePriceSet, entries).await
    }
}
