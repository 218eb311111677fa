//! The pages of payments that an admin must act on: refunds that are due, disputes and issues.

use crate::{
    api::admin::{order_filter::PaymentList, prelude::*},
    domain::{
        order::Order,
        payment::{IssueKind, PaymentHistory, PaymentIssue, PaymentStatus},
    },
};

#[derive(Template)]
#[template(path = "admin/orders_refunds.html")]
struct RefundsPage<'a> {
    request: &'a AdminRequest,
    payments: Page<PaymentHistory>,
    /// The orders that the payments are for.
    orders: Vec<Order>,
}

pub async fn refunds(request: AdminRequest) -> Reply {
    let payments = page(&request, PaymentList::RefundsDue).await?;
    let orders = request.app.orders.of_payments(&payments.items).await?;
    request.show(RefundsPage { request: &request, payments, orders })
}

#[derive(Template)]
#[template(path = "admin/orders_disputes.html")]
struct DisputesPage<'a> {
    request: &'a AdminRequest,
    disputed: Page<PaymentHistory>,
    over_refunded: Vec<PaymentHistory>,
    /// The orders that the payments of both lists are for.
    orders: Vec<Order>,
}

pub async fn disputes(request: AdminRequest) -> Reply {
    let (disputed, over_refunded) = tokio::try_join!(
        page(&request, PaymentList::Disputes),
        request.app.payments.over_refunded()
    )?;
    let listed = [disputed.items.as_slice(), over_refunded.as_slice()].concat();
    let orders = request.app.orders.of_payments(&listed).await?;
    request.show(DisputesPage { request: &request, disputed, over_refunded, orders })
}

#[derive(Template)]
#[template(path = "admin/orders_issues.html")]
struct IssuesPage<'a> {
    request: &'a AdminRequest,
    are_dismissed: bool,
    issues: Page<PaymentIssue>,
    /// The orders that the issues concern.
    orders: Vec<Order>,
}

impl IssuesPage<'_> {
    fn order_of(&self, issue: &PaymentIssue) -> Option<&Order> {
        self.orders.iter().find(|order| Some(order.id) == issue.order_id)
    }

    fn has_open_unmatched(&self) -> bool {
        let mut issues = self.issues.items.iter();
        !self.are_dismissed && issues.any(|issue| IssueKind::UNMATCHED.contains(&issue.kind))
    }
}

pub async fn issues(request: AdminRequest) -> Reply {
    let are_dismissed = request.input.filled("dismissed").is_some();
    let issues = request.app.payments.issues(are_dismissed, request.page("after")?).await?;
    let order_ids = Vec::from_iter(issues.items.iter().filter_map(|issue| issue.order_id));
    let orders = request.app.orders.by_ids(&order_ids).await?;
    request.show(IssuesPage { request: &request, are_dismissed, issues, orders })
}

async fn page(request: &AdminRequest, list: PaymentList) -> Result<Page<PaymentHistory>> {
    let filter = request.payment_filter(list).await?;
    request.app.payments.page(filter, request.page("after")?).await
}

impl PaymentHistory {
    /// The payment's order, if it is one of these.
    pub(in crate::api::admin) fn order_among<'a>(&self, orders: &'a [Order]) -> Option<&'a Order> {
        orders.iter().find(|order| Some(order.id) == self.order_id)
    }
}
