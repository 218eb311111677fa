//! The pages of payments that an admin must act on: refunds that are due, and disputes.

use crate::{
    api::admin::{order_filter::PaymentList, prelude::*},
    domain::{
        order::Order,
        payment::{PaymentHistory, PaymentStatus},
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
