//! Sales of several items, their schedule, passes and the draw. Other tests use `TestSale` too.

mod after_draw;
mod beacon;
mod damage;
mod draw;
mod entering;
mod following;
mod insider;
mod items;
mod passes;
mod repeating;
mod schedule;
mod seal;
mod seal_terms;
mod stuck;

use jsonwebtoken::{EncodingKey, Header};

use crate::{audit::assert_clean, orders::faults, support::*};

pub const PASS_SECRET: &str = "the-secret-with-which-the-shop-signs-its-passes";

const FULL_TICKET: &str = "id sku entryId status quantity waitlistPosition rejectionCode";
const ON_HAND: i64 = 1_000;

/// One sale in a shop of its own. Its items are sizes of a shoe, `SHOE-0` and up.
pub struct TestSale {
    pub app: TestApp,
    pub admin: Client,
    pub id: String,
}

/// The SKU of the item with this number.
pub fn size(number: usize) -> String {
    format!("SHOE-{number}")
}

/// The items of a sale, with these many units. Size 0 costs 100, size 1 costs 101, and so on.
pub fn items(units: &[i64]) -> Value {
    let item = |(number, units): (usize, &i64)| {
        let price = (100 + number).to_string();
        json!({ "sku": size(number), "price": price, "quantity": units })
    };
    units.iter().enumerate().map(item).collect()
}

/// The terms of a draw whose entries are open. It is made when the test calls [`TestSale::draw`].
pub fn draw_terms() -> Value {
    json!({
        "entriesOpenAt": seconds_from_now(-60),
        "startsAt": seconds_from_now(3600),
        "endsAt": seconds_from_now(7200),
    })
}

impl TestSale {
    pub async fn start(units: &[i64], terms: Value) -> Self {
        Self::start_with(TestApp::builder(), units, terms).await
    }

    pub async fn start_with(builder: Builder, units: &[i64], mut terms: Value) -> Self {
        let app = builder.set("RUSHCART_PASS_SECRET", PASS_SECRET).start().await;
        let admin = app.admin().await;
        for number in 0..units.len() {
            admin.create_product(&size(number), "150", ON_HAND).await;
        }
        terms["items"] = items(units);
        let id = admin.seckill_create(terms).await.accepted()["seckill"].id().to_owned();
        Self { app, admin, id }
    }

    /// Sends a mutation that returns a ticket, with `arguments` such as `sku`, `pass` and `quantity`.
    pub async fn ask(&self, buyer: &Client, mutation: &str, arguments: Value) -> Value {
        let arguments =
            arguments.as_object().unwrap().iter().map(|(name, value)| format!("{name}: {value}"));
        let document = format!(
            "mutation($id: ID!) {{ {mutation}(id: $id, {}) {{ ticket {{ {FULL_TICKET} }} {USER_ERRORS} }} }}",
            Vec::from_iter(arguments).join(", ")
        );
        buyer.call(&document, json!({ "id": self.id })).await
    }

    /// Sends such a mutation for one size, expects it to be accepted, and returns the ticket.
    pub async fn take_part(&self, buyer: &Client, mutation: &str, number: usize) -> Value {
        self.ask(buyer, mutation, json!({ "sku": size(number) })).await.accepted()["ticket"].take()
    }

    pub async fn update(&self, input: Value) -> Value {
        let document = format!(
            "mutation($id: ID!, $input: SeckillUpdateInput!) {{ seckillUpdate(id: $id, input: $input) {{ {USER_ERRORS} }} }}"
        );
        self.admin.call(&document, json!({ "id": self.id, "input": input })).await
    }

