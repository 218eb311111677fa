//! `rushcart serve`: one instance of a shop, against the servers that the settings name.

use super::{instance::Instance, listener};
use crate::{
    api::cli::{logging, signal::stop_signal},
    settings::{Deployment, Settings},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    deployment: Deployment,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(Args { deployment, settings }: Args) -> anyhow::Result<()> {
    logging::init(settings.log_format);
    // Check the proxies and bind once now, so that a mistake is reported before a long migration.
    // Close the listener again, so that a load balancer's connections are refused during start-up
    // and do not hang.
    settings.trusted_networks()?;
    drop(listener::bind(settings.listen)?);
    let instance = Instance::start(&deployment, &settings).await?;
    instance.serve(listener::bind(settings.listen)?, instance.routes(), stop_signal()?).await
}
