//! Servers that belong to one test, which may do to them as it likes.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::net::TcpStream;
use url::Url;

use super::servers::Urls;
use super::{Server, eventually, rushcart};

pub struct OwnServers {
    pub(super) urls: Urls,
    /// The `rushcart servers` process, which starts and stops the three.
    owner: Child,
    folder: TempDir,
}

impl OwnServers {
    pub fn start() -> Self {
        Self::start_in(tempfile::tempdir().unwrap())
    }

    pub fn start_in(folder: TempDir) -> Self {
        let mut owner = rushcart(&["servers", "--until-stdin-closes", "--data-dir"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        Self { urls: Urls::read(&mut owner), owner, folder }
    }

    pub fn url(&self, server: Server) -> Url {
        self.urls.of(server)
    }

    /// Returns the folder with this server's data.
    pub fn home(&self, server: Server) -> PathBuf {
        self.folder.path().join(folder_name(server))
    }

    pub fn signal(&self, server: Server, signal: Signal) {
        let pid = self.read(&format!("run/{}.pid", folder_name(server)));
        kill(Pid::from_raw(pid.parse().unwrap()), signal).unwrap();
    }

    /// Sends SIGKILL, and waits until the server no longer listens.
    pub async fn kill(&self, server: Server) {
        self.signal(server, Signal::SIGKILL);
        eventually("the server to be gone", async || !self.is_listening(server).await).await;
    }

    /// Starts a killed server again, and with it any other that was killed.
    pub async fn revive(&self, server: Server) {
        let owner = Pid::from_raw(self.owner.id().try_into().unwrap());
        // Keep sending the signal, because the old server's last processes may still be exiting.
        eventually("the server to be back", async || {
            kill(owner, Signal::SIGUSR1).unwrap();
            self.is_listening(server).await
        })
        .await;
    }

    pub async fn rabbitmqctl(&self, args: &[&str]) {
        // The rabbitmqctl on PATH may be a wrapper that switches to the machine's own node.
        let server = which::which("rabbitmq-server").and_then(|path| {
            which::which(path.canonicalize().unwrap().with_file_name("rabbitmqctl"))
        });
        let program =
            server.unwrap_or_else(|_| Path::new("/usr/lib/rabbitmq/bin/rabbitmqctl").into());
        let output = tokio::process::Command::new(program)
            .args(["--node", "rushcart@localhost"])
            .args(args)
            .env("HOME", self.home(Server::RabbitMq))
            .env("ERL_EPMD_PORT", self.read("secrets/epmd-port"))
            .env("ERL_FLAGS", "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}")
            .output();
        let output = output.await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    async fn is_listening(&self, server: Server) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.url(server).port().unwrap())).await.is_ok()
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }
}

impl Drop for OwnServers {
    fn drop(&mut self) {
        // Waiting closes the owner's standard input first, which makes it stop the servers.
        self.owner.wait().unwrap();
    }
}

fn folder_name(server: Server) -> String {
    format!("{server:?}").to_lowercase()
}
