//! Starts the private Postgres server, and creates its cluster and database on first use.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use nix::{
    sys::signal::Signal,
    unistd::{Uid, User},
};
use tokio::process::Command;
use tokio_postgres::NoTls;

use super::{
    Folder, Programs,
    folder::write_private,
    ports,
    process::{self, InheritedFile, LOCALE, ManagedServer},
};

pub const SERVER: ManagedServer = ManagedServer { name: "Postgres", stop_signal: Signal::SIGINT };

const SETTINGS: &[&str] = &[
    "--listen_addresses=127.0.0.1",
    // We use no socket file, because its path would be limited to about 100 bytes.
    "--unix_socket_directories=",
    // Parallel tests run many instances, each with its own pool.
    "--max_connections=500",
];

/// These settings load the extension with which the tests count statements.
const COUNT_STATEMENTS: &[&str] =
    &["--shared_preload_libraries=pg_stat_statements", "--pg_stat_statements.max=20000"];

/// Starts the server, and returns the URL of the database `rushcart`.
pub async fn start(folder: &Folder, programs: &Programs) -> Result<String> {
    let password = folder.secret("postgres")?;
    let path = folder.path().join("postgres");
    if !path.exists() {
        initialize(folder, programs, &password, &path).await?;
    }

    let home = Home::open(&path)?;
    let port = ports::choose(folder, "postgres")?;
    let url = |database| format!("postgres://rushcart:{password}@127.0.0.1:{port}/{database}");
    let launch = async |extra_settings: &[&str]| {
        let mut postgres = home.command(&programs.postgres);
        postgres.arg(format!("--port={port}"));
        postgres.args(SETTINGS).args(extra_settings);
        let connect = async || tokio_postgres::connect(&url("postgres"), NoTls).await;
        SERVER.spawn(folder, postgres)?.wait_until_ready(connect).await
    };
    let (client, connection) = match launch(COUNT_STATEMENTS).await {
        // Some systems ship the extension in another package. Only the tests need it.
        Err(error) if error.to_string().contains("\"pg_stat_statements\"") => launch(&[]).await?,
        outcome => outcome?,
    };

    tokio::spawn(connection);
    let existing = "SELECT FROM pg_database WHERE datname = 'rushcart'";
    if client.query_opt(existing, &[]).await?.is_none() {
        client.batch_execute("CREATE DATABASE rushcart").await?;
    }
    Ok(url("rushcart"))
}

/// Creates the cluster. It is made in a draft folder and then moved to `to`, so that an interrupted
/// first start leaves no half-made cluster.
async fn initialize(folder: &Folder, programs: &Programs, password: &str, to: &Path) -> Result<()> {
    let draft = folder.subfolder("postgres.new")?;
    let password_file = draft.join("password");
    let _ = fs::remove_dir_all(draft.join("data"));
    write_private(&password_file, password)?;
    if Uid::effective().is_root() {
        let user = (User::from_name("postgres")?.or(User::from_name("nobody")?))
            .context("Postgres refuses to run as root, and there is no user postgres or nobody")?;
        for path in [&password_file, &draft] {
            chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
    }

    let home = Home::open(&draft)?;
    let mut initdb = home.command(&programs.initdb);
    initdb
        .args(["--username=rushcart", "--auth=scram-sha-256"])
        .args(["--encoding=UTF8", "--locale", LOCALE])
        .arg("--pwfile")
        .arg(home.path.join("password"));
    SERVER.spawn(folder, initdb)?.wait_until_finished().await?;
    fs::remove_file(password_file)?;
    Ok(fs::rename(draft, to)?)
}

/// Postgres's folder, with a path by which the Postgres process can reach it.
///
/// Postgres refuses to run as root, so if we are root we run it as the folder's owner. That user
/// may have no access to a parent folder such as `/root`. So Postgres inherits a descriptor of the
/// open folder, and reaches it as `/proc/self/fd/<n>`.
struct Home {
    path: PathBuf,
    /// The user to run Postgres as, if we are root.
    owner: Option<Owner>,
    _descriptor: InheritedFile,
}

struct Owner {
    uid: u32,
    gid: u32,
}

impl Home {
    fn open(path: &Path) -> Result<Self> {
        let descriptor = InheritedFile::open(path)?;
        if !Uid::effective().is_root() {
            return Ok(Self { path: path.to_owned(), owner: None, _descriptor: descriptor });
        }
        let metadata = path.metadata()?;
        Ok(Self {
            path: format!("/proc/self/fd/{}", descriptor.number()).into(),
            owner: Some(Owner { uid: metadata.uid(), gid: metadata.gid() }),
            _descriptor: descriptor,
        })
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = process::command(program);
        command.current_dir("/").arg("-D");
        command.arg(self.path.join("data"));
        if let Some(Owner { uid, gid }) = self.owner {
            command.uid(uid).gid(gid);
        }
        command
    }
}
