//! The commonest reads: one order, and a page of a customer's own. Those that arrive together
//! share their queries, so a crowd takes only a few connections.
//!
//! A batch takes no lock. A request that gets an overdue order waits for that order's lock by
//! itself afterwards, and so holds up nobody else.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, Utc};
use diesel::sql_types::{BigInt, Timestamptz, Uuid};

use super::{
    list::OrderKey,
    load::{Loaded, load},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId},
        time::Timestamp,
    },
    domain::order::{Access, Order, Orders},
    infra::{
        Infra,
        batcher::Batch,
        db::{
            Conn,
            page::{Page, PageRequest},
            prelude::*,
            statement,
        },
        halving::{Blame, Halving},
    },
};

/// About the most orders that one batch reads.
const MAX_ORDERS: usize = 500;

impl Orders {
    pub async fn get(&self, access: &Access, id: OrderId) -> Result<Option<Order>> {
        let reader = if access.admin().is_some() { Reader::Admin } else { Reader::Shopper };
        let stored = self.single_reads.submit(reader, id).await??;
        let order = self.for_reading(stored).await?.pop();
        Ok(order.filter(|order| access.reaches(order.customer.id)))
    }

    /// Reads the order that a shopper's earlier checkout placed, whoever it belongs to now.
    pub(in crate::domain::order) async fn placed_earlier(
        &self,
        id: OrderId,
    ) -> Result<Option<Order>> {
        let stored = self.single_reads.submit(Reader::Shopper, id).await??;
        Ok(self.for_reading(stored).await?.pop())
    }

    /// A customer's own orders, newest first.
    pub async fn page_of(
        &self,
        customer: CustomerId,
        request: PageRequest<OrderKey>,
    ) -> Result<Page<Order>> {
        let StoredPage { keys, stored } =
            self.page_reads.submit((), WantedPage { customer, request }).await??;
        Ok(keys.with_items(self.for_reading(stored).await?))
    }

    async fn for_reading(&self, stored: Loaded) -> Result<Vec<Order>> {
        if !stored.has_overdue() {
            return Ok(stored.orders);
        }
        stored.for_reading(&mut *self.infra.db.conn().await?).await
    }
}

/// Admins have batches of their own, so that the shop's server never queues behind a crowd for an
/// order that it is about to charge.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reader {
    Shopper,
    Admin,
}

pub struct SingleReads(pub Arc<Infra>);

impl Batch for SingleReads {
    type Key = Reader;
    type Request = OrderId;
    type Response = Result<Loaded>;
    const MAX_SIZE: usize = MAX_ORDERS;
    /// With a second batch, a read seldom waits for another's round trip.
    const MAX_RUNNING: usize = 2;

    async fn run(&self, _: Reader, ids: Vec<OrderId>) -> Result<Vec<Result<Loaded>>> {
        let all = OrdersById::load(&*self.0.db.conn().await?, &ids).await?;
        Ok(ids.into_iter().map(|id| all.pick([id])).collect())
    }
}

pub struct WantedPage {
    customer: CustomerId,
    request: PageRequest<OrderKey>,
}

pub struct StoredPage {
    keys: Page<OrderKey>,
    stored: Loaded,
}

pub struct PageReads(pub Arc<Infra>);

impl Batch for PageReads {
    type Key = ();
    type Request = WantedPage;
    type Response = Result<StoredPage>;
    const MAX_SIZE: usize = MAX_ORDERS;
    /// A batch holds few pages, and takes two round trips.
    const MAX_RUNNING: usize = 4;

    fn size_of(wanted: &WantedPage) -> usize {
        wanted.request.limit() as usize
    }

    async fn run(&self, (): (), wanted: Vec<WantedPage>) -> Result<Vec<Result<StoredPage>>> {
        let _permits = self.0.load_limiter.acquire_for_list().await?;
        let mut conn = self.0.db.conn().await?;
        let pages = keys_of(&mut conn, &wanted).await?;
        let all = OrdersById::load(&conn, &Vec::from_iter(pages.iter().flat_map(ids_on))).await?;
        let fill = |keys| Ok(StoredPage { stored: all.pick(ids_on(&keys))?, keys });
        Ok(pages.into_iter().map(fill).collect())
    }
}

