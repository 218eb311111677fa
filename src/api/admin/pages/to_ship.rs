//! The packers' list: the orders with units that are due, oldest first.

use crate::{api::admin::prelude::*, domain::order::Order};

/// Past this many orders, the page says only that there are more.
const MAX_COUNTED: i64 = 10_000;

#[derive(Template)]
#[template(path = "admin/orders_to_ship.html")]
struct ToShipPage<'a> {
    request: &'a AdminRequest,
    orders: Page<Order>,
    /// How many orders are due, up to one more than [`MAX_COUNTED`].
    due: i64,
    in_doubt: i64,
    shows_only_doubts: bool,
    /// Whether the search ran while some orders were still being indexed.
    may_have_missed: bool,
}

pub async fn show(request: AdminRequest) -> Reply {
    let service = &request.app.orders;
    let filter = request.to_ship_filter().await?;
    let shows_only_doubts = filter.due_in_doubt;
    let may_have_missed = filter.search.as_ref().is_some_and(|matches| !matches.is_complete);
    let (orders, due, in_doubt) = tokio::try_join!(
        service.oldest_first(filter, request.page("after")?),
        service.count_due(MAX_COUNTED + 1),
        service.count_due_in_doubt(),
    )?;
    request.show(ToShipPage {
        request: &request,
        orders,
        due,
        in_doubt,
        shows_only_doubts,
        may_have_missed,
    })
}
