//! The requests that are measured, each with the answer that it must get.

use std::time::{Duration, SystemTime};

use crate::deployment::drop_backlog;
use crate::load;
use crate::outcome::Outcome;
use crate::request::Request;
use crate::size::scaled;
use crate::support::*;

pub const PRODUCTS: usize = 100;
/// There are so many that none of them reaches their rate limit.
const CUSTOMERS: usize = 2_000;
pub const BUYERS: usize = 20_000;
const STOCK: i64 = 1_000_000;
/// This follows `FROM`, and gives the items of started sales that have units without an order.
const UNSOLD: &str = "seckill_items AS item JOIN seckills ON id = seckill_id
                      WHERE item.ordered < item.total AND starts_at <= now()";
const CART: &str = "cart { id subtotal { amount } lines { sku name quantity unitPrice { amount } total { amount } } }";
pub const BUY: &str =
    "mutation($id: ID!) { seckillBuy(id: $id) { ticket { status } userErrors { code } } }";
pub const QUEUED: &str = r#"{"seckillBuy":{"ticket":{"status":"QUEUED"},"userErrors":[]}}"#;
pub const SOLD_OUT: &str = r#"{"seckillBuy":{"ticket":null,"userErrors":[{"code":"SOLD_OUT"}]}}"#;

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Case {
    ProductRead,
    CartRead,
    CartWrite,
    SeckillAttempts,
    SeckillOrders,
    DrawEntries,
}

impl Case {
    /// These are the cases of the main table of figures.
    pub const TOP: &[Self] = &[
        Self::ProductRead,
        Self::CartRead,
        Self::CartWrite,
        Self::SeckillAttempts,
        Self::SeckillOrders,
    ];
}

pub struct Bench {
    pub app: TestApp,
    pub admin: Client,
    customers: Vec<Customer>,
    /// How many lines each customer's cart has.
    lines: usize,
}

struct Customer {
    client: Client,
    cart_id: String,
}

pub fn sku(number: usize) -> String {
    format!("SKU-{number}")
}

/// Each product costs 10.00.
pub async fn create_products(admin: &Client, count: usize) {
    let product = |sku| json!({ "sku": sku, "name": format!("Product {sku}"), "price": "10", "initialStock": STOCK });
    admin.products_upsert((0..count).map(sku).map(product).collect()).await.accepted();
}

/// Creates the products too, and returns the id of a draw that takes entries for a day.
pub async fn create_draw(admin: &Client, skus: &[String], units_of_each: usize) -> String {
    in_parallel(skus.iter().map(|sku| admin.create_product(sku, "10", units_of_each as i64))).await;
    let item = |sku| json!({ "sku": sku, "price": "1", "quantity": units_of_each });
    let input = json!({
        "items": Vec::from_iter(skus.iter().map(item)),
        "price": null,
        "entriesOpenAt": seconds_from_now(-1),
        "startsAt": seconds_from_now(86_400),
        "endsAt": seconds_from_now(90_000),
    });
    admin.seckill_create(input).await.accepted()["seckill"].id().to_owned()
}

impl Bench {
    /// Starts a shop whose customers each have a cart of this many lines, at 10.00 a unit.
    pub async fn start(builder: Builder, lines: usize) -> Self {
        let app = builder.start().await;
        create_products(&app.admin().await, PRODUCTS.max(lines)).await;
        Self::with_carts(app, lines).await
    }

    /// Fills the carts in a shop that has its products already.
    pub async fn with_carts(app: TestApp, lines: usize) -> Self {
        let admin = app.admin().await;
        let mut bench = Self { app, admin, customers: Vec::new(), lines };
        let fill = async |number| {
            let customer = bench.app.customer();
            let skus = Vec::from_iter(bench.skus_of(number));
            let cart =
                customer.fill_cart(&Vec::from_iter(skus.iter().map(|sku| (&**sku, 1)))).await;
            Customer { client: customer, cart_id: cart.id().to_owned() }
        };
        bench.customers = in_parallel((0..scaled(CUSTOMERS)).map(fill)).await;
        bench
    }

    /// Measures one run at the shop's top rate.
    pub async fn run(&self, case: Case) -> Outcome {
        let requests = self.requests(case).await;
        let outcome = match case {
            Case::SeckillAttempts | Case::DrawEntries => load::once(&self.app, &requests).await,
            Case::SeckillOrders => {
                let (outcome, ended) =
                    tokio::join!(load::once(&self.app, &requests), self.last_order());
                outcome.ending_at(ended)
            }
            _ => load::repeatedly(&self.app, &requests).await,
        };
        self.settle(case).await;
        outcome
    }

    pub async fn requests(&self, case: Case) -> Vec<Request> {
        match case {
            Case::ProductRead => self.product_reads(PRODUCTS),
            Case::CartRead => self.cart_reads(),
            Case::CartWrite => self.cart_writes(),
            Case::SeckillAttempts => self.buys(scaled(100)).await,
            Case::SeckillOrders => self.buys(scaled(BUYERS)).await,
            Case::DrawEntries => self.entries().await,
        }
    }

