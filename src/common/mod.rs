//! Plain types and functions that every layer uses. They do no I/O and import no other layer.

pub mod attribute;
pub mod clock;
pub mod digest;
pub mod drand;
pub mod error;
pub mod export_file;
pub mod fold;
pub mod ids;
pub mod invisible;
pub mod link;
pub mod money;
pub mod spreadsheet;
pub mod time;
pub mod token;
pub mod webhook_signature;
pub mod workbook;

/// Makes a property test draw the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1111),
        failure_persistence: None,
        ..Config::default()
    }
}
