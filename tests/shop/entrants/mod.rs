//! Running a draw: what entrants give for their orders, and how staff list and disqualify them.

mod dashboard;
mod details;
mod disqualifying;
mod listing;

use crate::drops::{Entrant, TestSale, draw_terms, size};
use crate::support::*;

pub const DETAILS: &str = "shippingAddress { name lines countryCode } attributes { key value }";

pub const DISQUALIFY: &str = "mutation($id: ID!, $tickets: [ID!]!, $reason: String!) {
    seckillDisqualify(id: $id, ticketIds: $tickets, reason: $reason) {
        seckill { draw { entryCount disqualifiedCount } } userErrors { code field message } } }";

/// The variables for an entry with an address and a card, both in this name.
pub fn details_of(name: &str) -> Value {
    json!({
        "address": { "name": name, "lines": ["1 High St"], "city": "Leeds", "countryCode": "GB" },
        "attributes": [{ "key": "card", "value": format!("card of {name}") }],
    })
}

/// What [`DETAILS`] reads of a ticket or an order, after an entry with [`details_of`].
pub fn details_as_read(name: &str) -> Value {
    json!({
        "shippingAddress": { "name": name, "lines": ["1 High St"], "countryCode": "GB" },
        "attributes": details_of(name)["attributes"],
    })
}

impl TestSale {
    /// Enters a draw of one item. `variables` may have `address`, `attributes` and `currency`.
    pub async fn enter_with(&self, entrant: &Client, mut variables: Value) -> Value {
        let document = "mutation($id: ID!, $address: AddressInput, $attributes: [AttributeInput!], $currency: String) {
                seckillEnter(id: $id, shippingAddress: $address, attributes: $attributes, currencyCode: $currency) {
                    ticket { id entryId } userErrors { code field } } }";
        variables["id"] = self.id.as_str().into();
        entrant.call(document, variables).await
    }

    /// Lets a new customer with this subject enter with [`details_of`] that name.
    pub async fn enter_as(&self, name: &str) -> Entrant {
        let client = self.app.customer_named(name);
        let entry = self.enter_with(&client, details_of(name)).await.accepted()["ticket"].take();
        Entrant { client, entry }
    }

    pub async fn disqualify(&self, tickets: &[&str], reason: &str) -> Value {
        let variables = json!({ "id": self.id, "tickets": tickets, "reason": reason });
        self.admin.call(DISQUALIFY, variables).await
    }

    async fn counts(&self) -> [i64; 2] {
        let sale = self.read("draw { entryCount disqualifiedCount }").await;
        ["entryCount", "disqualifiedCount"].map(|count| sale["draw"][count].int())
    }
}

/// Reads every page of `seckillTickets`, two tickets at a time.
pub async fn listed(admin: &Client, sale: &str, status: Option<&str>, fields: &str) -> Vec<Value> {
    let document = format!(
        "query($id: ID!, $status: SeckillTicketStatus, $after: String) {{
            seckillTickets(id: $id, status: $status, first: 2, after: $after) {{
                nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }} }}"
    );
    let mut variables = json!({ "id": sale, "status": status });
    let mut tickets = Vec::new();
    loop {
        let mut page = admin.call(&document, variables.clone()).await;
        tickets.extend_from_slice(page["nodes"].list());
        if page["pageInfo"]["hasNextPage"] == false {
            return tickets;
        }
        variables["after"] = page["pageInfo"]["endCursor"].take();
    }
}

/// The code and the dotted path of each of a payload's user errors.
fn faults(payload: &Value) -> Vec<String> {
    let fault = |error: &Value| {
        let path = error["field"].as_array().into_iter().flatten().map(Json::text);
        format!("{} {}", error["code"].text(), Vec::from_iter(path).join("."))
    };
    payload["userErrors"].list().iter().map(fault).collect()
}
