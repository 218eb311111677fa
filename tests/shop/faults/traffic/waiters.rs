//! A waitlist that grows before each fault, and must be whole after it.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::Traffic;
use super::check::Complaints;
use crate::support::*;

const SKU: &str = "WAITED-FOR";

pub struct Waitlist {
    pub sale: String,
    /// Each with the id of their ticket, in the order in which they joined.
    waiters: RefCell<Vec<(Client, String)>>,
}

impl Waitlist {
    /// A sale whose only unit has been paid for.
    pub async fn new(app: &TestApp, admin: &Client) -> Self {
        admin.create_product(SKU, "1", 1).await;
        let terms = json!({ "sku": SKU, "quantity": 1, "paymentWindowSeconds": 600 });
        let sale = admin.seckill_create(terms).await.accepted()["seckill"].id().to_owned();
        let winner = app.customer();
        winner.order_pay_sandbox(winner.win(&sale).await["order"].id()).await.accepted();
        Self { sale, waiters: RefCell::default() }
    }
}

impl Traffic<'_> {
    /// Two more join. Returns how long the second took to reach Postgres, which is the time for
    /// which a place is not safe yet.
    pub async fn add_waiters(&self) -> Duration {
        let join = "mutation($id: ID!) { seckillWaitlistJoin(id: $id) { ticket { id } } }";
        let Waitlist { sale, waiters } = &self.waitlist;
        for client in [(); 2].map(|()| self.app.customer()) {
            let joined = self.caller.insist(&client, join, json!({ "id": sale })).await;
            waiters.borrow_mut().push((client, joined["ticket"].id().to_owned()));
        }
        let (joined_at, all) = (Instant::now(), waiters.borrow().len() as i64);
        let recorded = format!("SELECT count(*) FROM seckill_waiters WHERE seckill_id = '{sale}'");
        eventually_eq(async || self.app.count(&recorded).await, all).await;
        joined_at.elapsed()
    }

    pub async fn check_waiters(&self, complaints: &mut Complaints) {
        let query = "query($id: ID!) { seckillTicket(id: $id) { waitlistPosition } }";
        for (place, (client, ticket)) in (1..).zip(self.waitlist.waiters.take()) {
            let mut ticket = self.caller.insist(&client, query, json!({ "id": ticket })).await;
            complaints.compare("a waiter's place", json!(place), ticket["waitlistPosition"].take());
        }
    }
}
