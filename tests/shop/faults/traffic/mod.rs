//! Seeded shoppers who fill carts, merge, check out, pay, get refunds, cancel, walk away, join a
//! seckill and enter draws.

mod check;
mod crowds;
mod draws;
mod erasures;
mod guests;
mod merges;
mod refunds;
mod waiters;
mod warehouse;
mod watchers;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use rand::prelude::*;

use self::draws::Draws;
use self::erasures::Leavers;
use self::guests::Guests;
use self::refunds::Refund;
use self::waiters::Waitlist;
use self::watchers::Watchers;
use crate::faults::caller::{Caller, PAUSE};
use crate::faults::record::{Lines, Order, Visit, lines_of};
use crate::{drops::size, refunds::WEBHOOK, support::*};

pub const SHOPPERS: usize = 6;
/// One is scarce, so that some adds and checkouts are refused.
pub const STOCK: [(&str, i64); 5] = [
    ("MUG", 100_000),
    ("TEA", 100_000),
    ("RARE", 25),
    (ON_SALE[0], 100_000),
    (ON_SALE[1], 100_000),
];
const ON_SALE: [&str; 2] = ["CONSOLE-BLACK", "CONSOLE-WHITE"];

/// A shop with the default server timeout and pool, and orders that expire while the test runs.
pub fn shop(builder: Builder) -> Builder {
    builder
        .unset("RUSHCART_SERVER_TIMEOUT")
        .unset("RUSHCART_POOL_SIZE")
        .set("RUSHCART_ORDER_TTL", "2s")
        .set("RUSHCART_GUEST_CHECKOUT", "true")
        .set(WEBHOOK.0, WEBHOOK.1)
}

pub struct Traffic<'a> {
    pub app: &'a TestApp,
    pub caller: Caller<'a>,
    pub admin: Client,
    pub sale: String,
    pub draws: Draws,
    pub waitlist: Waitlist,
    pub visits: RefCell<Vec<Visit>>,
    pub refunds: RefCell<BTreeSet<Refund>>,
    /// A customer whose cart all the shoppers add to at once.
    pub regular: RefCell<Visit>,
    pub guests: Guests,
    pub leavers: Leavers,
    /// Set once Redis has been made to lose data, which may take guest carts with it.
    pub guest_carts_at_risk: Cell<bool>,
    /// Set once RabbitMQ has lost its data, and with it the messages that repair the cache.
    pub repairs_at_risk: Cell<bool>,
    /// Set from a fault of Redis until the shop has recovered. A cart may be shown late meanwhile.
    pub cache_may_lag: Cell<bool>,
    /// Guests whose merge was undone, and what their carts must hold again.
    pub unmerged: RefCell<Vec<(Client, Lines)>>,
    finished: [Cell<u32>; SHOPPERS],
    is_lull: Cell<bool>,
    pub closing: Cell<bool>,
    seed: u64,
}

impl<'a> Traffic<'a> {
    pub async fn new(app: &'a TestApp, seed: u64) -> Self {
        let admin = app.admin().await;
        for (sku, units) in STOCK.into_iter().chain(warehouse::STOCK) {
            admin.create_product(sku, "1", units).await;
        }
        for number in 0..draws::UNITS.len() {
            admin.create_product(&size(number), "1", 100_000).await;
        }
        let items = ON_SALE.map(|sku| json!({ "sku": sku, "price": "1", "quantity": 3 }));
        let sale = admin.seckill_create(json!({ "items": items })).await.accepted();
        let traffic = Self {
            app,
            caller: Caller::new(app).await,
            sale: sale["seckill"].id().into(),
            draws: Draws::default(),
            waitlist: Waitlist::new(app, &admin).await,
            admin,
            visits: RefCell::default(),
            refunds: RefCell::default(),
            regular: Visit::new(app, "regular".into()).into(),
            guests: Guests::default(),
            leavers: Leavers::stock_up(app).await,
            guest_carts_at_risk: Cell::default(),
            repairs_at_risk: Cell::default(),
            cache_may_lag: Cell::default(),
            unmerged: RefCell::default(),
            finished: Default::default(),
            is_lull: Cell::default(),
            closing: Cell::default(),
            seed,
        };
        traffic.open_draw().await;
        traffic
    }

    /// Shops while `meanwhile` runs, and then returns the checker's complaints.
    pub async fn check_after(&self, meanwhile: impl Future<Output = ()>) -> Vec<String> {
        let watchers = Watchers::new(self);
        let work = async {
            let shoppers = join_all((0..SHOPPERS).map(|shopper| self.keep_visiting(shopper)));
            let back_office = async {
                tokio::join!(
                    self.keep_counting(),
                    self.keep_coming_up_short(),
                    self.keep_erasing()
                );
            };
            tokio::join!(shoppers, self.keep_crowding(), back_office, async {
                meanwhile.await;
                self.closing.set(true);
            });
            let complaints = self.check().await;
            watchers.hold_the_latest_state().await;
            complaints
        };
        tokio::select! {
            complaints = work => complaints,
            never = watchers.watch() => match never {},
        }
    }

