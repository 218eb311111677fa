//! What needs an admin's attention, the most serious first, each with the page where it is fixed.

use super::{
    format::{Brief, Grouped, Percent},
    request::AdminRequest,
};
use crate::{
    common::error::{Result, Server},
    domain::{
        cart::guest_budget,
        seckill::{SaleSummary, State},
        shop::Shop,
    },
    infra::{
        queue::DeadLetter,
        stats::{CacheEvent, History, Metric},
    },
    ops::{
        backlog::{self, TOO_OLD},
        instances::Instance,
    },
};

pub struct Item {
    pub is_urgent: bool,
    pub text: String,
    /// The text of the link.
    pub step: &'static str,
    pub link: String,
}

#[derive(Default)]
struct Items(Vec<Item>);

impl Items {
    fn urgent(&mut self, text: String, step: &'static str, link: &str) {
        self.0.push(Item { is_urgent: true, text, step, link: link.into() });
    }

    fn soon(&mut self, text: String, step: &'static str, link: &str) {
        self.0.push(Item { is_urgent: false, text, step, link: link.into() });
    }
}

/// What an outage means for shoppers.
pub fn consequence(server: &Server) -> &'static str {
    match server {
        Server::Redis => {
            "Guest carts and seckill buying are unavailable. Checkout, payment and expiry go on."
        }
        Server::RabbitMq => "Merges and seckill tickets wait until it is back. Nothing is lost.",
        Server::Postgres | Server::Jwks | Server::Rushcart => "Orders and sign-in are unavailable.",
    }
}

fn lack_of_room(shop: &Shop) -> Option<String> {
    if shop.redis.is_full() {
        return Some(
            "Redis is full, so sales and guest carts have stopped. Give it more memory.".into(),
        );
    }
    let share = shop.carts.guests.budget.usage().share;
    (share >= guest_budget::WARN_FROM).then(|| {
        format!(
            "Guest carts have used {} of their room in Redis, and at 100% they cannot grow. \
             Give Redis more memory, or raise RUSHCART_GUEST_BUDGET_MIB.",
            Some(share.min(1.0)).percent()
        )
    })
}

pub async fn gather(
    request: &AdminRequest,
    instances: &[Instance],
    sales: &[SaleSummary],
    history: &History,
) -> Result<Vec<Item>> {
    let (app, down, mut items) = (&request.app, request.down(), Items::default());
    for server in &down {
        items.urgent(format!("{server} is down."), "See servers", "#servers");
    }
    for Instance { name, last_heard, report } in instances.iter().filter(|one| one.is_silent()) {
        let (since, version) = (last_heard.brief(), &report.version);
        let text = format!("Instance {name} (version {version}) has been silent for {since}.");
        items.urgent(text, "See instances", "#instances");
    }
    for Instance { name, report, .. } in instances.iter().filter(|one| !one.is_silent()) {
        let is_unreported =
            |server: &&String| down.iter().all(|known| known.to_string() != **server);
        for server in report.unreachable.iter().filter(is_unreported) {
            items.urgent(
                format!("Instance {name} cannot use {server}."),
                "See servers",
                "#servers",
            );
        }
        let clock_error = std::time::Duration::from_millis(report.clock_behind_ms.unsigned_abs());
        if clock_error.as_secs() >= 1 {
            let text = format!(
                "The clock of instance {name} differs from Postgres's by {}.",
                clock_error.brief()
            );
            items.soon(text, "See instances", "#instances");
        }
    }
    let events_are_held = instances.iter().any(|one| !one.is_silent() && one.report.holds_events);
    if events_are_held {
        let text = "One of the shop's own RabbitMQ queues is full, and refuses events. They wait in the outbox until it has room.";
        items.urgent(text.into(), "See queues", "/admin/queues");
    }

    if let Some(text) = lack_of_room(app) {
        items.urgent(text, "See servers", "#servers");
    }

    let failing = app.events.count_failing().await?.count;
    for backlog in backlog::survey(app, instances, &down).await {
        let is_explained = match backlog.kind {
            backlog::Kind::Webhook => failing > 0,
            backlog::Kind::Outbox => events_are_held,
            _ => false,
        };
        if let Some(waiting) = backlog.waiting.ok().filter(|all| all.age > TOO_OLD && !is_explained)
        {
            let text =
                format!("Work in {} has waited {}.", backlog.kind.name(), waiting.age.brief());
            items.urgent(text, "See queues", "/admin/queues");
        }
    }
    let overdue = app.orders.overdue().await?;
    if overdue.age > TOO_OLD {
        let text = format!("Stock is still held by {}.", overdue.count.of("overdue order"));
        items.urgent(text, "See why", "/admin/orders#stuck");
    }

    let dead_letters = DeadLetter::count(&app.db).await?.count;
    if dead_letters > 0 {
        let text = format!("{} kept failing, and went no further.", dead_letters.of("message"));
        items.soon(text, "Retry or discard", "/admin/queues#set-aside");
    }
    if failing > 0 {
        let text = format!("The shop's webhook has not taken {}.", failing.of("event"));
        items.soon(text, "See why", "/admin/queues#webhook");
    }
    let short = app.catalog.count_short().await?;
    if short > 0 {
        let text = format!("A count found too few units of {}.", short.of("product"));
        items.soon(text, "See shortfalls", "/admin/products?short=1");
    }
    let refunds = app.payments.refunds_due().await?.count;
    if refunds > 0 {
        let text = format!("{} must be refunded.", refunds.of("payment"));
        items.soon(text, "See refunds", "/admin/orders/refunds");
    }
    let disputed = app.payments.count_disputed().await?;
    if disputed > 0 {
        let text = format!("A dispute is open on {}.", disputed.of("payment"));
        items.soon(text, "See disputes", "/admin/orders/disputes");
    }
    let over_refunded = app.payments.count_over_refunded().await?;
    if over_refunded > 0 {
        let text =
            format!("More was refunded than paid on {} this week.", over_refunded.of("payment"));
        items.soon(text, "See which", "/admin/orders/disputes#excess");
    }
    for SaleSummary { sale, title, .. } in
        sales.iter().filter(|one| one.stock.state == State::Paused)
    {
        let link = format!("/admin/seckills/{}", sale.id);
        items.soon(format!("The sale of {title} is paused."), "Resume or end", &link);
    }
    let shed = history.sum(&[Metric::Cache(CacheEvent::Shed)]).total();
    if shed > 0 {
        let (reads, range) = (shed.of("read"), history.range.words);
        let text = format!("The cache refused {reads} in the last {range}, to spare Postgres.");
        items.soon(text, "Warm it up", "/admin/cache");
    }
    Ok(items.0)
}
