//! A series of draws. Each is sealed or made just as a fault is injected, and is later recomputed
//! from its seed and its round.

use std::time::Duration;

use chrono::{DateTime, DurationRound, SubsecRound, TimeDelta, Utc};
use rand::prelude::*;

use super::Traffic;
use super::products::UNITS_IN_A_DRAW;
use crate::drops::{Entrant, draw_terms, items, published, rank, sha256, size};
use crate::entrants::details_of;
use crate::faults::record::Currency;
use crate::support::*;

const CREATE: &str = "mutation($input: SeckillInput!) {
    seckillCreate(input: $input) { seckill { id draw { commitment } } } }";
const RENAME: &str = r#"mutation($id: ID!) {
    seckillUpdate(id: $id, input: { name: "Now" }) { userErrors { code } } }"#;
const ENTER: &str = "mutation($id: ID!, $sku: String, $address: AddressInput, $currency: String) {
    seckillEnter(id: $id, sku: $sku, shippingAddress: $address, currencyCode: $currency) {
        ticket { id sku entryId shippingAddress { name } } userErrors { code } } }";
const WITHDRAW: &str = "mutation($id: ID!) { seckillWithdraw(id: $id) { userErrors { code } } }";
const BUY: &str = "mutation($id: ID!, $sku: String) {
    seckillBuy(id: $id, sku: $sku) { ticket { id sku entryId } userErrors { code } } }";

const STORED_ORDERS: &str = "SELECT id::text, created_at::text
    FROM orders JOIN order_lines ON order_id = id WHERE seckill_id::text = $1 AND sku = $2";

/// This is long enough for both instances to learn the time of a draw before it comes.
const DRAW_LEAD_TIME: Duration = Duration::from_millis(200);
/// A draw waits for this many entrants, so that some of them lose.
const MIN_ENTRANTS: usize = 6;

/// The step of a draw at which a fault strikes.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Seal,
    Round,
}

pub struct Draw {
    id: String,
    /// The commitment as it was published before anybody entered.
    commitment: Value,
    /// The customers whose entry was acknowledged, and who neither withdrew nor were disqualified.
    entrants: Vec<Entrant>,
    disqualified: usize,
}

/// An entrant's order. These sort by time, and by rank among those that were made together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedOrder {
    created_at: String,
    rank: usize,
}

