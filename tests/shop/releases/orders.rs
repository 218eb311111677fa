//! Shoppers carry on with the carts, merges and orders that they had.

use super::fixture::{Fixture, RELEASES};
use super::upgraded::Upgraded;
use crate::order_support::found;
use crate::payment_issues::open_issues;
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

#[tokio::test]
async fn stored_orders_are_found_by_name() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let admin = shop.caller("admin");
        let all = "{ allOrders(first: 100) { nodes { id shippingAddress { name } } } }";
        let all = admin.call(all, json!({})).await;
        let is_zoes = |order: &&Value| order["shippingAddress"]["name"] == "Zoë Example";
        let zoes = Vec::from_iter(all["nodes"].list().iter().filter(is_zoes).map(Json::id));

        assert!(!zoes.is_empty());
        assert_eq!(found(&admin, "ZOE").await, zoes);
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

#[tokio::test]
async fn money_that_0_2_kept_out_of_sight_is_listed_and_what_it_lost_in_a_dispute_is_settled() {
    let fixture = Fixture::of("0.2");
    let restored = fixture.restore_postgres().await;
    let more_cases = "
        DELETE FROM refunds WHERE reference IN ('re_2', 're_excess');
        UPDATE orders SET adjustments_stale = true
            WHERE id = (SELECT order_id FROM payments WHERE reference = 'pi_disputed');
        INSERT INTO unclaimed_payments VALUES ('stripe', 'pi_disputed', '5.00', 'USD');
        UPDATE disputes SET payment_id = NULL, payment_reference = 'pi_unknown' WHERE reference = 'dp_1';
        UPDATE disputes SET (payment_id, amount) = (SELECT id, amount FROM payments WHERE reference = 'too late')
            WHERE reference = 'dp_2'";
    restored.run_sql(more_cases).await;

    let shop = Upgraded::start(fixture, restored, &[]).await;

    let admin = shop.caller("admin");
    let mut listed = open_issues(&admin).await;
    listed.sort();
    assert_eq!(
        listed,
        [
            "FAILED_REFUND re_1 5.00",
            "STALE_ADJUSTMENTS pi_disputed 9.50",
            "UNMATCHED_DISPUTE dp_1 5.00",
            "UNMATCHED_PAYMENT pi_unclaimed 1.00",
        ]
    );
    let refunded =
        admin.call("{ payments(status: REFUNDED) { nodes { reference } } }", json!({})).await;
    assert!(refunded["nodes"].list().contains(&json!({ "reference": "too late" })), "{refunded}");
    shop.assert_audit_is_clean().await;
}
