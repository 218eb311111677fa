//! Searches all that a shop has stored, without knowing its tables or its keys.

use std::collections::BTreeSet;

use crate::support::*;

const TABLES: &str = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'";

/// What one table or one Redis key holds, as text.
struct Dump {
    place: String,
    contents: String,
}

/// Returns the tables, and the Redis keys without their namespace, that hold any of these texts.
pub async fn traces(app: &TestApp, texts: &[&str]) -> BTreeSet<String> {
    // A dump shows `bytea` in hex.
    let holds = |dump: &str| {
        texts.iter().any(|text| dump.contains(text) || dump.contains(&hex::encode(text)))
    };
    let dumps = dump_postgres(app).await.into_iter().chain(dump_redis(app).await);
    dumps
        .filter(|dump| holds(&dump.place) || holds(&dump.contents))
        .map(|dump| dump.place)
        .collect()
}

async fn dump_postgres(app: &TestApp) -> Vec<Dump> {
    let postgres = app.postgres().await;
    let mut dumps = Vec::new();
    for row in postgres.query(TABLES, &[]).await.unwrap() {
        let table: String = row.get(0);
        let dump =
            format!("SELECT coalesce(string_agg(whole::text, ''), '') FROM {table} AS whole");
        let contents = postgres.query_one(&dump, &[]).await.unwrap().get(0);
        dumps.push(Dump { place: table, contents });
    }
    dumps
}

async fn dump_redis(app: &TestApp) -> Vec<Dump> {
    let mut redis = app.redis().await;
    let mut dumps = Vec::new();
    for key in app.redis_keys("*").await {
        let kind: String = redis::cmd("TYPE").arg(&key).query_async(&mut redis).await.unwrap();
        let read: &[&str] = match kind.as_str() {
            "string" | "none" => &["GET", &key],
            "hash" => &["HGETALL", &key],
            "zset" => &["ZRANGE", &key, "0", "-1"],
            "stream" => &["XRANGE", &key, "-", "+"],
            other => panic!("{key} is a {other}, which this test must learn to read"),
        };
        let value: redis::Value =
            redis::Cmd::new().arg(read).query_async(&mut redis).await.unwrap();
        let place = key[app.namespace.len()..].to_owned();
        dumps.push(Dump { place, contents: format!("{value:?}") });
    }
    dumps
}
