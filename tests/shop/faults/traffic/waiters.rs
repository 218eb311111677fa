//! A waitlist that grows before each round of faults. No waiter may lose their place.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::Traffic;
use super::products::WAITED_FOR;
use crate::support::*;

const JOIN: &str = "mutation($id: ID!) { seckillWaitlistJoin(id: $id) { ticket { id } } }";
const READ_PLACE: &str =
    "query($id: ID!) { seckillTicket(id: $id) { status rejectionCode waitlistPosition } }";

pub struct Waitlist {
    pub sale_id: String,
    /// The waiters, in the order in which they joined.
    waiters: RefCell<Vec<Waiter>>,
}

struct Waiter {
    client: Client,
    ticket_id: String,
}

impl Waitlist {
    /// Creates a sale, and has its only unit paid for.
    pub async fn new(app: &TestApp, admin: &Client) -> Self {
        let terms = json!({ "sku": WAITED_FOR.sku, "quantity": 1, "paymentWindowSeconds": 600 });
        let sale_id = admin.seckill_create(terms).await.accepted()["seckill"].id().to_owned();
        let winner = app.customer();
        let ticket = winner.win(&sale_id).await;
        winner.order_pay_sandbox(ticket["order"].id()).await.accepted();
        Self { sale_id, waiters: RefCell::default() }
    }
}

impl Traffic<'_> {
    /// Adds two customers to the waitlist. Returns how long the second one's place took to be
    /// stored in Postgres.
    pub async fn add_waiters(&self) -> Duration {
        let Waitlist { sale_id, waiters } = &self.waitlist;
        for _ in 0..2 {
            let client = self.app.customer();
            let payload = self.caller.call(&client, JOIN, json!({ "id": sale_id })).await;
            waiters.borrow_mut().push(Waiter { client, ticket_id: payload["ticket"].id().into() });
        }
        let joined_at = Instant::now();
        let waiter_count = waiters.borrow().len() as i64;
        let stored = format!("SELECT count(*) FROM seckill_waiters WHERE seckill_id = '{sale_id}'");
        eventually_eq(async || self.app.count(&stored).await, waiter_count).await;
        joined_at.elapsed()
    }

    pub(super) async fn check_waiters(&self) {
        for (place, Waiter { client, ticket_id }) in (1..).zip(self.waitlist.waiters.take()) {
            let ticket = self.caller.call(&client, READ_PLACE, json!({ "id": ticket_id })).await;
            let waiting =
                json!({ "status": "WAITLISTED", "rejectionCode": null, "waitlistPosition": place });
            self.complaints.compare("a waiter's place", waiting, ticket);
        }
    }
}
