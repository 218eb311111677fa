//! Search among a million products: how long it takes to fold what 0.1 stored, and then to find each
//! kind of word.

use std::time::Instant;

use crate::import;
use crate::release::{self, RELEASE_0_1};
use crate::support::*;
use crate::timings::Timings;

const PRODUCTS: usize = 1_000_000;
const TRIES: usize = 21;
const SEARCH: &str = "query($search: String) { products(search: $search) { nodes { sku } } }";

pub async fn among_a_million_products() {
    let app = RELEASE_0_1.stopped_shop().await;
    fill(&app).await;

    println!("migrated and folded in {:.0?}", release::upgrade(&app).await);
    app.run_sql("VACUUM ANALYZE product_search").await;

    // A shopper would get a repeated search from the cache.
    let admin = app.admin().await;
    let search = async |words: &str| {
        admin.call(SEARCH, json!({ "search": words })).await["nodes"].list().len()
    };
    for (case, words, matches) in [
        ("a letter that none has", "q", 0),
        ("a letter that the last has", "z", 1),
        ("a letter that all have", "s", 20),
        ("a word without its accent", "creme", 1),
        ("a common word", "龙井", 20),
        ("a common word and a rare one", "mug zest", 0),
        ("a SKU", "sku-777777", 1),
        ("a word that only the last tenth has", "sku-9", 20),
    ] {
        let mut times = Vec::new();
        for _ in 0..TRIES {
            let began = Instant::now();
            assert_eq!(search(words).await, matches, "{words}");
            times.push(began.elapsed());
        }
        println!("{case}: {}", Timings::from(times));
    }
}

/// Stores the products as 0.1 did, but without their grams, which folding replaces anyway.
async fn fill(app: &TestApp) {
    let mut skus = Vec::from_iter((0..PRODUCTS - 1).map(import::sku));
    let mut names = Vec::from_iter((0..PRODUCTS - 1).map(import::name));
    skus.push("TART".into());
    names.push("Crème with zest".into());
    let insert = "
        WITH new AS (
            INSERT INTO products (sku, name, price, active, on_hand, supplied)
            SELECT *, 950, true, 100, 100 FROM unnest($1::text[], $2::text[]) RETURNING sku, name
        )
        INSERT INTO product_search SELECT sku, lower(sku || ' ' || name), '{}' FROM new";
    app.postgres().await.execute(insert, &[&skus, &names]).await.unwrap();
}
