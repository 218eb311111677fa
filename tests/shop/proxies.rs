//! Which proxies are trusted, and how an operator learns of one that is not.

use crate::{deployment::check::to_fix, support::*};

const SETTING: &str = "RUSHCART_TRUSTED_PROXIES";
const SHOPPER: &str = "198.51.100.7";

/// Has a guest create a cart, and says whether that was counted against the forwarded address.
async fn is_forwarded_address_believed(app: &TestApp) -> bool {
    app.guest().at_address(SHOPPER).change_cart("cartCreate").await.accepted();
    let windows = app.redis_keys("*:limit:new_guest_cart:*").await;
    assert_eq!(windows.len(), 1);
    windows[0].ends_with(SHOPPER)
}

#[tokio::test]
async fn a_proxy_on_loopback_is_trusted_unless_the_setting_is_none() {
    assert!(is_forwarded_address_believed(&TestApp::start().await).await);

    let without_proxy = TestApp::builder().set(SETTING, "none").start().await;
    assert!(!is_forwarded_address_believed(&without_proxy).await);
}

#[tokio::test]
async fn listening_beyond_loopback_needs_the_setting_and_other_commands_do_not() {
    // No machine has this address, so nothing could listen on it.
    let shop = TestApp::builder().set("RUSHCART_LISTEN", "192.0.2.1:8080").without_instance().await;
    let check_names_it = async |arguments: &[&str]| {
        let report = shop.run(&[&["check"], arguments].concat()).await;
        to_fix(&report).iter().any(|line| line.contains(SETTING))
    };

    let message = shop.run(&["serve"]).await.failure();
    assert!(message.contains(SETTING) && message.contains("none"), "{message}");
    assert_eq!(shop.count("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").await, 0);

    assert!(check_names_it(&[]).await);
    assert!(!check_names_it(&["--trusted-proxies", "none"]).await);
    assert!(!check_names_it(&["--trusted-proxies", "10.0.0.0/8"]).await);
    assert!(!check_names_it(&["--role", "workers"]).await);
    shop.run(&["audit"]).await.success();
}

#[tokio::test]
async fn an_untrusted_peer_that_keeps_forwarding_needs_attention_on_every_instance() {
    let app = TestApp::start().await;
    let misconfigured = app.start_instance_with(&[(SETTING, "10.0.0.0/8")]).await;
    let dashboard = app.dashboard().await;
    let attention = async || dashboard.open("/admin").await.texts("#attention li").concat();
    let forward_to = async |instance: &Instance, requests: usize| {
        let guests = Vec::from_iter((0..requests).map(|_| app.guest().on(instance)));
        in_parallel(guests.iter().map(Client::cart)).await;
    };

    forward_to(&app.instance, 30).await;
    forward_to(&misconfigured, 3).await;
    let since = app.now().await;
    let fresh_reports = format!("SELECT count(*) FROM instances WHERE seen_at > '{since}'");
    eventually_eq(async || app.count(&fresh_reports).await, 2).await;
    assert!(!attention().await.contains(SETTING));

    forward_to(&misconfigured, 20).await;
    eventually("the dashboard to name the peer", async || {
        attention().await.contains("127.0.0.1 keeps sending X-Forwarded-For")
    })
    .await;
    assert!(app.run(&["check"]).await.stdout.contains("X-Forwarded-For from 127.0.0.1"));
}
