//! `/metrics`, for Prometheus. Counters are this instance's own; the gauges of waiting work are
//! the whole shop's. Every label is fixed in the code.

use std::{collections::BTreeMap, fmt, sync::Arc};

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
    encoding::{DescriptorEncoder, EncodeGaugeValue, EncodeMetric, NoLabelSet, text},
    metrics::{MetricType, counter::ConstCounter},
    registry::Registry,
};
use strum::VariantArray;

use super::{ClientAddress, credentials::PresentedCredentials};
use crate::{
    api::state::AppState,
    common::error::{ErrorCode, Server},
    domain::{
        account::Identity, cart::guest_budget::GuestUsage, order::Ignored, payment::PaymentFlag,
    },
    infra::{
        gate::LaneLoad,
        queue::{DeadLetter, QueueDepth},
        stats::{BUCKETS, Label, Metric, SUM_MICROS},
    },
    ops::{backlog, health, instances},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A metric's Prometheus type and help text and, for a counter, the name of its label.
enum Family {
    Histogram { help: &'static str },
    Counter { label_name: &'static str, help: &'static str },
}

fn family(metric: Metric) -> Family {
    let histogram = |help| Family::Histogram { help };
    let counter = |label_name, help| Family::Counter { label_name, help };
    match metric {
        Metric::RequestTime => histogram("Time to answer a GraphQL request over HTTP."),
        Metric::ExpiryLag => histogram("Time from an order's deadline to the return of its stock."),
        Metric::MergeDelay => histogram("Time from accepting a merge to applying it."),
        Metric::Shed => counter("work", "Requests refused because the instance was overloaded."),
        Metric::Slowed => counter("work", "Work that waited 50 ms or more before it started."),
        Metric::Bottleneck => counter("waited_for", "Work that was slowed or refused."),
        Metric::Cache(_) => counter("cache", "Cache keys that were handled this way."),
        Metric::GraphqlOperations => {
            counter("type", "GraphQL operations, over HTTP and WebSocket.")
        }
        Metric::GraphqlErrors => counter("code", "GraphQL errors."),
        Metric::IgnoredProviderEvent => {
            counter("reason", "Payment webhooks that were not meant for this shop.")
        }
        Metric::Merge => counter("outcome", "Cart merges."),
        Metric::Order => counter("event", "What happened to orders."),
        Metric::Payment => counter("outcome", "Payments recorded."),
        Metric::Pushes => counter("step", "Results of subscriptions."),
        Metric::RateLimited => counter("limit", "Requests refused by a rate limit."),
        Metric::SeckillAttempt | Metric::Sale(_) => {
            counter("outcome", "Attempts to buy in a seckill.")
        }
        Metric::SlowedRounds => counter("pace", "Rounds of pushes that waited for their pace."),
        Metric::SocketsRefused => counter("reason", "WebSockets refused by a cap."),
        Metric::SubscriptionsRefused => counter("reason", "Subscriptions refused by a cap."),
        Metric::Webhook => counter("outcome", "Attempts to post an event to the shop."),
        Metric::Bloom | Metric::RedisBreaker | Metric::Seckill => {
            counter("event", "Times that this happened.")
        }
    }
}

/// The series that are served at zero before their first event. Prometheus sees no increase in a
/// series that first appears at 1, so an alert would miss that event. The caches register their own
/// counters as they start.
fn series_at_start() -> BTreeMap<Metric, BTreeMap<&'static str, u64>> {
    fn zeros(labels: &[impl Label]) -> BTreeMap<&'static str, u64> {
        labels.iter().map(|label| ((*label).into(), 0)).collect()
    }
    let mut payments = zeros(PaymentFlag::VARIANTS);
    payments.insert("PAID", 0);
    BTreeMap::from([
        (Metric::RequestTime, BTreeMap::new()),
        (Metric::ExpiryLag, BTreeMap::new()),
        (Metric::MergeDelay, BTreeMap::new()),
        (Metric::GraphqlErrors, zeros(ErrorCode::VARIANTS)),
        (Metric::IgnoredProviderEvent, zeros(Ignored::VARIANTS)),
        (Metric::Payment, payments),
        (Metric::Seckill, zeros(&["sealed_late", "round_missing"])),
        (Metric::Webhook, zeros(&["delivered", "failed"])),
    ])
}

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
    /// The counters' totals, by metric and then by label.
    totals: BTreeMap<Metric, BTreeMap<&'static str, u64>>,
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

        let mut totals = series_at_start();
        for (name, total) in app.stats.totals() {
            totals.entry(name.metric).or_default().insert(name.label, total);
        }
        let servers = checks.iter().map(|check| ServerState {
            name: check.server.to_string().to_lowercase(),
            is_up: check.outcome.is_ok(),
        });
        Self {
            totals,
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

    fn encode_totals(&self, out: &mut DescriptorEncoder) -> fmt::Result {
        for (metric, totals) in &self.totals {
            let name = metric.to_string().replace('.', "_");
            match family(*metric) {
                Family::Histogram { help } => {
                    let total = |label: &str| totals.get(label).copied().unwrap_or(0);
                    let buckets = Vec::from_iter(
                        BUCKETS
                            .iter()
                            .map(|bucket| (bucket.max_seconds, total(bucket.count_label))),
                    );
                    let count = buckets.iter().map(|(_, count)| count).sum();
                    let sum_seconds = total(SUM_MICROS) as f64 / 1e6;
                    out.encode_descriptor(&name, help, None, MetricType::Histogram)?
                        .encode_histogram::<NoLabelSet>(sum_seconds, count, &buckets, None)?;
                }
                Family::Counter { label_name, help } => {
                    let mut counters =
                        out.encode_descriptor(&name, help, None, MetricType::Counter)?;
                    for (label, total) in totals {
                        ConstCounter::new(*total)
                            .encode(counters.encode_family(&[(label_name, *label)])?)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Collector for Snapshot {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        self.encode_totals(&mut out)?;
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
