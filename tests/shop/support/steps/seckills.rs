//! Creating a seckill, which needs an API key, and taking part in one.

use serde_json::{Value, json};

use super::USER_ERRORS;
use crate::support::{Client, Json, eventually_some, seconds_from_now};

const SECKILL: &str = "id price { amount } startsAt endsAt perCustomerLimit
    stock { state total available held sold }";

pub const TICKET: &str = "id status quantity rejectionReason waitlistPosition order { id status }";

impl Client {
    /// Creates a sale at 1.00 that is live for an hour.
    pub async fn create_seckill(&self, sku: &str, quantity: i64) -> Value {
        let input = json!({ "sku": sku, "quantity": quantity });
        self.seckill_create(input).await.accepted()["seckill"].take()
    }

    /// Runs `seckillCreate`. An omitted price or time defaults to that of [`Self::create_seckill`].
    pub async fn seckill_create(&self, mut input: Value) -> Value {
        let fields = input.as_object_mut().unwrap();
        if !fields.contains_key("items") {
            fields.entry("price").or_insert("1".into());
        }
        fields.entry("startsAt").or_insert(seconds_from_now(-1).into());
        fields.entry("endsAt").or_insert(seconds_from_now(3600).into());
        let document = format!(
            "mutation($input: SeckillInput!) {{
                seckillCreate(input: $input) {{ seckill {{ {SECKILL} }} {USER_ERRORS} }} }}"
        );
        self.call(&document, json!({ "input": input })).await
    }

    pub async fn seckill(&self, id: &str) -> Value {
        self.by_id("seckill", id, SECKILL).await
    }

    /// Asks for one unit. The ticket's order is not selected, since that would cost a query.
    pub async fn seckill_buy(&self, id: &str) -> Value {
        let selection = "ticket { id status quantity }";
        self.act_on("seckillBuy", id, selection).await
    }

    pub async fn ticket(&self, id: &str) -> Value {
        self.by_id("seckillTicket", id, TICKET).await
    }

    /// Waits until the ticket is CONFIRMED or REJECTED.
    pub async fn settled_ticket(&self, id: &str) -> Value {
        eventually_some("the ticket's verdict", async || {
            let ticket = self.ticket(id).await;
            matches!(ticket["status"].text(), "CONFIRMED" | "REJECTED").then_some(ticket)
        })
        .await
    }

    /// Buys one unit, and returns the ticket once it has its order.
    pub async fn win(&self, seckill_id: &str) -> Value {
        let payload = self.seckill_buy(seckill_id).await.accepted();
        let ticket = self.settled_ticket(payload["ticket"].id()).await;
        assert_eq!(ticket["status"], "CONFIRMED", "{ticket}");
        ticket
    }
}
