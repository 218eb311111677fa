//! Compares what the clients were told with what the shop has stored.

use std::collections::BTreeMap;
use std::fmt::Debug;

use super::{STOCK, Traffic};
use crate::faults::record::{Lines, Order, Visit, lines_of};
use crate::{cache, support::*};

const IN_FLIGHT: &str = "SELECT (SELECT count(*) FROM orders WHERE status = 'PENDING_PAYMENT')
    + (SELECT count(*) FROM seckills WHERE NOT closed)
    + (SELECT count(*) FROM cart_merges WHERE resend_at IS NOT NULL)
    + (SELECT count(*) FROM outbox)";

const UNTIMELY: &str =
    "SELECT count(*) FROM orders WHERE status = 'EXPIRED' AND ended_at < expires_at
    OR status = 'CANCELLED' AND ended_at >= expires_at";

const CARTS: &str = "SELECT subject, line->>'sku', (line->>'quantity')::bigint
    FROM carts JOIN customers ON id = customer_id, jsonb_array_elements(lines) AS line";

const ORDERS: &str = "SELECT subject, orders.id::text, status,
        (SELECT count(*) FROM payments WHERE order_id = orders.id),
        (SELECT jsonb_object_agg(sku, quantity)::text FROM order_lines WHERE order_id = orders.id)
    FROM orders JOIN customers ON customers.id = customer_id WHERE subject IS NOT NULL
    ORDER BY orders.id::text";

#[derive(Default)]
pub struct Complaints(Vec<String>);

impl Complaints {
    pub fn compare<T: PartialEq + Debug>(&mut self, what: &str, expected: T, found: T) {
        if expected != found {
            self.0.push(format!("{what}: expected {expected:?}, found {found:?}"));
        }
    }
}

