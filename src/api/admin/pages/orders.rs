//! The pages of orders: the unpaid ones by deadline, all of them with a filter, and one in full.

use axum::{http::StatusCode, response::IntoResponse};

use crate::{
    api::admin::{
        format::share,
        order_filter::{OrderTime, STATUSES},
        prelude::*,
    },
    domain::{
        order::{Note, Order, Status, StuckOrder, TimelineEntry, TimelineEvent, Unpaid},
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
    /// Whether the search may have missed orders that wait to be indexed.
    may_have_missed: bool,
}

impl AllPage<'_> {
    /// The number that was searched for, if it may be an order's and has found other orders too,
    /// as a postcode does.
    fn ambiguous_number(&self) -> Option<&str> {
        let has_several = self.orders.as_ref().is_ok_and(|page| page.items.len() > 1);
        let is_number = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit());
        self.request.input.filled("q").filter(|text| has_several && is_number(text))
    }
}

pub async fn all(request: AdminRequest) -> Reply {
    let filter = request.order_filter().await;
    let search = filter.as_ref().ok().and_then(|filter| filter.search.as_ref());
    let may_have_missed = search.is_some_and(|matches| !matches.is_complete);
    let orders = match filter {
        Ok(filter) => Ok(request.app.orders.page(filter, request.page("after")?).await?),
        Err(mistake @ (Error::User(_) | Error::BadRequest(_))) => Err(mistake.to_string()),
        Err(error) => return Err(error.into()),
    };
    let status = if orders.is_ok() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
    Ok((status, request.show(AllPage { request: &request, orders, may_have_missed })?)
        .into_response())
}

#[derive(Template)]
#[template(path = "admin/order.html")]
struct OrderPage<'a> {
    request: &'a AdminRequest,
    order: Order,
    timeline: Vec<TimelineEntry>,
    notes: Vec<Note>,
    is_a_guests: bool,
}

pub async fn one(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let orders = &request.app.orders;
    let (timeline, notes, is_a_guests) = tokio::try_join!(
        orders.timeline(order.id),
        orders.notes(order.id),
        orders.is_a_guests(&order),
    )?;
    request.show(OrderPage { request: &request, order, timeline, notes, is_a_guests })
}
