//! The dashboard's first page, which says whether anything is wrong and sums up the other pages.

use strum::VariantArray;

use super::{cache, merges, orders, seckills};
use crate::{
    api::admin::{
        attention::{self, Alert},
        format::Mebibytes,
        prelude::*,
    },
    common::error::ErrorCode,
    domain::{
        order::{Order, Unpaid},
        seckill::SaleSummary,
    },
    infra::{
        cache::CacheName,
        db::page::PageRequest,
        stats::{CacheEvent, History, Series},
    },
    ops::instances::{self, Instance},
};

const ORDERS_SHOWN: i32 = 5;
const SALES_SHOWN: usize = 3;

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct OverviewPage<'a> {
    request: &'a AdminRequest,
    history: &'a History,
    alerts: Vec<Alert>,
    requests: Series,
    errors: Series,
    hit_rate: Option<f64>,
    carts_merged: i64,
    charts: [Chart; 4],
    sales: Vec<SaleSummary>,
    unpaid: Unpaid,
    expiring: Vec<Order>,
    instances: Vec<Instance>,
}

pub async fn show(request: AdminRequest) -> Reply {
    let request = &request;
    let app = &request.app;
    let own_metrics = [
        Metric::RequestTime,
        Metric::GraphqlErrors,
        Metric::Merge,
        Metric::Order,
        Metric::Shed,
        Metric::Cache(CacheEvent::Shed),
    ];
    let metrics = [own_metrics.as_slice(), cache::READ_METRICS].concat();
    let (history, instances, mut sales, unpaid) = tokio::try_join!(
        request.history(&metrics),
        instances::list(&app.db),
        seckills::open(request),
        app.orders.unpaid(),
    )?;
    let history = &history;
    let soonest = PageRequest::new(Some(ORDERS_SHOWN), None)?;
    let (alerts, expiring) = tokio::try_join!(
        attention::gather(request, &instances, &sales, history),
        app.orders.by_deadline(soonest),
    )?;
    sales.truncate(SALES_SHOWN);

    let requests = history.recorded(Metric::RequestTime);
    let errors = history.sum_of(&[Metric::GraphqlErrors], &ErrorCode::OUR_FAULT);
    let traffic = Chart::new(request, history, "Requests", Unit::Rate)
        .with_rate("Requests", Color::Accent, history, &requests)
        .with_rate("Errors", Color::Bad, history, &errors);
    let cache_reads = cache::Reads::of(history, CacheName::VARIANTS);
    request.show(OverviewPage {
        charts: [
            traffic,
            Chart::of_durations(request, history, "Latency", Metric::RequestTime),
            orders::outcomes(request, history),
            cache_reads.hit_rate_chart(request, history, "Cache hit rate"),
        ],
        hit_rate: cache_reads.hit_rate(),
        carts_merged: merges::count_applied(history),
        expiring: expiring.items,
        request,
        history,
        alerts,
        requests,
        errors,
        sales,
        unpaid,
        instances,
    })
}
