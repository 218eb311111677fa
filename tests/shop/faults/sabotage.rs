//! Tests the checker: corrupts the shop's data directly, and expects a complaint about each
//! corruption.

use super::damage::Effect;
use super::traffic::{self, STOCK_CHANGES_BY_ACCURATE_COUNTS, Traffic};
use crate::support::*;

async fn start() -> TestApp {
    traffic::shop(TestApp::builder()).start().await
}

fn count_starting_with(complaints: &[String], start: &str) -> usize {
    complaints.iter().filter(|complaint| complaint.starts_with(start)).count()
}

#[tokio::test]
async fn the_checker_complains_when_idempotency_keys_are_not_kept() {
    let app = start().await;
    app.run_sql(
        "CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN DELETE FROM idempotency_keys WHERE id = NEW.id; RETURN NULL; END';
         CREATE TRIGGER forget AFTER INSERT ON idempotency_keys
             FOR EACH ROW EXECUTE FUNCTION forget()",
    )
    .await;

    let traffic = Traffic::new(&app, 1).await;
    let complaints = traffic.run_during_and_check(traffic.wait_for_visits_per_shopper(4)).await;

    assert!(complaints.iter().any(|complaint| complaint.contains("cart")), "{complaints:#?}");
}

#[tokio::test]
async fn the_checker_complains_of_a_lost_entry_and_a_lost_waiter() {
    let app = start().await;
    let traffic = Traffic::new(&app, 1).await;
    let lose_both = async {
        traffic.add_waiters().await;
        traffic.trigger_draw().await;
        app.run_sql(
            "DELETE FROM seckill_waiters WHERE position = 1;
             UPDATE seckill_entries SET entry_id = gen_random_uuid() WHERE item = 0",
        )
        .await;
        traffic.note_fault(Effect::RedisLosesAll);
        app.flush_redis().await;
        traffic.wait_for_recovery().await;
    };

    let complaints = traffic.run_during_and_check(lose_both).await;

    for expected in ["the entries", "a waiter's place"] {
        assert!(count_starting_with(&complaints, expected) > 0, "{complaints:#?}");
    }
}

#[tokio::test]
async fn the_checker_complains_when_the_log_leaves_events_out() {
    let app = start().await;
    app.run_sql(
        "CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER forget BEFORE INSERT ON event_positions
             FOR EACH ROW WHEN (NEW.event_type = 'order.created') EXECUTE FUNCTION forget()",
    )
    .await;

    let traffic = Traffic::new(&app, 1).await;
    let complaints = traffic.run_during_and_check(traffic.wait_for_visits_per_shopper(1)).await;

    for expected in ["events that the reader missed", "audit: event"] {
        assert!(count_starting_with(&complaints, expected) > 0, "{complaints:#?}");
    }
}

#[tokio::test]
async fn the_checker_complains_when_a_count_overlooks_a_restock() {
    let app = start().await;
    app.run_sql("CREATE RULE forget AS ON INSERT TO stock_adjustments DO INSTEAD NOTHING").await;

    let traffic = Traffic::new(&app, 1).await;
    let has_lost_a_restock = async || app.count(STOCK_CHANGES_BY_ACCURATE_COUNTS).await > 0;
    let until_lost = eventually("a count after a restock", has_lost_a_restock);
    let complaints = traffic.run_during_and_check(until_lost).await;

    assert!(count_starting_with(&complaints, "true counts") > 0, "{complaints:#?}");
}

#[tokio::test]
async fn the_checker_complains_of_old_copies_from_after_a_fault_and_not_of_those_from_during_it() {
    let app = start().await;
    let traffic = Traffic::new(&app, 1).await;
    let admin = app.admin().await;
    let write_a_product_and_two_carts = async |sku| {
        admin.create_product(sku, "1", 1).await;
        traffic.write_through_each_instance().await;
    };
    let outdate_their_copies = async {
        traffic.wait_for_visits_per_shopper(1).await;
        traffic.note_fault(Effect::RedisLosesRecentWrites);
        write_a_product_and_two_carts("DURING").await;
        traffic.wait_for_recovery().await;
        traffic.wait_for_visits_per_shopper(1).await;
        write_a_product_and_two_carts("AFTER").await;
        traffic.wait_for_visits_per_shopper(1).await;
        app.run_sql(
            "UPDATE products SET name = 'Renamed' WHERE sku IN ('DURING', 'AFTER');
             UPDATE carts SET version = carts.version + 1
             FROM customers WHERE customers.id = customer_id AND subject LIKE 'writer%'",
        )
        .await;
    };

    let complaints = traffic.run_during_and_check(outdate_their_copies).await;

    let count = |start| count_starting_with(&complaints, start);
    assert_eq!(count("audit: product-copy: product AFTER"), 1, "{complaints:#?}");
    assert_eq!(count("audit: cart-copy"), 2, "{complaints:#?}");
    assert_eq!(complaints.len(), 3, "{complaints:#?}");
}
