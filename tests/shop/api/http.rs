//! GraphQL over HTTP. The `graphql-http` audits in tests/clients cover the specification itself.

use reqwest::Method;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::{answer, assert_rejected, post};
use crate::support::*;

const GRAPHQL_RESPONSE: &str = "application/graphql-response+json";
const ADD: &str = r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { cart { version } } }"#;

#[tokio::test]
async fn nothing_that_a_link_or_a_form_can_send_runs_a_mutation() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();

    let link = answer(customer.request(Method::GET, "/graphql").query(&[("query", ADD)])).await;
    assert_eq!(link.status, 405);
    assert_eq!(link.headers["allow"], "POST");
    for media in
        ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"]
    {
        let form = post(&customer).header("content-type", media);
        assert_eq!(answer(form.body(json!({ "query": ADD }).to_string())).await.status, 415);
    }
    assert_eq!(customer.cart().await["version"], 0);
}

#[tokio::test]
async fn operation_name_chooses_the_operation_on_get() {
    let app = TestApp::start().await;
    let document = "query Paged($first: Int!) { products(first: $first) { nodes { ...Sku } } }
        query Root { __typename } mutation Out { signOut { __typename } }
        fragment Sku on Product { sku }";
    let get = async |name| {
        let request = app.guest().request(Method::GET, "/graphql");
        answer(request.query(&[("query", document), ("operationName", name)])).await
    };
    let response = get("Root").await;
    assert_eq!(response.field(), "Query");
    assert_eq!(get("Out").await.status, 405);
    assert_rejected(&get("Other").await, "no operation named \"Other\"");
}

#[tokio::test]
async fn accept_decides_the_media_type_and_whether_a_rejection_shows_in_the_status() {
    let app = TestApp::start().await;
    let stranger = app.guest().with_bearer("not-a-token");
    for (accept, media, status) in [
        ("*/*", "application/json", 200),
        (GRAPHQL_RESPONSE, GRAPHQL_RESPONSE, 401),
        ("application/json;q=0.9, application/graphql-response+json", GRAPHQL_RESPONSE, 401),
        ("application/graphql-response+json;q=0, application/*", "application/json", 200),
    ] {
        let response =
            stranger.with_header("accept", accept).send("{ serverTime }", json!({})).await;
        assert_eq!(response.status, status, "{accept}");
        assert_eq!(response.headers["content-type"], format!("{media}; charset=utf-8"));
        assert_eq!(response.error_code(), Some("UNAUTHENTICATED"));
    }
    let page = app.guest().with_header("accept", "text/html");
    assert_eq!(page.send("{ serverTime }", json!({})).await.status, 406);
}

#[tokio::test]
async fn an_authorization_header_of_another_scheme_is_not_taken_for_a_guest() {
    let app = TestApp::start().await;
    let ask = async |value| {
        app.guest().with_header("authorization", value).send("{ viewer { id } }", json!({})).await
    };
    assert_eq!(ask("Basic YTpi").await.error_code(), Some("UNAUTHENTICATED"));
    assert_eq!(ask("").await.field(), Value::Null);
}

#[tokio::test]
async fn what_is_not_one_query_or_mutation_is_refused_with_the_reason() {
    let app = TestApp::start().await;
    for (body, reason) in [
        (json!([{ "query": "{ serverTime }" }]), "batches are not supported"),
        (json!({ "query": "subscription { cartUpdated { id } }" }), "need a WebSocket"),
        (
            json!({ "query": "{ serverTime }", "variables": "{}" }),
            "`variables` and `extensions` objects",
        ),
        (json!({}), "no `query`"),
    ] {
        let response = answer(post(&app.guest()).json(&body)).await;
        assert_eq!(response.status, 400);
        assert_rejected(&response, reason);
    }
}

#[tokio::test]
async fn a_persisted_query_runs_by_its_hash_once_its_text_was_sent() {
    let app = TestApp::start().await;
    let document = "{ __typename }";
    let hash = hex::encode(Sha256::digest(document));
    let extensions = json!({ "persistedQuery": { "version": 1, "sha256Hash": hash } });
    let by_hash = async || {
        let request = app.guest().request(Method::GET, "/graphql");
        answer(request.query(&[("extensions", extensions.to_string())])).await
    };
    let with_text = async |text| {
        answer(post(&app.guest()).json(&json!({ "query": text, "extensions": extensions }))).await
    };

    assert_rejected(&with_text("{ serverTime }").await, "not the hash of the query");
    assert_eq!(by_hash().await.error_code(), Some("PERSISTED_QUERY_NOT_FOUND"));
    assert_eq!(with_text(document).await.field(), "Query");
    assert_eq!(by_hash().await.field(), "Query");
}

#[tokio::test]
async fn a_mutation_runs_to_its_end_after_the_client_hangs_up() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    let blocker = app.postgres().await;
    blocker.batch_execute("BEGIN; LOCK TABLE order_lines IN EXCLUSIVE MODE").await.unwrap();

    let document = r#"mutation { checkout(input: { idempotencyKey: "k" }) { __typename }
        cartLinesAdd(lines: [{ sku: "MUG", quantity: 7 }]) { __typename } }"#;
    let body = json!({ "query": document }).to_string();
    let request = format!(
        "POST /graphql HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        customer.bearer().unwrap(),
        body.len(),
    );
    let mut connection = TcpStream::connect(app.instance.address()).await.unwrap();
    connection.write_all(request.as_bytes()).await.unwrap();
    app.until_blocked().await;
    connection.shutdown().await.unwrap();
    // The server closes its side when it has dropped the request.
    in_time("the hang-up", tokio::io::copy(&mut connection, &mut tokio::io::sink())).await.unwrap();
    blocker.batch_execute("ROLLBACK").await.unwrap();

    eventually_eq(async || customer.cart().await["totalQuantity"].clone(), 7).await;
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 1);
}

#[tokio::test]
async fn a_rate_limited_caller_is_told_when_to_come_back() {
    let app = TestApp::builder().set("RUSHCART_RATE_LIMITS", "true").start().await;
    let customer = app.customer().with_header("accept", GRAPHQL_RESPONSE);
    let answers = in_parallel((0..1_201).map(|_| customer.send("{ __typename }", json!({})))).await;

    let refused: Vec<_> = answers.iter().filter(|answer| answer.status != 200).collect();
    let [refused] = refused[..] else { panic!("{} were refused", refused.len()) };
    assert_eq!(refused.status, 429);
    assert_eq!(refused.error_code(), Some("RATE_LIMITED"));
    let seconds = refused.body["errors"][0]["extensions"]["retryAfterSeconds"].int();
    assert!((1..=60).contains(&seconds));
    assert_eq!(refused.headers["retry-after"], seconds.to_string());
}

#[tokio::test]
async fn a_request_id_from_a_proxy_is_kept_unless_it_is_too_long() {
    let app = TestApp::start().await;
    let echoed = async |id: &str| {
        let client = app.guest().with_header("x-request-id", id);
        client.send("{ serverTime }", json!({})).await.headers["x-request-id"] == id
    };
    assert!(echoed("edge-42").await);
    assert!(!echoed(&"x".repeat(65)).await);
}
