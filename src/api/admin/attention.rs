//! The overview's list of what needs an admin's attention.
//!
//! The most serious problems come first, and each links to the page where it is fixed.

use std::{collections::BTreeSet, time::Duration};

use super::{
    format::{Brief, Grouped, Percent},
    request::AdminRequest,
};
use crate::{
    common::error::{Result, Server},
    domain::{
        cart::guest_budget,
        event::Webhook,
        seckill::{SaleState, SaleSummary},
        shop::Shop,
    },
    infra::{
        queue::DeadLetter,
        stats::{CacheEvent, History, Metric},
    },
    ops::{
        backlog::{self, BacklogKind, TOO_OLD},
        instances::Instance,
        webhook,
    },
};

pub struct Alert {
    pub is_urgent: bool,
    pub text: String,
    pub link_label: &'static str,
    pub link: String,
}

/// A link to the place where a problem is looked into or fixed.
struct Fix<'a> {
    label: &'static str,
    link: &'a str,
}

const SEE_SERVERS: Fix = Fix { label: "See servers", link: "#servers" };
const SEE_INSTANCES: Fix = Fix { label: "See instances", link: "#instances" };
const SEE_QUEUES: Fix = Fix { label: "See queues", link: "/admin/queues" };

/// What an outage of this server means for shoppers.
pub fn outage_effect(server: &Server) -> &'static str {
    match server {
        Server::Redis => {
            "Guest carts and seckill buying are unavailable. Checkout, payment and expiry go on."
        }
        Server::RabbitMq => "Merges and seckill tickets wait until it is back. Nothing is lost.",
        Server::Beacon => "Draws wait until it is back.",
        Server::IdentityProvider => "Staff cannot sign in.",
        Server::Postgres | Server::Jwks | Server::Rushcart => "Orders and sign-in are unavailable.",
    }
}

pub async fn gather(
    request: &AdminRequest,
    instances: &[Instance],
    sales: &[SaleSummary],
    history: &History,
) -> Result<Vec<Alert>> {
    let shop: &Shop = &request.app;
    let down = request.down();
    let mut alerts = Alerts::default();
    for server in &down {
        alerts.urgent(format!("{server} is down."), SEE_SERVERS);
    }
    alerts.check_instances(instances, &down);
    alerts.check_held_events(instances);
    alerts.check_webhook(shop, instances).await?;
    alerts.check_proxies(instances);
    alerts.check_redis_memory(shop);
    alerts.check_stuck_sales(shop).await?;
    let failing_events = shop.events.count_failing().await?.count;
    alerts.check_backlogs(shop, instances, &down, failing_events).await;
    alerts.check_overdue_orders(shop).await?;
    alerts.check_failed_deliveries(shop, failing_events).await?;
    alerts.check_shortfalls(shop).await?;
    alerts.check_payments(shop).await?;
    alerts.check_orders_to_ship(shop).await?;
    alerts.check_paused_sales(sales);
    alerts.check_cache(history);
    alerts.check_overload(history);
    Ok(alerts.0)
}

/// Whether any instance is keeping events in the outbox because a RabbitMQ queue that the shop has
/// bound is full.
fn are_events_held(instances: &[Instance]) -> bool {
    instances.iter().any(|instance| !instance.is_silent() && instance.report.holds_events)
}

#[derive(Default)]
struct Alerts(Vec<Alert>);

impl Alerts {
    fn urgent(&mut self, text: String, fix: Fix) {
        self.0.push(Alert { is_urgent: true, text, link_label: fix.label, link: fix.link.into() });
    }

    fn non_urgent(&mut self, text: String, fix: Fix) {
        self.0.push(Alert { is_urgent: false, text, link_label: fix.label, link: fix.link.into() });
    }

