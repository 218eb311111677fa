//! What a trace shows, and what it never holds.

use reqwest::Method;

use super::collector::{CALLERS_SPAN, Collector, Traced, attribute, in_new_trace};
use crate::support::*;

/// OTLP's status code of a span that failed.
const FAILED: i64 = 2;

async fn shop_with_mugs(builder: Builder) -> TestApp {
    let app = builder.start().await;
    app.admin().await.create_product("MUG", "9.50", 100).await;
    app
}

#[tokio::test]
async fn a_checkout_continues_its_callers_trace_through_all_three_servers_and_another_instance() {
    let collector = Collector::start().await;
    let app = shop_with_mugs(collector.shop().set("RUSHCART_ROLE", "api")).await;
    let _workers = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    let Traced { client, trace_id } = in_new_trace(&customer);

    client.checkout().await.accepted();

    let names = ["RabbitMQ publish", "Process order-changes"];
    let trace = collector.trace_with(&trace_id, &names).await;
    let request = trace.named("POST /graphql").next().unwrap();
    assert_eq!(request["parentSpanId"], CALLERS_SPAN);
    assert_eq!(attribute(request, "http.response.status_code"), "200");
    for name in ["Postgres BEGIN", "Postgres COMMIT", "RabbitMQ publish", "Process order-changes"] {
        let path = format!("POST /graphql > Mutation.checkout > Batch > {name}");
        assert!(trace.paths_to(name).contains(&path), "{:?}", trace.paths_to(name));
    }
    let statements = Vec::from_iter(trace.0.iter().map(|span| attribute(span, "db.query.text")));
    let writes_the_outbox = |sql: &String| sql.contains("INSERT INTO outbox") && sql.contains("$1");
    assert!(statements.iter().any(writes_the_outbox), "{statements:?}");
    assert!(trace.0.iter().any(|span| attribute(span, "db.system.name") == "redis"));
    assert!(trace.0.iter().all(|span| span["status"]["code"] != FAILED));
}

