//! Each limit in docs/limits.md that applies to one request, at its edge and past it.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{answer, assert_rejected, post};
use crate::support::*;

/// Asserts that the document of size `limit` runs, and that the next size is refused.
async fn assert_limit(
    app: &TestApp,
    limit: usize,
    reason: &str,
    document: impl Fn(usize) -> String,
) {
    let within = app.guest().send(&document(limit), json!({})).await;
    assert_eq!(within.error_code(), None, "{reason}: {}", within.body);
    assert_rejected(&app.guest().send(&document(limit + 1), json!({})).await, reason);
}

fn nested(open: &str, inner: &str, levels: usize) -> String {
    format!("{}{inner}{}", open.repeat(levels), "}".repeat(levels))
}

#[tokio::test]
async fn a_document_at_each_limit_runs_and_a_larger_one_is_refused() {
    let app = TestApp::start().await;
    assert_limit(&app, 64 * 1024, "longer than 65536 bytes", |bytes| {
        "{ serverTime }".to_owned() + &" ".repeat(bytes - 14)
    })
    .await;
    assert_limit(&app, 48, "brackets more than 48 deep", |depth| {
        format!("{{ {} }}", nested("... {", "serverTime", depth - 1))
    })
    .await;
    assert_limit(&app, 48, "fragments more than 48 deep", |depth| {
        let chain = (2..depth).map(|n| format!("fragment F{n} on Query {{ ...F{} }} ", n + 1));
        format!(
            "{{ ...F2 }} {} fragment F{depth} on Query {{ serverTime }}",
            String::from_iter(chain)
        )
    })
    .await;
    assert_limit(&app, 20, "nested more than 20 deep", |depth| {
        format!(r#"{{ __type(name: "Cart") {{ {} }} }}"#, nested("ofType {", "name", depth - 2))
    })
    .await;
    assert_limit(&app, 2, "Introspection nests", |lists| {
        let types = "fields { type { ".repeat(lists) + "name" + &"} }".repeat(lists);
        format!("{{ __schema {{ types {{ {types} }} }} }}")
    })
    .await;
    assert_limit(&app, 2_000, "over 2000 selections", |fields| {
        format!("{{ {} }}", "serverTime ".repeat(fields))
    })
    .await;
    assert_limit(&app, 50, "more than 50 aliases", |aliases| {
        format!("{{ {} }}", String::from_iter((0..aliases).map(|n| format!("a{n}: serverTime "))))
    })
    .await;
    assert_limit(&app, 100, "longer than 100 characters", |length| {
        format!("{{ {}: serverTime }}", "a".repeat(length))
    })
    .await;
}

#[tokio::test]
async fn complexity_grows_with_the_size_of_a_page() {
    let app = TestApp::start().await;
    let customer = app.customer();
    for list in ["products", "orders", "seckills"] {
        let pages = String::from_iter((0..30).map(|n| {
            format!("p{n}: {list}(first: $size) {{ nodes {{ id }} pageInfo {{ endCursor }} }}")
        }));
        let document = format!("query($size: Int) {{ {pages} }}");
        assert_eq!(customer.send(&document, json!({})).await.error_code(), None);
        assert_rejected(&customer.send(&document, json!({ "size": 100 })).await, "over 10000");
    }
    let page = format!("{{ orders(first: 100) {{ nodes {{ {ORDER} }} }} }}");
    assert_eq!(customer.call(&page, json!({})).await["nodes"], json!([]));
}

#[tokio::test]
async fn short_requests_that_would_exhaust_the_server_are_refused() {
    let app = TestApp::start().await;
    let guest = app.guest();

    let doubling = (0..40).map(|n| format!("fragment F{n} on Query {{ ...F{0} ...F{0} }} ", n + 1));
    let doubling = String::from_iter(doubling) + "fragment F40 on Query { serverTime }";
    let response = guest.send(&format!("{{ ...F0 }} {doubling}"), json!({})).await;
    assert_rejected(&response, "over 2000 selections");
    let response = guest.send(&format!("{{ serverTime }} {doubling}"), json!({})).await;
    assert_rejected(&response, "never used");

    let brackets = "[".repeat(60_000);
    for document in [format!("{{ product(sku: {brackets}"), format!("query($a: {brackets}")] {
        assert_rejected(&guest.send(&document, json!({})).await, "more than 48 deep");
    }
    let deep_json = format!(r#"{{ "query": "{{ serverTime }}", "variables": {{ "a": {brackets}"#);
    let request = post(&guest).header("content-type", "application/json").body(deep_json);
    assert_rejected(&answer(request).await, "recursion limit");

    let copies = "$sku ".repeat(10_000);
    let document =
        format!("mutation($sku: String!) {{ cartLinesRemove(skus: [{copies}]) {{ __typename }} }}");
    let response = guest.send(&document, json!({ "sku": "x".repeat(900_000) })).await;
    assert_rejected(&response, "more than 50000 values");

    let long_key = json!({ "sku": { "x".repeat(900_000): 1 } });
    assert_rejected(&guest.send(&document, long_key).await, "more than 50000 values");

    let long_name = "x".repeat(101);
    for document in ["{ * }", "{ product(*: 1) }", "{ product(sku: *) }", "{ cart @* }"] {
        let response = guest.send(&document.replace('*', &long_name), json!({})).await;
        assert_rejected(&response, "longer than 100 characters");
    }

    let lines = (0..50).map(|n| format!("l{n}: lines {{ id sku name total {{ amount }} product {{ sku name __typename }} quantity }} "));
    let response =
        guest.send(&format!("{{ cart {{ {} }} }}", String::from_iter(lines)), json!({})).await;
    assert_rejected(&response, "over 10000");

    let mistakes = String::from_iter((0..500).map(|n| format!("nothing{n} ")));
    let response = guest.send(&format!("{{ {mistakes} }}"), json!({})).await;
    assert_eq!(response.body["errors"].list().len(), 20);
}

#[tokio::test]
async fn a_body_may_be_a_mebibyte_long() {
    let app = TestApp::start().await;
    let send = async |bytes: usize| {
        let start = r#"{ "query": "{ __typename }" }"#;
        let body = start.to_owned() + &" ".repeat(bytes - start.len());
        answer(post(&app.guest()).header("content-type", "application/json").body(body)).await
    };
    assert_eq!(send(1 << 20).await.field(), "Query");
    let refused = send((1 << 20) + 1).await;
    assert_eq!(refused.status, 413);
    assert_rejected(&refused, "longer than 1048576 bytes");
}

#[tokio::test]
async fn the_largest_catalog_change_fits_within_the_limits() {
    let app = TestApp::start().await;
    let products = (0..1_000).map(|n| {
        json!({ "sku": format!("{n:064}"), "name": "杯".repeat(255), "price": "1", "initialStock": 1 })
    });
    let saved = app.admin().await.products_upsert(products.collect()).await.accepted();
    assert_eq!(saved["products"].list().len(), 1_000);
}

/// The four ways of stalling share one test, so that their timeouts pass side by side.
#[tokio::test]
async fn a_client_that_stalls_in_its_request_or_never_reads_its_answers_is_cut_off() {
    let app = TestApp::builder().set("RUSHCART_IDLE_TIMEOUT", "6s").start().await;
    let stall_after = async |sent: &str| {
        let mut connection = TcpStream::connect(app.instance.address()).await.unwrap();
        connection.write_all(sent.as_bytes()).await.unwrap();
        let mut reply = String::new();
        in_time("the server to hang up", connection.read_to_string(&mut reply)).await.unwrap();
        reply
    };
    let head = "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
    let half_a_body = format!("{head}Content-Length: 100\r\n\r\n{{");
    // The answer repeats the name, so that a few of them fill the connection's buffers.
    let body =
        json!({ "query": "{ serverTime }", "operationName": "x".repeat(900_000) }).to_string();
    let request = format!("{head}Content-Length: {}\r\n\r\n{body}", body.len());
    let never_read = in_time("the server to hang up", async {
        let mut connection = TcpStream::connect(app.instance.address()).await.unwrap();
        while connection.write_all(request.as_bytes()).await.is_ok() {}
    });
    let no_init = async { app.guest().upgrade().await.unwrap().receive().await };
    let (in_head, in_body, before_init, ()) =
        tokio::join!(stall_after(head), stall_after(&half_a_body), no_init, never_read);
    assert_eq!(in_head, "");
    assert!(in_body.starts_with("HTTP/1.1 408"), "{in_body}");
    assert_eq!(before_init, Err(4408));
}
