//! `rushcart dev`: private servers, a demo shop and the service, from one command.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use tokio_util::sync::CancellationToken;

use super::{demo, instance::Instance, listener};
use crate::{
    api::{
        cli::{
            Database, PrivateCa,
            dev_settings::{self, base_url, reachable},
            logging,
        },
        http,
    },
    common::{clock, error::Error},
    dev_servers::{self, Folder, RabbitMqApi, TestBeacon, Urls},
    domain::{
        account::{Manager, Scopes, admin, api_key},
        shop::Shop,
    },
    settings::{Deployment, Settings},
};

const ADMIN_EMAIL: &str = "admin@example.com";

#[derive(clap::Args)]
#[command(
    mut_arg("sandbox_payments", |arg| arg.default_value("true")),
    mut_arg("stripe_live", |arg| arg.default_value("false")),
    mut_arg("guest_checkout", |arg| arg.default_value("true")),
    mut_arg("trusted_proxies", |arg| arg.default_values(["127.0.0.0/8", "::1"]).hide_default_value(true)),
    mut_arg("graphiql", |arg| arg.default_value("true").help("Whether /graphiql is served").hide_default_value(false)),
    mut_arg("secure_cookies", |arg| arg.default_value("false"))
)]
pub struct Args {
    /// The folder that holds the servers' data, passwords and logs
    #[arg(long, value_name = "DIR", default_value = dev_settings::DEFAULT_FOLDER)]
    data_dir: PathBuf,

    /// Add no demo products or seckills
    #[arg(long)]
    no_demo: bool,

    /// Let --listen name an address that other machines can reach
    #[arg(long)]
    allow_remote: bool,

    /// Use these servers and start none, which saves each browser test some seconds
    #[arg(long, hide = true, num_args = 3, value_names = ["POSTGRES", "REDIS", "RABBITMQ"])]
    servers: Vec<String>,

    #[command(flatten)]
    ca: PrivateCa,

    #[command(flatten)]
    settings: Settings,
}

pub async fn run(
    Args { data_dir, no_demo, allow_remote, servers, ca, mut settings }: Args,
) -> Result<()> {
    ensure!(
        settings.listen.ip().is_loopback() || allow_remote,
        "{} is open to other machines, and `dev` takes orders without payment; \
         add --allow-remote if that is what you want",
        settings.listen
    );
    logging::init(settings.log_format);
    let folder = Folder::claim(&data_dir)?;
    let listener = listener::bind(settings.listen)?;

    if settings.pass_secret.is_none() {
        settings.pass_secret = Some(folder.secret("pass")?.into());
    }
    let mut test_beacon = None;
    if settings.beacon_url.is_none() {
        let beacon = test_beacon.insert(TestBeacon::start_in(&folder).await?);
        settings.beacon_url = Some(beacon.url().parse().map_err(anyhow::Error::msg)?);
    }

    let serve_shop = async |urls: Urls, stop: CancellationToken| {
        let address = listener.local_addr()?;
        let secret = folder.secret("rushcart")?;
        let env = settings_for_commands(&urls, &secret, address, &settings);
        let env_file = folder.keep(dev_settings::FILE_NAME, &env)?;
        let deployment = Deployment {
            database: Database { database_url: urls.database, ca: ca.clone() },
            redis_url: urls.redis,
            amqp_url: urls.amqp,
            secret: secret.into(),
        };

        let instance = Instance::start(&deployment, &settings).await?;
        if !no_demo {
            demo::load(&instance.app.shop).await.context("cannot load the demo shop")?;
        }
        print_welcome(&instance.app.shop, &folder, address, &env_file, test_beacon.as_ref())
            .await?;

        let chain = match &instance.app.shop.beacon {
            Some(relays) => relays.chain().await.ok(),
            None => None,
        };
        let demo_shop = http::demo_shop(settings.web_modules.as_deref(), chain)?;
        let routes = http::local_hosts_only(demo_shop.merge(instance.routes()));
        instance.serve(listener, routes, stop.cancelled()).await
    };
    if let Ok([database, redis, amqp]) = <[String; 3]>::try_from(servers) {
        let urls = Urls { database, redis, amqp, rabbitmq_api: None };
        return serve_shop(urls, dev_servers::watch_signals()?).await;
    }
    tracing::info!(folder = %folder.path().display(), "starting Postgres, Redis and RabbitMQ");
    dev_servers::run(&folder, RabbitMqApi::Off, serve_shop).await
}

