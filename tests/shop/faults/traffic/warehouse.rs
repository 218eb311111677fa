//! A warehouse that keeps sending counts, in the way that `docs/stock.md` describes.
//!
//! It ships nothing. Of one product it takes back returns and counts right, so no count may change
//! that stock. Of another it keeps finding fewer units than an order holds.

use std::collections::BTreeMap;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use rand::prelude::*;

use super::Traffic;
use super::check::Complaints;
use crate::faults::caller::PAUSE;
use crate::support::*;

pub const COUNTED: &str = "COUNTED";
const MISLAID: &str = "MISLAID";
const AT_FIRST: i64 = 10_000;
pub const STOCK: [(&str, i64); 2] = [(COUNTED, AT_FIRST), (MISLAID, 1)];

const COUNT: &str = "mutation($sku: String!, $units: Int!, $asOf: DateTime!) {
    stockSet(counts: [{ sku: $sku, quantity: $units }], asOf: $asOf) {
        results { applied shortfall stockLevel { onHand reserved } } userErrors { code } } }";
const CHANGES: &str = "query($from: DateTime!, $after: String) {
    allOrders(updatedFrom: $from, status: PAID, first: 50, after: $after) {
        nodes { paidAt lines { sku quantity } payments { id } }
        pageInfo { hasNextPage endCursor } nextUpdatedFrom } }";
const CORRECTIONS: &str =
    "SELECT count(*) FROM audit_log WHERE action = 'STOCK_COUNTED' AND subject = 'COUNTED'";

/// The warehouse's copy of the paid orders of [`COUNTED`].
#[derive(Default)]
struct Sales {
    /// When each payment was made and for how many units, by its id.
    paid: BTreeMap<String, (DateTime<Utc>, i64)>,
    complete_until: DateTime<Utc>,
}

/// The end of the last millisecond, since the API shows no finer time of a payment.
fn just_now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(3) - TimeDelta::microseconds(1)
}

impl Traffic<'_> {
    /// Each count is overtaken by sales, and often by a restock, before it is sent.
    pub async fn keep_counting(&self) {
        let (rng, mut sales, mut returns) =
            (&mut StdRng::seed_from_u64(0), Sales::default(), Vec::new());
        while !self.closing.get() {
            self.give_way(2 * PAUSE).await;
            let (as_of, on_the_shelf) = (just_now(), AT_FIRST + returns.len() as i64);
            if let Some(payment) = sales.paid.keys().find(|payment| !returns.contains(*payment))
                && self.refund_unit(payment, payment.clone(), COUNTED, true, rng).await
            {
                returns.push(payment.clone());
            }
            while sales.complete_until <= as_of {
                tokio::time::sleep(PAUSE).await;
                self.follow_changes(&mut sales).await;
            }
            let owed = sales.paid.values().filter(|(at, _)| *at <= as_of).map(|(_, units)| units);
            self.count(COUNTED, on_the_shelf - owed.sum::<i64>(), as_of).await;
        }
    }

    async fn follow_changes(&self, sales: &mut Sales) {
        let (from, mut after) = (sales.complete_until.to_rfc3339(), Value::Null);
        loop {
            let mut page = self
                .caller
                .insist(&self.admin, CHANGES, json!({ "from": from, "after": after }))
                .await;
            if after.is_null() {
                sales.complete_until = page["nextUpdatedFrom"].text().parse().unwrap();
            }
            for order in page["nodes"].list().iter().filter(|one| one["lines"][0]["sku"] == COUNTED)
            {
                let sale =
                    (order["paidAt"].text().parse().unwrap(), order["lines"][0]["quantity"].int());
                sales.paid.insert(order["payments"][0].id().into(), sale);
            }
            if page["pageInfo"]["hasNextPage"] == false {
                return;
            }
            after = page["pageInfo"]["endCursor"].take();
        }
    }

    /// Three units are found and ordered, and then only one is there. The order's expiry must make
    /// up for the other two.
    pub async fn keep_coming_up_short(&self) {
        let order = r#"mutation($key: String!) {
            checkout(input: { idempotencyKey: $key }) { userErrors { code } } }"#;
        let add = r#"mutation {
            cartLinesAdd(lines: [{ sku: "MISLAID", quantity: 3 }], idempotencyKey: "key") { userErrors { code } } }"#;
        let (mut reserved, mut shortfalls) = (0, 0);
        while !self.closing.get() {
            if reserved == 0 {
                self.count(MISLAID, 3, just_now()).await;
                let customer = self.app.customer();
                self.caller.insist(&customer, add, json!({})).await;
                self.caller.insist(&customer, order, json!({ "key": "key" })).await;
            }
            self.give_way(4 * PAUSE).await;
            let result = self.count(MISLAID, 1, just_now()).await;
            reserved = result["stockLevel"]["reserved"].int();
            let found = (result["stockLevel"]["onHand"].int(), result["shortfall"].int());
            if found != if reserved == 0 { (1, 0) } else { (3, 2) } {
                self.caller.complain(format!("a count of one unit gave {result}"));
            }
            shortfalls += i64::from(reserved > 0);
            tokio::time::sleep(PAUSE).await;
        }
        println!("  {shortfalls} counts found a shortfall");
    }

    async fn count(&self, sku: &str, units: i64, as_of: DateTime<Utc>) -> Value {
        let count = json!({ "sku": sku, "units": units, "asOf": as_of.to_rfc3339() });
        let result =
            self.caller.insist(&self.admin, COUNT, count).await.accepted()["results"][0].take();
        if result["applied"] != true {
            self.caller.complain(format!("the latest count of {sku} gave {result}"));
        }
        result
    }

    pub async fn check_warehouse(&self, bought: i64, complaints: &mut Complaints) {
        complaints.compare(
            "true counts that changed the stock",
            0,
            self.app.count(CORRECTIONS).await,
        );
        let returned = self.restocked().remove(COUNTED).unwrap_or(0);
        for (sku, left) in [(COUNTED, AT_FIRST - bought + returned), (MISLAID, 1)] {
            let level =
                "query($sku: String!) { stockLevel(sku: $sku) { onHand reserved shortfall } }";
            let level = self.caller.insist(&self.admin, level, json!({ "sku": sku })).await;
            complaints.compare(
                sku,
                json!({ "onHand": left, "reserved": 0, "shortfall": 0 }),
                level,
            );
        }
        println!("  checked the counts, with {returned} returns");
    }
}

#[tokio::test]
async fn the_checker_complains_when_a_count_overlooks_a_restock() {
    let app = super::shop(TestApp::builder()).start().await;
    app.run_sql("CREATE RULE forget AS ON INSERT TO stock_adjustments DO INSTEAD NOTHING").await;

    let traffic = Traffic::new(&app, 1).await;
    let until_lost =
        eventually("a count after a restock", async || app.count(CORRECTIONS).await > 0);
    let complaints = traffic.check_after(until_lost).await;

    assert!(complaints.iter().any(|one| one.starts_with("true counts")), "{complaints:#?}");
}
