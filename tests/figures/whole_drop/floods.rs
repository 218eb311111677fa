//! The scripts that poll the sale and try to buy its first size, and never wait.
//!
//! Those among them who win never pay. Once an instance has gone, the load balancer sends its share
//! of the floods to the other.

use std::time::{Duration, Instant};

use super::sale::Sale;
use crate::cases::sku;
use crate::load;
use crate::outcome::Outcome;
use crate::request::Request;
use crate::size::scaled;
use crate::support::*;

/// There are so many that none of them reaches their rate limit.
const SCRIPTS: usize = 20_000;
/// These are for each instance. With 20,000 files, the survivor keeps 18,750 connections open, and
/// both instances' floods must fit in beside all the watchers and shoppers.
const BUYING_CONNECTIONS: usize = 600;
const POLLING_CONNECTIONS: usize = 100;

const BUY: &str =
    "mutation($id: ID!, $sku: String) { seckillBuy(id: $id, sku: $sku) { userErrors { code } } }";
const BUY_ANSWERS: [&str; 4] = [
    r#"{"seckillBuy":{"userErrors":[]}}"#,
    r#"{"seckillBuy":{"userErrors":[{"code":"SOLD_OUT"}]}}"#,
    r#"{"seckillBuy":{"userErrors":[{"code":"ALREADY_PARTICIPATED"}]}}"#,
    r#"{"seckillBuy":{"userErrors":[{"code":"ENDED"}]}}"#,
];
const POLL: &str = "query($id: ID!) { seckill(id: $id) { stock { state } } }";
const POLL_ANSWERS: [&str; 3] = [
    r#"{"seckill":{"stock":{"state":"LIVE"}}}"#,
    r#"{"seckill":{"stock":{"state":"SOLD_OUT"}}}"#,
    r#"{"seckill":{"stock":{"state":"ENDED"}}}"#,
];

pub struct Floods<'a> {
    sale: &'a Sale<'a>,
    buys: Vec<Request>,
    polls: Vec<Request>,
}

/// What the floods that went to the survivor from the start were answered.
pub struct Flooded {
    buys: Outcome,
    polls: Outcome,
}

impl<'a> Floods<'a> {
    pub fn prepare(sale: &'a Sale) -> Self {
        let requests = |document, variables: Value, answers: &[&str]| {
            let request =
                |_| Request::new(&sale.app.customer(), document, variables.clone(), answers);
            Vec::from_iter((0..scaled(SCRIPTS)).map(request))
        };
        let buys = requests(BUY, json!({ "id": sale.id, "sku": sku(0) }), &BUY_ANSWERS);
        let polls = requests(POLL, json!({ "id": sale.id }), &POLL_ANSWERS);
        Self { sale, buys, polls }
    }

    /// Floods both instances until `kill` completes, and then the survivor twice as hard.
    pub async fn run(&self, duration: Duration, kill: impl Future) -> Flooded {
        let began = Instant::now();
        let survivor = &self.sale.app.instance;
        let doomed_share = async {
            tokio::select! {
                _ = self.flood(self.sale.doomed, duration) => {}
                _ = kill => {}
            }
            self.flood(survivor, duration.saturating_sub(began.elapsed())).await;
        };
        tokio::join!(self.flood(survivor, duration), doomed_share).0
    }

    async fn flood(&self, instance: &Instance, duration: Duration) -> Flooded {
        let send = |requests, connections| {
            load::repeatedly_to(
                instance.address(),
                requests,
                scaled(connections),
                duration.as_secs(),
            )
        };
        let (buys, polls) = tokio::join!(
            send(&self.buys, BUYING_CONNECTIONS),
            send(&self.polls, POLLING_CONNECTIONS)
        );
        Flooded { buys, polls }
    }
}

impl Flooded {
    pub fn print(&self) {
        for (name, flood) in [("buys", self.buys), ("polls", self.polls)] {
            println!(
                "the survivor's own flood of {name}: {:.0}/s; {}",
                flood.rate(),
                flood.waits()
            );
        }
    }
}
