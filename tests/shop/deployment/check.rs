//! `rushcart check`. The tests of `servers` cover what needs a server set up otherwise.

use crate::{events::bind, support::*};

/// Returns the lines of a report that say what must be fixed. The exit status must agree with them.
#[track_caller]
pub fn to_fix(report: &Output) -> Vec<&str> {
    let lines = report.stdout.lines().filter_map(|line| line.strip_prefix("  FIX "));
    let lines = Vec::from_iter(lines.map(str::trim_start));
    assert_eq!(report.status.code(), Some(i32::from(!lines.is_empty())), "{report:?}");
    lines
}

#[track_caller]
pub fn assert_must_fix(report: &Output, expected: &[&str]) {
    for text in expected {
        let is_named = to_fix(report).iter().any(|line| line.contains(text));
        assert!(is_named, "nothing about {text} in:\n{}", report.stdout);
    }
}

#[tokio::test]
async fn check_names_what_a_new_shop_lacks_and_each_server_that_is_down_and_creates_nothing() {
    let builder = Server::ALL.into_iter().fold(TestApp::builder(), Builder::proxy);
    let builder = builder.set("RUSHCART_RATE_LIMITS", "false");
    let shop = builder.unset("RUSHCART_POOL_SIZE").without_instance().await;

    assert_must_fix(
        &shop.run(&["check", "--instances", "100"]).await,
        &[
            "rushcart migrate",
            "need 100 × 25",
            "No worker consumes",
            "RUSHCART_RATE_LIMITS",
            "RUSHCART_SANDBOX_PAYMENTS",
        ],
    );
    assert_eq!(shop.count("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").await, 0);
    assert_eq!((shop.redis_keys("*").await, shop.queues().await), (vec![], vec![]));

    let read_only =
        format!("ALTER DATABASE {} SET default_transaction_read_only = on", shop.namespace);
    shop.postgres().await.batch_execute(&read_only).await.unwrap();
    assert_must_fix(&shop.run(&["check"]).await, &["does not allow writes"]);

    Server::ALL.into_iter().for_each(|server| shop.proxy(server).cut());
    let report = shop.run(&["check"]).await;
    assert_must_fix(&report, &Server::ALL.map(Server::setting));
    for server in Server::ALL {
        assert!(!report.stdout.contains(shop.url(server).password().unwrap()), "{report:?}");
    }
}

#[tokio::test]
async fn check_passes_a_shop_that_is_ready_sends_it_no_event_and_finds_what_goes_wrong_later() {
    let builder = TestApp::builder().set("RUSHCART_RATE_LIMITS", "true");
    let app = builder.set("RUSHCART_SANDBOX_PAYMENTS", "false").start().await;
    let mut next_event = bind(&app).await;
    assert_must_fix(&app.run(&["check"]).await, &["No order can be paid"]);
    app.admin().await.create_product("MUG", "1", 1).await;

    eventually_eq(async || to_fix(&app.run(&["check"]).await).join("\n"), "").await;

    let order = app.customer().place_order(&[("MUG", 1)]).await;
    assert_eq!(next_event().await["data"]["order"]["id"], order["id"]);

    let other_secret = "x".repeat(32);
    let odd_ones = [
        ("RUSHCART_SANDBOX_PAYMENTS", "true"),
        ("RUSHCART_RATE_LIMITS", "false"),
        ("RUSHCART_SECRET", &other_secret),
    ];
    let left_over = app.start_instance_with(&odd_ones).await;
    eventually_eq(async || app.count("SELECT count(*) FROM instances").await, 2).await;
    assert_must_fix(&app.run(&["check"]).await, &odd_ones.map(|(name, _)| name));
    left_over.terminate().await;

    app.instance.terminate().await;
    let workers = app.start_instance_with(&[("RUSHCART_ROLE", "workers")]).await;
    eventually_eq(async || app.count("SELECT count(*) FROM instances").await, 1).await;
    assert_must_fix(&app.run(&["check"]).await, &["RUSHCART_ROLE to answer requests"]);

    workers.terminate().await;
    let stuck = "INSERT INTO dead_letters (id, queue, body, reason) VALUES ('a', 'merges', '', '');
                 INSERT INTO outbox (route, is_event, body, created_at)
                 VALUES ('order.paid', true, '{}', now() - interval '1 hour')";
    app.postgres().await.batch_execute(stuck).await.unwrap();
    assert_must_fix(
        &app.run(&["check", "--currency", "EUR"]).await,
        &["No instance is running", "Dead letters: 1", "in the outbox", "RUSHCART_CURRENCY"],
    );
}

#[tokio::test]
async fn check_names_a_database_that_is_not_in_utf_8() {
    let shop = TestApp::builder().without_instance().await;
    let name = unique("latin");
    let mut url = shop.url(Server::Postgres);
    let options = "TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'";
    shop.run_sql(&format!("CREATE DATABASE {name} {options}")).await;
    url.set_path(&name);

    let report = shop.run(&["check", "--database-url", url.as_str()]).await;

    shop.run_sql(&format!("DROP DATABASE {name} (FORCE)")).await;
    assert_must_fix(&report, &["is in LATIN1"]);
}
