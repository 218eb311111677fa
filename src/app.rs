//! Start-up: reads the command line, builds what the command needs, and runs it.

mod check;
mod demo;
mod dev;
mod instance;
mod listener;
mod serve;
mod wiring;

use std::{io::Write, process::ExitCode};

use clap::{Args, Parser};

use crate::{
    api::{
        cli::{
            Database, admin, audit, beacon, catalog, key,
            logging::{self, LogFormat},
            parse, rehearse, servers, verify_draw,
        },
        graphql,
    },
    settings::{Deployment, Settings},
};

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Start private servers, load a demo shop, and serve it
    Dev(Box<dev::Args>),
    /// Apply migrations and serve, against the servers in the settings
    Serve(Box<serve::Args>),
    /// Only apply migrations; every instance of an older version must have stopped
    Migrate(Database),
    /// Print the GraphQL schema
    Schema,
    /// Manage dashboard logins
    #[command(subcommand)]
    Admin(admin::Command),
    /// Manage API keys
    #[command(subcommand)]
    Key(key::Command),
    /// Create and change products from a CSV file, all or nothing
    // Here `--currency` is that of the file, so the shop's setting needs another flag.
    #[command(mut_arg("currency", |setting| setting.long("shop-currency")))]
    Import(Box<OnShop<catalog::ImportArgs>>),
    /// Print the catalog as CSV, or as an Excel workbook
    Export(catalog::ExportArgs),
    /// Play a crowd of shoppers against a running shop, and report what happened
    Rehearse(Box<OnShop<rehearse::Args>>),
    /// Check stock, orders, payments and sales against the stored data
    Audit(Box<OnShop<audit::Args>>),
    /// Test a deployment's settings and servers before a drop; changes nothing
    Check(Box<OnShop<check::Args>>),
    /// Check a draw through a shop's public API; needs no database, settings or key
    VerifyDraw(verify_draw::Args),
    /// Start private Postgres, Redis and RabbitMQ servers, and print their URLs
    ///
    /// Their pids are in DIR/run. To try an outage, kill one; SIGUSR1 to this command revives it.
    Servers(servers::Args),
    /// Start a test beacon on loopback, for trying draws, and print its URL
    Beacon(beacon::Args),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    match parse::arguments().and_then(execute) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn execute(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Dev(args) => dev::run(*args).await,
        Command::Serve(args) => serve::run(*args).await,
        Command::Migrate(database) => {
            logging::init(LogFormat::Text);
            let applied = database.migrate().await?;
            eprintln!("The database is up to date. Migrations applied: {applied}.");
            Ok(())
        }
        Command::Schema => Ok(std::io::stdout().write_all(graphql::sdl().as_bytes())?),
        Command::Admin(command) => admin::run(command).await,
        Command::Key(command) => key::run(command).await,
        Command::Import(command) => {
            let OnShop { args, deployment, settings } = *command;
            let shop = wiring::open_shop_to_import(&deployment, settings, args.price_currency);
            catalog::import(args, shop).await
        }
        Command::Export(args) => catalog::export(args).await,
        Command::Rehearse(command) => {
            let OnShop { args, deployment, settings } = *command;
            let shop_settings = rehearse::ShopSettings {
                listen: settings.listen,
                database_url: &deployment.database.database_url,
                pass_secret: settings.pass_secret.as_ref(),
            };
            listener::allow_many_connections();
            rehearse::run(args, shop_settings, wiring::open_shop(&deployment, &settings)).await
        }
        Command::Audit(command) => {
            let OnShop { args, deployment, settings } = *command;
            audit::run(args, wiring::open_shop(&deployment, &settings)).await
        }
        Command::Check(command) => {
            let OnShop { args, deployment, settings } = *command;
            check::run(args, &deployment, &settings).await
        }
        Command::VerifyDraw(args) => verify_draw::run(args).await,
        Command::Servers(args) => servers::run(args).await,
        Command::Beacon(args) => beacon::run(args).await,
    }
}

// A command's own arguments, plus the settings of the shop that it works on. This is not a doc
// comment, because clap would use that as the command's help text.
#[derive(Args)]
struct OnShop<Own: Args> {
    #[command(flatten)]
    args: Own,
    #[command(flatten, next_help_heading = "Settings, the same as for `serve`")]
    deployment: Deployment,
    #[command(flatten)]
    settings: Settings,
}
