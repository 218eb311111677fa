//! When a merge asks first.

use super::{Lines, TwoCarts, consumer_done, with_products};
use crate::support::*;

#[tokio::test]
async fn each_mode_asks_when_it_should_and_each_merge_is_recorded() {
    let app = with_products(TestApp::start().await).await;
    let empty: Lines = &[];
    let filled: Lines = &[("A", 1)];
    for (mode, account, status) in [
        ("SMART", empty, "APPLIED"),
        ("SMART", filled, "OFFERED"),
        ("ASK", empty, "OFFERED"),
        ("ASK", filled, "OFFERED"),
        ("AUTO", empty, "APPLIED"),
        ("AUTO", filled, "APPLIED"),
    ] {
        let carts = TwoCarts::new(&app, account, &[("B", 2)]).await;
        let merge = carts.finish(&format!("cartMergeStart(mode: {mode})")).await;
        assert_eq!(merge["status"], status, "{mode} with {account:?}");
        assert_eq!(merge["undoableUntil"].is_string(), status == "APPLIED");
        match status {
            "APPLIED" => carts.assert_hold(&[account, &[("B", 2)]].concat(), &[]).await,
            _ => carts.assert_hold(account, &[("B", 2)]).await,
        }
        let recorded = format!(
            "SELECT count(*) FROM cart_merges
             WHERE id = '{}' AND mode = '{mode}' AND status = '{status}'
             AND (status = 'OFFERED' OR applied_at > accepted_at)",
            merge.id()
        );
        assert_eq!(app.count(&recorded).await, 1);
    }

    let start = "mutation { cartMergeStart { cartMerge { id } } }";
    assert_eq!(app.customer().call(start, json!({})).await["cartMerge"], Value::Null);
    assert_eq!(app.guest().send(start, json!({})).await.error_code(), Some("UNAUTHENTICATED"));

    app.instance.terminate().await;
    assert_eq!(app.counted("merge", "automatic").await, 3);
    assert_eq!(app.counted("merge", "offered").await, 3);
}

#[tokio::test]
async fn the_shops_settings_apply_unless_the_caller_names_a_mode() {
    let app = TestApp::builder()
        .set("RUSHCART_MERGE_MODE", "auto")
        .set("RUSHCART_MERGE_STRATEGY", "max")
        .set("RUSHCART_MERGE_IDLE", "0s");
    let app = with_products(app.start().await).await;

    let carts = TwoCarts::new(&app, &[("A", 2)], &[("A", 3)]).await;
    carts.start().await;
    carts.assert_hold(&[("A", 3)], &[]).await;

    let left_idle = app.guest();
    left_idle.fill_cart(&[("A", 1)]).await;
    let sign_up = r#"mutation { signUp(email: "a@example.com", password: "long enough",
        cartMerge: SMART) { cartMerge { status } } }"#;
    assert_eq!(left_idle.call(sign_up, json!({})).await["cartMerge"]["status"], "OFFERED");
}

#[tokio::test]
async fn smart_asks_after_all_if_the_accounts_cart_fills_while_the_merge_is_queued() {
    let app = with_products(TestApp::builder().proxy(Server::RabbitMq).start().await).await;
    let carts = TwoCarts::new(&app, &[], &[("B", 2)]).await;
    app.proxy(Server::RabbitMq).cut();

    let queued = carts.call("cartMergeStart").await["cartMerge"].take();
    assert_eq!(queued["status"], "PENDING");
    carts.customer.fill_cart(&[("A", 1)]).await;
    app.proxy(Server::RabbitMq).restore();
    consumer_done(&app).await;

    carts.assert_hold(&[("A", 1)], &[("B", 2)]).await;
    assert_eq!(carts.customer.by_id("cartMerge", queued.id(), "status").await["status"], "EXPIRED");
    carts.accept(&carts.customer.cart().await["mergeOffer"], "").await;
    carts.assert_hold(&[("A", 1), ("B", 2)], &[]).await;
}
