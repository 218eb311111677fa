//! The Overview of a shop with several instances.

use nix::sys::signal::Signal;

use crate::support::*;

#[tokio::test]
async fn an_instance_that_falls_silent_is_urgent_until_it_is_heard_again() {
    let app = TestApp::start().await;
    let dashboard = app.dashboard().await;
    let second = app.start_instance().await;
    let states = async || dashboard.open("/admin").await.texts("#instances .badge");
    eventually_eq(states, ["Up", "Up"]).await;
    let port = second.address().port();

    second.process().signal(Signal::SIGSTOP);
    // Ageing the heartbeat saves waiting a minute. It is repeated in case a last one was on its way.
    let age = format!(
        "UPDATE instances SET seen_at = now() - interval '1 minute' WHERE name LIKE '%:{port}'"
    );
    let overview = eventually_some("one of the two to be silent", async || {
        app.run_sql(&age).await;
        let page = dashboard.open("/admin").await;
        let count = |tone| page.texts(&format!("#instances .badge.{tone}")).len();
        (["good", "bad"].map(count) == [1, 1]).then_some(page)
    })
    .await;

    let item = overview.text("#attention li");
    assert!(item.starts_with("Urgent Instance") && item.contains("has been silent for"), "{item}");
    assert!(item.contains(&format!(":{port} (version")), "{item}");
    assert!(overview.texts("#all-well").is_empty());

    second.process().signal(Signal::SIGCONT);
    eventually_eq(states, ["Up", "Up"]).await;
    eventually_eq(async || dashboard.open("/admin").await.texts("#all-well").len(), 1).await;
}
