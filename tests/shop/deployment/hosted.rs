//! Hosted servers, each played by a local server that is made to answer as the hosted one does.

use std::net::TcpListener as BlockingListener;

use rustls::server::Acceptor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

use super::check::{assert_must_fix, to_fix};
use crate::support::*;

/// Text to overwrite in what passes a relay, wherever it begins with `from`.
#[derive(Clone, Copy)]
struct Overwrite {
    from: &'static str,
    with: &'static str,
}

const AS_ELASTICACHE: Overwrite = Overwrite { from: "\r\nos:", with: "\r\nos:Amazon ElastiCache" };
/// `ROLE` passes the ACL, and is then refused in a script.
const NO_TIME_IN_SCRIPTS: Overwrite = Overwrite { from: "\r\nTIME\r\n", with: "\r\nROLE\r\n" };

/// Returns the URL of a relay to `redis`, which lasts as long as the test.
async fn relay(redis: &OwnRedis, overwrite: Overwrite) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut url = url::Url::parse(&redis.url()).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let port = redis.port;
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            let (from_client, to_client) = client.into_split();
            let (from_server, to_server) = server.into_split();
            tokio::spawn(pass_on(from_client, to_server, overwrite));
            tokio::spawn(pass_on(from_server, to_client, overwrite));
        }
    });
    url.into()
}

async fn pass_on(mut source: OwnedReadHalf, mut sink: OwnedWriteHalf, overwrite: Overwrite) {
    let Overwrite { from, with } = overwrite;
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = source.read(&mut buffer).await {
        let bytes = &mut buffer[..length];
        if let Some(at) = bytes.windows(with.len()).position(|it| it.starts_with(from.as_bytes())) {
            bytes[at..at + with.len()].copy_from_slice(with.as_bytes());
        }
        if sink.write_all(bytes).await.is_err() {
            return;
        }
    }
}

#[tokio::test]
async fn on_elasticache_a_replica_stands_in_for_the_append_only_file() {
    let shop = TestApp::builder().without_instance().await;
    let primary = OwnRedis::start_with("password", &[]).await;
    let elasticache = relay(&primary, AS_ELASTICACHE).await;
    let check = async |url: &str| shop.run(&["check", "--redis-url", url]).await;

    let alone = check(&elasticache).await;
    assert!(alone.stdout.contains("warning  ElastiCache keeps no append-only"), "{alone:?}");
    assert!(!to_fix(&alone).concat().contains("append"), "{alone:?}");

    let port = primary.port.to_string();
    let _replica = OwnRedis::start_with("password", &["--replicaof", "127.0.0.1", &port]).await;
    eventually_eq(async || primary.info("connected_slaves").await, "1").await;
    let replicated = check(&elasticache).await;
    assert!(replicated.stdout.contains("each primary has a replica"), "{replicated:?}");
    assert_must_fix(&check(&primary.url()).await, &["appendonly off"]);
}

#[tokio::test]
async fn check_runs_the_commands_in_a_script_and_leaves_no_key() {
    let shop = TestApp::builder().without_instance().await;
    let redis = OwnRedis::start().await;
    let serverless = relay(&redis, NO_TIME_IN_SCRIPTS).await;

    let report = shop.run(&["check", "--redis-url", &serverless]).await;

    let failures = Vec::from_iter(to_fix(&report).into_iter().filter(|it| it.contains("a script")));
    assert_eq!(failures.len(), 1, "{report:?}");
    assert!(failures[0].contains("not allowed from script"), "{report:?}");
    assert_eq!(redis.ask::<i64>(&["DBSIZE"]).await.unwrap(), 0);
}

/// The shared Postgres must keep `fsync` on, so a view in front of `pg_settings` reports it as off.
#[tokio::test]
async fn on_neon_only_synchronous_commit_decides_whether_a_commit_survives() {
    let shop = TestApp::builder().without_instance().await;
    let set = async |setting: &str| {
        shop.run_sql(&format!("ALTER DATABASE {} SET {setting}", shop.namespace)).await;
    };
    shop.run_sql(
        "CREATE VIEW public.pg_settings AS
         SELECT name, CASE WHEN name IN ('fsync', 'full_page_writes') THEN 'off' ELSE setting END AS setting
         FROM pg_catalog.pg_settings",
    )
    .await;
    set("search_path = public, pg_catalog").await;
    set("synchronous_commit = on").await;
    assert_must_fix(&shop.run(&["check"]).await, &["fsync off", "full_page_writes off"]);

    set("neon.safekeepers = 'one:5454,two:5454,three:5454'").await;
    let report = shop.run(&["check"]).await;
    assert!(report.stdout.contains("A commit survives a crash."), "{report:?}");

    set("synchronous_commit = off").await;
    assert_must_fix(&shop.run(&["check"]).await, &["synchronous_commit off"]);
}

/// Until a session has had its `SET`, it reports the same process as every other.
#[tokio::test]
async fn a_pooler_that_pins_a_session_at_its_first_set_is_accepted() {
    let shop = TestApp::builder().without_instance().await;
    let pin_on = async |setting: &str| {
        shop.run_sql(&format!(
            "ALTER DATABASE {} SET search_path = public, pg_catalog;
             CREATE OR REPLACE FUNCTION public.pg_backend_pid() RETURNS integer
             RETURN CASE WHEN current_setting('{setting}', true) IS NULL THEN 1
                         ELSE pg_catalog.pg_backend_pid() END",
            shop.namespace
        ))
        .await;
        shop.run(&["check"]).await
    };

    assert_must_fix(&pin_on("never.set").await, &["session mode"]);
    let report = pin_on("rushcart.pins_session").await;
    assert!(report.stdout.contains("no pooler shares its sessions"), "{report:?}");
}

#[tokio::test]
async fn direct_tls_names_postgres_as_its_protocol_and_never_falls_back_to_clear_text() {
    let listener = BlockingListener::bind("127.0.0.1:0").unwrap();
    let url =
        format!("postgres://shop@{}/shop?sslnegotiation=direct", listener.local_addr().unwrap());
    let migrate = async |url: &str| {
        Process::spawn(&mut rushcart(&["migrate", "--database-url", url])).output().await.failure()
    };
    let refusal = migrate(&url).await;
    assert!(refusal.contains("sslnegotiation=direct needs sslmode"), "{refusal}");

    let protocols = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut acceptor = Acceptor::default();
        while acceptor.read_tls(&mut stream).unwrap() > 0 {
            if let Some(accepted) = acceptor.accept().map_err(|(error, _)| error).unwrap() {
                return accepted
                    .client_hello()
                    .alpn()
                    .into_iter()
                    .flatten()
                    .map(Vec::from)
                    .collect();
            }
        }
        Vec::<Vec<u8>>::new()
    });
    migrate(&format!("{url}&sslmode=require")).await;

    assert!(protocols.is_finished(), "no handshake came");
    assert_eq!(protocols.join().unwrap(), [b"postgresql"]);
}