    fn check_instances(&mut self, instances: &[Instance], down: &[Server]) {
        for instance in instances.iter().filter(|instance| instance.is_silent()) {
            let text = format!(
                "Instance {} (version {}) has been silent for {}.",
                instance.name,
                instance.report.version,
                instance.last_heard.brief()
            );
            self.urgent(text, SEE_INSTANCES);
        }
        for instance in instances.iter().filter(|instance| !instance.is_silent()) {
            let Instance { name, report, .. } = instance;
            for server in &report.unreachable {
                let is_already_listed = down.iter().any(|listed| listed.to_string() == *server);
                if !is_already_listed {
                    self.urgent(format!("Instance {name} cannot use {server}."), SEE_SERVERS);
                }
            }
            let clock_error = Duration::from_millis(report.clock_behind_ms.unsigned_abs());
            if clock_error >= Duration::from_secs(1) {
                let text = format!(
                    "The clock of instance {name} differs from Postgres's by {}.",
                    clock_error.brief()
                );
                self.non_urgent(text, SEE_INSTANCES);
            }
        }
    }

    fn check_held_events(&mut self, instances: &[Instance]) {
        if are_events_held(instances) {
            let text = "One of the shop's own RabbitMQ queues is full, and refuses events. \
                        They wait in the outbox until it has room.";
            self.urgent(text.into(), SEE_QUEUES);
        }
    }

    async fn check_webhook(&mut self, shop: &Shop, instances: &[Instance]) -> Result<()> {
        let Some(registered) = Webhook::find(&shop.db).await? else { return Ok(()) };
        let fix = Fix { label: "See the webhook", link: "/admin/queues#webhook" };
        if !webhook::is_served(instances) {
            self.urgent(webhook::UNSERVED.into(), fix);
        } else if registered.pause().is_some() {
            self.urgent(
                "The shop's webhook has asked for a pause, so new events wait.".into(),
                fix,
            );
        }
        Ok(())
    }

    /// Any client can send the header, so the alert is not urgent, and leaves it to the admin to
    /// recognise the address.
    fn check_proxies(&mut self, instances: &[Instance]) {
        let running = instances.iter().filter(|instance| !instance.is_silent());
        let peers = running.filter_map(|instance| instance.report.untrusted_proxy);
        for peer in BTreeSet::from_iter(peers) {
            let text = format!(
                "{peer} keeps sending X-Forwarded-For, and is not trusted. If it is your proxy, \
                 add it to RUSHCART_TRUSTED_PROXIES, or all its shoppers share one address's limits."
            );
            self.non_urgent(text, SEE_INSTANCES);
        }
    }

    fn check_redis_memory(&mut self, shop: &Shop) {
        let used_share = shop.carts.guests.budget.usage().share;
        if shop.redis.is_full() {
            let text = "Redis is full, so sales and guest carts have stopped. Give it more memory.";
            self.urgent(text.into(), SEE_SERVERS);
        } else if used_share >= guest_budget::WARN_FROM {
            let text = format!(
                "Guest carts have used {} of their room in Redis, and at 100% they cannot grow. \
                 Give Redis more memory, or raise RUSHCART_GUEST_BUDGET_MIB.",
                Some(used_share.min(1.0)).percent()
            );
            self.urgent(text, SEE_SERVERS);
        }
    }

    async fn check_backlogs(
        &mut self,
        shop: &Shop,
        instances: &[Instance],
        down: &[Server],
        failing_events: i64,
    ) {
        for backlog in backlog::survey(shop, instances, down).await {
            let cause_has_own_alert = match backlog.kind {
                BacklogKind::Webhook => failing_events > 0,
                BacklogKind::Outbox => are_events_held(instances),
                _ => false,
            };
            if let Ok(waiting) = backlog.waiting
                && waiting.age > TOO_OLD
                && !cause_has_own_alert
            {
                let text =
                    format!("Work in {} has waited {}.", backlog.kind.name(), waiting.age.brief());
                self.urgent(text, SEE_QUEUES);
            }
        }
    }

    async fn check_overdue_orders(&mut self, shop: &Shop) -> Result<()> {
        let overdue = shop.orders.overdue().await?;
        if overdue.age > TOO_OLD {
            let text = format!("Stock is still held by {}.", overdue.count.of("overdue order"));
            self.urgent(text, Fix { label: "See why", link: "/admin/orders#stuck" });
        }
        Ok(())
    }

    async fn check_failed_deliveries(&mut self, shop: &Shop, failing_events: i64) -> Result<()> {
        let dead_letters = DeadLetter::count(&shop.db).await?.count;
        if dead_letters > 0 {
            let text = format!("{} kept failing, and went no further.", dead_letters.of("message"));
            self.non_urgent(
                text,
                Fix { label: "Retry or discard", link: "/admin/queues#set-aside" },
            );
        }
        if failing_events > 0 {
            let text = format!("The shop's webhook has not taken {}.", failing_events.of("event"));
            self.non_urgent(text, Fix { label: "See why", link: "/admin/queues#webhook" });
        }
        Ok(())
    }

