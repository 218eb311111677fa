//! `sslmode` and `sslrootcert`, against a Postgres that has a certificate from a private CA.

use std::fs;

use super::Authority;
use crate::support::*;

const ACCEPTED: &str = "up to date";
const UNKNOWN_CA: &str = "UnknownIssuer";
const WRONG_NAME: &str = "not valid for name";

/// Asserts that `rushcart migrate` prints `expected` when its URL has this host and these parameters.
pub async fn assert_outcome(shop: &Shop, host: &str, parameters: &str, expected: &str) {
    let mut url = shop.url(Server::Postgres);
    url.set_host(Some(host)).unwrap();
    url.set_query(Some(parameters));
    let said = shop.run(&["migrate", "--database-url", url.as_str()]).await.stderr;
    assert!(said.contains(expected), "{host} with {parameters}: {said}");
}

/// This leaves Postgres refusing connections in clear, so it must come last.
pub async fn follow_libpq(shop: &Shop, servers: &OwnServers, authority: &Authority) {
    let stranger = Authority::new();
    let ca = authority.file().replace('/', "%2F");
    let other = stranger.file();
    // As in libpq, `prefer` falls back to a connection in clear, but here only if it is asked for.
    let prefer = format!("sslmode=prefer&sslrootcert={other}");
    assert_outcome(shop, "127.0.0.1", &prefer, ACCEPTED).await;
    assert_outcome(shop, "127.0.0.1", &format!("sslrootcert={other}"), UNKNOWN_CA).await;
    assert_outcome(shop, "localhost", &format!("sslrootcert={ca}"), ACCEPTED).await;

    let postgres = shop.postgres().await;
    let rules = servers.home(Server::Postgres).join("data/pg_hba.conf");
    fs::write(rules, "hostssl all all 127.0.0.1/32 scram-sha-256\n").unwrap();
    postgres.batch_execute("SELECT pg_reload_conf()").await.unwrap();
    let in_clear = format!("{}?sslmode=disable", shop.url(Server::Postgres));
    eventually("Postgres to insist on TLS", async || {
        shop.run(&["migrate", "--database-url", &in_clear]).await.stderr.contains("pg_hba.conf")
    })
    .await;

    for (host, parameters, expected) in [
        ("127.0.0.1", "application_name=shop".into(), ACCEPTED),
        ("127.0.0.1", "sslmode=allow".into(), ACCEPTED),
        ("localhost", "sslmode=prefer".into(), ACCEPTED),
        ("127.0.0.1", "sslmode=require".into(), UNKNOWN_CA),
        ("127.0.0.1", "sslrootcert=system".into(), UNKNOWN_CA),
        ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={ca}"), ACCEPTED),
        ("localhost", format!("sslmode=verify-full&sslrootcert={ca}"), WRONG_NAME),
        ("localhost", format!("sslmode=require&sslrootcert={ca}"), WRONG_NAME),
        ("localhost", format!("sslrootcert={ca}&sslmode=verify-ca"), ACCEPTED),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={other}"), UNKNOWN_CA),
        ("127.0.0.1", "sslmode=require&sslrootcert=absent.crt".into(), "cannot read absent.crt"),
        ("127.0.0.1", "sslmode=prefer&sslrootcert=system".into(), "needs sslmode=verify-full"),
        ("127.0.0.1", "sslmode=always".into(), "sslmode must be"),
        ("127.0.0.1", "sslcert=client.crt".into(), "client certificates"),
    ] {
        assert_outcome(shop, host, &parameters, expected).await;
    }
}
