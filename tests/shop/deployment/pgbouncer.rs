//! A real PgBouncer between the shop and Postgres.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::unistd::Uid;
use tempfile::TempDir;

use super::check::assert_must_fix;
use crate::support::*;

struct PgBouncer {
    database_url: String,
    _process: Process,
    _folder: TempDir,
}

impl PgBouncer {
    /// Listens on a Unix socket, which needs no free port.
    async fn start(shop: &Shop, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let postgres = shop.url(Server::Postgres);
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let config = format!(
            "[databases]\nshop = host=127.0.0.1 port={} dbname={} user={} password={}\n\
             [pgbouncer]\nunix_socket_dir = {}\nauth_type = any\ndefault_pool_size = 30\n{settings}\n",
            postgres.port().unwrap(),
            shop.namespace,
            postgres.username(),
            postgres.password().unwrap(),
            folder.path().display(),
        );
        let file = folder.path().join("pgbouncer.ini");
        fs::write(&file, config).unwrap();

        let program = which::which("pgbouncer").unwrap_or_else(|_| "/usr/sbin/pgbouncer".into());
        let not_as_root = Uid::effective().is_root().then_some("--user=nobody");
        let process = Process::spawn(Command::new(program).args(not_as_root).arg(file));
        process.wait_for("PgBouncer to listen", |it| it.stderr().find("process up")).await;
        let database_url =
            format!("host={} port=6432 user=any dbname=shop", folder.path().display());
        Self { database_url, _process: process, _folder: folder }
    }
}

#[tokio::test]
async fn a_pooler_works_in_session_mode_and_any_other_is_refused_before_a_lock_is_taken() {
    let shop = TestApp::builder().without_instance().await;
    let locks = "SELECT count(*) FROM pg_locks JOIN pg_database ON database = oid
                 WHERE locktype = 'advisory' AND datname = current_database()";

    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\nserver_round_robin = 1",
        "pool_mode = statement",
    ] {
        let pooler = PgBouncer::start(&shop, settings).await;
        let run =
            async |command| shop.run(&[command, "--database-url", &pooler.database_url]).await;
        let refusal = run("serve").await.failure();
        assert!(refusal.contains("session mode"), "{settings}: {refusal}");
        assert_must_fix(&run("check").await, &["session mode"]);
        assert_eq!(shop.count(locks).await, 0);
    }

    let pooler = PgBouncer::start(&shop, "pool_mode = session").await;
    let instance = shop.start_instance_with(&[("DATABASE_URL", &pooler.database_url)]).await;
    Client::at(instance.address()).sign_up("shopper@example.com").await.accepted();
    eventually_eq(async || shop.count(locks).await, 0).await;
}
