//! Shoppers carry on with the carts, merges and orders that they had.

use super::fixture::RELEASES;
use super::upgraded::Upgraded;
use crate::support::*;

#[tokio::test]
async fn stored_carts_are_merged_and_checked_out_and_stored_orders_are_paid() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let pay = async |buyer: &Client, order: &str| {
            let paid = buyer.order_pay_sandbox(order).await.accepted()["order"].take();
            assert_eq!(paid["status"], "PAID");
            paid["total"]["amount"].clone()
        };
        let buy_cart = async |buyer: &Client| {
            pay(buyer, buyer.checkout().await.accepted()["order"].id()).await
        };

        let ann = shop.caller("ann");
        assert_eq!(pay(&ann, shop.id("annsOrder")).await, "19.00");
        assert_eq!(buy_cart(&ann).await, "28.50");

        let guest = shop.caller("guest");
        guest.change_cart(r#"cartLinesRemove(skus: ["GONE"])"#).await.accepted();
        guest.sign_up("new@example.com").await.accepted();
        eventually_eq(async || guest.cart().await["lines"].list().len(), 3).await;
        assert_eq!(buy_cart(&guest).await, "31.00");

        for name in ["claimed merge", "queued merge", "unsent merge"] {
            let customer = shop.caller(name);
            eventually_eq(async || customer.cart().await["totalQuantity"].take(), 4).await;
            assert_eq!(buy_cart(&customer).await, "38.00");
        }

        let offered = shop.caller("offered merge");
        offered.act_on("cartMergeAccept", shop.id("offered merge"), "").await.accepted();
        eventually_eq(async || offered.cart().await["totalQuantity"].take(), 3).await;
        let applied = shop.caller("applied merge");
        applied.act_on("cartMergeUndo", shop.id("applied merge"), "").await.accepted();
        let guest_again = shop.caller("guest of the applied merge");
        eventually_eq(async || guest_again.cart().await["totalQuantity"].take(), 3).await;

        shop.assert_audit_is_clean().await;
    }
}

/// 0.1 kept no version or time of change, so migrating works them out from the timeline.
#[tokio::test]
async fn orders_of_0_1_get_the_fields_that_it_lacked() {
    const FIELDS: &str = "version updatedAt paidAt adjustmentsStale timeline { at }";
    let shop = Upgraded::from_release("0.1").await;
    let admin = shop.caller("admin");
    let state = async |name| {
        let order = admin.by_id("order", shop.id(name), FIELDS).await;
        assert_eq!(order["updatedAt"], order["timeline"].list().last().unwrap()["at"]);
        json!({
            "version": order["version"],
            "isStale": order["adjustmentsStale"],
            "isPaid": order["paidAt"].is_string(),
        })
    };

    let untouched = json!({ "version": 1, "isStale": false, "isPaid": false });
    assert_eq!(state("untouchedOrder").await, untouched);
    assert_eq!(state("paidOrder").await, json!({ "version": 1, "isStale": false, "isPaid": true }));
    assert_eq!(
        state("movedOrder").await,
        json!({ "version": 1, "isStale": true, "isPaid": false })
    );

    let reprice = r#"mutation($id: ID!) {
        orderAdjustmentsSet(id: $id, adjustments: [{ label: "Post", amount: "4.90" }]) {
            userErrors { code } } }"#;
    admin.call(reprice, json!({ "id": shop.id("movedOrder") })).await.accepted();
    let repriced = json!({ "version": 2, "isStale": false, "isPaid": false });
    assert_eq!(state("movedOrder").await, repriced);
}
