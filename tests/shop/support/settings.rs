//! The settings with which a test's shop starts. All that is not named here has its default.

use std::collections::BTreeMap;

use super::shared_beacon;

/// Environment variables by name.
pub(super) type Settings = BTreeMap<String, String>;

pub const JWT_SECRET: &str = "the-secret-with-which-the-shop-signs-its-tokens";

/// The benchmarks in `tests/figures` share this harness, and choose their own limits and addresses.
pub(super) const IS_BENCHMARK: bool = matches!(env!("CARGO_CRATE_NAME").as_bytes(), b"figures");

pub(super) fn initial() -> Settings {
    let beacon_url = shared_beacon().url();
    let mut settings = vec![
        ("RUSHCART_LISTEN", "127.0.0.1:0"),
        ("RUSHCART_LOG_FORMAT", "json"),
        ("RUSHCART_SECRET", "a-secret-of-thirty-two-characters-or-more"),
        ("RUSHCART_JWT_SECRET", JWT_SECRET),
        ("RUSHCART_BEACON_URL", &beacon_url),
        ("RUSHCART_PASSWORD_ACCOUNTS", "true"),
        ("RUSHCART_SANDBOX_PAYMENTS", "true"),
        // With the default timeout of 1.5 s, a request that waits longer for a connection or a
        // cache load gets `UNAVAILABLE`. Five parallel tests of a debug build on two cores can
        // wait that long, and cache tests delay loads on purpose. The fault suite keeps the
        // default, because its clients retry.
        ("RUSHCART_SERVER_TIMEOUT", "10s"),
    ];
    if IS_BENCHMARK {
        settings.push(("RUSHCART_RATE_LIMITS", "false"));
    }
    settings.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
