//! A sale's draw: entries as they arrive, and then the result.
//!
//! It shows only what the domain publishes, so an admin sees the seed no sooner than a shopper.

use askama::filters::HtmlSafe;
use axum::http::{HeaderMap, header::HOST};

use crate::{
    api::admin::{format::share, prelude::*},
    domain::seckill::{
        Item, Sale, SaleSummary, Verdict,
        draw::{Draw, PublishedEntry},
    },
    infra::{db::page::PageRequest, stats::History},
};

const ENTRIES_SHOWN: i32 = 20;

#[derive(Template)]
#[template(path = "admin/draw.html")]
pub struct DrawCards<'a> {
    request: &'a AdminRequest,
    sale: &'a Sale,
    has_ended: bool,
    pub draw: Draw,
    chart: Chart,
    first_entries: Vec<PublishedEntry>,
    shop_url: String,
}

impl HtmlSafe for DrawCards<'_> {}

impl<'a> DrawCards<'a> {
    /// Returns `None` for a first-come sale.
    pub async fn of(
        request: &'a AdminRequest,
        headers: &HeaderMap,
        summary: &'a SaleSummary,
        history: &History,
    ) -> Result<Option<Self>> {
        let sale = &summary.sale;
        let Some(draw) = sale.draw() else { return Ok(None) };
        let lines = [RateLine { label: Verdict::Entered, name: "Entries", color: Color::Accent }];
        let first_page = PageRequest::new(Some(ENTRIES_SHOWN), None)?;
        Ok(Some(Self {
            request,
            sale,
            has_ended: summary.has_ended(),
            draw,
            chart: Chart::of_rate_lines(request, history, "Entries", Metric::Sale(sale.id), &lines),
            first_entries: request.app.seckills.entries(sale, first_page).await?.items,
            shop_url: shop_url(request, headers).unwrap_or("URL".into()),
        }))
    }

    pub fn winners(&self) -> i64 {
        self.sale.items.iter().map(|item| item.draw.winner_count).sum()
    }

    /// The item's units in the draw: its current total before the draw, and afterwards the number
    /// that it had when the draw was made.
    fn units(&self, item: &Item) -> i64 {
        let is_drawn = self.sale.drawn_at.is_some();
        i64::from(if is_drawn { item.draw.units_drawn_for } else { item.total })
    }

    /// How many entries the item has for each of its units.
    fn demand(&self, item: &Item) -> f64 {
        share(item.draw.entry_count, self.units(item)).unwrap_or_default()
    }

    /// The item's demand as a share of the highest.
    fn relative_demand(&self, item: &Item) -> Option<f64> {
        let highest = self.sale.items.iter().map(|item| self.demand(item)).fold(1.0, f64::max);
        Some(self.demand(item) / highest)
    }

    fn sku(&self, entry: &PublishedEntry) -> &str {
        self.sale.item(entry.item).map_or("", |item| &item.sku)
    }
}

/// The base URL at which the admin reached this shop, for the `verify-draw` command on the page.
/// Admins paste that into a shell, so this returns `None` if the host has unusual characters.
fn shop_url(request: &AdminRequest, headers: &HeaderMap) -> Option<String> {
    let host = headers.get(HOST)?.to_str().ok()?;
    let scheme = if request.app.config.secure_cookies { "https" } else { "http" };
    let is_plain =
        host.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-:".contains(letter));
    is_plain.then(|| format!("{scheme}://{host}"))
}
