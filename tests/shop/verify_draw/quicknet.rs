//! Real rounds of drand's quicknet, which the League of Entropy published.

use chrono::{DateTime, Utc};

use crate::support::*;

pub fn published() -> Value {
    serde_json::from_str(include_str!("../../drand/quicknet.json")).unwrap()
}

pub fn chain_hash() -> String {
    published()["info"]["hash"].text().to_owned()
}

/// Returns a round as a relay serves it.
pub fn round(number: i64) -> Value {
    let published = published();
    published["rounds"].list().iter().find(|round| round["round"] == number).unwrap().clone()
}

pub fn due_at(round: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(published()["info"]["genesis_time"].int() + (round - 1) * 3, 0)
        .unwrap()
}

/// Returns a round with its signature as an uncompressed point, which BLS libraries also accept,
/// and with the other randomness that follows from those bytes.
pub fn in_second_encoding(number: i64) -> Value {
    let canonical = hex::decode(round(number)["signature"].text()).unwrap();
    let bytes = blst::min_sig::Signature::from_bytes(&canonical).unwrap().serialize();
    let randomness = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes));
    json!({ "round": number, "signature": hex::encode(bytes), "randomness": randomness })
}
