//! A sale's draw: entries as they arrive, and then the result.
//!
//! It shows only what the domain publishes, so an admin sees the seed no sooner than a shopper.

use askama::filters::HtmlSafe;
use axum::http::{HeaderMap, header::HOST};

use crate::{
    api::admin::{format::share, prelude::*},
    common::drand::Chain,
    domain::seckill::{
        Item, ListedTicket, Sale, SaleSummary, TicketStatus, Verdict,
        draw::{Draw, PublishedEntry, WITHDRAWN},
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
    /// The tickets of `first_entries`, which say what has become of each since the draw.
    tickets: Vec<ListedTicket>,
    shop_url: String,
    /// Why no relay gives the round, if that is overdue.
    missing_round: Option<String>,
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
        let lines = [
            RateLine { label: Verdict::Entered.into(), name: "Entered", color: Color::Accent },
            RateLine { label: WITHDRAWN, name: "Withdrew", color: Color::Warn },
        ];
        let first_page = PageRequest::new(Some(ENTRIES_SHOWN), None)?;
        let first_entries = request.app.seckills.entries(sale, first_page).await?.items;
        let entry_ids = first_entries.iter().map(|entry| entry.entry_id).collect();
        let mut missing_round = None;
        if sale.awaits_draw() && sale.sealed_at.is_some() {
            let mut stuck = request.app.seckills.stuck().await?.into_iter();
            let own = stuck.find(|stuck| stuck.seckill_id == sale.id && stuck.lacks_round);
            missing_round = own.map(|stuck| stuck.reason);
        }
        Ok(Some(Self {
            missing_round,
            request,
            sale,
            has_ended: summary.has_ended(),
            draw,
            chart: Chart::of_rate_lines(
                request,
                history,
                "Entering and withdrawing",
                Metric::Sale(sale.id),
                &lines,
            ),
            first_entries,
            tickets: request.app.seckills.tickets_of_entries(entry_ids).await?,
            shop_url: shop_url(request, headers).unwrap_or("URL".into()),
        }))
    }

    pub fn winners(&self) -> i64 {
        self.sale.items.iter().map(|item| item.draw.winner_count).sum()
    }

    fn have_entries_closed(&self) -> bool {
        self.sale.have_entries_closed(self.request.now)
    }

    fn is_chain_public(&self) -> bool {
        self.sale.beacon().is_some_and(|beacon| beacon.chain_hash == Chain::quicknet().hash())
    }

    /// The item's units in the draw: its current total until the seal, and afterwards the number
    /// that was sealed.
    fn units(&self, item: &Item) -> i64 {
        let is_fixed = self.sale.is_seed_public();
        i64::from(if is_fixed { item.draw.units_drawn_for } else { item.total })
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

    fn ticket_of(&self, entry: &PublishedEntry) -> Option<&ListedTicket> {
        self.tickets.iter().find(|listed| listed.ticket.entry_id == Some(entry.entry_id))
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