impl Traffic<'_> {
    /// Ends the sales and lets all work finish, so that whatever remains is stranded.
    pub async fn check(&self) -> Vec<String> {
        let end = "mutation($id: ID!) { seckillEnd(id: $id) { userErrors { code } } }";
        let mut complaints = Complaints::default();
        self.check_waiters(&mut complaints).await;
        for sale in self.draw_ids().iter().chain([&self.sale, &self.waitlist.sale]) {
            self.caller.insist(&self.admin, end, json!({ "id": sale })).await.accepted();
        }
        eventually_eq(async || self.app.count(IN_FLIGHT).await, 0).await;

        complaints.0.extend(self.caller.errors.take());
        self.check_draws(&mut complaints).await;
        let mut visits = self.visits.take();
        visits.push(self.regular.replace(Visit::new(self.app, "regular".into())));
        let (mut carts, mut orders) = self.stored().await;
        let mut sold = Lines::new();
        for visit in &mut visits {
            self.settle_ticket(visit, &mut complaints).await;
            let Visit { subject, client, cart, orders: told, .. } = visit;
            let shown =
                self.caller.insist(client, "{ cart { lines { sku quantity } } }", json!({})).await;
            complaints.compare(
                &format!("{subject}'s stored cart"),
                &*cart,
                &carts.remove(subject).unwrap_or_default(),
            );
            complaints.compare(&format!("{subject}'s cart as shown"), &*cart, &lines_of(&shown));
            told.sort();
            complaints.compare(
                &format!("{subject}'s orders"),
                &*told,
                &orders.remove(subject).unwrap_or_default(),
            );
            for (sku, units) in
                told.iter().filter(|order| order.status == "PAID").flat_map(|order| &order.lines)
            {
                *sold.entry(sku.clone()).or_default() += units;
            }
        }
        complaints.0.extend(self.check_refunds().await);
        let restocked = self.restocked();
        for (sku, at_first) in STOCK {
            let left = at_first - sold.get(sku).unwrap_or(&0) + restocked.get(sku).unwrap_or(&0);
            let expected = json!({ "onHand": left, "reserved": 0, "available": left });
            let level =
                "query($sku: String!) { stockLevel(sku: $sku) { onHand reserved available } }";
            complaints.compare(
                sku,
                expected,
                self.caller.insist(&self.admin, level, json!({ "sku": sku })).await,
            );
        }
        let bought = self.check_guests(&mut complaints).await;
        self.check_warehouse(bought, &mut complaints).await;
        self.check_erasures(&mut complaints).await;
        self.check_undone_merges(&mut complaints).await;
        complaints.compare(
            "orders that ended on the wrong side of their deadline",
            0,
            self.app.count(UNTIMELY).await,
        );

        let dead_letters =
            self.app.count("SELECT count(*) FROM dead_letters WHERE body <> 'garbage'");
        complaints.compare("good messages that became dead letters", 0, dead_letters.await);
        let audit = self.app.run(&["audit"]).await;
        // The audit is right to report what Redis has that is out of date. The checks above have made
        // sure that no guest's lines were ordered twice, and that no customer is shown an old cart.
        let is_expected = |line: &str| match line.split_once(": ") {
            Some(("guest-cart", _)) => self.guest_carts_at_risk.get(),
            Some(("cart-copy" | "product-copy", _)) => {
                self.guest_carts_at_risk.get() || self.repairs_at_risk.get()
            }
            _ => false,
        };
        let is_excused = !audit.stdout.is_empty() && audit.stdout.lines().all(is_expected);
        if !audit.status.success() && !is_excused {
            complaints.0.push(format!("audit: {}{}", audit.stdout, audit.stderr));
        }
        println!("  checked {} visits and {} answers", visits.len(), self.caller.answers.get());
        complaints.0
    }

    /// After all that has happened, a crowd that asks for a cold product, and for missing ones, still
    /// costs Postgres next to nothing.
    pub async fn check_cold_cache(&self) -> Option<String> {
        cache::complete_filter(self.app).await;
        for entry in cache::entry_keys(self.app, "MUG").await {
            redis::Cmd::del(entry).exec_async(&mut self.app.redis().await).await.unwrap();
        }
        let (guest, before) = (self.app.guest(), cache::loads(self.app).await);
        let query = "query($sku: String!) { product(sku: $sku) { sku } }";
        let skus = (0..100).flat_map(|_| ["MUG".into(), unique("missing")]);
        in_parallel(skus.map(|sku| self.caller.insist(&guest, query, json!({ "sku": sku })))).await;
        let loads = cache::loads(self.app).await - before;
        (loads > 40).then(|| format!("200 reads of a cold cache cost {loads} statements"))
    }

    /// A ticket must end, and must never go back on a verdict.
    async fn settle_ticket(&self, visit: &mut Visit, complaints: &mut Complaints) {
        let Some((sku, seen)) = &visit.ticket else { return };
        let query = "query($id: ID!) { seckillTicket(id: $id) { id status order { id } } }";
        let ticket = self.caller.insist(&visit.client, query, json!({ "id": seen.id() })).await;
        match (seen["status"].text(), ticket["status"].text()) {
            ("CONFIRMED" | "REJECTED", _) => complaints.compare("a verdict", seen, &ticket),
            (_, "CONFIRMED") => {
                let lines = Lines::from([((*sku).into(), 1)]);
                visit.orders.push(Order::unpaid(ticket["order"].id(), lines));
            }
            (_, status) => complaints.compare("a ticket without an order", "REJECTED", status),
        }
    }

    /// Carts and orders by customer, straight from Postgres.
    async fn stored(&self) -> (BTreeMap<String, Lines>, BTreeMap<String, Vec<Order>>) {
        let postgres = self.app.postgres().await;
        let (mut carts, mut orders) = (BTreeMap::<_, Lines>::new(), BTreeMap::<_, Vec<_>>::new());
        for row in postgres.query(CARTS, &[]).await.unwrap() {
            carts.entry(row.get(0)).or_default().insert(row.get(1), row.get(2));
        }
        for row in postgres.query(ORDERS, &[]).await.unwrap() {
            let lines = serde_json::from_str(row.get(4)).unwrap();
            let order = Order { id: row.get(1), status: row.get(2), payments: row.get(3), lines };
            orders.entry(row.get(0)).or_default().push(order);
        }
        (carts, orders)
    }
}
