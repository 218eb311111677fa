//! This instance's counters and histograms, as Prometheus reads them.

use std::{collections::BTreeMap, fmt};

use prometheus_client::{
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet},
    metrics::{MetricType, counter::ConstCounter},
};
use strum::VariantArray;

use crate::{
    common::error::ErrorCode,
    domain::{order::Ignored, payment::PaymentFlag},
    infra::stats::{BUCKETS, Label, Metric, SUM_MICROS, Stats},
};

pub type Totals = BTreeMap<Metric, ByLabel>;
type ByLabel = BTreeMap<&'static str, u64>;

/// A metric's Prometheus type and help text and, for a counter, the name of its label.
enum Family {
    Histogram {
        help: &'static str,
    },
    Counter {
        label_name: &'static str,
        help: &'static str,
    },
    /// The metric is one root field's part of a family, which `fields` encodes.
    OfOneField,
}

fn family(metric: Metric) -> Family {
    let histogram = |help| Family::Histogram { help };
    let counter = |label_name, help| Family::Counter { label_name, help };
    match metric {
        Metric::RequestTime => histogram("Time to answer a GraphQL request over HTTP."),
        Metric::ExpiryLag => histogram("Time from an order's deadline to the return of its stock."),
        Metric::MergeDelay => histogram("Time from accepting a merge to applying it."),
        Metric::FieldTime(_) | Metric::FieldErrors(_) => Family::OfOneField,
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
        Metric::PublicAnswers => counter("source", "Answers to public queries."),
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
fn series_at_start() -> Totals {
    fn zeros(labels: &[impl Label]) -> ByLabel {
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

pub fn read(stats: &Stats) -> Totals {
    let mut totals = series_at_start();
    for (name, total) in stats.totals() {
        totals.entry(name.metric).or_default().insert(name.label, total);
    }
    totals
}

pub fn encode(totals: &Totals, out: &mut DescriptorEncoder) -> fmt::Result {
    for (metric, by_label) in totals {
        let name = metric.to_string().replace('.', "_");
        match family(*metric) {
            Family::Histogram { help } => {
                let histogram = out.encode_descriptor(&name, help, None, MetricType::Histogram)?;
                encode_histogram(histogram, by_label)?;
            }
            Family::Counter { label_name, help } => {
                let mut counters = out.encode_descriptor(&name, help, None, MetricType::Counter)?;
                for (label, total) in by_label {
                    ConstCounter::new(*total)
                        .encode(counters.encode_family(&[(label_name, *label)])?)?;
                }
            }
            Family::OfOneField => {}
        }
    }
    Ok(())
}

pub fn encode_histogram(mut out: MetricEncoder, by_label: &ByLabel) -> fmt::Result {
    let total = |label: &str| by_label.get(label).copied().unwrap_or(0);
    let buckets = Vec::from_iter(
        BUCKETS.iter().map(|bucket| (bucket.max_seconds, total(bucket.count_label))),
    );
    let count = buckets.iter().map(|(_, count)| count).sum();
    let sum_seconds = total(SUM_MICROS) as f64 / 1e6;
    out.encode_histogram::<NoLabelSet>(sum_seconds, count, &buckets, None)
}
