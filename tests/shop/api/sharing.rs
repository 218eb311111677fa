//! Public answers are made once for a crowd. Nothing private or hidden is ever among them.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Instant;

use reqwest::Method;

use super::{Types, answer};
use crate::support::*;

const LIST: &str = "{ products { nodes { sku price { amount } } } }";

async fn get(client: &Client, query: &str) -> Response {
    answer(client.request(Method::GET, "/graphql").query(&[("query", query)])).await
}

fn is_cacheable(response: &Response) -> bool {
    let policy = response.headers["cache-control"].to_str().unwrap();
    assert!(matches!(policy, "public, max-age=1" | "no-store"), "{policy}");
    policy != "no-store"
}

/// How many half seconds the time since `began` may have touched.
fn half_seconds_since(began: Instant) -> i64 {
    began.elapsed().as_millis() as i64 / 500 + 2
}

async fn public_answers(admin: &Client, source: &str) -> i64 {
    admin.metric(&format!("public_answers_total{{source=\"{source}\"}}")).await as i64
}

#[tokio::test]
async fn a_crowd_shares_one_execution_of_a_public_query() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let crowd = [app.guest(), app.customer()];
    let mug = r#"{ product(sku: "MUG") { price { amount } } }"#;
    let product_reads = async || {
        let mut reads = 0.0;
        for event in ["local_hit", "hit", "miss"] {
            reads += admin.metric(&format!(r#"cache_{event}_total{{cache="product"}}"#)).await;
        }
        reads
    };
    let reads_before = product_reads().await;

    let began = Instant::now();
    for product in in_parallel((0..200).map(|turn| crowd[turn % 2].call(mug, json!({})))).await {
        assert_eq!(product["price"]["amount"], "9.50");
    }
    let most = half_seconds_since(began);

    let made = public_answers(&admin, "made").await;
    assert!((1..=most).contains(&made), "made {made} times in {most} half seconds");
    assert_eq!(public_answers(&admin, "shared").await, 200 - made);
    assert_eq!(product_reads().await - reads_before, 200.0);
}

#[tokio::test]
async fn lists_come_from_a_cache_in_a_private_query_too() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let sale = admin.create_seckill("MUG", 5).await;
    let winner = app.customer();
    let ticket = winner.win(sale.id()).await;
    let other = app.customer();
    let page =
        r#"{ products(search: "mug") { nodes { sku } } seckills { nodes { myTicket { id } } } }"#;

    let began = Instant::now();
    let both = async |_| [winner.send(page, json!({})).await, other.send(page, json!({})).await];
    for [won, lost] in in_parallel((0..50).map(both)).await {
        assert_eq!(won.body["data"]["seckills"]["nodes"][0]["myTicket"]["id"], ticket["id"]);
        assert_eq!(lost.body["data"]["seckills"]["nodes"], json!([{ "myTicket": null }]));
        assert_eq!(lost.body["data"]["products"]["nodes"], json!([{ "sku": "MUG" }]));
    }
    let most = half_seconds_since(began);

    for list in ["product_list", "seckill_list"] {
        let loads = admin.metric(&format!(r#"cache_loaded_total{{cache="{list}"}}"#)).await;
        assert!((1..=most).contains(&(loads as i64)), "{list}: {loads} in {most} half seconds");
    }
}

/// A query for one field, and the name of that field with its type.
struct Probe {
    field: String,
    /// The query, with `@` in place of the field's own selection.
    outer: String,
    ty: Value,
}

#[tokio::test]
async fn only_the_public_fields_are_shared_or_cacheable() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let sale = admin.create_seckill("MUG", 5).await;
    let guest = app.guest();
    let types = Types::of(&guest).await;
    let argument = |argument: &Value| match argument["name"].text() {
        "id" => Some(format!("id: {}", sale["id"])),
        "sku" => Some(r#"sku: "MUG""#.to_owned()),
        "currencyCode" => Some(r#"currencyCode: "USD""#.to_owned()),
        _ => None,
    };
    let probes_within = |parent: &Value, outer: &str| {
        let probe = |field: &Value| {
            let name = field["name"].text();
            let arguments = Vec::from_iter(field["args"].list().iter().filter_map(argument));
            let call = format!("{name}({})", arguments.join(" ")).replace("()", "");
            Probe {
                field: format!("{}.{name}", parent["name"].text()),
                outer: outer.replace('@', &format!("{{ {call} @ }}")),
                ty: types.resolve(&field["type"]).clone(),
            }
        };
        Vec::from_iter(parent["fields"].list().iter().map(probe))
    };

    let mut probes = probes_within(types.named("Query"), "@");
    let mut public_roots = BTreeSet::new();
    let mut private_within = BTreeSet::new();
    let mut public_types = BTreeSet::new();
    while let Some(Probe { field, outer, ty }) = probes.pop() {
        let is_object = ty["kind"] == "OBJECT";
        let query = outer.replace('@', if is_object { "{ __typename }" } else { "" });
        let is_public = is_cacheable(&get(&guest, &query).await);
        if is_public && is_object && public_types.insert(ty["name"].text().to_owned()) {
            probes.extend(probes_within(&ty, &outer));
        }
        match (field.starts_with("Query."), is_public) {
            (true, true) => public_roots.insert(field),
            (false, false) => private_within.insert(field),
            _ => false,
        };
    }

    let roots = ["Query.product", "Query.products", "Query.seckill", "Query.seckills"];
    assert_eq!(Vec::from_iter(public_roots), roots);
    assert_eq!(Vec::from_iter(private_within), ["Seckill.myTicket", "SeckillDraw.entries"]);
    let has_members = |ty: &Value| matches!(ty["kind"].text(), "UNION" | "INTERFACE");
    assert!(!types.all().iter().any(has_members), "`Sharing` must look into their fragments");
}

#[tokio::test]
async fn one_private_field_makes_a_query_private_unless_it_is_switched_off() {
    let app = TestApp::start().await;
    for (rest, is_public) in [
        ("serverTime }", false),
        ("product: serverTime }", false),
        ("... on Query { ... { cart { id } } } }", false),
        ("...F } fragment F on Query { serverTime }", false),
        ("... @include(if: true) { serverTime } }", false),
        ("serverTime @skip(if: true) serverTime }", false),
        ("serverTime @skip(if: true) }", true),
        ("seckills { nodes { myTicket @include(if: false) { id } } } }", true),
    ] {
        let response =
            get(&app.guest(), &format!("{{ products {{ nodes {{ sku }} }} {rest}")).await;
        assert_eq!(response.error_code(), None, "{rest}");
        assert_eq!(is_cacheable(&response), is_public, "{rest}");
    }
}

#[tokio::test]
async fn a_cache_may_keep_only_an_answer_to_a_get_without_credentials() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let with_cart = app.guest();
    with_cart.fill_cart(&[("MUG", 1)]).await;
    let guest_cookie = format!("rushcart_guest={}", with_cart.guest_token().unwrap());

    let public = get(&app.guest().with_header("cookie", "theme=dark"), LIST).await;
    assert!(is_cacheable(&public));
    assert!(!public.headers.contains_key("set-cookie"));
    let varies = public.headers.get_all("vary").iter().map(|line| line.to_str().unwrap());
    let varies = Vec::from_iter(varies.flat_map(|line| line.split(", ")));
    for header in ["origin", "accept", "authorization", "cookie", "rushcart-guest"] {
        assert!(varies.contains(&header), "{header} is not in {varies:?}");
    }

    for known in [
        admin,
        app.customer(),
        with_cart,
        app.guest().with_header("cookie", &guest_cookie),
        app.guest().with_header("cookie", "rushcart_session=ended"),
    ] {
        let response = get(&known, LIST).await;
        assert_eq!(response.body, public.body);
        assert!(!is_cacheable(&response));
    }
    assert!(!is_cacheable(&app.guest().send(LIST, json!({})).await));
    let forged = get(&app.guest().with_bearer("forged"), LIST).await;
    assert_eq!(forged.error_code(), Some("UNAUTHENTICATED"));
    assert!(!is_cacheable(&forged));
}

#[tokio::test]
async fn an_error_is_neither_shared_nor_cacheable() {
    let app = TestApp::start().await;
    let guest = app.guest();
    let too_many = "{ products(first: 101) { nodes { sku } } }";
    for response in in_parallel((0..50).map(|_| get(&guest, too_many))).await {
        let own_id = response.headers["x-request-id"].to_str().unwrap();
        assert_eq!(response.body["errors"][0]["extensions"]["requestId"], own_id);
        assert!(!is_cacheable(&response));
    }
}

#[tokio::test]
async fn admins_and_shoppers_who_send_the_same_bytes_never_get_each_others_answer() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let later = seconds_from_now(3_600);
    let hidden = json!({ "sku": "MUG", "name": "Mug", "price": "1", "initialStock": 9, "visibleFrom": later });
    admin.products_upsert(json!([hidden])).await.accepted();
    let terms = json!({ "sku": "MUG", "quantity": 1, "visibleFrom": later, "startsAt": later, "endsAt": seconds_from_now(7_200) });
    let sale = admin.seckill_create(terms).await.accepted()["seckill"].take();
    let everything = format!(
        r#"{{ product(sku: "MUG") {{ sku }} products {{ nodes {{ sku }} }}
              seckill(id: {}) {{ id }} seckills {{ nodes {{ id }} }} }}"#,
        sale["id"]
    );
    let mug = json!({ "sku": "MUG" });
    let sale = json!({ "id": sale["id"] });
    let seen = json!({ "product": mug, "products": { "nodes": [mug] }, "seckill": sale, "seckills": { "nodes": [sale] } });
    let unseen = json!({ "product": null, "products": { "nodes": [] }, "seckill": null, "seckills": { "nodes": [] } });
    let shoppers = [app.guest(), app.customer()];

    let both = async |turn: usize| {
        assert_eq!(get(&admin, &everything).await.body["data"], seen);
        assert_eq!(get(&shoppers[turn % 2], &everything).await.body["data"], unseen);
    };
    in_parallel((0..60).map(both)).await;
}

