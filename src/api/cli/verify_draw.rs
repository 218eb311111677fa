//! `rushcart verify-draw`: recomputes a draw from what its shop publishes. Anybody can run it.

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use url::Url;

use super::{PrivateCa, parse::web_url};
use crate::ops::verify_draw::{self, Noted, PublicApi};

#[derive(clap::Args)]
pub struct Args {
    /// Where the shop is served
    #[arg(long, value_parser = web_url)]
    url: Url,

    /// The id of the seckill
    sale_id: String,

    #[command(flatten)]
    noted: Noted,

    #[command(flatten)]
    ca: PrivateCa,
}

pub async fn run(Args { url, sale_id, noted, ca }: Args) -> Result<()> {
    let progress = ProgressBar::no_length();
    let api = PublicApi::new(ca.trust().http_builder()?, &url, progress.clone())?;
    let report = verify_draw::run(&api, &sale_id, &noted).await?;
    progress.finish_and_clear();
    write!(stdout(), "{report}")?;
    ensure!(report.fault().is_none(), "the draw failed the check");
    Ok(())
}
