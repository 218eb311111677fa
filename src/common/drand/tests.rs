//! The code against real rounds of quicknet, which the League of Entropy published.

use blst::min_sig::Signature;
use chrono::TimeDelta;
use serde_json::{Value, json};

use super::{round::RoundError, *};

fn published() -> Value {
    serde_json::from_str(include_str!("../../../tests/drand/quicknet.json")).unwrap()
}

fn signature_of_round_1000() -> String {
    published()["rounds"][1]["signature"].as_str().unwrap().into()
}

#[test]
fn the_built_in_chain_is_the_one_that_quicknets_relays_describe() {
    let info = published()["info"].take();
    assert_eq!(serde_json::from_value::<Chain>(info.clone()).unwrap(), Chain::quicknet());
    assert_eq!(json!(Chain::quicknet()), info);
}

#[test]
fn real_rounds_verify_and_give_the_published_randomness() {
    for real in published()["rounds"].as_array().unwrap() {
        let number = real["round"].as_i64().unwrap();
        let round = Chain::quicknet().verify(number, real["signature"].as_str().unwrap());
        assert_eq!(json!(round.unwrap()), *real);
    }
}

#[test]
fn the_signature_of_another_round_is_refused() {
    let verdict = Chain::quicknet().verify(1001, &signature_of_round_1000());
    assert_eq!(verdict, Err(RoundError::NotSigned));
}

#[test]
fn every_other_encoding_of_the_right_signature_is_refused() {
    let right = signature_of_round_1000();
    let point = Signature::from_bytes(&hex::decode(&right).unwrap()).unwrap();
    for other in [hex::encode(point.serialize()), right.to_uppercase(), format!("{right}00")] {
        assert_eq!(Chain::quicknet().verify(1000, &other), Err(RoundError::NotCanonical));
    }
}

#[test]
fn the_point_at_infinity_signs_nothing() {
    let infinity = format!("c0{}", "00".repeat(47));
    assert_eq!(Chain::quicknet().verify(1000, &infinity), Err(RoundError::NotSigned));
}

#[test]
fn info_with_any_field_changed_is_refused() {
    let changes = [
        ("/period", json!(30), "does not hash"),
        ("/genesis_time", json!(1), "does not hash"),
        ("/public_key", json!("00"), "does not hash"),
        ("/groupHash", json!("00"), "does not hash"),
        ("/metadata/beaconID", json!("default"), "does not hash"),
        ("/schemeID", json!("pedersen-bls-chained"), "quicknet's scheme"),
    ];
    for (field, value, complaint) in changes {
        let mut info = published()["info"].take();
        *info.pointer_mut(field).unwrap() = value;
        let error = serde_json::from_value::<Chain>(info).unwrap_err().to_string();
        assert!(error.contains(complaint), "{field}: {error}");
    }
}

#[test]
fn a_draw_takes_the_first_round_that_is_due_at_or_after_its_time() {
    let chain = Chain::quicknet();
    let due_at = chain.due_at(1000);
    let instant = TimeDelta::milliseconds(1);
    assert_eq!(due_at.timestamp(), 1_692_803_367 + 999 * 3);
    assert_eq!(chain.first_round_from(due_at - instant), 1000);
    assert_eq!(chain.first_round_from(due_at), 1000);
    assert_eq!(chain.first_round_from(due_at + instant), 1001);
    assert_eq!(chain.first_round_from(chain.due_at(1) - TimeDelta::days(1)), 1);
    assert_eq!(chain.latest_round_at(due_at - instant), 999);
}
