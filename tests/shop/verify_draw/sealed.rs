//! A made-up shop publishes draws on real rounds of quicknet, honestly and otherwise.

use std::sync::Arc;

use axum::{Router, routing::get};
use chrono::TimeDelta;
use uuid::Uuid;

use super::{
    assert_fails,
    mock::{Mock, publish},
    quicknet,
};
use crate::{drops::sha256, support::*};

const SEED: &str = "seed";
const ROUND: i64 = 1000;

/// All that a shop publishes of one draw.
#[derive(Clone)]
struct Draw {
    /// What the API shows, as [`publish`] takes it.
    api: Value,
    list: String,
    winners: String,
}

impl Draw {
    /// Three shoes, and eight entries that each ask for two.
    fn honest() -> Self {
        Self::of(0..8, &quicknet::round(ROUND))
    }

    /// Makes the draw of these entries by the rules, with whatever `round` holds.
    fn of(entries: impl Iterator<Item = u128>, round: &Value) -> Self {
        let mut ids = Vec::from_iter(entries.map(Uuid::from_u128));
        let chain_hash = quicknet::chain_hash();
        let number = round["round"].int();
        let mut list = format!(
            "sale the-sale\ncommitment {}\nbeacon {chain_hash} {number}\nitem 3 SHOE 42\n",
            sha256(SEED)
        );
        list.extend(ids.iter().map(|id| format!("entry {id} 2 SHOE 42\n")));
        ids.sort_by_key(|id| sha256(&format!("{SEED}:{}:{id}", round["randomness"].text())));
        let entry = |(index, id)| json!({ "entryId": id, "sku": "SHOE 42", "quantity": 2, "won": index < 2 });
        let starts_at = quicknet::due_at(ROUND) - TimeDelta::seconds(11);
        let api = json!({
            "startsAt": starts_at,
            "sealSeconds": 10,
            "sealedAt": starts_at,
            "listHash": sha256(&list),
            "seed": SEED,
            "commitment": sha256(SEED),
            "entryCount": ids.len(),
            "items": [{ "sku": "SHOE 42", "quantity": 3 }],
            "list": Vec::from_iter(ids.iter().enumerate().map(entry)),
            "beacon": {
                "chainHash": chain_hash,
                "round": number,
                "dueAt": quicknet::due_at(number),
                "signature": round["signature"],
                "randomness": round["randomness"],
            },
        });
        let winners = format!("winner {} 2 SHOE 42\nwinner {} 1 SHOE 42\n", ids[0], ids[1]);
        Self { api, list, winners }
    }

    /// Edits the list, and shows the hash of the result as if that had been sealed.
    fn reseal(&mut self, old: &str, new: &str) {
        assert!(self.list.contains(old));
        self.list = self.list.replacen(old, new, 1);
        self.api["listHash"] = sha256(&self.list).into();
    }

    async fn verify(self, flags: &[&str]) -> Output {
        let api = Arc::new(self.api);
        let routes = Router::new()
            .route("/draws/the-sale.txt", get(self.list))
            .route("/draws/the-sale/winners.txt", get(self.winners));
        Mock::start_with(routes, move |variables| publish(&api, variables))
            .await
            .verify(flags)
            .await
    }
}

#[tokio::test]
async fn a_draw_on_a_real_round_is_verified_with_the_built_in_key_and_no_warning() {
    let draw = Draw::honest();
    let list_hash = sha256(&draw.list).to_uppercase();
    let second = draw.api["list"][1]["entryId"].text().to_owned();

    let report = draw.verify(&["--list-hash", &list_hash, "--entry", &second]).await.success();

    let expected = [
        "The draw is verified",
        "drand's quicknet",
        "1000, due at 2023-08-23 15:59:24 UTC",
        "fe290beca10872ef2fb164d2aa4442de4566183ec51c56ff3cd603d930e54fdd",
        "rank 2 of 8. It won 1 of SHOE 42.",
        "The list matches the hash that you noted.",
    ];
    assert!(expected.iter().all(|text| report.contains(text)), "{report}");
    assert!(!report.contains("Warning"), "{report}");
}

#[tokio::test]
async fn a_draw_that_was_made_from_a_changed_list_is_caught_by_what_was_noted() {
    let noted = sha256(&Draw::honest().list);
    let dropped = Uuid::from_u128(7).to_string();
    let changed = Draw::of(0..7, &quicknet::round(ROUND));

    let unsuspecting = changed.clone().verify(&[]).await.success();

    assert!(unsuspecting.contains("Give --list-hash"), "{unsuspecting}");
    assert_fails(changed.clone().verify(&["--list-hash", &noted]).await, "but you noted");
    assert_fails(changed.verify(&["--entry", &dropped]).await, "is not in the draw");
}