    pub async fn add_stock(&self, arguments: Value) -> Value {
        let document = format!(
            "mutation($id: ID!, $sku: String, $quantity: Int!, $key: String) {{
                seckillAddStock(id: $id, sku: $sku, quantity: $quantity, idempotencyKey: $key) {{ {USER_ERRORS} }} }}"
        );
        let mut variables = arguments;
        variables["id"] = self.id.as_str().into();
        self.admin.call(&document, variables).await
    }

    /// Sends an admin's mutation such as `seckillPause`, and expects it to be accepted.
    pub async fn manage(&self, mutation: &str) {
        self.admin.act_on(mutation, &self.id, "").await.accepted();
    }

    /// Reads fields of the sale as a customer, since a guest might get an answer from a moment ago.
    pub async fn read(&self, selection: &str) -> Value {
        self.app.customer().by_id("seckill", &self.id, selection).await
    }

    /// Reads one field of each item's stock.
    pub async fn each_item(&self, field: &str) -> Vec<i64> {
        let sale = self.read(&format!("stock {{ items {{ {field} }} }}")).await;
        sale["stock"]["items"].list().iter().map(|item| item[field].int()).collect()
    }

    /// Signs a good pass for this buyer, with any of its claims replaced or, by null, removed.
    pub async fn pass(&self, buyer: &Client, changes: Value) -> String {
        let in_an_hour = chrono::Utc::now().timestamp() + 3600;
        let mut claims =
            json!({ "aud": self.id, "sub": buyer.viewer().await.id(), "exp": in_an_hour });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        let key = EncodingKey::from_secret(PASS_SECRET.as_bytes()).unwrap();
        jsonwebtoken::encode(&Header::default(), &claims, &key).unwrap()
    }

    /// Moves one of the sale's times, such as `starts_at`, to this instant, so that no test has to
    /// finish its preparations before a clock runs out.
    pub async fn reach(&self, time: &str) {
        let update = format!(
            "UPDATE seckills SET {time} = date_trunc('milliseconds', now()), version = version + 1, updated_at = now()
             WHERE id = '{}'",
            self.id
        );
        self.app.run_sql(&update).await;
    }

    /// Lets a draw's start come now, and its round at least this many seconds later.
    pub async fn reach_start(&self, seal_seconds: u32) {
        self.app.run_sql(&move_start_of_draw(&self.id, "now()", seal_seconds)).await;
    }

    /// Lets the time of the draw come, and waits for it as [`Self::until_drawn`] does.
    pub async fn draw(&self) -> String {
        self.reach_start(1).await;
        self.until_drawn().await
    }

    /// Waits for the draw, and returns `<seed>:<randomness>`, from which [`rank`] works.
    pub async fn until_drawn(&self) -> String {
        let read = async || {
            let draw = self.read("draw { seed beacon { randomness } }").await["draw"].take();
            Some(format!("{}:{}", draw["seed"].as_str()?, draw["beacon"]["randomness"].as_str()?))
        };
        eventually_some("the draw", read).await
    }

    /// Waits for the seal, and returns the list's hash.
    pub async fn until_sealed(&self) -> String {
        let read = async || Some(self.draw_field("listHash").await.as_str()?.to_owned());
        eventually_some("the seal", read).await
    }

    pub async fn draw_field(&self, name: &str) -> Value {
        self.read(&format!("draw {{ {name} }}")).await["draw"][name].take()
    }

    /// Fetches `/draws/{id}` with this ending, such as `.txt`.
    pub async fn file(&self, ending: &str) -> reqwest::Response {
        self.app.guest().get(&format!("/draws/{}{ending}", self.id)).await
    }
}

/// Reads a ticket again, with the fields of `FULL_TICKET`.
pub async fn full_ticket(buyer: &Client, ticket: &Value) -> Value {
    buyer.by_id("seckillTicket", ticket.id(), FULL_TICKET).await
}

/// A customer, and their ticket as `seckillEnter` returned it.
pub struct Entrant {
    pub client: Client,
    pub entry: Value,
}

impl Entrant {
    pub async fn ticket(&self) -> Value {
        full_ticket(&self.client, &self.entry).await
    }

    /// Waits for the entrant's order, and returns its id.
    pub async fn order(&self) -> String {
        let ticket = self.client.settled_ticket(self.entry.id()).await;
        assert_eq!(ticket["status"], "CONFIRMED", "{ticket}");
        ticket["order"].id().to_owned()
    }
}

impl TestSale {
    /// Lets `count` new customers enter for the size with this `number`, all at once.
    pub async fn enter(&self, count: usize, number: usize) -> Vec<Entrant> {
        let enter = async |_| {
            let client = self.app.customer();
            Entrant { entry: self.take_part(&client, "seckillEnter", number).await, client }
        };
        in_parallel((0..count).map(enter)).await
    }

    /// Lets new customers enter for size 0, makes the draw, and returns them in rank order.
    pub async fn draw_among(&self, count: usize) -> Vec<Entrant> {
        let mut entrants = self.enter(count, 0).await;
        rank(&self.draw().await, &mut entrants);
        entrants
    }
}

pub fn sha256(text: &str) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text))
}

/// Sorts entrants by the published rule, which is worked out here and not asked of the shop.
pub fn rank(seed_and_randomness: &str, entrants: &mut [Entrant]) {
    entrants.sort_by_cached_key(|entrant| {
        sha256(&format!("{seed_and_randomness}:{}", entrant.entry["entryId"].text()))
    });
}

/// All the entries that anybody can page through after the draw.
pub async fn published(reader: &Client, sale: &str) -> Vec<Value> {
    let mut entries = Vec::new();
    let mut after = Value::Null;
    loop {
        let selection = format!(
            "draw {{ entries(first: 7, after: {after}) {{ nodes {{ entryId sku quantity won }} pageInfo {{ hasNextPage endCursor }} }} }}"
        );
        let mut page = reader.by_id("seckill", sale, &selection).await["draw"]["entries"].take();
        entries.extend_from_slice(page["nodes"].list());
        if page["pageInfo"]["hasNextPage"] == false {
            return entries;
        }
        after = page["pageInfo"]["endCursor"].take();
    }
}

/// Makes Postgres refuse any order of this customer.
pub async fn refuse_orders_of(app: &TestApp, customer: &Client) {
    let rule =
        format!("ALTER TABLE orders ADD CHECK (customer_id <> '{}')", customer.viewer().await.id());
    app.run_sql(&rule).await;
}
