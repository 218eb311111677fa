//! `rushcart beacon`: a test beacon without the shop, for trying draws with `rushcart serve`.

use std::io::{self, Write};

use anyhow::Result;

use crate::dev_servers::{self, TestBeacon};

#[derive(clap::Args)]
pub struct Args {
    /// Any text, from which the chain's key is made; the same text gives the same chain
    #[arg(long, value_name = "TEXT", default_value = "rushcart")]
    key_from: String,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = dev_servers::watch_signals()?;
    let beacon = TestBeacon::start(&args.key_from).await?;
    writeln!(io::stdout(), "RUSHCART_BEACON_URL={}", beacon.url())?;
    stop.cancelled().await;
    Ok(())
}
