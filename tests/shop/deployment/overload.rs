//! More work than an instance will take on.

use std::{process::Command, time::Duration};

use futures_util::stream::{FuturesUnordered, StreamExt};
use nix::sys::signal::Signal;

use crate::{orders::make_overdue, support::*};

const CHECKOUT: &str =
    r#"mutation { checkout(input: { idempotencyKey: "key" }) { order { id } } }"#;

/// Makes customers who have a mug in their cart, and who are told of a refusal by its status.
async fn buyers_of_a_mug(app: &TestApp, count: usize) -> Vec<Client> {
    app.admin().await.create_product("MUG", "1", 100).await;
    let mut buyers = Vec::new();
    for _ in 0..count {
        let buyer = app.customer().with_header("accept", "application/graphql-response+json");
        buyer.fill_cart(&[("MUG", 1)]).await;
        buyers.push(buyer);
    }
    buyers
}

/// Runs `check` while a checkout that waits for a lock fills the lane of buys.
async fn while_buys_have_no_room(app: &TestApp, check: impl AsyncFnOnce()) {
    let buyers = buyers_of_a_mug(app, 1).await;
    let admin = app.admin().await;
    let postgres = app.postgres().await;
    postgres
        .batch_execute("BEGIN; SELECT FROM products WHERE sku = 'MUG' FOR UPDATE")
        .await
        .unwrap();
    let meanwhile = async {
        eventually_eq(async || admin.metric(r#"requests_running{work="buys"}"#).await, 1.0).await;
        check().await;
        postgres.batch_execute("COMMIT").await.unwrap();
    };
    let (checkout, ()) = tokio::join!(buyers[0].send(CHECKOUT, json!({})), meanwhile);
    assert!(checkout.field()["order"].is_object());
}

#[tokio::test]
async fn work_that_waits_too_long_for_room_is_refused_and_the_rest_is_finished() {
    let builder = TestApp::builder().set("RUSHCART_MAX_REQUESTS", "8");
    let app = builder.set("RUSHCART_SERVER_TIMEOUT", "3s").start().await;
    let buyers = buyers_of_a_mug(&app, 40).await;
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; SELECT FROM products FOR UPDATE").await.unwrap();

    let mut answers: FuturesUnordered<_> =
        buyers.iter().map(|buyer| buyer.send(CHECKOUT, json!({}))).collect();
    let mut advice = Vec::new();
    for _ in 0..32 {
        let refusal = answers.next().await.unwrap();
        assert_eq!((refusal.status.as_u16(), refusal.error_code()), (503, Some("UNAVAILABLE")));
        let seconds = &refusal.body["errors"][0]["extensions"]["retryAfterSeconds"];
        assert_eq!(refusal.headers["retry-after"], seconds.to_string());
        advice.push(seconds.as_u64().unwrap());
    }
    // The first to be refused have four times the lane's room waiting with them, and the last none.
    assert!(advice[..4].iter().sum::<u64>() > advice[28..].iter().sum(), "{advice:?}");
    assert_eq!(app.guest().get("/healthz").await.status(), 200);

    postgres.batch_execute("COMMIT").await.unwrap();
    assert_eq!(answers.map(Response::field).count().await, 8);
    for buyer in &buyers {
        buyer.call(CHECKOUT, json!({})).await;
    }
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 40);
    let admin = app.admin().await;
    assert_eq!(admin.metric(r#"overload_shed_total{work="buys"}"#).await, 32.0);
    assert!(admin.metric(r#"overload_waits_total{waited_for="max_requests"}"#).await >= 32.0);

    let dashboard = app.dashboard().await;
    eventually_eq(async || dashboard.open("/admin/load").await.figure("Refused"), "32").await;
    assert!(dashboard.open("/admin/load").await.text("#causes").contains("RUSHCART_MAX_REQUESTS"));
    let attention = dashboard.open("/admin").await.text("#attention");
    assert!(attention.contains("The shop was too busy for 32 requests"), "{attention}");
}

#[tokio::test]
async fn work_that_finds_no_room_waits_for_it() {
    let app = TestApp::builder().set("RUSHCART_MAX_REQUESTS", "2").start().await;
    let buyers = buyers_of_a_mug(&app, 20).await;

    in_parallel(buyers.iter().map(|buyer| buyer.call(CHECKOUT, json!({})))).await;

    assert_eq!(app.count("SELECT count(*) FROM orders").await, 20);
}

#[tokio::test]
async fn orders_are_paid_and_reads_and_the_shops_server_go_on_while_buys_have_no_room() {
    let app = TestApp::builder().set("RUSHCART_MAX_REQUESTS", "1").start().await;
    let admin = app.admin().await;
    admin.create_product("TEA", "1", 1).await;
    let holder = app.customer();
    let order = holder.place_order(&[("TEA", 1)]).await;

    while_buys_have_no_room(&app, async || {
        let paid = holder.order_pay_sandbox(order.id()).await.accepted();
        assert_eq!(paid["order"]["status"], "PAID");
        let tea = app.guest().call(r#"{ product(sku: "TEA") { sku } }"#, json!({})).await;
        assert_eq!(tea["sku"], "TEA");
        admin.create_product("POT", "1", 1).await;
    })
    .await;
}

#[tokio::test]
async fn a_request_that_is_refused_for_overload_counts_against_no_limit() {
    let builder = TestApp::builder().set("RUSHCART_MAX_REQUESTS", "1");
    let app = builder.set("RUSHCART_SERVER_TIMEOUT", "3s").start().await;
    let shopper = app.guest().at_address("203.0.113.7");
    let sign_up = r#"mutation { signUp(email: "jo@shop.example", password: "a long password") {
        customer { email } } }"#;

    // One email may try to sign up ten times a minute.
    while_buys_have_no_room(&app, async || {
        let refusals = in_parallel((0..15).map(|_| shopper.send(sign_up, json!({})))).await;
        assert!(refusals.iter().all(|refusal| refusal.error_code() == Some("UNAVAILABLE")));
    })
    .await;

    assert_eq!(shopper.call(sign_up, json!({})).await["customer"]["email"], "jo@shop.example");
}

#[tokio::test]
async fn a_payment_does_not_queue_behind_the_crowd_for_a_connection_to_postgres() {
    const READERS: usize = 400;
    let builder = TestApp::builder().set("RUSHCART_POOL_SIZE", "10");
    let app = builder.proxy(Server::Postgres).start().await;
    let admin = app.admin().await;
    admin.create_product("TEA", "1", 1).await;
    let holder = app.customer();
    let order = holder.place_order(&[("TEA", 1)]).await;
    // Only an overdue order takes a connection for each of its readers.
    make_overdue(&app, order.id()).await;
    let running = async || admin.metric(r#"requests_running{work="reads"}"#).await;

    app.proxy(Server::Postgres).delay_replies(Duration::from_millis(50));
    let read = async |_| {
        holder
            .send("query($id: ID!) { order(id: $id) { status } }", json!({ "id": order.id() }))
            .await
    };
    let crowd = FuturesUnordered::from_iter((0..READERS).map(read)).collect::<Vec<_>>();
    let pay = async {
        eventually("the crowd is in", async || running().await >= READERS as f64 / 2.0).await;
        let pay = "mutation($id: ID!) { orderPaySandbox(id: $id) { order { status } } }";
        holder.call(pay, json!({ "id": order.id() })).await;
        app.proxy(Server::Postgres).restore();
    };
    let (answers, ()) = tokio::join!(crowd, pay);

    let statuses = answers.into_iter().map(|answer| answer.field()["status"].take());
    let overtaken = statuses.filter(|status| status == "PAID").count();
    assert!(overtaken >= READERS / 8, "the payment overtook only {overtaken} reads");
}

#[tokio::test]
async fn an_order_can_be_paid_when_watchers_hold_all_the_files_that_they_can() {
    const FILES: usize = 256;
    let app = TestApp::start().await;
    app.admin().await.create_product("TEA", "1", 1).await;
    let holder = app.customer();
    let order = holder.place_order(&[("TEA", 1)]).await;
    let serve = app.command(&[]);
    let mut with_few_files = Command::new("sh");
    with_few_files.args(["-c", &format!(r#"ulimit -n {FILES} && exec "$0" serve"#)]);
    with_few_files.arg(serve.get_program());
    with_few_files.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let process = Process::spawn(&mut with_few_files);
    let guest = Client::at(process.listening_address().await);

    let mut sockets = Vec::new();
    let refusal = loop {
        match in_time("an answer to the upgrade", guest.upgrade()).await {
            Ok(mut socket) => {
                socket.send(guest.connection_init()).await;
                sockets.push(socket);
            }
            Err(refusal) => break refusal,
        }
    };

    assert!(refusal.to_string().contains("503"), "{refusal}");
    assert!(sockets.len() > FILES * 2 / 3, "only {} sockets opened", sockets.len());
    let paid = guest.with_bearer(&holder.bearer().unwrap()).order_pay_sandbox(order.id()).await;
    assert_eq!(paid.accepted()["order"]["status"], "PAID");
}

#[tokio::test]
async fn an_instance_that_gets_no_processor_time_does_not_take_its_servers_for_dead() {
    const TIMEOUT: Duration = Duration::from_secs(5);
    let builder = TestApp::builder().set("RUSHCART_SERVER_TIMEOUT", "5s");
    let app = builder.proxy(Server::Postgres).proxy(Server::Redis).start().await;
    let proxies = [Server::Postgres, Server::Redis].map(|server| app.proxy(server));
    let process = app.instance.process();

    // The instance pings each server at least once a second, so it is suspended with a ping to
    // each unanswered. The answers come soon after it runs again.
    proxies.iter().for_each(|proxy| proxy.hold_replies());
    tokio::time::sleep(Duration::from_millis(1_100)).await;
    process.signal(Signal::SIGSTOP);
    tokio::time::sleep(TIMEOUT).await;
    process.signal(Signal::SIGCONT);
    assert_eq!(app.guest().get("/healthz").await.status(), 200);
    proxies.iter().for_each(|proxy| proxy.restore());

    let health: Value = app.guest().get("/readyz").await.json().await.unwrap();
    assert_eq!(health["status"], "ready");
    let log = app.instance.log();
    assert!(!log.contains("lost Redis") && !log.contains("stopped answering"), "{log}");
}
