//! Waves of strangers who read and try to buy, more at once than the instances let in, and the
//! checks that they crowd nobody out.
//!
//! The flood comes in waves because a steady one would leave a small machine no time for the rest
//! of the traffic. Its requests do not count among the answers that a fault lasts for.

use std::cell::Cell;
use std::time::Instant;

use futures_util::future::join_all;
use strum::VariantArray;

use super::Traffic;
use super::products::MUG;
use crate::faults::caller::{PAUSE, RefusedPayment};
use crate::faults::damage::Span;
use crate::support::*;

/// How many requests of one lane an instance works on at once. A wave has several times as many.
pub const MAX_REQUESTS: usize = 6;
/// How many requests of each kind a wave sends to each instance.
const REQUESTS_OF_A_KIND: usize = 2 * MAX_REQUESTS;
/// A kind of request is starved once this many waves in a row have had none of them served.
pub const WAVES_UNTIL_STARVED: u32 = 3;

/// Each of the two instances has a pool of 20, a watchdog and a health check.
pub const MAX_CONNECTIONS: i64 = 2 * 22;
pub const CONNECTIONS: &str = "SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'rushcart'";

const CARTS_NOT_YET_IDLE: &str = "SELECT count(*) FROM carts WHERE idle_since IS NULL";

const WAVES_TO_MEASURE: usize = 6;
/// A flood may cost Postgres one statement for this many requests, beside what the workers send.
const REQUESTS_PER_STATEMENT: usize = 20;
const WORKERS_STATEMENTS_PER_SECOND: f64 = 30.0;

const READ_PRODUCT: &str = "query($sku: String!) { product(sku: $sku) { name available } }";
const READ_SALE: &str = "query($id: ID!) { seckill(id: $id) { stock { state available } } }";
const BUY: &str = "mutation($id: ID!) { seckillBuy(id: $id) { ticket { id } } }";

/// The sale that the flood reads and tries to buy from has sold out.
#[derive(Clone, Copy, Debug, VariantArray)]
enum Kind {
    ProductReads,
    SaleReads,
    Buys,
}

#[derive(Default)]
pub struct Flood {
    waves: Cell<u32>,
    served: Cell<usize>,
    refused: Cell<usize>,
    /// For each [`Kind`], how many of the last waves had none of it served, with no fault to blame.
    waves_unserved: [Cell<u32>; Kind::VARIANTS.len()],
}

impl Traffic<'_> {
    pub(super) async fn run_flood(&self) {
        while !self.is_stopping.get() {
            self.send_wave().await;
            self.pause_background_client(6 * PAUSE).await;
        }
    }

    /// Waits until this many more waves have begun and ended.
    pub async fn wait_for_waves(&self, more: u32) {
        let goal = self.flood.waves.get() + more;
        eventually("waves of the flood", async || self.flood.waves.get() > goal).await;
    }

    async fn send_wave(&self) {
        join_all(Kind::VARIANTS.iter().map(|&kind| self.send_all_of_a_kind(kind))).await;
        self.flood.waves.update(|count| count + 1);
    }

    async fn send_all_of_a_kind(&self, kind: Kind) {
        let began = Instant::now();
        let instances = self.caller.instances().repeat(REQUESTS_OF_A_KIND);
        let requests = instances.into_iter().map(|instance| self.send_one(kind, instance));
        let any_was_served = join_all(requests).await.contains(&true);

        let waves_unserved = &self.flood.waves_unserved[kind as usize];
        if any_was_served || self.damage.borrow().explains_unserved_crowd(Span::since(began)) {
            waves_unserved.set(0);
            return;
        }
        waves_unserved.update(|count| count + 1);
        if waves_unserved.get() == WAVES_UNTIL_STARVED {
            self.complaints.add(format!("starved: {kind:?}, for {WAVES_UNTIL_STARVED} waves"));
        }
    }

    /// Sends one request as a new customer, who does not try again. Returns whether it was served.
    async fn send_one(&self, kind: Kind, instance: &Instance) -> bool {
        let (document, variables) = match kind {
            Kind::ProductReads => (READ_PRODUCT, json!({ "sku": MUG.sku })),
            Kind::SaleReads => (READ_SALE, json!({ "id": self.waitlist.sale_id })),
            Kind::Buys => (BUY, json!({ "id": self.waitlist.sale_id })),
        };
        let stranger = self.app.customer().on(instance);
        let Ok(response) = stranger.try_send(document, variables).await else { return false };
        match response.error_code() {
            None => self.flood.served.update(|count| count + 1),
            Some("UNAVAILABLE") => self.flood.refused.update(|count| count + 1),
            Some(_) => self.caller.unexpected_errors.add(response.body.to_string()),
        }
        response.error_code().is_none()
    }

    /// Checks that the instances hold no more connections than their pools allow. A pool keeps the
    /// connections that a crowd has made it open, so this need not be asked during a wave.
    pub(super) async fn check_connections(&self) {
        let connections = self.app.count(CONNECTIONS).await;
        if connections > MAX_CONNECTIONS {
            self.complaints.add(format!("flooded: Postgres has {connections} connections"));
        }
    }

    /// Checks that every refused payment has a fault to blame, and what further waves cost Postgres.
    /// The shop must have no other work left, and the flood's sale must still be open.
    pub(super) async fn check_flood(&self) {
        for RefusedPayment { span, answer } in self.caller.refused_payments.take() {
            if !self.damage.borrow().explains_refused_payment(span) {
                let waited = span.until - span.from;
                self.complaints.add(format!("a payment was refused after {waited:.1?}: {answer}"));
            }
        }
        self.check_statements().await;
        self.check_connections().await;
        let Flood { served, refused, .. } = &self.flood;
        println!("  checked a flood: {} served and {} refused", served.get(), refused.get());
    }

    async fn check_statements(&self) {
        // Announcing the carts that the traffic has left is not the flood's work.
        eventually_eq(async || self.app.count(CARTS_NOT_YET_IDLE).await, 0).await;
        let began = Instant::now();
        let served_before = self.flood.served.get();
        let statements_before = self.app.statements("").await;
        for _ in 0..WAVES_TO_MEASURE {
            self.send_wave().await;
        }
        let statements = self.app.statements("").await - statements_before;
        let served = self.flood.served.get() - served_before;

        let for_workers = WORKERS_STATEMENTS_PER_SECOND * began.elapsed().as_secs_f64();
        if statements as usize > served / REQUESTS_PER_STATEMENT + for_workers as usize {
            let cost = format!("{served} requests cost {statements} statements");
            self.complaints.add(format!("flooded: the crowd's {cost}"));
        }
    }
}
