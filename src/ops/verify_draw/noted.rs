//! What somebody wrote down before a draw. The fields' comments are the help of their flags.

use uuid::Uuid;

use super::{
    fault::{Fault, require},
    published::PublishedDraw,
};
use crate::domain::seckill::draw::Seed;

/// What somebody wrote down before the draw. The shop cannot change these, unlike its own answers.
#[derive(clap::Args)]
pub struct Noted {
    /// The listHash that the sale showed after its seal and before its round
    #[arg(long, value_name = "HEX", value_parser = parse_sha256)]
    pub list_hash: Option<String>,

    /// The commitment that the sale showed while it took entries
    #[arg(long, value_name = "HEX", value_parser = parse_sha256)]
    pub commitment: Option<String>,

    /// The entryId of your ticket, which must be in the draw
    #[arg(long, value_name = "ID")]
    pub entry: Option<Uuid>,
}

impl Noted {
    /// Checks the seed against the commitment that the shop shows, and the one that was noted.
    pub(super) fn check_seed(&self, seed: &Seed, draw: &PublishedDraw) -> Result<(), Fault> {
        let hash = seed.commitment();
        let shown = &draw.commitment;
        require!(hash == shown.0, "The seed hashes to {hash}, but the commitment is {shown}.");
        let noted = self.commitment.as_ref().unwrap_or(&hash);
        require!(
            *noted == hash,
            "The seed hashes to {hash}, but you noted the commitment {noted}."
        );
        Ok(())
    }
}

/// Accepts hex digits in either case, and returns them in lower case, as a shop writes them.
fn parse_sha256(text: &str) -> Result<String, &'static str> {
    let digest = hex::decode(text).ok().filter(|bytes| bytes.len() == 32);
    digest.map(hex::encode).ok_or("expected 64 hex digits")
}
