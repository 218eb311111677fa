//! What one customer can make a sale store by taking part again and again.

use redis::AsyncTypedCommands;

use super::*;

const MOST_TICKETS: i64 = 20;

/// The rows that Postgres has of tickets without an order.
async fn rows(app: &TestApp) -> i64 {
    let count =
        "SELECT (SELECT count(*) FROM seckill_waiters) + (SELECT count(*) FROM seckill_rejections)
                      + (SELECT count(*) FROM seckill_entries)";
    app.count(count).await
}

/// The fields that Redis has for single customers.
async fn fields(app: &TestApp) -> usize {
    let mut redis = app.redis().await;
    let mut fields = 0;
    for key in app.redis_keys("*seckill*tickets").await {
        fields += redis.hlen(key).await.unwrap();
    }
    fields
}

#[tokio::test]
async fn a_customer_can_join_and_leave_a_waitlist_only_so_often() {
    let sale = TestSale::start(&[1], json!({})).await;
    sale.app.customer().win(&sale.id).await;
    let fickle = sale.app.customer();

    for _ in 0..MOST_TICKETS {
        sale.take_part(&fickle, "seckillWaitlistJoin", 0).await;
        // A repeated call to leave counts once.
        for _ in 0..2 {
            sale.ask(&fickle, "seckillWaitlistLeave", json!({})).await.accepted();
        }
    }

    let refused = sale.ask(&fickle, "seckillWaitlistJoin", json!({})).await;
    assert_eq!(refused.user_error_codes(), ["LIMIT_EXCEEDED"]);
    assert!(refused["userErrors"][0]["message"].text().contains("20 tickets"));
    eventually_eq(async || rows(&sale.app).await, 2 * MOST_TICKETS).await;
    assert_eq!(fields(&sale.app).await, 3, "the winner's ticket, the last given up, and a count");
    sale.take_part(&sale.app.customer(), "seckillWaitlistJoin", 0).await;
}

#[tokio::test]
async fn a_customer_whose_orders_are_refused_can_buy_only_so_often() {
    let sale = TestSale::start(&[1], json!({})).await;
    let buyer = sale.app.customer();
    refuse_orders_of(&sale.app, &buyer).await;

    for _ in 0..MOST_TICKETS {
        let ticket = sale.take_part(&buyer, "seckillBuy", 0).await;
        assert_eq!(buyer.settled_ticket(ticket.id()).await["status"], "REJECTED");
    }

    assert_eq!(buyer.seckill_buy(&sale.id).await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    assert_eq!(rows(&sale.app).await, MOST_TICKETS);
    assert_eq!(fields(&sale.app).await, 1);
    assert_eq!(sale.app.count("SELECT count(*) FROM orders").await, 0, "no stand-in's order stays");
    sale.app.customer().win(&sale.id).await;
}

#[tokio::test]
async fn entering_and_withdrawing_leaves_nothing() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let fickle = sale.app.customer();

    for _ in 0..=MOST_TICKETS {
        sale.take_part(&fickle, "seckillEnter", 0).await;
        sale.ask(&fickle, "seckillWithdraw", json!({})).await.accepted();
    }

    assert_eq!(rows(&sale.app).await, 0);
    assert_eq!(fields(&sale.app).await, 0);
}

#[tokio::test]
async fn the_docs_list_each_mutation_that_shares_the_rate_limit_on_taking_part() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrant = sale.app.customer();
    let docs = include_str!("../../../docs/rate-limits.md");
    let row = docs.lines().find(|line| line.starts_with("| `seckillBuy`")).unwrap();
    let is_limited = async |mutation: &str| {
        let document = format!("mutation($id: ID!) {{ {mutation}(id: $id) {{ {USER_ERRORS} }} }}");
        entrant.send(&document, json!({ "id": sale.id })).await.error_code() == Some("RATE_LIMITED")
    };

    let answers = in_parallel((0..130).map(|_| is_limited("seckillEnter"))).await;

    assert!(answers.contains(&true));
    for mutation in ["Buy", "WaitlistJoin", "WaitlistLeave", "Enter", "Withdraw"] {
        let mutation = format!("seckill{mutation}");
        assert_eq!(is_limited(&mutation).await, row.contains(&mutation), "{mutation}");
    }
}
