//! The list of sales, each shown as one bar. `sale` is the page of a single sale, and `attempts` and
//! `draw` are parts of these pages. `tickets` lists who took part in a sale.

mod attempts;
mod draw;
mod sale;
pub mod tickets;

use self::attempts::Attempts;
pub use self::sale::one;
use crate::{
    api::admin::{format::share, prelude::*},
    domain::seckill::{Audience, Item, SaleState, SaleSummary, Units},
};

/// Sales that have not ended: those that are running, then those to come, the soonest first.
pub async fn open(request: &AdminRequest) -> Result<Vec<SaleSummary>> {
    let seckills = &request.app.seckills;
    let ids = seckills.unclosed().await?.iter().map(|sale| sale.id).collect();
    let mut sales = seckills.summaries(ids).await?;
    sales.retain(|summary| !summary.has_ended());
    sales.sort_by_key(|SaleSummary { sale, .. }| {
        (sale.starts_at > request.now).then_some(sale.starts_at)
    });
    Ok(sales)
}

impl SaleSummary {
    /// The labels for the sale's special features, such as "Draw". A plain first-come sale has
    /// none.
    pub(in crate::api::admin) fn marks(&self, request: &AdminRequest) -> Vec<&'static str> {
        let sale = &self.sale;
        let marks = [
            (sale.is_hidden(request.now), "Hidden"),
            (sale.is_draw(), "Draw"),
            (sale.early_access_at.is_some(), "Early access"),
            (sale.pass_required, "Pass only"),
        ];
        marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect()
    }

    /// What the sale offers, such as `$49.00`, or `6 items from $49.00`.
    pub(in crate::api::admin) fn offer(&self, request: &AdminRequest) -> String {
        let prices = || self.sale.items.iter().map(Item::default_price);
        let lowest = prices().min_by_key(|price| price.decimal());
        let lowest = lowest.unwrap_or(self.sale.first_item().default_price());
        let price = request.money(lowest);
        match self.sale.items.len() {
            1 => self.sale.first_item().offer(request),
            count if prices().all(|price| price == lowest) => format!("{count} items at {price}"),
            count => format!("{count} items from {price}"),
        }
    }

    pub(in crate::api::admin) fn has_ended(&self) -> bool {
        self.stock.state == SaleState::Ended
    }
}

impl Item {
    /// The price in each currency, such as `$49.00 or 45.00 EUR`.
    pub(in crate::api::admin) fn offer(&self, request: &AdminRequest) -> String {
        Vec::from_iter(self.prices().map(|price| request.money(price))).join(" or ")
    }
}

impl Units {
    /// The CSS width of one segment of the stock bar: the sum of `parts` as a percentage of
    /// `total`.
    pub(in crate::api::admin) fn width(&self, parts: &[i32]) -> String {
        let part = share(parts.iter().copied().map(i64::from).sum(), self.total.into());
        format!("{:.2}%", 100.0 * part.unwrap_or_default())
    }
}

#[derive(Template)]
#[template(path = "admin/seckills.html")]
struct SalesPage<'a> {
    request: &'a AdminRequest,
    attempts: Attempts<'a>,
    open: Vec<SaleSummary>,
    ended: Page<SaleSummary>,
}

pub async fn list(request: AdminRequest) -> Reply {
    let request = &request;
    let seckills = &request.app.seckills;
    let metric = Metric::SeckillAttempt;
    let history = &request.history(&[metric]).await?;
    let page = seckills
        .page(Audience::Admin, Some(vec![SaleState::Ended]), request.page("after")?)
        .await?;
    let items = seckills.summaries(page.items.iter().map(|sale| sale.id).collect()).await?;
    let ended = page.with_items(items);
    let open = open(request).await?;
    request.show(SalesPage { request, attempts: Attempts { history, metric }, open, ended })
}