#[tokio::test]
async fn checkouts_that_share_a_transaction_each_show_it_once() {
    let collector = Collector::start().await;
    let app = shop_with_mugs(collector.shop()).await;
    let customers = [(); 4].map(|()| app.customer());
    in_parallel(customers.iter().map(|customer| customer.fill_cart(&[("MUG", 1)]))).await;
    let [first, others @ ..] = customers.each_ref().map(in_new_trace);
    let holder = app.hold_orders_at_their_commit().await;

    let queue_up_behind_the_first = async {
        app.until_blocked().await;
        let admin = app.admin().await;
        let release = async {
            eventually_eq(async || admin.metric(r#"requests_running{work="buys"}"#).await, 4.0)
                .await;
            drop(holder);
        };
        tokio::join!(in_parallel(others.iter().map(|other| other.client.checkout())), release)
    };
    tokio::join!(first.client.checkout(), queue_up_behind_the_first);

    let mut largest_batch = 0;
    for Traced { trace_id, .. } in others.iter().chain([&first]) {
        let trace = collector.trace_with(trace_id, &["Postgres COMMIT", "RabbitMQ publish"]).await;
        let own_commit = "POST /graphql > Mutation.checkout > Batch > Postgres COMMIT";
        let commits = trace.paths_to("Postgres COMMIT");
        assert_eq!(commits.iter().filter(|path| *path == own_commit).count(), 1, "{commits:?}");
        let size = |batch| attribute(batch, "rushcart.batch.size").parse::<i64>().unwrap();
        largest_batch = trace.named("Batch").map(size).fold(largest_batch, i64::max);
    }
    assert!(largest_batch > 1, "no transaction was shared");
}

#[tokio::test]
async fn a_purchase_leaves_nothing_of_its_buyer_in_the_traces() {
    let collector = Collector::start().await;
    let builder = collector.shop().set("RUSHCART_GUEST_CHECKOUT", "true");
    let app = shop_with_mugs(builder.set("RUST_LOG", "debug")).await;
    let dashboard = app.dashboard().await;
    let Traced { client, .. } = in_new_trace(&app.guest().at_address("203.0.113.77"));
    let ann = client
        .with_header("user-agent", "private-browser")
        .with_header("x-request-id", "private-request")
        .with_header("tracestate", "shop=private-state")
        .with_header("baggage", "user=private-baggage");
    // Some of her data is in the document, and some in its variables.
    let checkout = r#"mutation privateOperation($address: AddressInput!) {
        privateAlias: checkout(input: {
            idempotencyKey: "private-key", email: "private-guest@example.com", shippingAddress: $address,
            attributes: [{ key: "note", value: "private note" }]
        }) { order { id } orderToken userErrors { code } } }"#;
    let address = json!({ "address": {
        "name": "Ann Private", "lines": ["1 Private Lane"], "city": "Privateton",
        "postalCode": "PRIVATE 1", "countryCode": "GB", "phone": "+447700900123",
    } });

    ann.fill_cart(&[("MUG", 1)]).await;
    let guest_token = ann.guest_token().unwrap();
    let placed = ann.call(checkout, address.clone()).await.accepted();
    let order_token = placed["orderToken"].text();
    ann.with_bearer(order_token).order_pay_sandbox(placed["order"].id()).await.accepted();
    ann.sign_up("private-account@example.com").await.accepted();
    ann.fill_cart(&[("MUG", 1)]).await;
    let again = ann.call(checkout, address).await.accepted();
    // These fail with messages that quote what was sent.
    ann.send(r#"{ order(id: "private-id") { id } }"#, json!({})).await;
    ann.send("{ privateField }", json!({})).await;
    ann.get("/graphql?query={product(sku:%22PRIVATE%22){name}}").await;
    ann.get("/private-path").await;
    ann.execute(ann.request(Method::from_bytes(b"PRIVATE").unwrap(), "/graphql")).await.unwrap();
    dashboard.open("/admin/orders/all?q=private-guest@example.com").await;
    dashboard.open(&format!("/admin/orders/{}", again["order"].id())).await;
    eventually("a consumer's span", async || collector.text().contains("Process order-changes"))
        .await;
    assert!(app.instance.terminate().await.success());

    let sent = collector.text();
    for step in
        ["Mutation.checkout", "Mutation.signUp", "GET /admin/orders/{id}", "_OTHER /graphql"]
    {
        assert!(sent.contains(step), "{step} was not traced");
    }
    let sent = sent.to_lowercase();
    for secret in [
        "private",
        "example.com",
        "+4477009",
        "203.0.113",
        "127.0.0.1",
        ADMIN,
        PASSWORD,
        &guest_token,
        order_token,
        &ann.bearer().unwrap(),
        app.api_key().await,
        placed["order"].id(),
        again["order"].id(),
        // Every Redis key begins with the namespace.
        &app.namespace,
    ] {
        let found = sent.lines().find(|line| line.contains(&secret.to_lowercase()));
        assert_eq!(found, None, "the traces hold {secret}");
    }
    assert!(collector.spans().iter().all(|span| span["events"] == json!([])));
}

#[tokio::test]
async fn a_failure_marks_its_spans_with_codes_and_the_log_names_the_trace() {
    let collector = Collector::start().await;
    let app = shop_with_mugs(collector.shop()).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    app.at_each_orders_commit("refuse", "RAISE 'a private reason';").await;
    let Traced { client, trace_id } = in_new_trace(&customer);

    let checkout = r#"mutation { checkout(input: { idempotencyKey: "a" }) { order { id } } }"#;
    assert_eq!(client.send(checkout, json!({})).await.error_code(), Some("INTERNAL"));

    let trace = collector.trace_with(&trace_id, &["Postgres COMMIT"]).await;
    let failed = trace.0.iter().filter(|span| span["status"]["code"] == FAILED);
    let failed =
        failed.map(|span| format!("{} {}", span["name"].text(), attribute(span, "error.type")));
    assert_eq!(Vec::from_iter(failed), ["Postgres COMMIT P0001", "Mutation.checkout INTERNAL"]);
    assert!(!collector.text().contains("private"));
    let log = app.instance.log();
    let line = log.lines().find(|line| line.contains("a private reason")).unwrap();
    assert_eq!(line.parse::<Value>().unwrap()["span"]["trace_id"], *trace_id);
}

#[tokio::test]
async fn a_trace_shows_that_redis_is_down_and_goes_on_once_rabbitmq_is_back_after_a_crash() {
    let collector = Collector::start().await;
    let app = shop_with_mugs(collector.shop().proxy(Server::Redis).proxy(Server::RabbitMq)).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    let Traced { client, trace_id } = in_new_trace(&customer);
    app.proxy(Server::Redis).cut();
    app.proxy(Server::RabbitMq).cut();

    client.checkout().await.accepted();

    let trace = collector.trace_with(&trace_id, &["Postgres COMMIT"]).await;
    let calls = trace.0.iter().filter(|span| attribute(span, "db.system.name") == "redis");
    let mut errors = Vec::from_iter(calls.map(|span| attribute(span, "error.type")));
    errors.dedup();
    assert_eq!(errors, ["connection"]);

    app.instance.kill().await;
    app.proxy(Server::Redis).restore();
    app.proxy(Server::RabbitMq).restore();
    app.instance.restart().await;
    collector.trace_with(&trace_id, &["RabbitMQ publish", "Process order-changes"]).await;
}

#[tokio::test]
async fn a_bad_traceparent_and_a_socket_start_traces_and_probes_and_idle_workers_start_none() {
    let collector = Collector::start().await;
    let app = collector.shop().start().await;
    let guest = app.guest();

    guest.with_header("traceparent", "00-nonsense").call("{ serverTime }", json!({})).await;
    guest.subscribe("{ serverTime }", json!({})).await.rest().await;
    for probe in ["/healthz", "/readyz", "/metrics", "/static/admin/logo.svg"] {
        guest.get(probe).await;
    }
    assert!(app.instance.terminate().await.success());

    let spans = collector.spans();
    let roots = spans.iter().filter(|span| span["parentSpanId"] == "");
    let roots = Vec::from_iter(roots.map(|span| span["name"].text()));
    assert_eq!(roots, ["POST /graphql", "GET /graphql", "WebSocket /graphql"]);
    assert_eq!(spans.iter().filter(|span| span["name"] == "Query.serverTime").count(), 2);
}

#[tokio::test]
async fn a_listed_origin_may_send_traceparent() {
    let app = TestApp::builder().set("RUSHCART_CORS_ORIGINS", "https://shop.example").start().await;
    let preflight = (app.guest().request(Method::OPTIONS, "/graphql"))
        .header("origin", "https://shop.example")
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "traceparent,tracestate");

    let answer = preflight.send().await.unwrap();

    assert_eq!(answer.headers()["access-control-allow-origin"], "https://shop.example");
    assert_eq!(answer.headers()["access-control-allow-headers"], "traceparent,tracestate");
}
