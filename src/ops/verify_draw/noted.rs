//! What somebody wrote down before a draw. The fields' comments are the help of their flags.

use uuid::Uuid;

/// What somebody wrote down before the draw. The shop cannot change these, unlike its own answers.
#[derive(clap::Args)]
pub struct Noted {
    /// The commitment that the sale showed before the draw
    #[arg(long, value_name = "HEX", value_parser = parse_sha256)]
    pub commitment: Option<String>,

    /// The entryId of your ticket, which must be in the draw
    #[arg(long, value_name = "ID")]
    pub entry: Option<Uuid>,
}

/// Accepts hex digits in either case, and returns them in lower case, as a shop writes them.
fn parse_sha256(text: &str) -> Result<String, &'static str> {
    let digest = hex::decode(text).ok().filter(|bytes| bytes.len() == 32);
    digest.map(hex::encode).ok_or("expected 64 hex digits")
}
