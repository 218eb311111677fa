//! What attributes cost. Two sets of customers in one shop read and change carts of five lines: one
//! with two attributes on each line, and one with none.

use crate::cases::{PRODUCTS, create_products, sku};
use crate::deployment::drop_backlog;
use crate::load;
use crate::outcome::Outcome;
use crate::request::Request;
use crate::size::{rounds, scaled};
use crate::support::*;

const CUSTOMERS: usize = 2_000;
const LINES: usize = 5;
const CART: &str =
    "cart { subtotal { amount } lines { id sku quantity attributes { key value } } }";

/// The requests of one set of customers.
struct Load {
    name: &'static str,
    reads: Vec<Request>,
    writes: Vec<Request>,
}

pub async fn carts_with_and_without() {
    let app = TestApp::start().await;
    create_products(&app.admin().await, PRODUCTS).await;
    let print =
        json!([{ "key": "Front", "value": "Ada Lovelace" }, { "key": "Back", "value": "1815" }]);
    let loads = [prepare(&app, "without", json!([])).await, prepare(&app, "with", print).await];

    // The reads come first, because they expect the carts as they were filled.
    compare(&app, "reads", &loads, |load| &load.reads).await;
    compare(&app, "writes", &loads, |load| &load.writes).await;
}

async fn compare(app: &TestApp, what: &str, loads: &[Load; 2], pick: fn(&Load) -> &Vec<Request>) {
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..rounds() {
        for (load, runs) in loads.iter().zip(&mut runs) {
            runs.push(load::repeatedly(app, pick(load)).await);
            drop_backlog(app).await;
        }
    }
    let medians = runs.map(Outcome::median);
    for (load, median) in loads.iter().zip(&medians) {
        println!("{what:6} {:7} attributes: {median}", load.name);
    }
    println!("{what:6} keep {:.0}% of their rate", 100.0 * medians[1].rate() / medians[0].rate());
}

async fn prepare(app: &TestApp, name: &'static str, attributes: Value) -> Load {
    let add = format!(
        "mutation($lines: [CartLineInput!]!) {{ cartLinesAdd(lines: $lines) {{ {CART} }} }}"
    );
    let fill = async |number: usize| {
        let customer = app.customer();
        let line =
            |index| json!({ "sku": sku((number + index) % PRODUCTS), "attributes": attributes });
        let lines = Value::from_iter((0..LINES).map(line));
        let cart = customer.call(&add, json!({ "lines": lines })).await["cart"].take();
        (customer, cart)
    };
    let customers = in_parallel((0..scaled(CUSTOMERS)).map(fill)).await;

    let read = |(customer, cart): &(Client, Value)| {
        let answer = format!("{{{}}}", answer_for(cart, 1));
        Request::new(customer, &format!("{{ {CART} }}"), json!({}), &[&answer])
    };
    let update = format!(
        "mutation($id: ID!, $quantity: Int!) {{
            cartLinesUpdate(lines: [{{ id: $id, quantity: $quantity }}]) {{ {CART} }} }}"
    );
    let mut writes = Vec::new();
    // Each write is a real change, since the first line's quantity goes 2, 3, 2, 3.
    for quantity in [2, 3] {
        for (customer, cart) in &customers {
            let variables = json!({ "id": cart["lines"][0]["id"], "quantity": quantity });
            let answer = format!(r#"{{"cartLinesUpdate":{{{}}}}}"#, answer_for(cart, quantity));
            writes.push(Request::new(customer, &update, variables, &[&answer]));
        }
    }
    Load { name, reads: customers.iter().map(read).collect(), writes }
}

/// Returns the JSON that the shop must answer for this cart, with its fields in the query's order.
fn answer_for(cart: &Value, first_quantity: usize) -> String {
    let line = |(index, line): (usize, &Value)| {
        let quantity = if index == 0 { first_quantity } else { 1 };
        format!(
            r#"{{"id":{},"sku":{},"quantity":{quantity},"attributes":{}}}"#,
            line["id"], line["sku"], line["attributes"]
        )
    };
    let lines = Vec::from_iter(cart["lines"].list().iter().enumerate().map(line)).join(",");
    let units = LINES - 1 + first_quantity;
    format!(r#""cart":{{"subtotal":{{"amount":"{units}0.00"}},"lines":[{lines}]}}"#)
}