impl Traffic<'_> {
    pub async fn open_draw(&self) {
        let mut input = draw_terms();
        input["items"] = items(&UNITS_IN_A_DRAW);
        for item in input["items"].as_array_mut().unwrap() {
            item["prices"] = Currency::other_prices();
        }
        input["idempotencyKey"] = unique("key").into();
        let payload = self.caller.call(&self.admin, CREATE, json!({ "input": input })).await;
        let sale = &payload["seckill"];
        self.draws.borrow_mut().push(Draw {
            id: sale.id().into(),
            commitment: sale["draw"]["commitment"].clone(),
            entrants: Vec::new(),
            disqualified: 0,
        });
    }

    /// Reschedules the open draw to be sealed almost at once, with its round within a second of that.
    /// Returns within a few milliseconds of `moment`, while that step is being written.
    pub async fn trigger_draw(&self, moment: Moment) {
        let entrant_count = || self.draws.borrow().last().unwrap().entrants.len();
        eventually("entries", async || entrant_count() >= MIN_ENTRANTS).await;

        let id = self.draws.borrow().last().unwrap().id.clone();
        let starts_at = (Utc::now() + DRAW_LEAD_TIME).trunc_subsecs(3);
        self.app.run_sql(&move_start_of_draw(&id, &format!("'{starts_at}'"), 0)).await;
        // Any edit makes the instances reload the sale.
        self.caller.call(&self.admin, RENAME, json!({ "id": id })).await.accepted();

        let strike_at = match moment {
            Moment::Seal => starts_at,
            Moment::Round => starts_at.duration_round_up(TimeDelta::seconds(1)).unwrap(),
        };
        let until_then = (strike_at - Utc::now()).to_std().unwrap_or_default();
        let jitter = Duration::from_millis(rand::random_range(0..20));
        tokio::time::sleep(until_then + jitter).await;
    }

    /// Waits for each draw that has started. One that was ended before its round would stop its orders.
    pub async fn wait_for_draws(&self) {
        let unmade = "SELECT count(*) FROM seckills WHERE seed IS NOT NULL AND starts_at <= now() AND drawn_at IS NULL";
        eventually_eq(async || self.app.count(unmade).await, 0).await;
    }

    /// A new customer enters the latest draw, and may withdraw or be disqualified. If it is too late,
    /// they try to buy.
    pub(super) async fn enter_draw(&self, rng: &mut StdRng) {
        let client = self.app.customer();
        let latest = self.draws.borrow().len() - 1;
        let id = self.draws.borrow()[latest].id.clone();
        let item = json!({ "id": id, "sku": size(rng.random_range(0..UNITS_IN_A_DRAW.len())) });
        let mut with_address = item.clone();
        with_address["address"] = details_of(&unique("Entrant"))["address"].take();
        with_address["currency"] = Currency::random(rng).to_string().into();

        let mut payload = self.caller.call_maybe_twice(&client, ENTER, with_address, rng).await;
        let entry = payload["ticket"].take();
        if entry.is_null() {
            self.caller.call(&client, BUY, item).await;
            return;
        }
        if rng.random_bool(0.2) {
            let payload =
                self.caller.call_maybe_twice(&client, WITHDRAW, json!({ "id": id }), rng).await;
            let was_too_late = payload.user_error_codes() == ["ENDED"];
            if !was_too_late {
                return;
            }
        } else if rng.random_bool(0.15) && self.disqualify(&id, &entry, rng).await {
            self.draws.borrow_mut()[latest].disqualified += 1;
            return;
        }
        self.draws.borrow_mut()[latest].entrants.push(Entrant { client, entry });
    }

    pub(super) fn draw_ids(&self) -> Vec<String> {
        self.draws.borrow().iter().map(|draw| draw.id.clone()).collect()
    }

    /// Works each draw out again from its seed and its round. The sales must have closed.
    pub(super) async fn check_draws(&self) {
        for Draw { id, commitment, mut entrants, disqualified } in self.draws.take() {
            self.check_entrants(&id, &entrants, disqualified).await;
            let sale =
                self.admin.by_id("seckill", &id, "startsAt draw { seed beacon { round } }").await;
            let Some(seed) = sale["draw"]["seed"].as_str() else {
                let starts_at: DateTime<Utc> = sale["startsAt"].text().parse().unwrap();
                if starts_at < Utc::now() {
                    self.complaints.add(format!("the draw {id} is due and was not made"));
                }
                continue;
            };
            self.complaints.compare("the commitment", commitment, sha256(seed).into());

            let round = shared_beacon().sign(sale["draw"]["beacon"]["round"].int());
            rank(&format!("{seed}:{}", round.randomness), &mut entrants);
            let published = published(&self.admin, &id).await;
            self.complaints.compare(
                "the entries",
                Vec::from_iter(entrants.iter().map(|entrant| &entrant.entry["entryId"])),
                Vec::from_iter(published.iter().map(|entry| &entry["entryId"])),
            );
            for item in 0..UNITS_IN_A_DRAW.len() {
                self.check_item(&id, item, &entrants).await;
            }
        }
    }

    /// Checks that an item's orders went to the winners first, then to the other entrants by rank,
    /// and to other buyers only if every entrant was served.
    async fn check_item(&self, sale_id: &str, item: usize, ranked: &[Entrant]) {
        let sku = size(item);
        let entrants = Vec::from_iter(ranked.iter().filter(|entrant| entrant.entry["sku"] == sku));
        let reads = entrants.iter().map(|entrant| entrant.client.ticket(entrant.entry.id()));
        let tickets = in_parallel(reads).await;
        // These are the orders of the entrants from the top rank down to the first who has none.
        let order_ids =
            Vec::from_iter(tickets.iter().map_while(|ticket| ticket["order"]["id"].as_str()));
        let served = order_ids.len();
        let winners = entrants.len().min(UNITS_IN_A_DRAW[item] as usize);
        self.complaints.compare("winners with an order", winners, served.min(winners));

        let postgres = self.app.postgres().await;
        let rows = postgres.query(STORED_ORDERS, &[&sale_id, &sku]).await.unwrap();
        let mut orders = Vec::from_iter(rows.iter().filter_map(|row| {
            let rank = order_ids.iter().position(|id| *id == row.get::<_, &str>("id"))?;
            Some(RankedOrder { created_at: row.get("created_at"), rank })
        }));
        orders.sort();
        self.complaints.compare(
            "the turns in which orders were made",
            Vec::from_iter(0..served),
            Vec::from_iter(orders.iter().map(|order| order.rank)),
        );

        // If two units are released together, an outside buyer may order one before the last
        // entrant's order is written. So when there are outside orders, check only that every
        // entrant was served, and not who came first.
        if rows.len() > served {
            self.complaints.compare("entrants served, as others were", entrants.len(), served);
        }
    }
}