fn ids_on(page: &Page<OrderKey>) -> impl Iterator<Item = OrderId> {
    page.items.iter().map(|(_, id)| *id)
}

#[derive(QueryableByName)]
struct KeyRow {
    /// The place in the batch of the page that the order is on, from 0.
    #[diesel(sql_type = BigInt)]
    page: i64,
    #[diesel(sql_type = Timestamptz)]
    created_at: DateTime<Utc>,
    #[diesel(sql_type = Uuid)]
    id: OrderId,
}

/// The sort keys on each of these pages.
async fn keys_of(conn: &mut Conn, wanted: &[WantedPage]) -> Result<Vec<Page<OrderKey>>> {
    let cursors = || wanted.iter().map(|page| page.request.after);
    // The customer is named as a range, so that only `orders_by_customer` has the rows in order.
    // With `=`, the planner may walk through everybody's orders by time, hoping to fill the page.
    let rows: Vec<KeyRow> = statement(
        "SELECT place - 1 AS page, own.created_at, own.id
         FROM unnest($customers::uuid[], $after_times::timestamptz[], $after_ids::uuid[], $limits::bigint[])
                 WITH ORDINALITY AS wanted (customer, after_time, after_id, size, place),
             LATERAL (
                 SELECT created_at, id FROM orders
                 WHERE customer_id >= customer
                   AND (customer_id, created_at, id) < (customer, coalesce(after_time, 'infinity'), after_id)
                 ORDER BY customer_id DESC, created_at DESC, id DESC LIMIT size
             ) AS own
         ORDER BY place, own.created_at DESC, own.id DESC",
    )
    .bind_each("customers", wanted.iter().map(|page| page.customer))
    .bind_each("after_times", cursors().map(|after| after.map(|(Timestamp(at), _)| at)))
    .bind_each("after_ids", cursors().map(|after| after.map(|(_, id)| id).unwrap_or_default()))
    .bind_each("limits", wanted.iter().map(|page| page.request.limit()))
    .load(conn)
    .await?;

    let mut by_page = HashMap::<_, Vec<_>>::new();
    for KeyRow { page, created_at, id } in rows {
        by_page.entry(page).or_default().push((Timestamp(created_at), id));
    }
    let mut pages = Vec::with_capacity(wanted.len());
    for (place, WantedPage { request, .. }) in (0..).zip(wanted) {
        pages.push(request.page(by_page.remove(&place).unwrap_or_default(), |key| *key)?);
    }
    Ok(pages)
}

/// All the orders that a batch has read. Several of its requests may want the same one.
struct OrdersById {
    /// A damaged order has an error here, which only the requests for that order get.
    orders: HashMap<OrderId, Result<Order>>,
    now: DateTime<Utc>,
}

impl OrdersById {
    async fn load(conn: &Conn, ids: &[OrderId]) -> Result<Self> {
        let mut all = Self { orders: HashMap::with_capacity(ids.len()), now: DateTime::default() };
        let mut halving = Halving::of(ids);
        while let Some(part) = halving.next_part() {
            match load(conn, part).await {
                Ok(Loaded { orders, now }) => {
                    all.orders.extend(orders.into_iter().map(|order| (order.id, Ok(order))));
                    all.now = now;
                }
                Err(error) => match halving.blame(&error) {
                    Blame::Outage => return Err(error),
                    Blame::Item { position } => drop(all.orders.insert(ids[position], Err(error))),
                    Blame::Undecided => {}
                },
            }
        }
        Ok(all)
    }

    fn pick(&self, ids: impl IntoIterator<Item = OrderId>) -> Result<Loaded> {
        let found = ids.into_iter().filter_map(|id| self.orders.get(&id));
        Ok(Loaded { orders: found.cloned().collect::<Result<_>>()?, now: self.now })
    }
}
