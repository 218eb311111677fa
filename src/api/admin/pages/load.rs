//! The page that shows which work the instances have slowed or refused, and why.

use crate::{
    api::admin::prelude::*,
    infra::{
        gate::{Bottleneck, Lane},
        stats::{History, PASSWORD_CHECKS, WatcherCap},
    },
    ops::instances::{self, Instance},
};

/// The kinds of work in the order in which they are served, by their labels in the statistics.
fn kinds_of_work() -> [RateLine<&'static str>; 5] {
    [
        RateLine { label: Lane::Orders.into(), name: "Orders and your server", color: Color::Bad },
        RateLine { label: Lane::Buys.into(), name: "Checkouts and buys", color: Color::Warn },
        RateLine { label: Lane::Reads.into(), name: "Reads", color: Color::Accent },
        RateLine { label: Lane::Pushes.into(), name: "Pushes to watchers", color: Color::Muted },
        RateLine { label: PASSWORD_CHECKS, name: "Password checks", color: Color::Good },
    ]
}

#[derive(Template)]
#[template(path = "admin/load.html")]
struct LoadPage<'a> {
    request: &'a AdminRequest,
    history: &'a History,
    charts: [Chart; 2],
    causes: Vec<Cause>,
    instances: Vec<Instance>,
}

/// A reason for which work was slowed or refused.
struct Cause {
    name: &'static str,
    count: i64,
    remedy: &'static str,
}

pub async fn show(request: AdminRequest) -> Reply {
    let request = &request;
    let metrics = [
        Metric::Shed,
        Metric::Slowed,
        Metric::Bottleneck,
        Metric::RateLimited,
        Metric::RequestTime,
        Metric::Pushes,
        Metric::SlowedRounds,
        Metric::SocketsRefused,
        Metric::SubscriptionsRefused,
    ];
    let (history, mut instances) =
        tokio::try_join!(request.history(&metrics), instances::list(&request.app.db))?;
    let history = &history;
    instances.retain(|instance| !instance.is_silent());
    let work = kinds_of_work();
    let charts = [
        Chart::of_rate_lines(request, history, "Slowed", Metric::Slowed, &work[..4]),
        Chart::of_rate_lines(request, history, "Refused", Metric::Shed, &work),
    ];
    request.show(LoadPage { request, history, charts, causes: causes(history), instances })
}

/// Lists the causes that occurred, the most frequent first.
fn causes(history: &History) -> Vec<Cause> {
    let watchers_refused = |cap: WatcherCap| {
        history.sum_of(&[Metric::SocketsRefused, Metric::SubscriptionsRefused], &[cap]).total()
    };
    let mut causes = vec![
        Cause {
            name: "The processor was busy",
            count: history.total(Metric::Bottleneck, Bottleneck::Processor),
            remedy: "Add instances or cores.",
        },
        Cause {
            name: "Earlier requests had not finished",
            count: history.total(Metric::Bottleneck, Bottleneck::MaxRequests),
            remedy: "As many were running as RUSHCART_MAX_REQUESTS allows. Most of those wait for \
                     Postgres or Redis, so look at the servers' load and at locked rows first.",
        },
        Cause {
            name: "Too many passwords waited to be checked",
            count: history.total(Metric::Shed, PASSWORD_CHECKS),
            remedy: "Add instances, or have shoppers sign in before the sale.",
        },
        Cause {
            name: "An instance had no room for a socket or a subscription",
            count: watchers_refused(WatcherCap::InstanceFull),
            remedy: "Add instances.",
        },
        Cause {
            name: "One address had too many sockets or subscriptions",
            count: watchers_refused(WatcherCap::AddressFull),
            remedy: "Nothing, unless RUSHCART_TRUSTED_PROXIES lacks your proxy.",
        },
        Cause {
            name: "A large audience got its updates less often",
            count: history.sum(&[Metric::SlowedRounds]).total(),
            remedy: "Nothing. Each watcher skips ahead to the latest state.",
        },
        Cause {
            name: "A caller passed a rate limit",
            count: history.sum(&[Metric::RateLimited]).total(),
            remedy: "Nothing, unless many shoppers share one address.",
        },
    ];
    causes.retain(|cause| cause.count > 0);
    causes.sort_by_key(|cause| -cause.count);
    causes
}
