//! Compares what the clients were told with what the shop has stored, once the traffic has ended.

use std::collections::BTreeMap;

use super::products::{FOR_CARTS, MUG, ON_SALE};
use super::{Traffic, guests, regular};
use crate::faults::record::{Lines, Order, Visit};
use crate::{cache, support::*};

const END_SALE: &str = "mutation($id: ID!) { seckillEnd(id: $id) { userErrors { code } } }";
const STOCK_LEVEL: &str =
    "query($sku: String!) { stockLevel(sku: $sku) { onHand reserved available } }";

const UNFINISHED_WORK: &str =
    "SELECT (SELECT count(*) FROM orders WHERE status = 'PENDING_PAYMENT')
    + (SELECT count(*) FROM seckills WHERE stopped AND NOT closed)
    + (SELECT count(*) FROM cart_merges WHERE resend_at IS NOT NULL)
    + (SELECT count(*) FROM outbox)";

const ORDERS_ENDED_AGAINST_DEADLINE: &str = "SELECT count(*) FROM orders
    WHERE status = 'EXPIRED' AND ended_at < expires_at
       OR status = 'CANCELLED' AND ended_at >= expires_at";

const UNEXPECTED_DEAD_LETTERS: &str = "SELECT count(*) FROM dead_letters WHERE body <> 'garbage'";

const STORED_CART_LINES: &str =
    "SELECT subject, line->>'sku' AS sku, sum((line->>'quantity')::integer) AS units
    FROM carts JOIN customers ON id = customer_id, jsonb_array_elements(lines) AS line
    GROUP BY subject, sku";

const STORED_ORDERS: &str = "SELECT subject, orders.id::text, status, currency,
        (SELECT count(*) FROM payments WHERE order_id = orders.id) AS payment_count,
        (SELECT jsonb_object_agg(sku, units)::text FROM (
            SELECT sku, sum(quantity) AS units FROM order_lines WHERE order_id = orders.id GROUP BY sku
        ) AS by_sku) AS lines
    FROM orders JOIN customers ON customers.id = customer_id WHERE subject IS NOT NULL
    ORDER BY orders.id::text";

