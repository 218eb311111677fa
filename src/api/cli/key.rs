//! `rushcart key`: creates, lists and revokes the API keys with which a shop's servers call it.

use std::io::{Write, stdout};

use super::Database;
use crate::domain::account::{
    Manager, Scopes,
    api_key::{self, ApiKey},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create an admin API key and print it; it cannot be shown again
    Create {
        /// What the key is for, such as the server that will use it
        name: String,
        /// What the key may do, as comma-separated scopes
        #[arg(long, default_value_t = Scopes::all())]
        scopes: Scopes,
        #[command(flatten)]
        database: Database,
    },
    /// Print when each key was created, its name, and its scopes unless it has them all
    List(Database),
    /// Delete a key; it stops working within two seconds
    Revoke {
        /// The name that the key was given
        name: String,
        #[command(flatten)]
        database: Database,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (Command::Create { database, .. }
    | Command::List(database)
    | Command::Revoke { database, .. }) = &command;
    let db = database.open().await?;
    match command {
        Command::Create { name, scopes, .. } => {
            let key = api_key::create(&db, &Manager::at_command_line(), &name, scopes).await?;
            writeln!(stdout(), "{key}")?;
        }
        Command::List(_) => {
            for ApiKey { created_at, name, scopes, .. } in api_key::list(&db).await? {
                let scopes =
                    if scopes == Scopes::all() { String::new() } else { format!("\t{scopes}") };
                writeln!(stdout(), "{}\t{name}{scopes}", created_at.format("%FT%TZ"))?;
            }
        }
        Command::Revoke { name, .. } => {
            api_key::revoke(&db, &Manager::at_command_line(), &name).await?;
            eprintln!("The key {name} is revoked.");
        }
    }
    Ok(())
}