    async fn check_shortfalls(&mut self, shop: &Shop) -> Result<()> {
        let short_products = shop.catalog.count_short().await?;
        if short_products > 0 {
            let text = format!("A count found too few units of {}.", short_products.of("product"));
            self.non_urgent(text, Fix { label: "See shortfalls", link: "/admin/products?short=1" });
        }
        Ok(())
    }

    async fn check_payments(&mut self, shop: &Shop) -> Result<()> {
        let refunds_due = shop.payments.refunds_due().await?.count;
        if refunds_due > 0 {
            let text = format!("{} must be refunded.", refunds_due.of("payment"));
            self.non_urgent(text, Fix { label: "See refunds", link: "/admin/orders/refunds" });
        }
        let issues = shop.payments.count_issues().await?;
        if issues > 0 {
            let text = format!("{} must be looked at.", issues.of("payment issue"));
            self.non_urgent(text, Fix { label: "See issues", link: "/admin/orders/issues" });
        }
        let disputed = shop.payments.count_disputed().await?;
        if disputed > 0 {
            let text = format!("A dispute is open on {}.", disputed.of("payment"));
            self.non_urgent(text, Fix { label: "See disputes", link: "/admin/orders/disputes" });
        }
        let over_refunded = shop.payments.count_over_refunded().await?;
        if over_refunded > 0 {
            let payments = over_refunded.of("payment");
            let text = format!("More was refunded than paid on {payments} this week.");
            self.non_urgent(
                text,
                Fix { label: "See which", link: "/admin/orders/disputes#excess" },
            );
        }
        Ok(())
    }

    async fn check_orders_to_ship(&mut self, shop: &Shop) -> Result<()> {
        let in_doubt = shop.orders.count_due_in_doubt().await?;
        if in_doubt > 0 {
            let text =
                format!("Check {} before shipping: a refund names no units.", in_doubt.of("order"));
            self.non_urgent(
                text,
                Fix { label: "See which", link: "/admin/orders/to-ship?doubt=1" },
            );
        }
        Ok(())
    }

    async fn check_stuck_sales(&mut self, shop: &Shop) -> Result<()> {
        for sale in shop.seckills.stuck().await? {
            let (title, reason) = (&sale.title, &sale.reason);
            let text = if sale.lacks_round {
                format!(
                    "The draw of {title} waits for its beacon's round: {reason}. It is made as soon \
                     as a relay gives that round."
                )
            } else {
                format!(
                    "The sale of {title} cannot serve its buyers: {reason}. They keep their places, \
                     and it goes on by itself once this is fixed."
                )
            };
            let link = format!("/admin/seckills/{}", sale.seckill_id);
            self.urgent(text, Fix { label: "See the sale", link: &link });
        }
        Ok(())
    }

    fn check_paused_sales(&mut self, sales: &[SaleSummary]) {
        for summary in sales.iter().filter(|summary| summary.stock.state == SaleState::Paused) {
            let text = format!("The sale of {} is paused.", summary.title);
            let link = format!("/admin/seckills/{}", summary.sale.id);
            self.non_urgent(text, Fix { label: "Resume or end", link: &link });
        }
    }

    fn check_overload(&mut self, history: &History) {
        let refused = history.sum(&[Metric::Shed]).total();
        if refused > 0 {
            let text = format!(
                "The shop was too busy for {} in the last {}.",
                refused.of("request"),
                history.range.words
            );
            let link = format!("/admin/load?range={}", history.range.name);
            self.non_urgent(text, Fix { label: "See why", link: &link });
        }
    }

    fn check_cache(&mut self, history: &History) {
        let refused_reads = history.sum(&[Metric::Cache(CacheEvent::Shed)]).total();
        if refused_reads > 0 {
            let text = format!(
                "The cache refused {} in the last {}, to spare Postgres.",
                refused_reads.of("read"),
                history.range.words
            );
            self.non_urgent(text, Fix { label: "Warm it up", link: "/admin/cache" });
        }
    }
}
