//! A run of draws, each made at the instant of a fault, and checked by its public rule.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};
use rand::prelude::*;

use super::Traffic;
use super::check::Complaints;
use crate::drops::{Entrant, draw_terms, items, published, rank, sha256, size};
use crate::support::*;

pub const UNITS: [i64; 2] = [2, 1];
/// Long enough for both instances to learn the time of a draw before it comes.
const NOTICE: Duration = Duration::from_millis(200);

pub struct Draw {
    id: String,
    /// As published before anybody entered.
    commitment: Value,
    /// Those whose entry was acknowledged, and who did not withdraw it.
    entrants: Vec<Entrant>,
}

/// The last one is open for entries.
pub type Draws = RefCell<Vec<Draw>>;

impl Traffic<'_> {
    pub async fn open_draw(&self) {
        let create = "mutation($input: SeckillInput!) { seckillCreate(input: $input) { seckill { id draw { commitment } } } }";
        let mut input = draw_terms();
        (input["items"], input["idempotencyKey"]) = (items(&UNITS), unique("key").into());
        let mut sale =
            self.caller.insist(&self.admin, create, json!({ "input": input })).await["seckill"]
                .take();
        let commitment = sale["draw"]["commitment"].take();
        self.draws.borrow_mut().push(Draw {
            id: sale.id().into(),
            commitment,
            entrants: Vec::new(),
        });
    }

    /// Returns within a few milliseconds of the open draw's time, when the draw or its first orders
    /// are being written.
    pub async fn until_draw(&self) {
        let has_losers = async || self.draws.borrow().last().unwrap().entrants.len() > 5;
        eventually("entries", has_losers).await;
        let (id, at) = (
            self.draws.borrow().last().unwrap().id.clone(),
            (Utc::now() + NOTICE).trunc_subsecs(3),
        );
        let hasten = format!("UPDATE seckills SET starts_at = '{at}' WHERE id = '{id}'");
        self.app.postgres().await.batch_execute(&hasten).await.unwrap();
        let announce = r#"mutation($id: ID!) { seckillUpdate(id: $id, input: { name: "Now" }) { userErrors { code } } }"#;
        self.caller.insist(&self.admin, announce, json!({ "id": id })).await.accepted();
        let offset = Duration::from_millis(rand::random_range(0..20));
        tokio::time::sleep((at - Utc::now()).to_std().unwrap_or_default() + offset).await;
    }

    /// A new customer enters, and may withdraw. Once entries have closed, they try to buy.
    pub async fn try_draw(&self, rng: &mut StdRng) {
        let (client, latest) = (self.app.customer(), self.draws.borrow().len() - 1);
        let variables = json!({ "id": self.draws.borrow()[latest].id, "sku": size(rng.random_range(0..UNITS.len())) });
        let mutation = |name| {
            format!(
                "mutation($id: ID!, $sku: String) {{ {name}(id: $id, sku: $sku) {{ ticket {{ id sku entryId }} userErrors {{ code }} }} }}"
            )
        };
        let entry =
            self.send(&client, rng, &mutation("seckillEnter"), variables.clone()).await["ticket"]
                .take();
        if entry.is_null() {
            self.caller.insist(&client, &mutation("seckillBuy"), variables).await;
            return;
        }
        let withdraw = "mutation($id: ID!) { seckillWithdraw(id: $id) { userErrors { code } } }";
        let id = json!({ "id": variables["id"] });
        if rng.random_bool(0.8)
            || self.send(&client, rng, withdraw, id).await.user_error_codes() == ["ENDED"]
        {
            self.draws.borrow_mut()[latest].entrants.push(Entrant { client, entry });
        }
    }

    pub fn draw_ids(&self) -> Vec<String> {
        self.draws.borrow().iter().map(|draw| draw.id.clone()).collect()
    }

    /// The sales must have closed.
    pub async fn check_draws(&self, complaints: &mut Complaints) {
        for Draw { id, commitment, mut entrants } in self.draws.take() {
            let draw = self.admin.by_id("seckill", &id, "startsAt draw { seed }").await;
            let Some(seed) = draw["draw"]["seed"].as_str() else {
                let is_due = draw["startsAt"].text().parse::<DateTime<Utc>>().unwrap() < Utc::now();
                complaints.compare("a draw that is due and not made", false, is_due);
                continue;
            };
            complaints.compare("the commitment", commitment, sha256(seed).into());
            rank(seed, &mut entrants);
            let entry_id = |entry: &Value| entry["entryId"].clone();
            let acknowledged =
                Vec::from_iter(entrants.iter().map(|entrant| entry_id(&entrant.entry)));
            let published = published(&self.admin, &id).await;
            complaints.compare(
                "the entries",
                acknowledged,
                published.iter().map(entry_id).collect(),
            );
            for (number, units) in UNITS.into_iter().enumerate() {
                let ranked = entrants.iter().filter(|entrant| entrant.entry["sku"] == size(number));
                self.check_item(&id, number, units, ranked.collect(), complaints).await;
            }
        }
    }

    /// Orders go to the winners, then down the rank order, and only what is spare to anybody else.
    async fn check_item(
        &self,
        sale: &str,
        number: usize,
        units: i64,
        ranked: Vec<&Entrant>,
        complaints: &mut Complaints,
    ) {
        let tickets =
            in_parallel(ranked.iter().map(|entrant| entrant.client.ticket(entrant.entry.id())))
                .await;
        let served =
            Vec::from_iter(tickets.iter().map_while(|ticket| ticket["order"]["id"].as_str()));
        let winners = ranked.len().min(units as usize);
        complaints.compare("winners with an order", winners, served.len().min(winners));

        let query = format!(
            "SELECT id::text, created_at::text FROM orders JOIN order_lines ON order_id = id
             WHERE seckill_id = '{sale}' AND sku = '{}'",
            size(number)
        );
        let rows = self.app.postgres().await.query(&query, &[]).await.unwrap();
        let turn = |order: &str| served.iter().position(|own| *own == order);
        let by_time = BTreeSet::from_iter(
            rows.iter().filter_map(|row| Some((row.get::<_, String>(1), turn(row.get(0))?))),
        );
        let turns = Vec::from_iter(by_time.into_iter().map(|(_, turn)| turn));
        complaints.compare(
            "the turns in which orders were made",
            Vec::from_iter(0..served.len()),
            turns,
        );
        // Of two units that come back together, the spare one may be ordered before the last entrant's.
        if rows.len() > served.len() {
            complaints.compare("entrants served, as others were", ranked.len(), served.len());
        }
    }
}
