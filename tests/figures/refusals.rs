//! How long a request that is past a limit takes to be refused.

use std::time::{Duration, Instant};

use futures_util::SinkExt;
use reqwest::Method;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

const TRIES: usize = 21;

/// Returns the name of each limit, with the body of a request that goes far past it.
fn requests() -> Vec<(&'static str, String)> {
    let query = |text: String| json!({ "query": text }).to_string();
    let many = |count, each: fn(usize) -> String| String::from_iter((0..count).map(each));
    let doubling = many(40, |n| format!("fragment F{n} on Query {{ ...F{0} ...F{0} }} ", n + 1));
    let pages = many(50, |n| format!("p{n}: orders(first: 100) {{ nodes {{ id number }} }} "));
    let remove = |skus: &str, sku: String| {
        let text =
            format!("mutation($s: String!) {{ cartLinesRemove(skus: [{skus}]) {{ __typename }} }}");
        json!({ "query": text, "variables": { "s": sku } }).to_string()
    };
    let sign_up =
        "mutation($s: String!) { signUp(email: $s, password: $s) { userErrors { code } } }";
    vec![
        ("body", " ".repeat((1 << 20) + 1)),
        ("document", query("{ serverTime }".repeat(70_000))),
        ("brackets", query("[".repeat(60_000))),
        ("depth", query(format!("{}id{}", "{ a ".repeat(40), "}".repeat(40)))),
        ("selections", query(format!("{{ {} }}", "a ".repeat(32_000)))),
        ("fragments", query(format!("{{ ...F0 }} {doubling} fragment F40 on Query {{ a }}"))),
        ("aliases", query(format!("{{ {} }}", many(3_000, |n| format!("a{n}: serverTime "))))),
        ("complexity", query(format!("{{ {pages} }}"))),
        ("arguments", remove(&"$s ".repeat(10_000), "x".repeat(900_000))),
        (
            "string",
            json!({ "query": sign_up, "variables": { "s": "x".repeat(900_000) } }).to_string(),
        ),
    ]
}

async fn print_median(limit: &str, mut time_one: impl AsyncFnMut() -> Duration) {
    let mut times = Vec::new();
    for _ in 0..TRIES {
        times.push(time_one().await);
    }
    times.sort();
    println!("{limit}: refused in {:.1?}", times[TRIES / 2]);
}

pub async fn each_limit_refuses_quickly() {
    let app = TestApp::builder().set("RUSHCART_MAX_SOCKETS", "1").start().await;
    let guest = app.guest();

    for (limit, body) in requests() {
        print_median(limit, async || {
            let request = guest.request(Method::POST, "/graphql").body(body.clone());
            let began = Instant::now();
            let response = request.header("content-type", "application/json").send().await;
            let answer = response.unwrap().text().await.unwrap();
            assert!(answer.contains("BAD_REQUEST") || answer.contains("INVALID_INPUT"), "{answer}");
            began.elapsed()
        })
        .await;
    }

    let free_place = async || eventually_some("a place", async || guest.upgrade().await.ok()).await;
    print_median("message", async || {
        let mut socket = free_place().await;
        let message = Message::text(" ".repeat(129 * 1024));
        let began = Instant::now();
        socket.stream.send(message).await.unwrap();
        assert_eq!(socket.receive().await, Err(1009));
        began.elapsed()
    })
    .await;

    let _only_place = free_place().await;
    print_median("sockets", async || {
        let began = Instant::now();
        assert!(guest.upgrade().await.is_err());
        began.elapsed()
    })
    .await;
}
