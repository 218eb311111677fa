//! A `DATABASE_URL` that lists several hosts.

use crate::support::*;

#[tokio::test]
async fn an_instance_gets_past_a_silent_first_host_when_it_runs_and_when_it_starts() {
    let app = TestApp::builder().proxy(Server::Postgres).start().await;
    app.admin().await.create_product("MUG", "1", 10).await;
    let url = app.url(Server::Postgres);
    let first = app.proxy(Server::Postgres);
    let list = url.as_str().replace('@', &format!("@127.0.0.1:{},", first.port()));
    let settings = [("DATABASE_URL", &*list), ("RUSHCART_SERVER_TIMEOUT", "3s")];
    let running = app.start_instance_with(&settings).await;
    app.instance.kill().await;

    first.freeze();

    let add = r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { __typename } }"#;
    for instance in [&running, &app.start_instance_with(&settings).await] {
        let customer = app.customer().on(instance);
        let writes = async || customer.send(add, json!({})).await.error_code().is_none();
        eventually("a write through the second host", writes).await;
    }
}

/// Waiting out each host's head start would take longer than the timeout.
#[tokio::test]
async fn a_host_that_refuses_is_passed_over_at_once() {
    let app = TestApp::builder().without_instance().await;
    let refusing = format!("127.0.0.1:{},", free_ports::<1>()[0]).repeat(60);
    let list = app.url(Server::Postgres).as_str().replace('@', &format!("@{refusing}"));

    let audit = Process::spawn(app.command(&["audit"]).env("DATABASE_URL", list));

    audit.output().await.success();
}
