//! What a rehearsal is asked to play. The fields' comments are the help of `rushcart rehearse`.

use anyhow::{Context, Result, ensure};
use jsonwebtoken::EncodingKey;
use nix::sys::resource::{Resource, getrlimit};
use secrecy::{ExposeSecret, SecretString};

use crate::domain::seckill::MAX_ITEMS;

/// The files that a rehearsal needs beside its connections to the instances.
const SPARE_FILES: u64 = 100;

#[derive(clap::Args, Clone)]
pub struct Plan {
    /// How many shoppers come; each of them rushes the seckill
    #[arg(long, default_value = "1000", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub shoppers: u32,

    /// How many of the shoppers follow the seckill's stock and their own ticket, each on a WebSocket
    #[arg(long, default_value = "0")]
    pub watchers: u32,

    /// How many units the seckill has
    #[arg(long, default_value = "100", value_parser = clap::value_parser!(u32).range(1..=50_000))]
    pub units: u32,

    /// How many items, such as sizes, share those units
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u8).range(1..=MAX_ITEMS as i64))]
    pub items: u8,

    /// Require passes, signed with RUSHCART_PASS_SECRET; one shopper in ten is somebody's second account
    #[arg(long)]
    pub passes: bool,

    /// Make the seckill a draw, and verify it afterwards
    #[arg(long)]
    pub draw: bool,

    /// The draw's sealSeconds: the time between the seal of its list and its round
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = clap::value_parser!(u32).range(3..=3_600))]
    pub seal_seconds: u32,

    /// The percentage of winners who never pay
    #[arg(long, value_name = "PERCENT", default_value = "33", value_parser = clap::value_parser!(u32).range(0..=90))]
    pub walk_away: u32,

    /// How long a winner has to pay
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=3_600))]
    pub pay_within: u32,

    /// How many shoppers act at the same moment
    #[arg(long, default_value = "64", value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: u16,
}

impl Plan {
    /// Refuses a plan that cannot be played, and returns the key that signs its passes.
    pub fn check(&self, pass_secret: Option<&SecretString>) -> Result<Option<EncodingKey>> {
        ensure!(self.units >= self.items.into(), "--units: each of the --items needs at least one");
        ensure!(
            self.watchers <= self.shoppers,
            "--watchers: each is one of the {} --shoppers, so raise that too",
            self.shoppers
        );
        if !self.passes {
            return Ok(None);
        }
        let secret = pass_secret.context("--passes: needs the shop's RUSHCART_PASS_SECRET")?;
        Ok(Some(EncodingKey::from_secret(secret.expose_secret().as_bytes())?))
    }

    /// Refuses a plan whose connections would not fit this process's limit on open files.
    pub fn check_open_files(&self, instances: usize) -> Result<()> {
        // Shoppers and winners each act `concurrency` at a time, on any instance.
        let at_once = self.shoppers.min(2 * u32::from(self.concurrency));
        let connections = u64::from(at_once) * instances as u64;
        let needed = u64::from(self.watchers) + connections + SPARE_FILES;
        let (allowed, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
        ensure!(
            needed <= allowed,
            "the rehearsal needs {needed} open files, and may have {allowed}; \
             raise the limit with `ulimit -n`, or lower --watchers or --concurrency"
        );
        Ok(())
    }

    /// How many units the item at this position has. The items share them as evenly as they can.
    pub(super) fn units_of(&self, item: usize) -> u32 {
        let items = u32::from(self.items);
        let gets_one_more = (item as u32) < self.units % items;
        self.units / items + u32::from(gets_one_more)
    }
}
