//! A real shop and the relays that it is given: quicknet's rounds from a stand-in on loopback, and
//! what `rushcart check` says of relays that have gone wrong.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{Router, routing::get};
use parking_lot::Mutex;

use super::{mock::Mock, quicknet, verify};
use crate::{
    deployment::check::to_fix,
    drops::{TestSale, draw_terms, sha256, size},
    support::*,
};

/// A relay that has quicknet's info, and serves whatever a test gives it as round 1000.
struct QuicknetRelay {
    url: String,
    round: Arc<Mutex<Value>>,
    requests: Arc<AtomicUsize>,
    _server: Mock,
}

impl QuicknetRelay {
    async fn start(round: Value) -> Self {
        let round = Arc::new(Mutex::new(round));
        let requests = Arc::new(AtomicUsize::new(0));
        let serve_round = {
            let round = round.clone();
            let requests = requests.clone();
            async move || {
                requests.fetch_add(1, Relaxed);
                axum::Json(round.lock().clone())
            }
        };
        let routes = Router::new()
            .route("/{chain}/info", get(axum::Json(quicknet::published()["info"].take())))
            .route("/{chain}/public/1000", get(serve_round));
        let server = Mock::serve(routes).await;
        let url = format!("{}/{}", server.url, quicknet::chain_hash());
        Self { url, round, requests, _server: server }
    }

    /// Serves this round, and waits until the shop has asked again after getting it.
    async fn serve_in_vain(&self, round: Value) {
        *self.round.lock() = round;
        let before = self.requests.load(Relaxed);
        eventually("the shop to ask again", async || self.requests.load(Relaxed) > before + 2)
            .await;
    }
}

#[tokio::test]
async fn a_shop_takes_only_the_real_signature_of_its_round_and_the_built_in_key_verifies_it() {
    let real = quicknet::round(1000);
    let relay = QuicknetRelay::start(quicknet::round(1001)).await;
    let builder = TestApp::builder().set("RUSHCART_BEACON_URL", &relay.url);
    let sale = TestSale::start_with(builder, &[1], draw_terms()).await;
    let entrants = sale.enter(5, 0).await;
    let due_at = quicknet::due_at(1000).to_rfc3339();
    let move_to_round_1000 = format!(
        "UPDATE seckills SET beacon_round = 1000, beacon_due_at = '{due_at}',
             starts_at = timestamptz '{due_at}' - seal_seconds * interval '1 second',
             entries_open_at = '2023-01-01', entries_close_at = NULL,
             version = version + 1, updated_at = now()"
    );
    sale.app.run_sql(&move_to_round_1000).await;
    let beacon =
        async || sale.read("draw { beacon { randomness } }").await["draw"]["beacon"].take();

    for wrong in [quicknet::round(1001), quicknet::in_second_encoding(1000)] {
        relay.serve_in_vain(wrong).await;
        assert_eq!(beacon().await["randomness"], Value::Null);
    }
    *relay.round.lock() = real.clone();

    eventually_eq(beacon, json!({ "randomness": real["randomness"] })).await;
    let seed = sale.read("draw { seed }").await["draw"]["seed"].take();
    let winner = entrants.iter().min_by_key(|entrant| {
        let entry_id = entrant.entry["entryId"].text();
        sha256(&format!("{}:{}:{entry_id}", seed.text(), real["randomness"].text()))
    });
    let winner = winner.unwrap();
    winner.order().await;
    let flags = [&sale.id, "--entry", winner.entry["entryId"].text()];
    let report = verify(&sale.app.instance.url(""), &flags).await.success();
    assert!(report.contains(&format!("rank 1 of 5. It won 1 of {}", size(0))), "{report}");
    assert!(report.contains("The seal was late") && !report.contains("not public"), "{report}");
}

/// Runs `rushcart check` with these relays, and returns its findings about the beacon.
async fn check(shop: &Shop, urls: &[String]) -> String {
    let report = shop.run(&["check", "--beacon-url", &urls.join(",")]).await;
    to_fix(&report);
    let section = report.stdout.split("\n\n").find(|section| section.starts_with("The beacon"));
    section.unwrap().to_owned()
}

#[tokio::test]
async fn check_tries_each_relay_and_fails_only_if_none_works() {
    let shop = TestApp::builder().without_instance().await;
    let late = Behaviour::Late(Duration::from_secs(60));
    let mut broken = Vec::new();
    for behaviour in [Behaviour::Silent, late, Behaviour::Lying] {
        let relay = TestBeacon::start(BEACON_SECRET).await.unwrap();
        relay.behave(behaviour);
        broken.push(relay);
    }
    let mut urls = Vec::from_iter(broken.iter().map(TestBeacon::url));

    let none_works = check(&shop, &urls).await;
    urls.push(shared_beacon().url());
    let one_works = check(&shop, &urls).await;

    for cause in ["did not answer within 2 s", "404 Not Found", "not the chain's signature"] {
        assert!(none_works.contains(cause) && one_works.contains(cause), "{cause}: {one_works}");
    }
    assert!(none_works.contains("FIX      No relay in RUSHCART_BEACON_URL works"), "{none_works}");
    assert!(
        one_works.contains("Only one relay works") && !one_works.contains("FIX"),
        "{one_works}"
    );
    assert!(one_works.contains("The chain is not drand's quicknet"), "{one_works}");
}

#[tokio::test]
async fn check_names_a_relay_of_another_chain_or_of_endless_answers_and_hides_its_password() {
    let shop = TestApp::builder().without_instance().await;
    let chain_hash = shared_beacon().chain().hash();
    let quicknet = QuicknetRelay::start(Value::Null).await;
    let endless = Mock::serve(Router::new().fallback(get(" ".repeat(1 << 20)))).await;
    let urls = [
        quicknet.url.replace(&quicknet::chain_hash(), chain_hash),
        format!("{}/{chain_hash}", endless.url.replace("//", "//user:hunter2@")),
    ];

    let findings = check(&shop, &urls).await;

    assert!(findings.contains("it serves another chain, 52db9ba7"), "{findings}");
    assert!(findings.contains("longer than 8192 bytes"), "{findings}");
    assert!(!findings.contains("hunter2"), "{findings}");
}

#[tokio::test]
async fn a_list_of_relays_that_cannot_be_right_stops_the_command_and_is_named() {
    let shop = TestApp::builder().unset("RUSHCART_BEACON_URL").without_instance().await;
    let good = shared_beacon().url();
    let other_chain = good.replace(shared_beacon().chain().hash(), &quicknet::chain_hash());
    let cases = [
        (format!("{good}/info"), "end in a chain's hash"),
        (good.replace("http", "ftp"), "http:// or https://"),
        (format!("{good},{other_chain}"), "is a relay of another chain"),
        ([good.as_str(); 9].join(","), "at most 8 relays"),
    ];
    for (urls, cause) in cases {
        let message = shop.run(&["check", "--beacon-url", &urls]).await.failure();
        assert!(message.contains("RUSHCART_BEACON_URL") && message.contains(cause), "{message}");
    }
    let unset = shop.run(&["check"]).await.stdout;
    assert!(unset.contains("warning  RUSHCART_BEACON_URL is not set"), "{unset}");
}
