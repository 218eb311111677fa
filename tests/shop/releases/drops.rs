//! Draws and sales of several items, which 0.2 was the first release to store.

use chrono::TimeDelta;

use super::fixture::Fixture;
use super::upgraded::Upgraded;
use crate::support::*;

#[tokio::test]
async fn an_open_draw_is_entered_made_and_verified_and_a_finished_one_still_verifies() {
    let shop = Upgraded::from_release("0.2").await;
    assert_verifies(&shop, "finishedDraw", 5).await;
    let draw = shop.id("openDraw");
    let promised = shop.new_guest().by_id("seckill", draw, "draw { commitment }").await;
    let seal =
        shop.new_guest().by_id("seckill", draw, "draw { sealSeconds beacon { round } }").await;
    assert_eq!(seal["draw"], json!({ "sealSeconds": null, "beacon": null }));

    let newcomer = shop.new_customer();
    let enter =
        r#"mutation($id: ID!) { seckillEnter(id: $id, sku: "SHOE-1") { userErrors { code } } }"#;
    newcomer.call(enter, json!({ "id": draw })).await.accepted();
    // The API does not let a draw be brought forward once its entries are open.
    shop.run_sql(&move_start_of_draw(draw, "now()", 0)).await;

    let mut entrants = recorded_entrants(&shop);
    entrants.push(newcomer);
    until_three_have_won(&shop, &entrants).await;
    assert_verifies(&shop, "openDraw", 6).await;
    assert_eq!(shop.new_guest().by_id("seckill", draw, "draw { commitment }").await, promised);
    shop.assert_audit_is_clean().await;
}

#[tokio::test]
async fn a_draw_that_came_due_during_the_upgrade_is_made() {
    let fixture = Fixture::stopped_for("0.2", TimeDelta::hours(2));
    let restored = fixture.restore_all().await;

    let shop = Upgraded::start(fixture, restored, &[]).await;

    until_three_have_won(&shop, &recorded_entrants(&shop)).await;
    assert_verifies(&shop, "openDraw", 5).await;
    shop.assert_audit_is_clean().await;
}

fn recorded_entrants(shop: &Upgraded) -> Vec<Client> {
    (1..=5).map(|number| shop.caller(&format!("entrant {number}"))).collect()
}

async fn until_three_have_won(shop: &Upgraded, entrants: &[Client]) {
    let count_winners = async || {
        let tickets = in_parallel(entrants.iter().map(|one| shop.ticket(one, "openDraw"))).await;
        tickets.iter().filter(|ticket| ticket["status"] == "CONFIRMED").count()
    };
    eventually_eq(count_winners, 3).await;
}

async fn assert_verifies(shop: &Upgraded, draw: &str, entries: i64) {
    let url = shop.instance.url("");
    let report = shop.run(&["verify-draw", "--url", &url, shop.id(draw)]).await.success();
    assert!(report.contains("The draw is verified"), "{report}");
    assert!(report.contains("rests on the shop's seed"), "{report}");
    let sale = shop.new_guest().by_id("seckill", shop.id(draw), "draw { entryCount }").await;
    assert_eq!(sale["draw"]["entryCount"], entries);
}

#[tokio::test]
async fn a_unit_of_a_sale_of_sizes_goes_to_the_waiter_for_that_size() {
    const SALE: &str = "saleOfSizes";
    let shop = Upgraded::from_release("0.2").await;
    let winner = shop.caller("winner of size 1");
    let waiter = shop.caller("waiter for size 1");

    winner.order_cancel(&shop.order_won(&winner, SALE).await).await.accepted();

    let order = waiter.order(&shop.order_won(&waiter, SALE).await).await;
    assert_eq!(order.quantities(), [("SHOE-1", 1)]);
    assert_eq!(order["total"]["amount"], "101.00");
    shop.assert_audit_is_clean().await;
}
