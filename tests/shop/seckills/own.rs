//! A customer finds the sales that they took part in.

use super::*;
use crate::drops::draw_terms;

const OWN: &str = "query($after: String, $states: [SeckillState!]) {
    mySeckills(first: 1, after: $after, states: $states) {
        nodes { id } pageInfo { hasNextPage endCursor } } }";

/// Reads the ids of the customer's sales, one on each page.
async fn own_sales(customer: &Client, states: Value) -> Vec<String> {
    let mut ids = Vec::new();
    let mut after = Value::Null;
    loop {
        let mut page = customer.call(OWN, json!({ "after": after, "states": states })).await;
        ids.extend(page["nodes"].list().iter().map(|sale| sale.id().to_owned()));
        if page["pageInfo"]["hasNextPage"] == false {
            return ids;
        }
        after = page["pageInfo"]["endCursor"].take();
    }
}

#[tokio::test]
async fn winners_waiters_and_entrants_find_their_own_sales_also_after_the_end() {
    let ShopWithSale { app, admin, sale } = shop_with_sale(1, json!({})).await;
    let draw = create_sale(&admin, 1, draw_terms()).await;
    let [winner, waiter, disqualified, stranger] = [(); 4].map(|()| app.customer());
    let won = winner.seckill_buy(&sale).await.accepted();
    winner.settled_ticket(won["ticket"].id()).await;
    ask(&waiter, "seckillWaitlistJoin", &sale, "").await.accepted();
    ask(&winner, "seckillEnter", &draw, "").await.accepted();
    let entry = ask(&disqualified, "seckillEnter", &draw, "").await.accepted();
    let disqualify = r#"mutation($id: ID!, $ticket: ID!) {
        seckillDisqualify(id: $id, ticketIds: [$ticket], reason: "Bot") { userErrors { code } } }"#;
    admin.call(disqualify, json!({ "id": draw, "ticket": entry["ticket"].id() })).await.accepted();
    eventually_eq(async || own_sales(&waiter, Value::Null).await, [sale.as_str()]).await;

    admin.act_on("seckillEnd", &sale, "").await.accepted();
    let closed = "SELECT count(*) FROM seckills WHERE closed";
    eventually_eq(async || app.count(closed).await, 1).await;

    assert_eq!(own_sales(&winner, Value::Null).await, [draw.as_str(), sale.as_str()]);
    assert_eq!(own_sales(&winner, json!(["ENDED"])).await, [sale.as_str()]);
    assert_eq!(own_sales(&waiter, json!(["ENDED"])).await, [sale.as_str()]);
    assert_eq!(own_sales(&disqualified, Value::Null).await, [draw.as_str()]);
    assert!(own_sales(&stranger, Value::Null).await.is_empty());
}
