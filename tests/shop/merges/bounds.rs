//! Merging again and again stores no more than merging a few dozen times.

use redis::AsyncTypedCommands;

use super::{TwoCarts, consumer_done, with_products};
use crate::support::*;

const MERGES: &str = "SELECT count(*) FROM cart_merges";

#[tokio::test]
async fn offers_without_end_push_out_older_offers_and_not_a_merge_that_can_be_undone() {
    let app = with_products(TestApp::start().await).await;
    let bystander = TwoCarts::new(&app, &[("A", 1)], &[("B", 1)]).await;
    let their_offer = bystander.start().await;
    let carts = TwoCarts::new(&app, &[("A", 1)], &[("B", 1)]).await;
    let applied = carts.finish("cartMergeStart(mode: AUTO)").await;

    for _ in 0..40 {
        carts.guest.fill_cart(&[("C", 1)]).await;
        assert_eq!(carts.start().await["status"], "OFFERED");
    }

    assert_eq!(app.count(MERGES).await, 1 + 25);
    assert_eq!(app.redis_keys("*cache:{merge*").await.len(), 3, "each outdated offer is evicted");
    assert_eq!(carts.undo(&applied).await["status"], "UNDONE");
    assert_eq!(bystander.accept(&their_offer, "").await["status"], "APPLIED");
}

#[tokio::test]
async fn undoing_without_end_leaves_a_bounded_guest_cart_with_every_unit() {
    let app = with_products(TestApp::start().await).await;
    let carts = TwoCarts::new(&app, &[("A", 1)], &[("B", 1)]).await;

    for _ in 0..55 {
        carts.guest.fill_cart(&[("B", 1)]).await;
        let merge = carts.finish("cartMergeStart(mode: AUTO)").await;
        carts.undo(&merge).await;
    }

    carts.assert_hold(&[("A", 1)], &[("B", 56)]).await;
    assert_eq!(app.count(MERGES).await, 25);
    let guest_cart = app.redis_keys("*guest-cart:*}").await.remove(0);
    let fields = app.redis().await.hkeys(guest_cart).await.unwrap();
    assert_eq!(fields.iter().filter(|field| field.starts_with("restore:")).count(), 50);
}

#[tokio::test]
async fn merges_that_wait_for_the_consumer_are_never_dropped_and_keep_new_ones_from_starting() {
    let app = with_products(TestApp::builder().proxy(Server::RabbitMq).start().await).await;
    let customer = app.customer();
    let with_new_guest_cart = async || {
        let guest = app.guest();
        let token = guest.fill_cart(&[("A", 1)]).await["guestToken"].take();
        TwoCarts { app: &app, guest, customer: customer.with_guest_token(token.text()) }
    };
    app.proxy(Server::RabbitMq).cut();

    let start = async |_| with_new_guest_cart().await.call("cartMergeStart(mode: AUTO)").await;
    in_parallel((0..25).map(start)).await;
    let one_more = with_new_guest_cart().await;
    assert_eq!(one_more.call("cartMergeStart").await.accepted()["cartMerge"], Value::Null);

    app.proxy(Server::RabbitMq).restore();
    consumer_done(&app).await;
    one_more.assert_hold(&[("A", 25)], &[("A", 1)]).await;
    assert_eq!(one_more.start().await["status"], "OFFERED");
}
