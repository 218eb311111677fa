//! The cache's defences. Each test counts the statements that Postgres really ran.

mod avalanche;
mod breakdown;
mod freshness;
mod penetration;
mod quiet;

use std::time::Instant;

use redis::AsyncTypedCommands;

use crate::support::*;

/// This text is in the statement that loads products, and in the one that locks them.
const BY_SKU: &str = r#"FROM "products" WHERE ("products"."sku" = ANY($1))"#;
/// The most loads that one instance runs at once.
const MAX_LOADS: i64 = 8;

/// Waits for this many warm-ups, whose loads a test would otherwise count as its own.
async fn warmed_up(app: &TestApp, times: i64) {
    let warm_up = r#"ORDER BY "products"."updated_at" DESC"#;
    eventually("a warm-up", async || app.statements(warm_up).await >= times).await;
}

/// Waits until a new shop has finished its warm-up, and so has nothing left to do.
async fn settled(app: TestApp) -> TestApp {
    warmed_up(&app, 1).await;
    app
}

async fn two_instances() -> (TestApp, Instance) {
    let app = settled(TestApp::builder().unset("RUSHCART_POOL_SIZE").start().await).await;
    let second = app.start_instance().await;
    warmed_up(&app, 2).await;
    (app, second)
}

/// Stops both instances, which makes them save their counters.
async fn stop(app: &TestApp, second: &Instance) {
    tokio::join!(app.instance.terminate(), second.terminate());
}

/// The whole seconds that have passed since `start`, rounded up.
fn seconds_since(start: Instant) -> i64 {
    start.elapsed().as_secs() as i64 + 1
}

/// How many statements have loaded products.
pub async fn loads(app: &TestApp) -> i64 {
    app.statements(BY_SKU).await - app.statements(&format!("{BY_SKU} ORDER BY")).await
}

/// Adds products behind the shop's back, so that nothing writes their cache entries to Redis.
/// `sku_query` is SQL that gives their SKUs.
async fn insert_products(app: &TestApp, sku_query: &str) {
    app.run_sql(&format!(
        "INSERT INTO products (sku, name, price, active, on_hand)
         SELECT sku, sku, 100, true, 5000 FROM ({sku_query}) AS new (sku);
         UPDATE catalog_generation SET generation = nextval('catalog_generations')"
    ))
    .await;
}

/// Waits until the Bloom filter covers every product, and returns its key.
pub async fn complete_filter(app: &TestApp) -> String {
    let generation = app.count("SELECT generation FROM catalog_generation").await;
    let mut redis = app.redis().await;
    eventually_some("a complete filter", async || {
        let key = app.redis_keys("*:bloom").await.pop()?;
        // The filter's first 64 bits are the generation of the catalog that it covers.
        let mut read = redis::cmd("BITFIELD_RO");
        read.arg(&key).arg(&["GET", "i64", "0"]);
        let (covers,): (i64,) = read.query_async(&mut redis).await.unwrap();
        (covers >= generation).then_some(key)
    })
    .await
}

/// The Redis keys of the cache entries of the products that match a glob.
pub async fn entry_keys(app: &TestApp, skus: &str) -> Vec<String> {
    app.redis_keys(&format!("*cache:{{product:{skus}}}")).await
}

/// Adds products, and drops their cache entries as an expiry would.
async fn create_expired(app: &TestApp, skus: &[impl AsRef<str>]) {
    // The message that follows the change would bring the entries back.
    let unannounced = "CREATE OR REPLACE RULE unannounced AS ON INSERT TO outbox
                       WHERE NEW.route = 'catalog-changes' DO INSTEAD NOTHING";
    app.run_sql(unannounced).await;
    app.admin().await.create_products(skus).await;
    let mut new = entry_keys(app, "*").await;
    new.retain(|key| skus.iter().any(|sku| key.ends_with(&format!(":{}}}", sku.as_ref()))));
    assert_eq!(app.redis().await.del(new).await.unwrap(), skus.len());
}

/// Keeps every load of products waiting, as a slow Postgres would.
struct Stall<'a> {
    app: &'a TestApp,
    locker: tokio_postgres::Client,
}

impl<'a> Stall<'a> {
    async fn begin(app: &'a TestApp) -> Self {
        let locker = app.postgres().await;
        locker.batch_execute("BEGIN; LOCK TABLE products").await.unwrap();
        Self { app, locker }
    }

    /// How many of the shop's statements with this text are waiting.
    async fn waiting(&self, text: &str) -> i64 {
        self.locker.batch_execute("SELECT pg_stat_clear_snapshot()").await.unwrap();
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                       AND wait_event_type = 'Lock' AND strpos(query, $1) > 0";
        self.locker.query_one(waiting, &[&text]).await.unwrap().get(0)
    }

    async fn until_loads_wait(&self, count: i64) {
        eventually("loads to wait", async || self.waiting(BY_SKU).await >= count).await;
    }

    async fn until_counted(&self, metric: &str, count: i64) {
        eventually(metric, async || self.app.counted(metric, "product").await >= count).await;
    }

    async fn end(self) {
        self.locker.batch_execute("COMMIT").await.unwrap();
    }
}

/// Reads a product in a query that `serverTime` makes private. A public query might share another's
/// answer, and never reach the cache.
async fn read(client: &Client, sku: &str) -> Value {
    let query =
        "query($sku: String!) { product(sku: $sku) { sku name price { amount } } serverTime }";
    client.send(query, json!({ "sku": sku })).await.body["data"]["product"].take()
}

/// Reads up to 50 products with one request, each on its own. Returns how many exist.
async fn look_up(client: &Client, skus: &[String]) -> usize {
    let query = aliased(skus.iter().map(|sku| format!(r#"product(sku: "{sku}") {{ sku }}"#)));
    let query = query.replacen('{', "{ serverTime", 1);
    let answer = client.send(&query, json!({})).await;
    assert_eq!(answer.error_code(), None);
    answer.body["data"].as_object().unwrap().values().filter(|found| found.is_object()).count()
}

/// Has many readers read one product at once, spread over these clients' instances.
async fn crowd_reads(clients: &[Client], readers: usize, sku: &str) {
    let reads = clients.iter().cycle().take(readers).map(|client| read(client, sku));
    assert!(in_parallel(reads).await.iter().all(|product| product["sku"] == sku));
}
