//! One sale in full: its stock item by item, its takings, its attempts and refusals, its draw and
//! its terms.

use std::{collections::HashMap, sync::Arc};

use axum::http::HeaderMap;
use chrono_tz::Tz;

use super::{attempts::Attempts, draw::DrawCards};
use crate::{
    api::admin::{format::share, prelude::*},
    common::ids::Sku,
    domain::{
        audit_log::{self, Action, AuditEntry, Filter},
        catalog::ProductRow,
        order::SaleReport,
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
    zone: Option<Tz>,
    report: Arc<SaleReport>,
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

    /// How long the sale took to sell out, unless some of its units are in no order now.
    fn sold_out_in(&self) -> Option<String> {
        let SaleSummary { sold_out_after, stock, .. } = self.summary;
        let Units { sold, held, total, .. } = stock.units;
        sold_out_after.filter(|_| sold + held >= total).map(|took| took.brief())
    }

    fn share_paid(&self) -> Option<f64> {
        share(self.report.orders.paid, self.report.orders.all())
    }

    /// The start by the clocks of the sale's own zone, if that is not the dashboard's.
    fn start_in_own_zone(&self) -> Option<String> {
        let sale = &self.summary.sale;
        let zone = self.zone.filter(|zone| *zone != self.request.zone())?;
        Some(format!("{} in {zone}", sale.starts_at.with_timezone(&zone).format("%-d %b %Y, %R")))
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
    let zone = seckills.zone_of(summary.sale.id).await?;
    let report = request.app.orders.sale_report(summary.sale.id).await?;
    let draw = DrawCards::of(request, &headers, summary, history).await?;
    let ending = if summary.sale.stopped {
        let filter = Filter::about(summary.sale.id, &[Action::SaleEnded]);
        audit_log::latest(&request.app.db, filter, |_| true).await?
    } else {
        None
    };
    let attempts = Attempts { history, metric };
    request.show(SalePage { request, attempts, summary, products, zone, report, draw, ending })
}
