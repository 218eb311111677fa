//! One sale in full: its stock item by item, its attempts and refusals, its draw and its terms.

use std::collections::HashMap;

use axum::http::HeaderMap;

use super::{attempts::Attempts, draw::DrawCards};
use crate::{
    api::admin::prelude::*,
    common::ids::Sku,
    domain::{
        audit_log::{self, Action, AuditEntry, Filter},
        catalog::ProductRow,
        seckill::{Item, SaleState, SaleSummary, Units},
    },
};

#[derive(Template)]
#[template(path = "admin/seckill.html")]
struct SalePage<'a> {
    request: &'a AdminRequest,
    attempts: Attempts<'a>,
    summary: &'a SaleSummary,
    products: HashMap<Sku, ProductRow>,
    draw: Option<DrawCards<'a>>,
    /// The audit log's entry for ending the sale early, which says who did so and when.
    ending: Option<AuditEntry>,
}

struct ItemLine<'a> {
    item: &'a Item,
    /// The product's name, or the SKU if the product has been deleted.
    name: &'a str,
    units: Units,
}

impl SalePage<'_> {
    fn item_lines(&self) -> impl Iterator<Item = ItemLine<'_>> {
        let SaleSummary { sale, stock, .. } = self.summary;
        sale.items.iter().zip(&stock.items).map(|(item, stock)| ItemLine {
            item,
            name: self.products.get(&item.sku).map_or(&*item.sku, |product| &product.name),
            units: stock.units,
        })
    }

    /// How long the sale took to sell out, unless it has stock again.
    fn sold_out_in(&self) -> Option<String> {
        let SaleSummary { sold_out_after, stock, .. } = self.summary;
        sold_out_after.filter(|_| stock.units.available == 0).map(|took| took.brief())
    }

    /// Estimates the seconds until the sale sells out, at the latest rate of admissions. It assumes
    /// one unit for each buyer, so it is an upper bound.
    fn sells_out_in(&self) -> Option<f64> {
        let stock = &self.summary.stock;
        let rate = self.attempts.history.latest_rate(&self.attempts.admitted());
        (stock.state == SaleState::Live && rate > 0.0)
            .then(|| f64::from(stock.units.available) / rate)
    }

    fn time_to_pay(&self) -> String {
        Some(f64::from(self.summary.sale.payment_window_seconds)).brief()
    }
}

pub async fn one(headers: HeaderMap, request: AdminRequest) -> Reply {
    let request = &request;
    let seckills = &request.app.seckills;
    let metric = Metric::Sale(request.id());
    let summary = &seckills.summary(request.id()).await?;
    let history = &request.history(&[metric]).await?;
    let products = seckills.products_of(&summary.sale).await?;
    let draw = DrawCards::of(request, &headers, summary, history).await?;
    let ending = if summary.sale.stopped {
        let filter = Filter::about(summary.sale.id, &[Action::SaleEnded]);
        audit_log::latest(&request.app.db, filter, |_| true).await?
    } else {
        None
    };
    let attempts = Attempts { history, metric };
    request.show(SalePage { request, attempts, summary, products, draw, ending })
}
