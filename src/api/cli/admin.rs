//! `rushcart admin`: manages the logins of the dashboard. This is how the first one is made.

use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::ensure;

use super::Database;
use crate::{
    common::error::Error,
    domain::account::{
        Manager, Scopes,
        admin::{self, Login, Logins},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a dashboard login; prompts for the password, or reads it from standard input
    Create {
        #[command(flatten)]
        login: LoginArgs,
        /// What the login may do, as comma-separated scopes
        #[arg(long, default_value_t = Scopes::all())]
        scopes: Scopes,
        /// Give the login no password, for a shop whose staff sign in through an identity provider
        #[arg(long)]
        no_password: bool,
    },
    /// Print when each login was created, its email and its scopes
    List(Database),
    /// Replace a login's scopes
    Scopes {
        #[command(flatten)]
        login: LoginArgs,
        /// A comma-separated list from read, catalog, seckills, orders, customers and system
        #[arg(long)]
        scopes: Scopes,
    },
    /// Give a login a new password, and end its sessions
    Password(LoginArgs),
    /// End a login's link to its account at the identity provider, and its sessions
    Unlink(LoginArgs),
    /// Delete a login, and end its sessions
    Remove(LoginArgs),
}

#[derive(clap::Args)]
pub struct LoginArgs {
    /// The email to sign in with
    email: String,
    #[command(flatten)]
    database: Database,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let database = match &command {
        Command::List(database) => database,
        Command::Create { login, .. }
        | Command::Scopes { login, .. }
        | Command::Password(login)
        | Command::Unlink(login)
        | Command::Remove(login) => &login.database,
    };
    let db = database.open().await?;
    let manager = Manager::at_command_line();
    match command {
        Command::Create { login: LoginArgs { email, .. }, scopes, no_password } => {
            let password = if no_password { None } else { Some(read_password()?) };
            admin::create(&db, &manager, &email, password, scopes).await?;
            eprintln!("{email} can now sign in at /admin.");
        }
        Command::List(_) => {
            for Login { email, scopes, created_at, .. } in Logins::load(&db).await?.0 {
                writeln!(stdout(), "{}\t{email}\t{scopes}", created_at.format("%FT%TZ"))?;
            }
        }
        Command::Scopes { login: LoginArgs { email, .. }, scopes } => {
            admin::set_scopes(&db, &manager, &email, scopes, None).await?;
            eprintln!("{email} now has the scopes {scopes}.");
        }
        Command::Password(LoginArgs { email, .. }) => {
            // A mistyped email is reported before the password is asked for.
            Logins::load(&db).await?.find(&email).map_err(Error::from)?;
            admin::reset_password(&db, &manager, &email, read_password()?).await?;
            eprintln!("{email} has a new password, and is signed out everywhere.");
        }
        Command::Unlink(LoginArgs { email, .. }) => {
            admin::unlink(&db, &manager, &email).await?;
            eprintln!("{email} will be linked to the next account with that verified email.");
        }
        Command::Remove(LoginArgs { email, .. }) => {
            admin::remove(&db, &manager, &email).await?;
            eprintln!("{email} is removed, and signed out everywhere.");
        }
    }
    Ok(())
}

fn read_password() -> anyhow::Result<String> {
    if !stdin().is_terminal() {
        return Ok(stdin().lines().next().transpose()?.unwrap_or_default());
    }
    let password = rpassword::prompt_password("Password: ")?;
    ensure!(password == rpassword::prompt_password("Again: ")?, "the two passwords differ");
    Ok(password)
}
