//! What the instances and the commands of one test's shop share: settings, stores and proxies.

use std::collections::HashMap;
use std::ops::Deref;
use std::process::Command;

use super::settings::Settings;
use super::stores::Stores;
use super::{Instance, Output, Process, Proxy, Server, rushcart};

/// A shop, whether or not an instance runs. It dereferences to its [`Stores`].
pub struct Shop {
    pub(super) settings: Settings,
    pub(super) proxies: HashMap<Server, Proxy>,
    pub(super) stores: Stores,
}

impl Shop {
    /// Starts one more instance, to which `client.on(&instance)` talks.
    pub async fn start_instance(&self) -> Instance {
        self.start_instance_with(&[]).await
    }

    pub async fn start_instance_with(&self, changes: &[(&str, &str)]) -> Instance {
        let mut settings = self.settings.clone();
        settings.extend(changes.iter().map(|&(name, value)| (name.into(), value.into())));
        Instance::start(settings).await
    }

    /// Builds a command with this shop's settings, for [`Process::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = rushcart(args);
        command.envs(&self.settings);
        command
    }

    /// Runs a command against this shop, to its end.
    pub async fn run(&self, args: &[&str]) -> Output {
        self.run_with_input(args, "").await
    }

    pub async fn run_with_input(&self, args: &[&str], input: &str) -> Output {
        let process = Process::spawn_with_input(&mut self.command(args), input);
        process.output().await
    }

    pub fn proxy(&self, server: Server) -> &Proxy {
        let proxy = self.proxies.get(&server);
        proxy.expect("the builder was asked for this proxy")
    }
}

impl Deref for Shop {
    type Target = Stores;

    fn deref(&self) -> &Stores {
        &self.stores
    }
}
