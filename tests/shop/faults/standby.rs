//! A streaming standby of a test's own Postgres, and a switchover to it.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio_postgres::NoTls;
use url::Url;

use crate::support::Server::Postgres;
use crate::support::*;

pub struct Standby {
    process: Process,
    url: Url,
    folder: TempDir,
}

impl Standby {
    pub async fn start(servers: &OwnServers, app: &TestApp) -> Self {
        let programs = "SELECT setting FROM pg_config WHERE name = 'BINDIR'";
        let programs: String = app.postgres().await.query_one(programs, &[]).await.unwrap().get(0);
        // Postgres refuses to run as root.
        let owner = servers.home(Postgres).metadata().unwrap();
        let folder = tempfile::tempdir().unwrap();
        chown(&folder, Some(owner.uid()), Some(owner.gid())).unwrap();
        let run = |program: &str, args: &[&str]| {
            let mut command = Command::new(Path::new(&programs).join(program));
            command.uid(owner.uid()).gid(owner.gid()).env_clear().current_dir(&folder);
            Process::spawn(command.args(["-D", "data"]).args(args))
        };

        let [port] = free_ports();
        let mut url = app.url(Postgres);
        let copy = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "-d", url.as_str()];
        run("pg_basebackup", &copy).output().await.success();
        url.set_port(Some(port)).unwrap();
        let settings = ["-p", &port.to_string(), "-h", "127.0.0.1", "-k", "", "-N", "500"];
        let process = run("postgres", &settings);
        Self { process, url, folder }
    }

    /// The primary stays up and keeps its connections, but takes no more writes.
    pub async fn demote_primary(app: &TestApp) {
        app.run_sql("ALTER SYSTEM SET default_transaction_read_only = on").await;
        app.run_sql("SELECT pg_reload_conf()").await;
    }

    /// Makes each commit wait for a synchronous standby that never connects.
    pub async fn require_missing_standby(app: &TestApp) {
        Self::set_synchronous_standby(app, "lost").await;
    }

    pub async fn require_no_standby(app: &TestApp) {
        Self::set_synchronous_standby(app, "").await;
    }

    async fn set_synchronous_standby(app: &TestApp, name: &str) {
        app.run_sql(&format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'")).await;
        app.run_sql("SELECT pg_reload_conf()").await;
    }

    /// Promotes the standby once it has replayed all of the primary's commits, and points the proxy
    /// to it.
    pub async fn promote(&self, app: &TestApp) {
        let primary = app.postgres().await;
        let ask =
            async |query: &str| -> String { primary.query_one(query, &[]).await.unwrap().get(0) };
        let older_transactions = format!(
            "SELECT count(*) FROM pg_stat_activity
             WHERE application_name = 'rushcart' AND xact_start < '{}'",
            ask("SELECT clock_timestamp()::text").await
        );
        eventually_eq(async || app.count(&older_transactions).await, 0).await;
        let end_of_log = ask("SELECT pg_current_wal_flush_lsn()::text").await;

        let connect = async || tokio_postgres::connect(self.url.as_str(), NoTls).await.ok();
        let (standby, connection) = eventually_some("the standby", connect).await;
        tokio::spawn(connection);
        let holds =
            async |query: &str| -> bool { standby.query_one(query, &[]).await.unwrap().get(0) };
        let has_caught_up = format!("SELECT pg_last_wal_replay_lsn() >= '{end_of_log}'");
        eventually("the standby to catch up", async || holds(&has_caught_up).await).await;
        assert!(holds("SELECT pg_promote()").await);
        app.proxy(Postgres).point_to(self.url.port().unwrap());
    }

    /// Stops both servers and moves the standby's data to the original one, because the other
    /// faults act on that server. The caller restarts it.
    pub async fn fail_back(self, servers: &OwnServers, app: &TestApp) {
        self.process.signal(Signal::SIGINT);
        tokio::join!(self.process.output(), servers.kill(Postgres));
        let data = servers.home(Postgres).join("data");
        fs::rename(&data, self.folder.path().join("old")).unwrap();
        fs::rename(self.folder.path().join("data"), data).unwrap();
        app.proxy(Postgres).point_to(servers.url(Postgres).port().unwrap());
        // Deleting the folder is slow. On this thread it would block the clients, and inflate their
        // measured waits.
        tokio::task::spawn_blocking(move || drop(self.folder));
    }
}
