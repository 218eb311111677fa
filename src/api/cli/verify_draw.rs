//! `rushcart verify-draw`: recomputes a draw from what its shop publishes. Anybody can run it.

use std::io::{Write, stdout};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use url::Url;

use super::{PrivateCa, parse::web_url};
use crate::{
    infra::beacon::{RelayUrls, Relays},
    ops::verify_draw::{Check, Noted, PublicApi},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where the shop is served
    #[arg(long, value_parser = web_url)]
    url: Url,

    /// The id of the seckill
    sale_id: String,

    #[command(flatten)]
    noted: Noted,

    /// Also accept the chain of this relay, such as a test beacon; drand's quicknet is built in
    #[arg(long, value_name = "URL")]
    beacon: Option<RelayUrls>,

    #[command(flatten)]
    ca: PrivateCa,
}

pub async fn run(Args { url, sale_id, noted, beacon, ca }: Args) -> Result<()> {
    let trust = ca.trust();
    let named_chain = match beacon {
        Some(urls) => Some(Relays::new(urls, &trust)?.chain().await.context("--beacon")?),
        None => None,
    };
    let progress = ProgressBar::no_length();
    let check = Check {
        api: &PublicApi::new(trust.http_builder()?, &url, progress.clone())?,
        // A shop takes an id in either case, and writes it in lower case.
        sale_id: &sale_id.to_lowercase(),
        noted: &noted,
        named_chain: named_chain.as_ref(),
    };
    let report = check.run().await?;
    progress.finish_and_clear();
    write!(stdout(), "{report}")?;
    ensure!(report.fault().is_none(), "the draw failed the check");
    Ok(())
}
