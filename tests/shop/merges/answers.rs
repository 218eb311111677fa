//! Accepting and declining an offer.

use super::{TwoCarts, steps, with_products};
use crate::support::*;

#[tokio::test]
async fn each_strategy_settles_a_sku_that_is_in_both_carts_and_undo_restores_both() {
    let app = with_products(TestApp::start().await).await;
    let account = [("A", 2), ("C", 6)];
    let guest = [("A", 3), ("B", 1), ("C", 4)];
    for (strategy, a, c) in
        [("SUM", 5, 10), ("MAX", 3, 6), ("KEEP_GUEST", 3, 4), ("KEEP_ACCOUNT", 2, 6)]
    {
        let carts = TwoCarts::new(&app, &account, &guest).await;
        let merge = carts.accept(&carts.start().await, &format!("strategy: {strategy}")).await;
        assert_eq!(steps(&merge), [("A", [3, 2, a]), ("B", [1, 0, 1]), ("C", [4, 6, c])]);
        carts.assert_hold(&[("A", a), ("C", c), ("B", 1)], &[]).await;

        assert_eq!(carts.undo(&merge).await["status"], "UNDONE");
        carts.assert_hold(&account, &guest).await;
    }
}

#[tokio::test]
async fn lines_that_were_not_taken_stay_with_the_guest_and_are_never_merged_unasked() {
    let app = with_products(TestApp::start().await).await;
    let carts = TwoCarts::new(&app, &[("A", 1)], &[("A", 3), ("B", 2)]).await;
    let offer = carts.start().await;
    for (skus, code) in [("[]", "INVALID_INPUT"), (r#"["B", "C"]"#, "NOT_FOUND")] {
        let accept = format!("cartMergeAccept(id: {}, skus: {skus})", offer["id"]);
        assert_eq!(carts.call(&accept).await.user_error_codes(), [code]);
    }

    let merge = carts.accept(&offer, r#"skus: ["B"]"#).await;
    assert_eq!(steps(&merge), [("B", [2, 0, 2])]);
    carts.assert_hold(&[("A", 1), ("B", 2)], &[("A", 3)]).await;

    carts.customer.checkout().await.accepted();
    assert_eq!(carts.start().await["status"], "OFFERED");
    carts.assert_hold(&[], &[("A", 3)]).await;
}

#[tokio::test]
async fn a_line_over_the_stock_is_flagged_and_what_exceeds_the_limits_stays_with_the_guest() {
    let app = with_products(TestApp::start().await).await;
    let admin = app.admin().await;
    let skus = numbered_skus(248);
    admin.create_products(&skus).await;
    admin.create_product("RARE", "1", 4).await;
    let guest = [("RARE", 3), ("A", 10), ("B", 2)];
    let carts = TwoCarts::new(&app, &[("RARE", 3), ("A", 995)], &guest).await;
    carts.customer.fill_cart_with_each(&skus, 1).await;

    let merge = carts.finish("cartMergeStart(mode: AUTO)").await;
    assert_eq!(steps(&merge), [("RARE", [3, 3, 6]), ("A", [10, 995, 999]), ("B", [2, 0, 0])]);
    let cart = carts.customer.cart().await;
    assert_eq!(cart.quantities()[..2], [("RARE", 6), ("A", 999)]);
    assert_eq!(cart["lines"][0]["problems"], json!(["INSUFFICIENT_STOCK"]));
    assert_eq!(carts.guest.cart().await.quantities(), [("A", 6), ("B", 2)]);

    carts.undo(&merge).await;
    assert_eq!(carts.guest.cart().await.quantities(), guest);
}

#[tokio::test]
async fn the_preview_follows_the_account_and_nothing_unseen_is_merged() {
    let app = with_products(TestApp::start().await).await;
    let carts = TwoCarts::new(&app, &[("A", 1)], &[("A", 3)]).await;
    let offer = carts.start().await;
    carts.customer.fill_cart(&[("A", 1)]).await;
    let preview = carts.customer.by_id("cartMerge", offer.id(), MERGE).await;
    assert_eq!(steps(&preview), [("A", [3, 2, 5])]);

    carts.guest.fill_cart(&[("B", 1)]).await;
    assert_eq!(carts.customer.cart().await["mergeOffer"], Value::Null);
    assert_eq!(carts.accept(&offer, "").await["status"], "EXPIRED");
    carts.assert_hold(&[("A", 2)], &[("A", 3), ("B", 1)]).await;

    let offer = carts.start().await;
    assert_eq!(steps(&offer), [("A", [3, 2, 5]), ("B", [1, 0, 1])]);
    app.flush_redis().await;
    assert_eq!(carts.accept(&offer, "").await["status"], "EXPIRED");
    carts.assert_hold(&[("A", 2)], &[]).await;
}

#[tokio::test]
async fn a_step_can_be_repeated_but_not_taken_out_of_turn_or_by_a_stranger() {
    let app = with_products(TestApp::start().await).await;
    let carts = TwoCarts::new(&app, &[("A", 1)], &[("B", 1)]).await;
    let offer = carts.start().await;
    carts.assert_refuses("cartMergeUndo", &offer, "INVALID_STATE").await;

    let stranger = TwoCarts::new(&app, &[], &[("C", 1)]).await;
    assert_eq!(stranger.customer.by_id("cartMerge", offer.id(), "id").await, Value::Null);
    for mutation in ["cartMergeAccept", "cartMergeDecline", "cartMergeUndo"] {
        stranger.assert_refuses(mutation, &offer, "NOT_FOUND").await;
        carts.assert_refuses(mutation, &json!({ "id": "no id" }), "NOT_FOUND").await;
    }

    let declined = carts.decline(&offer).await;
    assert_eq!(declined["status"], "DECLINED");
    assert_eq!(carts.decline(&offer).await, declined);
    carts.assert_refuses("cartMergeAccept", &offer, "INVALID_STATE").await;
    assert_eq!(carts.finish("cartMergeStart(mode: AUTO)").await, Value::Null);

    carts.guest.fill_cart(&[("B", 1)]).await;
    let merge = carts.accept(&carts.start().await, "").await;
    assert_eq!(carts.accept(&merge, "strategy: MAX").await, merge);
    carts.assert_refuses("cartMergeDecline", &merge, "INVALID_STATE").await;
    carts.assert_hold(&[("A", 1), ("B", 2)], &[]).await;

    let undone = carts.undo(&merge).await;
    assert_eq!(carts.undo(&merge).await, undone);
    carts.assert_refuses("cartMergeAccept", &merge, "INVALID_STATE").await;
    carts.assert_hold(&[("A", 1)], &[("B", 2)]).await;
}
