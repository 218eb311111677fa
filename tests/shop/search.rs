//! Finding products as people type them.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use crate::catalog::{PAGE, named, skus};
use crate::support::*;

/// Returns the SKUs of the first page, with spaces between.
async fn found(client: &Client, search: &str) -> String {
    skus(&client.call(PAGE, json!({ "search": search })).await).join(" ")
}

fn hard_names() -> Value {
    json!([
        named("1", "Men’s Boot"),
        named("2", "Men's Cap"),
        named("3", "Crème"),
        named("4", "Cre\u{300}me"),
        named("5", "İzmir"),
        named("6", "ＡＢＣ"),
    ])
}

const AS_TYPED: [(&str, &str); 8] = [
    ("men's", "1 2"),
    ("MEN’S", "1 2"),
    ("mens boot", "1"),
    ("creme", "3 4"),
    ("crème", "3 4"),
    ("izmir", "5"),
    ("ABC", "6"),
    ("ｚ", "5"),
];

#[tokio::test]
async fn search_finds_any_part_of_a_name_or_sku_in_any_script() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    let products = json!([
        named("0042", "Stoneware mug"),
        named("42", "100% cotton_towel"),
        named("TEA-1", "西湖龙井茶 Longjing"),
        named("TEA-2", "安溪铁观音茶"),
        named("OIL", "ΚΑΣΤΡΟ Ölkanne"),
    ]);
    admin.products_upsert(products).await.accepted();
    let assert_finds = async |search: &str, expected: &[&str]| {
        assert_eq!(
            skus(&guest.call(PAGE, json!({ "search": search })).await),
            expected,
            "{search}"
        );
    };

    assert_finds("WARE", &["0042"]).await;
    assert_finds("mug  stone", &["0042"]).await;
    assert_finds("mug towel", &[]).await;
    assert_finds("42", &["0042", "42"]).await;
    assert_finds("tea-", &["TEA-1", "TEA-2"]).await;
    assert_finds("j", &["TEA-1"]).await;
    assert_finds("龙井", &["TEA-1"]).await;
    assert_finds("茶", &["TEA-1", "TEA-2"]).await;
    assert_finds("观音\u{3000}安溪", &["TEA-2"]).await;
    assert_finds("井龙", &[]).await;
    assert_finds("ΚΑΣ öl", &["OIL"]).await;
    assert_finds("%", &["42"]).await;
    assert_finds("m_g", &[]).await;
    assert_finds("' OR 1=1 --", &[]).await;

    admin.products_upsert(json!([named("0042", "Enamel cup")])).await.accepted();
    assert_finds("mug", &[]).await;
    assert_finds("enamel", &["0042"]).await;
}

#[tokio::test]
async fn search_ignores_case_accents_width_and_apostrophes() {
    let app = TestApp::start().await;
    app.admin().await.products_upsert(hard_names()).await.accepted();

    for (search, expected) in AS_TYPED {
        assert_eq!(found(&app.guest(), search).await, expected, "{search}");
    }
    let among = r#"{ products(search: "creme", skus: ["4", "5"]) { nodes { sku } } }"#;
    assert_eq!(skus(&app.guest().call(among, json!({})).await), ["4"]);
}

#[tokio::test]
async fn paging_through_a_search_misses_nothing_however_the_matches_are_spread() {
    let app = TestApp::start().await;
    let is_rare = |number: &usize| [0, 1, 2, 3, 450, 998, 999].contains(number);
    let sku = |number: usize| format!("{number:03}");
    let products = (0..1_000).map(|n| named(&sku(n), if is_rare(&n) { "Rare" } else { "Mug" }));
    app.admin().await.products_upsert(products.collect()).await.accepted();
    app.admin().await.delete_product("998").await.accepted();

    let mut all = Vec::new();
    let mut info = json!({ "hasNextPage": true });
    while info["hasNextPage"] == true {
        let variables = json!({ "search": "r", "first": 2, "after": info["endCursor"] });
        let mut page = app.guest().call(PAGE, variables).await;
        all.extend(skus(&page).into_iter().map(String::from));
        info = page["pageInfo"].take();
    }

    assert_eq!(all, ["000", "001", "002", "003", "450", "999"]);
}

#[tokio::test]
async fn a_search_and_a_deep_page_read_a_small_part_of_the_catalog() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    admin.products_upsert(json!([named("A", "Plain mug"), named("Z", "龙井茶 Longjing")])).await;
    app.run_sql(
        "INSERT INTO products (sku, name, price, active, on_hand)
         SELECT 'M' || n, 'Plain mug', 100, true, 0 FROM generate_series(10000, 39999) n;
         INSERT INTO product_search SELECT products.sku, haystack, grams
         FROM products, product_search WHERE products.sku LIKE 'M%' AND product_search.sku = 'A'",
    )
    .await;
    app.run_sql("VACUUM ANALYZE products, product_search").await;
    let postgres = app.postgres().await;
    postgres.batch_execute("CREATE EXTENSION pg_stat_statements").await.unwrap();
    let blocks_read = async || {
        let sum = r#"SELECT coalesce(sum(shared_blks_hit + shared_blks_read), 0)::bigint
                     FROM pg_stat_statements JOIN pg_database ON oid = dbid
                     WHERE datname = current_database() AND query LIKE '%"products"."sku" >%'"#;
        postgres.query_one(sum, &[]).await.unwrap().get::<_, i64>(0)
    };
    let table = app.count("SELECT pg_relation_size('product_search') / 8192").await;

    let near_the_end = URL_SAFE_NO_PAD.encode(r#""M39998""#);
    for (variables, expected) in [
        (json!({ "search": "龙井", "first": 2 }), ["Z"]),
        (json!({ "search": "茶", "first": 2 }), ["Z"]),
        (json!({ "search": "lóngj", "first": 2 }), ["Z"]),
        (json!({ "search": "j", "first": 2 }), ["Z"]),
        (json!({ "search": "m", "first": 1 }), ["A"]),
        (json!({ "search": "mug", "first": 1 }), ["A"]),
        (json!({ "search": "mug", "after": near_the_end }), ["M39999"]),
        (json!({ "first": 1, "after": near_the_end }), ["M39999"]),
    ] {
        let before = blocks_read().await;
        assert_eq!(skus(&guest.call(PAGE, variables.clone()).await), expected);
        let read = blocks_read().await - before;
        println!("{variables} read {read} blocks; the search table has {table}");
        assert!((1..table / 10).contains(&read));
    }
}

#[tokio::test]
async fn searches_that_hang_do_not_keep_a_cache_load_waiting() {
    let app = TestApp::builder().unset("RUSHCART_POOL_SIZE").start().await;
    let admin = app.admin().await;
    let guest = app.guest();
    admin.create_products(&["MUG"]).await;
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; LOCK product_search").await.unwrap();
    let aliases = (0..20)
        .map(|n| format!(r#"s{n}: products(first: {n}, search: "m") {{ nodes {{ sku }} }}"#));
    let searches = format!("{{ {} }}", Vec::from_iter(aliases).join(" "));

    let read_meanwhile = async {
        app.until_blocked_at_least(2).await;
        // A list takes its permit from the same limiter as a cache load, and nobody has read this one.
        assert_eq!(found(&guest, "").await, "MUG");
        postgres.batch_execute("COMMIT").await.unwrap();
    };
    let (answer, ()) = tokio::join!(guest.send(&searches, json!({})), read_meanwhile);

    assert_eq!(answer.error_code(), None);
}
