//! `rushcart rehearse`: sends simulated shoppers to a running shop. It asks for confirmation first,
//! unless the shop is that of `rushcart dev`.

use std::{
    io::{Write, stdin, stdout},
    net::SocketAddr,
};

use anyhow::{Result, ensure};
use secrecy::SecretString;
use url::Url;

use super::{
    OpenShop,
    dev_settings::{DevFolder, base_url},
    parse::web_url,
    signal::stop_signal,
};
use crate::ops::rehearse::{self, Plan};

#[derive(clap::Args)]
pub struct Args {
    /// Where the shop is served; give it once for each instance [default: the --listen address]
    #[arg(long = "url", value_name = "URL", value_parser = web_url)]
    urls: Vec<Url>,

    #[command(flatten)]
    plan: Plan,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    /// Do not ask before using a shop other than that of `rushcart dev`
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    dev: DevFolder,
}

/// The settings of the shop that a rehearsal needs to know.
pub struct ShopSettings<'a> {
    pub listen: SocketAddr,
    pub database_url: &'a str,
    pub pass_secret: Option<&'a SecretString>,
}

pub async fn run(args: Args, settings: ShopSettings<'_>, shop: impl OpenShop) -> Result<()> {
    let ShopSettings { listen, database_url, pass_secret } = settings;
    let Args { mut urls, plan, json, yes, dev } = args;
    let pass_key = plan.check(pass_secret)?;
    if urls.is_empty() {
        urls.push(base_url(listen).parse()?);
    }
    plan.check_open_files(urls.len())?;
    let is_dev = dev.settings().is_some_and(|dev| {
        let is_its_url = |url: &Url| dev.has("RUSHCART_LISTEN", url.authority());
        dev.has("DATABASE_URL", database_url) && urls.iter().all(is_its_url)
    });
    if !is_dev && !yes {
        confirm(&urls, &plan)?;
    }

    let shop = shop.await?;
    let report = rehearse::run(&shop, &urls, plan, pass_key, stop_signal()?).await;
    shop.stop().await;
    let report = report?;
    if json {
        writeln!(stdout(), "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        write!(stdout(), "{report}")?;
    }
    let failures = report.failures();
    ensure!(failures.is_empty(), "the rehearsal failed:\n  {}", failures.join("\n  "));
    Ok(())
}

fn confirm(urls: &[Url], plan: &Plan) -> Result<()> {
    let origins: Vec<_> = urls.iter().map(|url| url.origin().ascii_serialization()).collect();
    eprint!(
        "This sends {} made-up shoppers to {}, which is not the shop of `rushcart dev`.\n\
         Real shoppers will feel the load. The rehearsal's customers, orders and payments stay in\n\
         the database, and the shop gets their events, with SKUs that start with {}.\n\
         Go ahead? [y/N] ",
        plan.shoppers,
        origins.join(" and "),
        rehearse::PREFIX,
    );
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    ensure!(agreed, "nothing was done; --yes goes ahead without asking");
    Ok(())
}
