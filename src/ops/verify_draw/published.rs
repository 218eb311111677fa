//! What a shop publishes of a draw, and the queries that ask for it.

use std::fmt::{self, Write};

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::domain::seckill::draw::Seed;

pub const READ_SALE: &str = "query($id: ID!) { seckill(id: $id) {
    startsAt stock { state } draw {
        commitment seed entryCount items { sku quantity }
        sealSeconds sealedAt listHash sealedLate ordersReleasedAt ordersStopped disqualifiedCount
        beacon { chainHash round dueAt signature randomness } } } }";
pub const READ_ENTRIES: &str = "query($id: ID!, $after: String) { seckill(id: $id) { draw {
    entries(first: 100, after: $after) {
        nodes { entryId sku quantity won } pageInfo { hasNextPage endCursor } } } } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PublishedSale {
    pub starts_at: DateTime<Utc>,
    pub stock: PublishedStock,
    pub draw: Option<PublishedDraw>,
}

#[derive(Deserialize)]
pub struct PublishedStock {
    pub state: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PublishedDraw {
    pub commitment: Untrusted,
    pub seed: Option<Seed>,
    pub entry_count: u64,
    pub items: Vec<PublishedItem>,
    pub seal_seconds: Option<u32>,
    pub sealed_at: Option<DateTime<Utc>>,
    pub list_hash: Option<Untrusted>,
    #[serde(default)]
    pub sealed_late: bool,
    #[serde(default)]
    pub orders_stopped: bool,
    pub orders_released_at: Option<DateTime<Utc>>,
    #[serde(default)]
    pub disqualified_count: u64,
    /// A draw that was created before there were beacons has none.
    pub beacon: Option<PublishedBeacon>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PublishedBeacon {
    pub chain_hash: Untrusted,
    pub round: i64,
    pub due_at: DateTime<Utc>,
    pub signature: Option<String>,
    pub randomness: Option<String>,
}

#[derive(Deserialize)]
pub struct PublishedItem {
    pub sku: Untrusted,
    pub quantity: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EntryPage {
    pub nodes: Vec<PublishedEntry>,
    pub page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageInfo {
    pub has_next_page: bool,
    pub end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PublishedEntry {
    pub entry_id: Untrusted,
    pub sku: Untrusted,
    pub quantity: i32,
    pub won: bool,
}

/// Text from the shop. It is shown cut short and with control characters escaped, since those
/// could make a terminal overwrite a failure with a success.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Untrusted(pub String);

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().take(200).try_for_each(|character| match character {
            '"' | '\'' => f.write_char(character),
            _ => character.escape_debug().fmt(f),
        })
    }
}