    /// Puts the carts back as they were, and ends the work that the case left behind.
    pub async fn settle(&self, case: Case) {
        if case == Case::CartWrite {
            let reset = async |(number, customer): (usize, &Customer)| {
                let line =
                    format!(r#"{{ sku: "{}", quantity: 1 }}"#, sku(number * self.lines % PRODUCTS));
                customer
                    .client
                    .change_cart(&format!("cartLinesUpdate(lines: [{line}])"))
                    .await
                    .accepted();
            };
            in_parallel(self.customers.iter().enumerate().map(reset)).await;
        }
        let waiting = format!("SELECT (SELECT count(*) FROM outbox) + count(*) FROM {UNSOLD}");
        eventually_eq(async || self.app.count(&waiting).await, 0).await;
        drop_backlog(&self.app).await;
    }

    pub fn product_reads(&self, products: usize) -> Vec<Request> {
        let query =
            "query($sku: String!) { product(sku: $sku) { sku name price { amount } available } }";
        let read = |number: usize| {
            let sku = sku(number % products);
            let customer = &self.customers[number % self.customers.len()].client;
            let product = format!(
                r#"{{"product":{{"sku":"{sku}","name":"Product {sku}","price":{{"amount":"10.00"}},"available":{STOCK}}}}}"#
            );
            Request::new(customer, query, json!({ "sku": sku }), &[&product])
        };
        (0..products.max(self.customers.len())).map(read).collect()
    }

    fn cart_reads(&self) -> Vec<Request> {
        let read = |number: usize| {
            let customer = &self.customers[number].client;
            let cart = format!("{{{}}}", self.cart(number, 1));
            Request::new(customer, &format!("{{ {CART} }}"), json!({}), &[&cart])
        };
        (0..self.customers.len()).map(read).collect()
    }

    /// Each write is a real change, since a line's quantity goes 2, 3, 2, 3.
    fn cart_writes(&self) -> Vec<Request> {
        let query = format!(
            "mutation($sku: String!, $quantity: Int!) {{ cartLinesUpdate(lines: [{{ sku: $sku, quantity: $quantity }}]) {{ {CART} userErrors {{ code }} }} }}"
        );
        let customers = self.customers.len();
        let write = |turn: usize| {
            let number = turn % customers;
            let quantity = 2 + turn / customers;
            let variables = json!({ "sku": self.skus_of(number).next(), "quantity": quantity });
            let payload = format!(
                r#"{{"cartLinesUpdate":{{{},"userErrors":[]}}}}"#,
                self.cart(number, quantity)
            );
            Request::new(&self.customers[number].client, &query, variables, &[&payload])
        };
        (0..2 * customers).map(write).collect()
    }

    /// Creates a sale, and returns the requests of buyers whom the shop has never seen.
    async fn buys(&self, units: usize) -> Vec<Request> {
        let sku = unique("SALE");
        self.admin.create_product(&sku, "10", units as i64).await;
        let sale = json!({ "id": self.admin.create_seckill(&sku, units as i64).await.id() });
        let buyers = scaled(BUYERS);
        let answers: &[_] = if units < buyers { &[QUEUED, SOLD_OUT] } else { &[QUEUED] };
        (0..buyers)
            .map(|_| Request::new(&self.app.customer(), BUY, sale.clone(), answers))
            .collect()
    }

    /// Creates a draw, and returns the requests of entrants whom the shop has never seen.
    async fn entries(&self) -> Vec<Request> {
        let sale = json!({ "id": create_draw(&self.admin, &[unique("DRAW")], 100).await });
        let query = "mutation($id: ID!) { seckillEnter(id: $id) { ticket { status } userErrors { code } } }";
        let entered = r#"{"seckillEnter":{"ticket":{"status":"ENTERED"},"userErrors":[]}}"#;
        let entry = |_| Request::new(&self.app.customer(), query, sale.clone(), &[entered]);
        (0..scaled(BUYERS)).map(entry).collect()
    }

    /// Returns when Postgres had an order for every unit of every sale that has started.
    async fn last_order(&self) -> SystemTime {
        let postgres = self.app.postgres().await;
        let unsold = postgres.prepare(&format!("SELECT FROM {UNSOLD}")).await.unwrap();
        while !postgres.query(&unsold, &[]).await.unwrap().is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        SystemTime::now()
    }

    fn skus_of(&self, customer: usize) -> impl Iterator<Item = String> {
        let first = customer * self.lines % PRODUCTS;
        (first..first + self.lines).map(|number| sku(number % PRODUCTS.max(self.lines)))
    }

    /// Returns the JSON that the shop must answer for this customer's cart.
    fn cart(&self, customer: usize, first_quantity: usize) -> String {
        let line = |(index, sku)| {
            let quantity = if index == 0 { first_quantity } else { 1 };
            format!(
                r#"{{"sku":"{sku}","name":"Product {sku}","quantity":{quantity},"unitPrice":{{"amount":"10.00"}},"total":{{"amount":"{quantity}0.00"}}}}"#
            )
        };
        let lines = Vec::from_iter(self.skus_of(customer).enumerate().map(line)).join(",");
        let id = &self.customers[customer].cart_id;
        let units = self.lines - 1 + first_quantity;
        format!(r#""cart":{{"id":"{id}","subtotal":{{"amount":"{units}0.00"}},"lines":[{lines}]}}"#)
    }
}