impl Traffic<'_> {
    /// Runs every final check. Returns their complaints, and those collected while the traffic ran.
    pub(super) async fn check(&self) -> Vec<String> {
        self.wait_for_draws().await;
        // The flood and the waiters share a sale, which stays open until they have been checked.
        self.finish_work(self.draw_ids().iter().chain([&self.sale_id])).await;
        self.check_flood().await;
        self.check_waiters().await;
        self.finish_work([&self.waitlist.sale_id]).await;

        self.check_draws().await;
        let mut visits = self.visits.take();
        visits.push(self.regular.replace(Visit::new(self.app, regular::SUBJECT.into())));
        self.check_visits(&mut visits).await;
        self.check_refunds().await;
        self.check_parcels().await;
        self.check_stock(&visits).await;
        self.check_tracking().await;
        let guests = self.guest_visits.take();
        self.check_guests(&guests).await;
        self.check_warehouse(guests::units_paid_for(&guests)).await;
        self.check_limits().await;
        self.check_erasures().await;
        self.check_hunts().await;
        self.check_events().await;
        self.check_undone_merges().await;
        self.expect_none(
            "orders that ended on the wrong side of their deadline",
            ORDERS_ENDED_AGAINST_DEADLINE,
        )
        .await;
        self.expect_none("good messages that became dead letters", UNEXPECTED_DEAD_LETTERS).await;
        self.check_audit(&guests).await;

        println!("  checked {} visits and {} answers", visits.len(), self.caller.answers.get());
        [self.caller.unexpected_errors.take(), self.complaints.take()].concat()
    }

    /// Checks that the cache's defences still work after the faults: 200 concurrent reads of an
    /// uncached product and of unknown SKUs must cause few queries. Returns a complaint otherwise.
    pub async fn check_cold_cache(&self) -> Option<String> {
        cache::complete_filter(self.app).await;
        for key in cache::entry_keys(self.app, MUG.sku).await {
            redis::Cmd::del(key).exec_async(&mut self.app.redis().await).await.unwrap();
        }
        let guest = self.app.guest();
        let loads_before = cache::loads(self.app).await;
        let query = "query($sku: String!) { product(sku: $sku) { sku } }";
        let skus = (0..100).flat_map(|_| [MUG.sku.into(), unique("missing")]);
        in_parallel(skus.map(|sku| self.caller.call(&guest, query, json!({ "sku": sku })))).await;
        let loads = cache::loads(self.app).await - loads_before;
        (loads > 40).then(|| format!("200 reads of a cold cache cost {loads} statements"))
    }

    /// Complains unless the query counts no row. `what` names the rows.
    pub(super) async fn expect_none(&self, what: &str, count_query: &str) {
        self.complaints.compare(what, 0, self.app.count(count_query).await);
    }

    /// Ends these sales, and waits for all background work. Once that is done for every sale,
    /// anything still reserved has leaked.
    async fn finish_work(&self, sale_ids: impl IntoIterator<Item = &String>) {
        for sale_id in sale_ids {
            self.caller.call(&self.admin, END_SALE, json!({ "id": sale_id })).await.accepted();
        }
        eventually_eq(async || self.app.count(UNFINISHED_WORK).await, 0).await;
    }

    /// Checks each customer's ticket, cart and orders. By now no fault excuses an old cart.
    async fn check_visits(&self, visits: &mut [Visit]) {
        let mut stored_carts = self.stored_carts_by_subject().await;
        let mut stored_orders = self.stored_orders_by_subject().await;
        for visit in visits {
            self.check_ticket(visit).await;
            visit.orders.sort();
            let Visit { subject, client, cart, orders, .. } = &*visit;

            let stored = stored_carts.remove(subject).unwrap_or_default();
            self.complaints.compare(&format!("{subject}'s stored cart"), cart, &stored);
            let shown = self.read_cart(client).await;
            self.complaints.compare(&format!("{subject}'s cart as shown"), cart, &shown);
            let stored = stored_orders.remove(subject).unwrap_or_default();
            self.complaints.compare(&format!("{subject}'s orders"), orders, &stored);
        }
    }

    /// Checks that each product has what it began with, less what was paid for and not given back.
    async fn check_stock(&self, visits: &[Visit]) {
        let orders = visits.iter().flat_map(|visit| &visit.orders);
        let paid = Vec::from_iter(orders.filter(|order| order.is_paid()));
        for product in FOR_CARTS.into_iter().chain(ON_SALE) {
            let sold: i64 = paid.iter().filter_map(|order| order.lines.get(product.sku)).sum();
            let left = product.initial_stock - sold + self.restocked_units(product.sku);
            let expected = json!({ "onHand": left, "reserved": 0, "available": left });
            let found =
                self.caller.call(&self.admin, STOCK_LEVEL, json!({ "sku": product.sku })).await;
            self.complaints.compare(product.sku, expected, found);
        }
    }

    async fn stored_carts_by_subject(&self) -> BTreeMap<String, Lines> {
        let mut carts = BTreeMap::<String, Lines>::new();
        for row in self.app.postgres().await.query(STORED_CART_LINES, &[]).await.unwrap() {
            carts.entry(row.get("subject")).or_default().insert(row.get("sku"), row.get("units"));
        }
        carts
    }

    async fn stored_orders_by_subject(&self) -> BTreeMap<String, Vec<Order>> {
        let mut orders = BTreeMap::<String, Vec<Order>>::new();
        for row in self.app.postgres().await.query(STORED_ORDERS, &[]).await.unwrap() {
            orders.entry(row.get("subject")).or_default().push(Order {
                id: row.get("id"),
                lines: serde_json::from_str(row.get("lines")).unwrap(),
                currency: row.get::<_, &str>("currency").parse().unwrap(),
                status: row.get("status"),
                payment_count: row.get("payment_count"),
            });
        }
        orders
    }
}
