//! What support staff do: find an order, leave notes on it, and correct a guest's email.

mod dashboard;
mod guest_email;
mod index;
mod notes;
mod search;

use crate::guest_checkout;
use crate::support::*;

pub const NOTHING: [&str; 0] = [];

/// A shop with guest checkout and plenty of mugs, and its admin.
async fn start() -> (TestApp, Client) {
    let (name, value) = guest_checkout::ON;
    let app = TestApp::builder().set(name, value).without_rate_limits().start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 1_000).await;
    (app, admin)
}

/// What a shopper types at checkout.
#[derive(Clone, Copy)]
struct Buyer<'a> {
    email: &'a str,
    name: &'a str,
    postcode: &'a str,
    phone: &'a str,
}

const SOMEBODY: Buyer = Buyer { email: "x@shop.example", name: "X", postcode: "", phone: "" };
const ANN: Buyer = Buyer {
    email: "quill.pen84@mail.example",
    name: "Ann Featherstone",
    postcode: "LS1 4AP",
    phone: "+44 7700 900123",
};

struct Placed {
    id: String,
    number: String,
    customer_id: String,
    /// This is `None` for an account's order.
    token: Option<String>,
}

impl Buyer<'_> {
    fn address(self) -> Value {
        json!({
            "name": self.name, "lines": ["1 High Street"], "city": "Leeds", "countryCode": "GB",
            "postalCode": self.postcode, "phone": self.phone,
        })
    }

    async fn orders_as_guest(self, app: &TestApp) -> Placed {
        self.orders_as(&app.guest()).await
    }

    async fn orders_as(self, shopper: &Client) -> Placed {
        shopper.fill_cart(&[("MUG", 1)]).await;
        let checkout = "mutation($input: CheckoutInput!) { checkout(input: $input) {
            order { id number customer { id } } orderToken userErrors { code message } } }";
        let input = json!({
            "idempotencyKey": unique("key"), "email": self.email, "shippingAddress": self.address(),
        });
        let payload = shopper.call(checkout, json!({ "input": input })).await.accepted();
        Placed {
            id: payload["order"].id().into(),
            number: payload["order"]["number"].text().into(),
            customer_id: payload["order"]["customer"].id().into(),
            token: payload["orderToken"].as_str().map(String::from),
        }
    }
}

impl Placed {
    fn holder(&self, app: &TestApp) -> Client {
        app.guest().with_bearer(self.token.as_ref().unwrap())
    }

    /// Cancels the order, which erasing needs, and erases its customer.
    async fn erase(&self, admin: &Client) {
        admin.order_cancel(&self.id).await.accepted();
        admin.act_on("customerErase", &self.customer_id, "").await.accepted();
    }

    /// The order as its customer's export has it.
    async fn exported(&self, admin: &Client) -> Value {
        let export = "query($id: ID!) { customerExport(id: $id) }";
        let text = admin.call(export, json!({ "id": self.customer_id })).await;
        serde_json::from_str::<Value>(text.text()).unwrap()["orders"][0].take()
    }
}

const SEARCH: &str =
    "query($search: String) { allOrders(first: 100, search: $search) { nodes { id } } }";

/// The ids of the orders that a search finds, newest first.
pub async fn found(admin: &Client, search: &str) -> Vec<String> {
    let page = admin.call(SEARCH, json!({ "search": search })).await;
    page["nodes"].list().iter().map(|order| order.id().to_owned()).collect()
}

pub const ADD_NOTE: &str = "mutation($id: ID!, $text: String!, $key: String) {
    orderNoteAdd(id: $id, text: $text, idempotencyKey: $key) {
        order { version notes { author text } } userErrors { code field } } }";
pub const SET_EMAIL: &str = "mutation($id: ID!, $email: String!) {
    orderEmailSet(id: $id, email: $email) {
        order { version customer { id email } timeline { event detail } } userErrors { code field } } }";
