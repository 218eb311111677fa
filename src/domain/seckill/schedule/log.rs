//! What the audit log keeps of a sale's terms: one entry for the sale, and one under the SKU of each
//! item whose price is set.

use serde::{Deserialize, Serialize};

use super::term::Term;
use crate::{
    common::{
        error::Result,
        ids::{SaleId, Sku},
        money::Amount,
    },
    domain::{
        audit_log::{Action, Actor, Diff, Loggable, NewAuditEntry},
        catalog::stock,
        seckill::sale::{Item, Sale},
    },
    infra::db::Tx,
};

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum SaleDetail {
    #[serde(rename = "saleCreated")]
    Created { terms: Vec<Term> },
    #[serde(rename = "saleUpdated")]
    Updated { changes: Vec<Diff<Term>> },
    #[serde(rename = "salePriceSet")]
    PriceSet { sale: SaleId, sku: Sku, price: Diff<Amount> },
    #[serde(rename = "saleRestocked")]
    Restocked { sku: Sku, added: i32, total: i32 },
}

impl Loggable for SaleDetail {}

pub(super) async fn log_creation(tx: &mut Tx, actor: &Actor, sale: &Sale) -> Result<()> {
    log_prices(tx, actor, sale, &[]).await?;
    let detail = SaleDetail::Created { terms: Term::all_of(sale) };
    actor.log(tx, Action::SaleCreated, sale.id, detail).await
}

pub(super) async fn log_update(
    tx: &mut Tx,
    actor: &Actor,
    sale: &Sale,
    old_items: &[Item],
    changes: &[Diff<Term>],
) -> Result<()> {
    log_prices(tx, actor, sale, old_items).await?;
    let detail = SaleDetail::Updated { changes: changes.to_vec() };
    actor.log(tx, Action::SaleUpdated, sale.id, detail).await
}

/// Logs each item whose price is new or has changed. For an item that is new to the sale, the old
/// price is its product's. `tx` has already locked that product.
async fn log_prices(tx: &mut Tx, actor: &Actor, sale: &Sale, old_items: &[Item]) -> Result<()> {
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
        let Some(old) = old_price(item).or(product_price) else { continue };
        let price = Diff { old, new: item.price };
        let detail = SaleDetail::PriceSet { sale: sale.id, sku: item.sku.clone(), price };
        entries.push(NewAuditEntry { subject: item.sku.to_string(), detail });
    }
    actor.log_each(tx, Action::SalePriceSet, entries).await
}
