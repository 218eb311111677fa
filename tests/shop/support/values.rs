//! Made-up values for tests: names, addresses, times and tokens.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use chrono::{TimeDelta, Utc};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::Value;

use super::JWT_SECRET;

/// The password of every customer and admin that the harness creates.
pub const PASSWORD: &str = "a password for tests";

/// A name that no other call returns, made of lower-case letters and digits after the prefix.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}{:016x}", rand::random::<u64>())
}

/// The next address of 198.18.0.0/15, which is set aside for testing. It appears only in headers.
pub(super) fn next_caller_address() -> Ipv4Addr {
    const FIRST: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);
    const ADDRESSES: u32 = 1 << 17;
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    Ipv4Addr::from_bits(FIRST.to_bits() + TAKEN.fetch_add(1, Ordering::Relaxed) % ADDRESSES)
}

/// A `DateTime` argument that lies this far in the future.
pub fn seconds_from_now(seconds: i64) -> String {
    (Utc::now() + TimeDelta::seconds(seconds)).to_rfc3339()
}

/// The SKUs `P-0000`, `P-0001` and so on.
pub fn numbered_skus(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("P-{number:04}")).collect()
}

/// A selection that has each of these fields under an alias of its own: `a0`, `a1` and so on.
pub fn aliased(fields: impl IntoIterator<Item = String>) -> String {
    let fields = fields.into_iter().enumerate().map(|(index, field)| format!("a{index}: {field} "));
    format!("{{ {} }}", fields.collect::<String>())
}

/// A token as the shop's own sign-in would issue it.
pub fn jwt(claims: &Value) -> String {
    let key = EncodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::default(), claims, &key).unwrap()
}
