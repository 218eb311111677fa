//! `/metrics`, for Prometheus. Counters are this instance's own; the gauges of waiting work are
//! the whole shop's. Every label is fixed in the code or in the schema.

mod fields;
mod totals;

use std::{fmt, sync::Arc};

use axum::{
    Router,
    extract::State,
    http::{
        HeaderMap, StatusCode,
        header::{CONTENT_TYPE, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeGaugeValue, text},
    metrics::MetricType,
    registry::Registry,
};

use self::totals::Totals;
use super::{ClientAddress, credentials::PresentedCredentials};
use crate::{
    api::state::AppState,
    common::error::Server,
    domain::{account::Identity, cart::guest_budget::GuestUsage},
    infra::{
        gate::LaneLoad,
        queue::{DeadLetter, QueueDepth},
    },
    ops::{backlog, health, instances},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/metrics` on the shop's own address, where it needs an API key.
pub fn routes() -> Router<Arc<AppState>> {
    Router::new().route("/metrics", get(scrape_with_key))
}

/// Serves `/metrics` without a key, for an address that only Prometheus can reach.
pub fn open_router(app: Arc<AppState>) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state(app)
}

async fn scrape_with_key(
    State(app): State<Arc<AppState>>,
    ClientAddress(from): ClientAddress,
    headers: HeaderMap,
) -> Response {
    let bearer = PresentedCredentials::read(&headers).into_credentials().bearer.unwrap_or_default();
    match app.accounts.by_bearer(&bearer, from).await {
        Ok(Identity::Admin(_)) => scrape(State(app)).await,
        Err(error) if error.is_unavailable() => {
            (StatusCode::SERVICE_UNAVAILABLE, "The API key cannot be checked now.\n")
                .into_response()
        }
        _ => {
            let challenge = [(WWW_AUTHENTICATE, "Bearer")];
            (StatusCode::UNAUTHORIZED, challenge, "This needs an API key.\n").into_response()
        }
    }
}

async fn scrape(State(app): State<Arc<AppState>>) -> Response {
    let mut registry = Registry::with_prefix("rushcart");
    registry.register_collector(Box::new(Snapshot::take(&app).await));
    let mut body = String::new();
    match text::encode(&mut body, &registry) {
        Ok(()) => ([(CONTENT_TYPE, OPEN_METRICS)], body).into_response(),
        Err(fmt::Error) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// All that one scrape reports. It is gathered first, since encoding cannot wait for a server.
#[derive(Debug)]
struct Snapshot {
    totals: Totals,
    servers: Vec<ServerState>,
    /// The queues' backlogs. A queue that cannot be read is left out, since zero would look
    /// healthy.
    waiting: Vec<WaitingWork>,
    /// This is `None` if Postgres cannot be asked.
    payment_issues: Option<i64>,
    guests: GuestUsage,
    lanes: Vec<LaneLoad>,
    open_sockets: i64,
    open_subscriptions: i64,
}

#[derive(Debug)]
struct ServerState {
    name: String,
    is_up: bool,
}

#[derive(Debug)]
struct WaitingWork {
    queue: &'static str,
    depth: QueueDepth,
}

impl Snapshot {
    async fn take(app: &AppState) -> Self {
        let checks = health::check(app).await;
        let down = health::down(&checks);
        let mut waiting = Vec::new();
        let mut instances = Vec::new();
        let mut payment_issues = None;
        if !down.contains(&Server::Postgres) {
            instances = instances::list(&app.db).await.unwrap_or_default();
            payment_issues = app.payments.count_issues().await.ok();
            if let Ok(depth) = DeadLetter::count(&app.db).await {
                waiting.push(WaitingWork { queue: "set-aside", depth });
            }
            if let Ok(depth) = app.orders.overdue().await {
                waiting.push(WaitingWork { queue: "overdue-orders", depth });
            }
            if let Ok(depth) = app.seckills.overdue_draws().await {
                waiting.push(WaitingWork { queue: "overdue-draws", depth });
            }
        }
        for backlog in backlog::survey(app, &instances, &down).await {
            let queue = backlog.kind.name();
            waiting.extend(backlog.waiting.map(|depth| WaitingWork { queue, depth }));
        }

        let servers = checks.iter().map(|check| ServerState {
            name: check.server.to_string().to_lowercase(),
            is_up: check.outcome.is_ok(),
        });
        Self {
            totals: totals::read(&app.stats),
            servers: servers.collect(),
            waiting,
            payment_issues,
            guests: app.carts.guests.budget.usage(),
            lanes: app.gate.loads(),
            open_sockets: app.stats.open_sockets.get(),
            open_subscriptions: app.stats.open_subscriptions.get(),
        }
    }

    fn encode_guests(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let GuestUsage { bytes, budget_bytes, share } = self.guests;
        gauge(out, "guest_bytes", "What guest carts take in Redis.", bytes as f64)?;
        gauge(
            out,
            "guest_budget_bytes",
            "What guest carts may take in Redis.",
            budget_bytes as f64,
        )?;
        gauge(out, "guest_budget_used_ratio", "At 1, no guest's cart can grow.", share)
    }

    fn encode_lanes(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let lanes =
            Labelled { label_name: "work", items: &self.lanes, label: |load| load.lane.into() };
        lanes.gauge(out, "requests_running", "Requests that have started.", |load| {
            load.running as f64
        })?;
        lanes.gauge(out, "requests_waiting", "Requests that wait to start.", |load| {
            load.waiting as f64
        })
    }

    fn encode_watchers(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        gauge(out, "sockets", "WebSockets that are open.", self.open_sockets)?;
        gauge(out, "subscriptions", "Subscriptions that are running.", self.open_subscriptions)
    }

    fn encode_payment_issues(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let Some(count) = self.payment_issues else { return Ok(()) };
        gauge(out, "payment_issues", "Open issues with payments, refunds and disputes.", count)
    }

    fn encode_servers(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let servers =
            Labelled { label_name: "server", items: &self.servers, label: |server| &server.name };
        servers.gauge(out, "server_up", "Whether the server answers.", |server| server.is_up.into())
    }

    fn encode_waiting_work(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        let queues =
            Labelled { label_name: "queue", items: &self.waiting, label: |work| work.queue };
        queues.gauge(out, "queue_depth", "Work that waits.", |work| work.depth.count as f64)?;
        queues.gauge(out, "queue_age_seconds", "How long the oldest work has waited.", |work| {
            work.depth.age.as_secs_f64()
        })
    }
}

impl Collector for Snapshot {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        totals::encode(&self.totals, &mut out)?;
        fields::encode_times(&self.totals, &mut out)?;
        fields::encode_errors(&self.totals, &mut out)?;
        self.encode_guests(&mut out)?;
        self.encode_lanes(&mut out)?;
        self.encode_watchers(&mut out)?;
        self.encode_payment_issues(&mut out)?;
        self.encode_servers(&mut out)?;
        self.encode_waiting_work(&mut out)
    }
}

fn gauge(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    value: impl EncodeGaugeValue,
) -> fmt::Result {
    out.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)
}

/// A list whose items each get a series of their own.
struct Labelled<'a, Item> {
    label_name: &'static str,
    items: &'a [Item],
    label: fn(&Item) -> &str,
}

impl<Item> Labelled<'_, Item> {
    fn gauge(
        &self,
        out: &mut DescriptorEncoder,
        name: &str,
        help: &str,
        value: fn(&Item) -> f64,
    ) -> fmt::Result {
        let mut gauges = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
        self.items.iter().try_for_each(|item| {
            let labels = [(self.label_name, (self.label)(item))];
            gauges.encode_family(&labels)?.encode_gauge(&value(item))
        })
    }
}
