//! Seckills: buying, running a sale, the waitlist, and losing things on the way.

mod buying;
mod idle;
mod losses;
mod own;
mod released;
mod running;
mod stalls;
mod states;
mod waitlist;
mod waitlist_losses;

use crate::support::*;

const STOCK: &str =
    "subscription($id: ID!) { seckillStock(id: $id) { state available held sold } }";
const TICKET_UPDATES: &str = "subscription($id: ID!) {
    seckillTicket(id: $id) { status waitlistPosition rejectionReason order { id } } }";

/// Creates 100,000 consoles, and returns the id of a sale of some. `terms` adds to its input.
async fn create_sale(admin: &Client, quantity: i64, mut terms: Value) -> String {
    admin.create_product("CONSOLE", "499", 100_000).await;
    terms["sku"] = "CONSOLE".into();
    terms["quantity"] = quantity.into();
    admin.seckill_create(terms).await.accepted()["seckill"].id().to_owned()
}

struct ShopWithSale {
    app: TestApp,
    admin: Client,
    /// The sale's id.
    sale: String,
}

async fn shop_with_sale(quantity: i64, terms: Value) -> ShopWithSale {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let sale = create_sale(&admin, quantity, terms).await;
    ShopWithSale { app, admin, sale }
}

/// Sends a mutation that takes a sale's id and these further arguments, and returns a ticket.
async fn ask(buyer: &Client, mutation: &str, sale: &str, arguments: &str) -> Value {
    let document = format!(
        "mutation($id: ID!) {{ {mutation}(id: $id, {arguments}) {{
            ticket {{ id status quantity waitlistPosition }} {USER_ERRORS} }} }}"
    );
    buyer.call(&document, json!({ "id": sale })).await
}

async fn add_stock(admin: &Client, sale: &str, quantity: i64) -> Value {
    let document = format!(
        "mutation($id: ID!) {{ seckillAddStock(id: $id, quantity: {quantity}) {{ {USER_ERRORS} }} }}"
    );
    admin.call(&document, json!({ "id": sale })).await
}

#[derive(Debug, PartialEq)]
struct Units {
    available: i64,
    held: i64,
    sold: i64,
}

async fn units(client: &Client, sale: &str) -> Units {
    let stock = client.seckill(sale).await["stock"].take();
    Units {
        available: stock["available"].int(),
        held: stock["held"].int(),
        sold: stock["sold"].int(),
    }
}

/// The Redis key of the state of the shop's only sale.
async fn state_key(app: &TestApp) -> String {
    app.redis_keys("*seckill*:state").await.pop().unwrap()
}

async fn my_ticket(buyer: &Client, sale: &str) -> Value {
    buyer.by_id("seckill", sale, &format!("myTicket {{ {TICKET} }}")).await["myTicket"].take()
}
