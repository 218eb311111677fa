//! A first-come sale of two items, which an admin keeps on the edge of selling out.

use rand::prelude::*;

use super::Traffic;
use super::products::ON_SALE;
use crate::faults::caller::PAUSE;
use crate::faults::record::{Currency, Line, Order, Ticket, Visit};
use crate::support::*;

const BUY: &str = r#"mutation($id: ID!, $sku: String, $currency: String) {
    seckillBuy(id: $id, sku: $sku, currencyCode: $currency, idempotencyKey: "key") {
        ticket { id } userErrors { code } } }"#;
const JOIN_WAITLIST: &str = "mutation($id: ID!, $sku: String, $currency: String) {
    seckillWaitlistJoin(id: $id, sku: $sku, currencyCode: $currency) {
        ticket { id } userErrors { code } } }";
const ADD_A_UNIT: &str = "mutation($id: ID!, $sku: String) {
    seckillAddStock(id: $id, sku: $sku, quantity: 1) { userErrors { code } } }";
const READ_TICKET: &str = "query($id: ID!) { seckillTicket(id: $id) { id status order { id } } }";

/// A shopper gives up on a queued ticket after this many reads, and leaves it to the checker.
const MAX_TICKET_READS: u32 = 10;

/// Returns the id of the new sale.
pub async fn create(admin: &Client) -> String {
    let prices = Currency::other_prices();
    let items = ON_SALE.map(
        |product| json!({ "sku": product.sku, "price": "1", "prices": prices, "quantity": 3 }),
    );
    admin.seckill_create(json!({ "items": items })).await.accepted()["seckill"].id().into()
}

impl Traffic<'_> {
    pub(super) async fn join_sale(&self, visit: &mut Visit, rng: &mut StdRng) {
        let line = Line { sku: ON_SALE.choose(rng).unwrap().sku, units: 1 };
        let item = json!({ "id": self.sale_id, "sku": line.sku });
        let currency = Currency::random(rng);
        let request =
            json!({ "id": self.sale_id, "sku": line.sku, "currency": currency.to_string() });
        let mutation = if rng.random() { BUY } else { JOIN_WAITLIST };
        let payload = self.caller.call_maybe_twice(&visit.client, mutation, request, rng).await;
        let Some(ticket_id) = payload["ticket"]["id"].as_str() else { return };

        let ticket = self.poll_ticket_while_queued(&visit.client, ticket_id).await;
        if ticket["status"] == "CONFIRMED" {
            let order = Order { currency, ..Order::unpaid(ticket["order"].id(), line.into()) };
            self.pay_cancel_or_abandon(visit, order, rng).await;
        }
        visit.ticket = Some(Ticket { line, currency, last_seen: ticket });
        if rng.random_bool(0.4) {
            self.caller.call(&self.admin, ADD_A_UNIT, item).await;
        }
    }

    /// Checks that the visit's ticket is `CONFIRMED` or `REJECTED`, and that a final status which
    /// the shopper saw has not changed. An order won after the shopper left is added to the visit.
    pub(super) async fn check_ticket(&self, visit: &mut Visit) {
        let Some(Ticket { line, currency, last_seen }) = &visit.ticket else { return };
        let ticket = self.read_ticket(&visit.client, last_seen.id()).await;
        if matches!(last_seen["status"].text(), "CONFIRMED" | "REJECTED") {
            self.complaints.compare("a verdict", last_seen, &ticket);
        } else if ticket["status"] == "CONFIRMED" {
            let order = Order::unpaid(ticket["order"].id(), (*line).into());
            visit.orders.push(Order { currency: *currency, ..order });
        } else {
            self.complaints.compare(
                "a ticket without an order",
                "REJECTED",
                ticket["status"].text(),
            );
        }
    }

    async fn poll_ticket_while_queued(&self, client: &Client, ticket_id: &str) -> Value {
        for _ in 1..MAX_TICKET_READS {
            let ticket = self.read_ticket(client, ticket_id).await;
            if ticket["status"] != "QUEUED" {
                return ticket;
            }
            tokio::time::sleep(PAUSE).await;
        }
        self.read_ticket(client, ticket_id).await
    }

    async fn read_ticket(&self, client: &Client, ticket_id: &str) -> Value {
        self.caller.call(client, READ_TICKET, json!({ "id": ticket_id })).await
    }
}
