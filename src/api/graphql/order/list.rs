//! Lists of orders: a customer's own, and all orders for an admin.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    fulfillment::FulfillmentStatus,
    types::{Order, OrderStatus},
};
use crate::{
    api::graphql::{
        answer_size,
        context::{admin, caller, customer_named, shop},
        scalars::{DateTime, id_or_nil},
        shared::{PageInfo, page_cost},
    },
    common::{attribute, error::Result, time::Period},
    domain::order::{self, Filter, OrderSearch},
    infra::db::page::{Page, PageRequest},
};

/// One page of a list.
#[derive(SimpleObject)]
struct OrderConnection {
    nodes: Vec<Order>,
    page_info: PageInfo,
    /// Where to resume when polling for changes. Set on the first page of an `allOrders` query that
    /// has `updatedFrom`. After reading the last page, pass it as the next `updatedFrom`, and you
    /// miss no change.
    next_updated_from: Option<DateTime>,
}

impl From<Page<order::Order>> for OrderConnection {
    fn from(page: Page<order::Order>) -> Self {
        let page_info = (&page).into();
        Self {
            nodes: page.items.into_iter().map(Order).collect(),
            page_info,
            next_updated_from: None,
        }
    }
}

fn attribute_bytes(order: &order::Order) -> usize {
    let of_lines = order.lines.iter().flat_map(|line| [&line.attributes, &line.options]);
    of_lines.chain([&order.attributes]).map(|list| attribute::text_bytes(list)).sum()
}

#[derive(Default)]
pub struct OrderListQuery;

#[Object]
impl OrderListQuery {
    /// The customer's own orders, newest first.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    async fn orders(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<OrderConnection> {
        let customer = caller(ctx).customer()?.id;
        let request = PageRequest::new(first, after.as_deref())?;
        let page = shop(ctx).orders.page_of(customer, request).await?;
        // Orders are loaded whole, so their lines and attributes count even if they are not
        // selected.
        let lines = page.items.iter().map(|order| order.lines.len()).sum();
        let text_bytes = page.items.iter().map(attribute_bytes).sum();
        answer_size::count(ctx, lines, text_bytes).await?;
        Ok(page.into())
    }

    /// Admin only. Lists the orders that match every filter, newest first. They are sorted by
    /// `updatedAt` if `updatedFrom` is given, else by `paidAt` if `paidFrom` or `paidBefore` is
    /// given, else by `createdAt`.
    #[graphql(complexity = "page_cost(first, child_complexity)")]
    #[expect(clippy::too_many_arguments, reason = "they are the field's arguments")]
    async fn all_orders(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        status: Option<OrderStatus>,
        #[graphql(desc = "Inclusive.")] created_from: Option<DateTime>,
        #[graphql(desc = "Exclusive.")] created_before: Option<DateTime>,
        #[graphql(desc = "Inclusive.")] paid_from: Option<DateTime>,
        #[graphql(desc = "Exclusive.")] paid_before: Option<DateTime>,
        #[graphql(desc = "Inclusive. To follow changes, pass the last `nextUpdatedFrom`.")]
        updated_from: Option<DateTime>,
        number: Option<String>,
        #[graphql(desc = "The `Customer.id` as this key sees it.")] customer_id: Option<ID>,
        seckill_id: Option<ID>,
        fulfillment_status: Option<FulfillmentStatus>,
        #[graphql(desc = "An order's number or id, or the reference of a payment, a refund or a \
                          parcel. With the `orders` or the `customers` scope, also an email, a \
                          name, a phone number, a postcode or a tracking number. Up to 255 \
                          characters.")]
        search: Option<String>,
    ) -> Result<OrderConnection> {
        admin(ctx)?;
        let orders = &shop(ctx).orders;
        let request = PageRequest::new(first, after.as_deref())?;
        let search = search.unwrap_or_default();
        let search = OrderSearch::new(&search, caller(ctx).sees_personal_data())?;
        // This time is read before the search and the first page, so that the pages hold every
        // change before it.
        let next_updated_from = match (updated_from, after) {
            (Some(_), None) => Some(orders.settled_until().await?.into()),
            _ => None,
        };
        let filter = Filter {
            search: match search {
                Some(search) => Some(orders.search(&shop(ctx).accounts, &search).await?),
                None => None,
            },
            // Text that is not a number becomes 0, which matches no order.
            number: number.map(|number| number.parse().unwrap_or_default()),
            customer_id: customer_id.map(|id| customer_named(ctx, &id)),
            seckill_id: seckill_id.as_ref().map(id_or_nil),
            discount_code: None,
            status: status.map(Into::into),
            fulfillment_status: fulfillment_status.map(Into::into),
            due_in_doubt: false,
            created: period(created_from, created_before),
            paid: period(paid_from, paid_before).if_bounded(),
            updated_from: updated_from.map(|time| time.0),
        };
        Ok(OrderConnection { next_updated_from, ..orders.page(filter, request).await?.into() })
    }
}

fn period(from: Option<DateTime>, before: Option<DateTime>) -> Period {
    Period { from: from.map(|time| time.0), before: before.map(|time| time.0) }
}
