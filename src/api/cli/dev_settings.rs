//! Lets commands such as `audit` and `import` find the shop of a running `rushcart dev`.
//!
//! `dev` writes its settings to its data folder. A command that is given no `DATABASE_URL` uses all
//! of those settings in place of the environment's, so that it never mixes one shop's Postgres with
//! another's Redis.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::dev_servers::Folder;

/// The file in which `dev` keeps its settings, as `NAME=value` lines.
pub const FILE_NAME: &str = "env";
pub const DEFAULT_FOLDER: &str = ".rushcart";

#[derive(Args)]
pub struct DevFolder {
    /// Without DATABASE_URL, use the shop of the `rushcart dev` that runs in this folder
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    data_dir: PathBuf,
}

impl DevFolder {
    /// Adds `--data-dir` to each command that works on a shop without serving it.
    pub fn add_flag(command: Command) -> Command {
        let has = |id: &str| command.get_arguments().any(|arg| arg.get_id() == id);
        if has("database_url") && !has("data_dir") && command.get_name() != "serve" {
            Self::augment_args(command)
        } else {
            command.mut_subcommands(Self::add_flag)
        }
    }

    /// Reads `--data-dir` from the innermost subcommand. Returns `None` if that has no such flag.
    pub fn from_matches(matches: &ArgMatches) -> Option<Self> {
        match matches.subcommand() {
            Some((_, inner)) => Self::from_matches(inner),
            None if matches.ids().any(|id| id == "data_dir") => {
                Self::from_arg_matches(matches).ok()
            }
            None => None,
        }
    }

    /// Reads the settings that `dev` wrote to this folder. Returns `None` unless `dev` is still
    /// running, because the ports in them are stale once it stops.
    pub fn settings(&self) -> Option<DevSettings> {
        let text = Folder::secret_of_running_owner(&self.data_dir, FILE_NAME)?;
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        Some(DevSettings(pairs.map(|(name, value)| (name.into(), value.into())).collect()))
    }
}

/// The values of environment variables, by name.
pub struct DevSettings(HashMap<String, String>);

impl DevSettings {
    pub fn has(&self, variable: &str, value: &str) -> bool {
        self.0.get(variable).is_some_and(|own| own == value)
    }

    /// Makes these settings replace the environment's. A flag still wins.
    pub fn apply(&self, command: Command) -> Command {
        command.mut_subcommands(|inner| self.apply(inner)).mut_args(|arg| {
            match arg.get_env().and_then(|variable| self.0.get(variable.to_str()?)) {
                Some(value) => arg.env(None).required(false).default_value(value.clone()),
                None => arg,
            }
        })
    }
}

pub fn base_url(address: SocketAddr) -> String {
    format!("http://{}", reachable(address))
}

/// Returns an address at which this machine can reach a server that listens on `address`.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address
}