/// Returns the `NAME=value` lines with which other commands find this shop.
fn settings_for_commands(
    urls: &Urls,
    secret: &str,
    address: SocketAddr,
    settings: &Settings,
) -> String {
    format!(
        "{urls}\
         RUSHCART_SECRET={secret}\n\
         RUSHCART_LISTEN={listen}\n\
         RUSHCART_NAMESPACE={namespace}\n\
         RUSHCART_PASS_SECRET={pass_secret}\n\
         RUSHCART_BEACON_URL={beacon_url}\n\
         RUSHCART_CURRENCY={currency}\n",
        listen = reachable(address),
        namespace = settings.namespace,
        pass_secret = settings.pass_secret.as_ref().map_or("", |secret| secret.expose_secret()),
        beacon_url = settings.beacon_url.as_ref().map(String::from).unwrap_or_default(),
        currency = settings.currency.code,
    )
}

async fn print_welcome(
    shop: &Shop,
    folder: &Folder,
    address: SocketAddr,
    env_file: &Path,
    test_beacon: Option<&TestBeacon>,
) -> Result<()> {
    let base = base_url(address);
    let password = admin_password(shop, folder).await?;
    let api_key = api_key(shop, folder).await?;
    let env_file = env_file.display();
    let beacon = test_beacon.map_or("as in RUSHCART_BEACON_URL".into(), TestBeacon::url);
    writeln!(
        io::stdout(),
        "
Rushcart is ready. Ctrl-C stops it and its servers.

  Demo shop    {base}/shop
  GraphiQL     {base}/graphiql
  GraphQL      {base}/graphql
  Dashboard    {base}/admin
  Beacon       {beacon}

  Admin login  {ADMIN_EMAIL}
  Password     {password}
  API key      {api_key}

  Settings for other commands are in {env_file}
"
    )?;
    Ok(())
}

/// Creates the admin login if it is missing. Returns its generated password or, if that has been
/// changed, a hint on how to reset it.
async fn admin_password(shop: &Shop, folder: &Folder) -> Result<String> {
    let password = folder.secret("admin")?;
    let manager = Manager::at_command_line();
    match admin::create(&shop.db, &manager, ADMIN_EMAIL, Some(password.clone()), Scopes::all())
        .await
    {
        // A user error means that an earlier run has created the admin.
        Ok(()) | Err(Error::User(_)) => {}
        Err(error) => return Err(error.into()),
    }
    if let Some(sign_on) = &shop.accounts.single_sign_on {
        return Ok(format!("none; staff sign in through {}", sign_on.issuer()));
    }
    if admin::has_password(&shop.db, ADMIN_EMAIL, password.clone()).await? {
        return Ok(password);
    }
    Ok(format!("as you changed it; `rushcart admin password {ADMIN_EMAIL}` sets another"))
}

/// Returns the key of the last run, or a new one if that has been revoked.
async fn api_key(shop: &Shop, folder: &Folder) -> Result<String> {
    if let Some(key) = folder.kept("api-key")? {
        match shop.accounts.by_bearer(&key, Ipv4Addr::LOCALHOST.into()).await {
            Ok(_) => return Ok(key),
            Err(Error::Unauthenticated(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let name = format!("dev {}", clock::now().format("%F %T"));
    let key = api_key::create(&shop.db, &Manager::at_command_line(), &name, Scopes::all()).await?;
    folder.keep("api-key", &key)?;
    Ok(key)
}
