//! The commands, their settings, and how `serve` stops.

use nix::sys::signal::Signal;
use tokio::net::TcpStream;

use crate::support::*;

/// Asserts that `message` is one line, and that it names `setting`.
#[track_caller]
fn assert_names(message: &str, setting: &str) {
    assert_eq!(message.lines().count(), 1, "{message}");
    assert!(message.contains(setting), "{setting} is not in: {message}");
}

#[tokio::test]
async fn schema_graphql_is_what_the_code_serves() {
    let printed = Process::spawn(&mut rushcart(&["schema"])).output().await.success();

    assert!(
        printed == include_str!("../../schema.graphql"),
        "schema.graphql has drifted; run `cargo run -- schema > schema.graphql`"
    );
}

#[tokio::test]
async fn a_missing_or_bad_setting_is_named_in_one_line() {
    let shop = TestApp::builder().without_instance().await;

    for name in ["DATABASE_URL", "REDIS_URL", "AMQP_URL", "RUSHCART_SECRET"] {
        let serve = Process::spawn(shop.command(&["serve"]).env_remove(name));
        assert_names(&serve.output().await.failure(), name);
    }
    for (name, value) in [
        ("DATABASE_URL", "mysql://shop:hunter2@127.0.0.1/shop"),
        ("REDIS_URL", "http://:hunter2@127.0.0.1"),
        ("AMQP_URL", "hunter2"),
        ("RUSHCART_CA_FILE", "absent.crt"),
        ("RUSHCART_CA_FILE", "Cargo.toml"),
        ("RUSHCART_JWT_CLIENTS", "app,"),
        ("RUSHCART_STRIPE_WEBHOOK_SECRET", "whsec_hunter2,"),
        ("RUSHCART_SECRET", "hunter2"),
        ("RUSHCART_JWT_SECRET", "hunter2"),
        ("RUSHCART_LISTEN", "8080"),
        ("RUSHCART_TRUSTED_PROXIES", "proxy.example"),
        ("RUSHCART_TRUSTED_PROXIES", "none,10.0.0.0/8"),
        ("RUSHCART_CURRENCY", "DOLLARS"),
        ("RUSHCART_ORDER_TTL", "30"),
        ("RUSHCART_ORDER_TTL", "0s"),
        ("RUSHCART_MERGE_MODE", "always"),
        ("RUSHCART_SANDBOX_PAYMENTS", "perhaps"),
        ("RUSHCART_CORS_ORIGINS", "shop.example"),
        ("RUSHCART_LOG_FORMAT", "xml"),
    ] {
        let serve = Process::spawn(shop.command(&["serve"]).env(name, value));
        let message = serve.output().await.failure();
        assert_names(&message, name);
        assert!(!message.contains("hunter2"), "a secret is shown: {message}");
    }
}

#[tokio::test]
async fn a_busy_address_is_named() {
    let app = TestApp::start().await;
    let address = app.instance.address().to_string();

    let message = app.run(&["serve", "--listen", &address]).await.failure();

    assert!(message.contains(&address), "{message}");
}

#[tokio::test]
async fn a_shop_keeps_the_currency_of_its_first_start() {
    let app = TestApp::builder().set("RUSHCART_CURRENCY", "JPY").start().await;

    let message = app.run(&["serve", "--currency", "EUR"]).await.failure();

    assert_names(&message, "RUSHCART_CURRENCY");
    assert!(message.contains("JPY"), "{message}");
    app.instance.restart().await;
    assert_eq!(app.guest().cart().await["subtotal"]["currencyCode"], "JPY");
}

#[tokio::test]
async fn migrate_needs_only_postgres_and_may_run_twice_at_once() {
    let shop = TestApp::builder().without_instance().await;
    let url = shop.url(Server::Postgres);
    let migrate = || Process::spawn(rushcart(&["migrate"]).env("DATABASE_URL", url.as_str()));

    for process in [migrate(), migrate()] {
        process.output().await.success();
    }

    assert_eq!(shop.count("SELECT count(*) FROM orders").await, 0);
}

#[tokio::test]
async fn key_create_prints_only_the_key_and_refuses_a_name_in_use() {
    let app = TestApp::start().await;

    let printed = app.run(&["key", "create", "warehouse"]).await.success();
    let again = app.run(&["key", "create", "warehouse"]).await.failure();

    let admin = app.guest().with_bearer(printed.strip_suffix('\n').unwrap());
    admin.create_product("MUG", "9.50", 1).await;
    assert_names(&again, "warehouse");
}

#[tokio::test]
async fn admin_create_reads_the_password_from_standard_input() {
    let shop = TestApp::builder().without_instance().await;
    shop.run(&["migrate"]).await.success();
    let create = async |input| {
        let args = ["admin", "create", "owner@example.com"];
        shop.run_with_input(&args, input).await
    };

    assert_names(&create("short\n").await.failure(), "8 to 256");
    create("long enough\n").await.success();
    assert_names(&create("long enough\n").await.failure(), "already");

    assert_eq!(shop.count("SELECT count(*) FROM admins").await, 1);
}

#[tokio::test]
async fn sigterm_finishes_the_request_in_flight_and_says_goodbye_on_sockets() {
    let app = TestApp::start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    let mut socket = customer.socket().await;
    let process = app.instance.process();
    let blocker = app.postgres().await;
    blocker.batch_execute("BEGIN; LOCK orders IN SHARE MODE").await.unwrap();

    let stop_meanwhile = async {
        let blocked = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                       AND wait_event_type = 'Lock' AND query ILIKE '%INSERT INTO%orders%'";
        eventually_eq(async || app.count(blocked).await, 1).await;
        process.signal(Signal::SIGTERM);
        let refuses = async || TcpStream::connect(app.instance.address()).await.is_err();
        eventually("the listener to close", refuses).await;
        blocker.batch_execute("COMMIT").await.unwrap();
    };
    let query = r#"mutation { checkout(input: { idempotencyKey: "key" }) { order { status } } }"#;
    let request =
        customer.request(reqwest::Method::POST, "/graphql").json(&json!({ "query": query }));
    let (answer, ()) = tokio::join!(customer.execute(request), stop_meanwhile);

    let answer = answer.unwrap();
    assert_eq!(answer.headers()["connection"], "close");
    assert!(answer.text().await.unwrap().contains("PENDING_PAYMENT"));
    assert_eq!(socket.receive().await, Err(1001));
    process.output().await.success();
}

#[tokio::test]
async fn commands_that_only_look_leave_the_currency_open() {
    let shop = TestApp::builder().without_instance().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "sku,name,price\nMUG,Mug,1\n").unwrap();
    let path = file.path().to_str().unwrap();

    shop.run(&["audit"]).await.success();
    shop.run(&["import", path, "--dry-run"]).await.success();
    shop.run(&["import", path, "--currency", "EUR"]).await.success();

    assert_names(&shop.run(&["audit"]).await.failure(), "RUSHCART_CURRENCY");
}
