//! One `rushcart serve` process of a test's shop.

use std::net::SocketAddr;
use std::process::ExitStatus;
use std::sync::Arc;

use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde_json::Value;

use super::settings::Settings;
use super::{Json, Process, rushcart};

/// An instance shares its address with its clients, so that they follow it to its new port after a
/// restart.
pub(super) type SharedAddress = Arc<Mutex<SocketAddr>>;

pub struct Instance {
    settings: Settings,
    process: Mutex<Arc<Process>>,
    pub(super) address: SharedAddress,
}

impl Instance {
    pub(super) async fn start(settings: Settings) -> Self {
        let process = spawn_serve(&settings);
        let address = process.listening_address().await;
        Self { settings, process: Mutex::new(process), address: Arc::new(Mutex::new(address)) }
    }

    pub fn address(&self) -> SocketAddr {
        *self.address.lock()
    }

    /// Returns the URL of a path such as `/healthz`.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address())
    }

    pub fn process(&self) -> Arc<Process> {
        self.process.lock().clone()
    }

    /// Returns the log since the last start, as lines of JSON.
    pub fn log(&self) -> String {
        self.process().stderr()
    }

    /// Sends SIGKILL and waits for the exit.
    pub async fn kill(&self) {
        self.end(Signal::SIGKILL).await;
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&self) -> ExitStatus {
        self.end(Signal::SIGTERM).await
    }

    /// Starts the instance again, and kills it first if it still runs.
    pub async fn restart(&self) {
        self.restart_with([]).await;
    }

    /// Restarts the instance with some settings changed, which last until the next restart.
    pub async fn restart_with(&self, changes: impl IntoIterator<Item = (String, String)>) {
        self.kill().await;
        let mut settings = self.settings.clone();
        settings.extend(changes);
        let process = spawn_serve(&settings);
        let address = process.listening_address().await;
        *self.process.lock() = process;
        *self.address.lock() = address;
    }

    /// Starts another instance with the same settings.
    pub async fn start_twin(&self) -> Self {
        Self::start(self.settings.clone()).await
    }

    async fn end(&self, signal: Signal) -> ExitStatus {
        let process = self.process();
        process.signal(signal);
        process.output().await.status
    }
}

fn spawn_serve(settings: &Settings) -> Arc<Process> {
    Arc::new(Process::spawn(rushcart(&["serve"]).envs(settings)))
}

impl Process {
    /// Waits until a `rushcart serve` logs that it listens.
    pub async fn listening_address(&self) -> SocketAddr {
        self.wait_for("it to listen", Self::logged_address).await
    }

    fn logged_address(&self) -> Option<SocketAddr> {
        let listening = (self.stderr().lines())
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .find(|event| event["message"] == "listening")?;
        Some(listening["address"].text().parse().unwrap())
    }
}
