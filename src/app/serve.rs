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
    // A bad address should be reported before a long migration. The listener is closed again, so
    // that a load balancer's connections are refused meanwhile and do not wait.
    drop(listener::bind(settings.listen)?);
    let instance = Instance::start(&deployment, &settings).await?;
    instance.serve(listener::bind(settings.listen)?, instance.routes(), stop_signal()?).await
}