#[tokio::test]
async fn a_buyer_sees_their_own_unit_held_while_guests_share_the_sales_page() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 10).await;
    let sale = admin.create_seckill("MUG", 10).await;
    let one = format!("{{ seckill(id: {}) {{ stock {{ held }} }} }}", sale["id"]);
    let all = "{ seckills { nodes { stock { held } } } }";
    let guest = app.guest();

    for held in 1..=10 {
        guest.call(&one, json!({})).await;
        guest.call(all, json!({})).await;
        let buyer = app.customer();
        buyer.seckill_buy(sale.id()).await.accepted();
        assert_eq!(buyer.call(&one, json!({})).await["stock"]["held"], held);
        assert_eq!(buyer.call(all, json!({})).await["nodes"][0]["stock"]["held"], held);
    }
    eventually_eq(async || guest.call(&one, json!({})).await["stock"]["held"].take(), 10).await;
}

#[tokio::test]
async fn buyers_who_share_their_answers_each_see_at_least_the_buys_that_came_before() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 100).await;
    let sale = admin.create_seckill("MUG", 100).await;
    let page = format!("{{ seckill(id: {}) {{ stock {{ held }} }} }}", sale["id"]);
    let bought = Cell::new(0);

    let buy_and_look = async |_| {
        let buyer = app.customer();
        buyer.seckill_buy(sale.id()).await.accepted();
        bought.set(bought.get() + 1);
        let least = bought.get();
        for seen in in_parallel((0..5).map(|_| buyer.call(&page, json!({})))).await {
            assert!(seen["stock"]["held"].int() >= least, "{seen} after {least} buys");
        }
    };
    in_parallel((0..40).map(buy_and_look)).await;

    assert!(public_answers(&admin, "shared").await > 0);
}

#[tokio::test]
async fn a_change_by_staff_shows_at_once_on_its_own_instance_and_soon_on_another() {
    let app = TestApp::start().await;
    let other = app.instance.start_twin().await;
    let admin = app.admin().await;
    let near = app.guest();
    let far = near.on(&other);
    let price = async |guest: &Client| {
        guest.call(LIST, json!({})).await["nodes"][0]["price"]["amount"].take()
    };
    let sales = "{ seckills { nodes { id } } }";

    for round in 1..=5 {
        let amount = format!("{round}.00");
        admin.create_product("MUG", &amount, 10).await;
        assert_eq!(price(&near).await, amount);
        price(&far).await;
        near.call(sales, json!({})).await;
        admin.create_seckill("MUG", 1).await;
        assert_eq!(near.call(sales, json!({})).await["nodes"].list().len(), round);
    }
    eventually_eq(async || price(&far).await, "5.00").await;
}