#[tokio::test]
async fn a_draw_that_was_made_with_another_real_round_fails() {
    let mut passed_off = quicknet::round(ROUND + 1);
    passed_off["round"] = ROUND.into();

    let openly = Draw::of(0..8, &quicknet::round(ROUND + 1)).verify(&[]).await;
    let covertly = Draw::of(0..8, &passed_off).verify(&[]).await;

    assert_fails(openly, "times give round 1000, but the draw takes 1001");
    assert_fails(covertly, "not the chain's signature of this round");
}

#[tokio::test]
async fn a_draw_that_was_made_with_a_second_encoding_of_the_right_signature_fails() {
    let draw = Draw::of(0..8, &quicknet::in_second_encoding(ROUND));

    assert_fails(draw.verify(&[]).await, "not in its canonical form");
}

#[tokio::test]
async fn each_other_kind_of_tampering_is_named() {
    type Tamper = fn(&mut Draw);
    let cases: [(Tamper, &str); 15] = [
        (|draw| draw.api["seed"] = "another".into(), "but the commitment is"),
        (|draw| draw.list = draw.list.replace("7 2 SHOE", "7 1 SHOE"), "shows another listHash"),
        (|draw| draw.reseal("the-sale", "another"), "belongs to another sale"),
        (|draw| draw.reseal("commitment ", "commitment 0"), "names another commitment"),
        (|draw| draw.reseal(" 1000\n", " 1001\n"), "names another round"),
        (|draw| draw.reseal("item 3", "item 4"), "has other items"),
        (|draw| draw.reseal("0007 2", "0006 2"), "line 12 of the list repeats an entry"),
        (|draw| draw.api["entryCount"] = 9.into(), "it has 9 entries, but lists 8"),
        (|draw| draw.api["beacon"]["dueAt"] = json!(quicknet::due_at(2000)), "but the shop says"),
        (|draw| draw.api["beacon"]["randomness"] = "00".into(), "shows other randomness"),
        (|draw| draw.api["beacon"]["chainHash"] = "00".into(), "which is not drand's quicknet"),
        (|draw| draw.api["list"][2]["won"] = true.into(), "rank 3 is not shown as the rules"),
        (|draw| draw.winners = draw.winners.replace(" 1 ", " 2 "), "winners are wrong"),
        (|draw| draw.winners = draw.winners.repeat(1000), "where the rules give nobody"),
        (|draw| draw.winners.clear(), "it names nobody"),
    ];
    for (tamper, fault) in cases {
        let mut draw = Draw::honest();
        tamper(&mut draw);
        assert_fails(draw.verify(&[]).await, fault);
    }
}

#[tokio::test]
async fn a_sealed_draw_cannot_be_passed_off_as_one_without_a_beacon() {
    let noted = sha256(&Draw::honest().list);
    let shop = Mock::start(|variables| publish(&super::mock::draw(SEED), variables)).await;

    assert_fails(shop.verify(&["--list-hash", &noted]).await, "without a sealed list");
}

#[tokio::test]
async fn delays_stopped_orders_and_disqualifications_are_reported_and_do_not_fail() {
    let cases = [
        ("sealedAt", json!(quicknet::due_at(ROUND)), "Warning: The seal was late."),
        ("sealedLate", json!(true), "Warning: The seal was late."),
        ("ordersReleasedAt", json!(quicknet::due_at(ROUND + 21)), "over a minute after the round"),
        ("disqualifiedCount", json!(2), "Entries that the shop disqualified: 2."),
        ("ordersStopped", json!(true), "Warning: The shop has paused or ended the sale."),
    ];
    for (field, value, warning) in cases {
        let mut draw = Draw::honest();
        draw.api[field] = value;

        let report = draw.verify(&[]).await.success();

        assert!(report.contains("The draw is verified") && report.contains(warning), "{report}");
    }
}

#[tokio::test]
async fn between_the_seal_and_the_round_the_list_is_checked_and_its_hash_is_given() {
    let mut draw = Draw::honest();
    draw.api["beacon"]["signature"] = Value::Null;
    let list_hash = sha256(&draw.list);
    let stranger = Uuid::from_u128(8).to_string();

    let message = draw.clone().verify(&[]).await.failure();

    assert!(message.contains("not been made yet") && message.contains(&list_hash), "{message}");
    assert_fails(draw.verify(&["--entry", &stranger]).await, "is not in the draw");
}
