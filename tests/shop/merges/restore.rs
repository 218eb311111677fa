//! A visitor takes back a cart that was merged into somebody's empty one without asking.

use chrono::{DateTime, Utc};

use super::{Lines, TwoCarts, consumer_done, with_products};
use crate::audit::assert_clean;
use crate::carts::attributes::{add_print, change, described, read};
use crate::support::*;

const LINES: Lines = &[("A", 3), ("B", 1)];

async fn offer_for(shopper: &Client) -> Value {
    let query = "{ cart { restoreOffer { totalQuantity expiresAt } } }";
    shopper.call(query, json!({})).await["restoreOffer"].take()
}

async fn merged_unasked(app: &TestApp) -> (TwoCarts<'_>, Value) {
    let carts = TwoCarts::new(app, &[], LINES).await;
    let merge = carts.start().await;
    carts.assert_hold(LINES, &[]).await;
    (carts, merge)
}

async fn assert_nothing_to_restore(shopper: &Client) {
    assert_eq!(offer_for(shopper).await, Value::Null);
    assert_eq!(shopper.change_cart("cartRestore").await.user_error_codes(), ["INVALID_STATE"]);
}

#[tokio::test]
async fn the_visitor_gets_their_cart_back_and_takes_it_into_their_own_account() {
    let app = with_products(TestApp::start().await).await;
    let phone = app.password_customer("owner@example.com").await;
    let computer = app.browser();
    add_print(&computer, "A", 2, "Ada").await;
    change(&computer, r#"cartAttributesSet(attributes: [{ key: "Note", value: "Hi" }])"#).await;
    computer.sign_in("owner@example.com").await.accepted();
    consumer_done(&app).await;
    assert_nothing_to_restore(&computer).await;
    add_print(&computer, "A", 5, "Secret").await;
    computer.sign_out().await;
    let owners_cart = read(&phone).await;

    let offer = offer_for(&computer).await;
    assert_eq!(offer["totalQuantity"], 2);
    let expires_at: DateTime<Utc> = offer["expiresAt"].text().parse().unwrap();
    assert!((55..=60).contains(&(expires_at - Utc::now()).num_minutes()));
    let restored = change(&computer, "cartRestore").await.accepted()["cart"].take();

    assert_eq!(described(&restored), ["2 A Ada"]);
    assert_eq!(restored["attributes"][0]["value"], "Hi");
    assert_eq!(offer_for(&computer).await, Value::Null);
    assert_eq!(read(&phone).await, owners_cart);
    assert_eq!(computer.sign_in("owner@example.com").await["cartMerge"], Value::Null);
    computer.sign_out().await;
    computer.sign_up("visitor@example.com").await.accepted();
    consumer_done(&app).await;
    assert_eq!(described(&read(&computer).await), ["2 A Ada"]);
    eventually_eq(async || app.counted("merge", "restored").await, 1).await;
    assert_clean(&app).await;
}

#[tokio::test]
async fn restores_and_an_undo_give_the_lines_back_once_in_any_order() {
    let app = with_products(TestApp::start().await).await;
    let second = app.start_instance().await;

    let (carts, merge) = merged_unasked(&app).await;
    let tabs = [carts.guest.clone(), carts.guest.on(&second)];
    let clicks =
        || in_parallel(tabs.iter().cycle().take(8).map(|tab| tab.change_cart("cartRestore")));
    for answer in clicks().await {
        assert_eq!(answer.accepted()["cart"].quantities(), LINES);
    }
    consumer_done(&app).await;
    carts.assert_hold(LINES, LINES).await;
    assert_eq!(carts.finish("cartMergeStart(mode: AUTO)").await, Value::Null);
    carts.undo(&merge).await;
    carts.assert_hold(&[], LINES).await;

    let (carts, merge) = merged_unasked(&app).await;
    carts.undo(&merge).await;
    assert_eq!(offer_for(&carts.guest).await, Value::Null);
    carts.guest.change_cart("cartRestore").await.accepted();
    carts.assert_hold(&[], LINES).await;

    let (carts, merge) = merged_unasked(&app).await;
    tokio::join!(carts.undo(&merge), carts.guest.change_cart("cartRestore"));
    consumer_done(&app).await;
    carts.assert_hold(&[], LINES).await;
}

#[tokio::test]
async fn there_is_no_offer_after_an_answer_an_order_or_an_hour() {
    let app = with_products(TestApp::start().await).await;
    assert_nothing_to_restore(&app.guest()).await;

    let asked = TwoCarts::new(&app, &[("C", 1)], LINES).await;
    asked.accept(&asked.start().await, "").await;
    assert_nothing_to_restore(&asked.guest).await;

    let (ordered, _) = merged_unasked(&app).await;
    ordered.customer.checkout().await.accepted();
    assert_nothing_to_restore(&ordered.guest).await;

    let (old, _) = merged_unasked(&app).await;
    app.run_sql("UPDATE cart_merges SET applied_at = applied_at - interval '1 hour'").await;
    assert_nothing_to_restore(&old.guest).await;
    old.assert_hold(LINES, &[]).await;
}

#[tokio::test]
async fn a_later_merge_from_the_same_browser_does_not_hide_the_offer() {
    let app = with_products(TestApp::start().await).await;
    let (carts, _) = merged_unasked(&app).await;
    carts.guest.fill_cart(&[("A", 1)]).await;
    carts.finish("cartMergeStart(mode: AUTO)").await;

    assert_eq!(offer_for(&carts.guest).await["totalQuantity"], 5);
    carts.guest.change_cart("cartRestore").await.accepted();
    carts.assert_hold(&[("A", 4), ("B", 1)], &[("A", 4), ("B", 1)]).await;
}

#[tokio::test]
async fn a_restore_whose_instance_dies_after_its_commit_is_finished_once() {
    let app = with_products(TestApp::builder().proxy(Server::Redis).start().await).await;
    let (carts, _) = merged_unasked(&app).await;
    let redis = app.proxy(Server::Redis);
    let mut postgres = app.postgres().await;
    let lock = postgres.transaction().await.unwrap();
    lock.batch_execute("SELECT FROM cart_merges FOR UPDATE").await.unwrap();

    let kill = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually_eq(async || app.count(waiting).await, 1).await;
        redis.cut();
        lock.commit().await.unwrap();
        eventually_eq(async || app.count("SELECT count(restored_at) FROM cart_merges").await, 1)
            .await;
        app.instance.kill().await;
    };
    let _ = tokio::join!(
        carts.guest.try_send("mutation { cartRestore { __typename } }", json!({})),
        kill
    );
    redis.restore();
    app.instance.restart().await;

    consumer_done(&app).await;
    carts.assert_hold(LINES, LINES).await;
    carts.guest.change_cart("cartRestore").await.accepted();
    carts.assert_hold(LINES, LINES).await;
}