    /// Waits until each shopper has finished this many more visits.
    pub async fn visits_each(&self, more: u32) {
        let goals = self.finished.each_ref().map(|count| count.get() + more);
        let reached =
            async || self.finished.iter().zip(goals).all(|(count, goal)| count.get() >= goal);
        eventually("every shopper to finish a visit", reached).await;
    }

    /// Whatever is down, requests are answered: a fault lasts until this many were.
    pub async fn keeps_answering(&self) {
        let goal = self.caller.answers.get() + 40;
        eventually("answers during the fault", async || self.caller.answers.get() >= goal).await;
    }

    /// Thins the traffic out meanwhile, which leaves a small machine room to start a server.
    pub async fn lull<T>(&self, work: impl Future<Output = T>) -> T {
        self.is_lull.set(true);
        let outcome = work.await;
        self.is_lull.set(false);
        outcome
    }

    /// The pause between one visit and the next.
    async fn rest(&self, pause: Duration) {
        tokio::time::sleep(pause).await;
        for _ in (0..60).take_while(|_| self.is_lull.get()) {
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// The pause of all other traffic. It also waits for a round of visits, since on a slow machine
    /// that traffic would leave the shoppers little time.
    pub async fn give_way(&self, pause: Duration) {
        let visits = || self.finished.iter().map(Cell::get).sum::<u32>();
        let goal = visits() + SHOPPERS as u32;
        self.rest(pause).await;
        for _ in (0..30).take_while(|_| visits() < goal && !self.closing.get()) {
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub async fn recovers(&self) {
        self.visits_each(1).await;
        for instance in self.caller.instances() {
            let probe = self.app.guest().on(instance);
            let status =
                async || probe.get("/readyz").await.json::<Value>().await.unwrap()["status"].take();
            eventually_eq(status, "ready").await;
        }
        self.cache_may_lag.set(false);
    }

    pub async fn each_running_instance_writes(&self) {
        let add = r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { userErrors { code } } }"#;
        for instance in self.caller.instances() {
            let customer = self.app.customer().on(instance);
            let writes = async || customer.send(add, json!({})).await.error_code().is_none();
            if instance.process().status().is_none() {
                eventually("an instance to write", writes).await;
            }
        }
    }

    /// The shopper reads their own writes, on whichever instance.
    pub async fn look_at_cart(&self, visit: &Visit) {
        let cart = "{ cart { lines { sku quantity } } }";
        let shown = lines_of(&self.caller.insist(&visit.client, cart, json!({})).await);
        if shown != visit.cart
            && !visit.may_see_lag
            && !self.cache_may_lag.get()
            && !self.has_just_lost_redis()
        {
            let Visit { subject, cart, .. } = visit;
            self.caller.complain(format!("{subject}'s cart of {cart:?} was shown as {shown:?}"));
        }
    }

    /// On a busy machine an instance may take Redis for silent, though no fault has struck it.
    fn has_just_lost_redis(&self) -> bool {
        let is_last =
            |log: String| log.lines().rev().take(20).any(|line| line.contains("lost Redis"));
        self.caller.instances().map(Instance::log).into_iter().any(is_last)
    }

    async fn keep_visiting(&self, shopper: usize) {
        let rng = &mut StdRng::seed_from_u64(self.seed * SHOPPERS as u64 + shopper as u64);
        while !self.closing.get() {
            let mut visit =
                Visit::new(self.app, format!("{shopper}-{}", self.finished[shopper].get()));
            visit.may_see_lag = self.cache_may_lag.get();
            if let Some((sku, units)) = self.add(&visit.client, rng).await {
                visit.add(sku, units);
            }
            if rng.random_bool(0.4) {
                self.merge(&mut visit, rng).await;
            }
            if rng.random_bool(0.6) {
                self.check_out(&mut visit, rng).await;
            }
            self.look_at_cart(&visit).await;
            if rng.random_bool(0.4) {
                self.join_sale(&mut visit, rng).await;
            }
            self.try_draw(rng).await;
            if rng.random_bool(0.3) {
                self.visit_as_guest(rng).await;
            }
            let regular = self.regular.borrow().client.clone();
            if let Some((sku, units)) = self.add(&regular, rng).await {
                self.regular.borrow_mut().add(sku, units);
            }
            self.visits.borrow_mut().push(visit);
            self.finished[shopper].update(|count| count + 1);
            self.rest(2 * PAUSE).await;
        }
    }

    /// Like an impatient click, this sometimes repeats a request that was answered.
    pub async fn send(
        &self,
        client: &Client,
        rng: &mut StdRng,
        document: &str,
        variables: Value,
    ) -> Value {
        let repeat = rng.random_bool(0.2);
        let answer = self.caller.insist(client, document, variables.clone()).await;
        if repeat && answer.user_error_codes().is_empty() {
            return self.caller.insist(client, document, variables).await;
        }
        answer
    }

    pub async fn add(&self, client: &Client, rng: &mut StdRng) -> Option<(&'static str, i64)> {
        let (sku, units) = (STOCK[rng.random_range(0..3)].0, rng.random_range(1..=3));
        let add = "mutation($lines: [CartLineInput!]!, $key: String) {
            cartLinesAdd(lines: $lines, idempotencyKey: $key) { cart { guestToken } userErrors { code } } }";
        let variables =
            json!({ "lines": [{ "sku": sku, "quantity": units }], "key": unique("key") });
        self.send(client, rng, add, variables)
            .await
            .user_error_codes()
            .is_empty()
            .then_some((sku, units))
    }

    async fn check_out(&self, visit: &mut Visit, rng: &mut StdRng) {
        let checkout = "mutation($key: String!) {
            checkout(input: { idempotencyKey: $key }) { order { id } userErrors { code } } }";
        let answer = self.send(&visit.client, rng, checkout, json!({ "key": unique("key") })).await;
        if answer.user_error_codes().is_empty() {
            let order = Order::unpaid(answer["order"].id(), std::mem::take(&mut visit.cart));
            self.conclude(visit, order, rng).await;
        }
    }

    async fn join_sale(&self, visit: &mut Visit, rng: &mut StdRng) {
        let sku = ON_SALE[rng.random_range(0..ON_SALE.len())];
        let item = format!("id: $id, sku: {sku:?}");
        let sale = json!({ "id": self.sale });
        let mutation = if rng.random() {
            format!(r#"seckillBuy({item}, idempotencyKey: "key")"#)
        } else {
            format!("seckillWaitlistJoin({item})")
        };
        let join = format!(
            "mutation($id: ID!) {{ {mutation} {{ ticket {{ id }} userErrors {{ code }} }} }}"
        );
        let answer = self.send(&visit.client, rng, &join, sale.clone()).await;
        let Some(id) = answer["ticket"]["id"].as_str().map(|id| json!({ "id": id })) else {
            return;
        };

        // Some give up before the verdict, and leave it to the checker.
        let selection = "id status order { id }";
        let ticket =
            self.while_it_is("QUEUED", &visit.client, "seckillTicket", selection, id, 10).await;
        if ticket["status"] == "CONFIRMED" {
            let order = Order::unpaid(ticket["order"].id(), Lines::from([(sku.into(), 1)]));
            self.conclude(visit, order, rng).await;
        }
        visit.ticket = Some((sku, ticket));
        // Keeps the sale on the edge of selling out.
        let restock = format!(
            "mutation($id: ID!) {{ seckillAddStock({item}, quantity: 1) {{ userErrors {{ code }} }} }}"
        );
        if rng.random_bool(0.4) {
            self.caller.insist(&self.admin, &restock, sale).await;
        }
    }

    /// Pays, cancels or walks away.
    async fn conclude(&self, visit: &mut Visit, mut order: Order, rng: &mut StdRng) {
        let pay = "mutation($id: ID!, $amount: Decimal!, $reference: String!) {
            orderMarkPaid(id: $id, amount: $amount, reference: $reference) { order { status } userErrors { code } } }";
        let cancel =
            "mutation($id: ID!) { orderCancel(id: $id) { order { status } userErrors { code } } }";
        let answer = match rng.random_range(0..5) {
            0 => Value::Null,
            1 => self.send(&visit.client, rng, cancel, json!({ "id": order.id })).await,
            2 => {
                order.payments = 1;
                if self.pay_and_refund_by_webhook(&order, rng).await {
                    order.status = "PAID".into();
                }
                return visit.orders.push(order);
            }
            _ => {
                order.payments = 1;
                let amount = order.lines.values().sum::<i64>().to_string();
                let variables = json!({ "id": order.id, "amount": amount, "reference": order.id });
                self.send(&self.admin, rng, pay, variables).await
            }
        };
        if let Some(status) = answer["order"]["status"].as_str() {
            order.status = status.into();
        }
        if order.status == "PAID" && rng.random_bool(0.5) {
            self.refund(&order, rng).await;
        }
        visit.orders.push(order);
    }

    /// Reads `field(id:)` again while it has this status, up to `tries` times.
    pub async fn while_it_is(
        &self,
        status: &str,
        client: &Client,
        field: &str,
        selection: &str,
        id: Value,
        mut tries: u32,
    ) -> Value {
        let query = format!("query($id: ID!) {{ {field}(id: $id) {{ {selection} }} }}");
        loop {
            let answer = self.caller.insist(client, &query, id.clone()).await;
            tries -= 1;
            if answer["status"] != status || tries == 0 {
                return answer;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}
