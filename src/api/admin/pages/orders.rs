//! The pages of orders: the unpaid ones by deadline, all of them with a filter, and one in full.

use axum::{http::StatusCode, response::IntoResponse};

use crate::{
    api::admin::{
        format::share,
        order_filter::{OrderTime, STATUSES},
        prelude::*,
    },
    domain::{
        order::{Order, Status, StuckOrder, TimelineEntry, TimelineEvent, Unpaid},
        payment::PaymentStatus,
    },
    infra::stats::History,
};

const MAX_STUCK_SHOWN: i64 = 25;

/// The chart of how many orders were placed, were paid and expired.
pub fn outcomes(request: &AdminRequest, history: &History) -> Chart {
    let lines = [
        RateLine { label: TimelineEvent::Created, name: "Placed", color: Color::Accent },
        RateLine { label: TimelineEvent::Paid, name: "Paid", color: Color::Good },
        RateLine { label: TimelineEvent::Expired, name: "Expired", color: Color::Warn },
    ];
    Chart::of_rate_lines(request, history, "Orders", Metric::Order, &lines)
}

#[derive(Template)]
#[template(path = "admin/orders_unpaid.html")]
struct UnpaidPage<'a> {
    request: &'a AdminRequest,
    history: &'a History,
    charts: [Chart; 2],
    unpaid: Unpaid,
    stuck: Vec<StuckOrder>,
    orders: Page<Order>,
}

impl UnpaidPage<'_> {
    /// The share of paid orders among those that were paid or expired.
    fn paid_share(&self) -> Option<f64> {
        let paid = self.history.total(Metric::Order, TimelineEvent::Paid);
        share(paid, paid + self.history.total(Metric::Order, TimelineEvent::Expired))
    }
}

pub async fn unpaid(request: AdminRequest) -> Reply {
    let request = &request;
    let app = &request.app;
    let (history, unpaid, stuck, orders) = tokio::try_join!(
        request.history(&[Metric::Order, Metric::ExpiryLag]),
        app.orders.unpaid(),
        app.orders.stuck(MAX_STUCK_SHOWN),
        app.orders.by_deadline(request.page("after")?),
    )?;
    let history = &history;
    let charts = [
        outcomes(request, history),
        Chart::of_durations(request, history, "Expiry lag", Metric::ExpiryLag),
    ];
    request.show(UnpaidPage { request, history, charts, unpaid, stuck, orders })
}

#[derive(Template)]
#[template(path = "admin/orders_all.html")]
struct AllPage<'a> {
    request: &'a AdminRequest,
    /// The orders, or what is wrong with the filter.
    orders: Result<Page<Order>, String>,
}

pub async fn all(request: AdminRequest) -> Reply {
    let orders = match request.order_filter().await {
        Ok(filter) => Ok(request.app.orders.page(filter, request.page("after")?).await?),
        Err(mistake @ Error::User(_)) => Err(mistake.to_string()),
        Err(error) => return Err(error.into()),
    };
    let status = if orders.is_ok() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
    Ok((status, request.show(AllPage { request: &request, orders })?).into_response())
}

#[derive(Template)]
#[template(path = "admin/order.html")]
struct OrderPage<'a> {
    request: &'a AdminRequest,
    order: Order,
    timeline: Vec<TimelineEntry>,
}

pub async fn one(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let timeline = request.app.orders.timeline(order.id).await?;
    request.show(OrderPage { request: &request, order, timeline })
}
