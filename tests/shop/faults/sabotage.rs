//! Tests the checker: corrupts the shop's data or hinders it behind its back, and expects a complaint
//! about each misdeed.

use std::time::Duration;

use super::damage::Effect;
use super::traffic::{
    self, CONNECTIONS, MAX_CONNECTIONS, STOCK_CHANGES_BY_ACCURATE_COUNTS, Traffic,
    WAVES_UNTIL_STARVED,
};
use crate::support::*;

const WATCH_STOCK: &str = "subscription($id: ID!) { seckillStock(id: $id) { state } }";
const ADD_A_UNIT: &str = r#"mutation($id: ID!) {
    seckillAddStock(id: $id, sku: "CONSOLE-BLACK", quantity: 1) { userErrors { code } } }"#;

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
        let entries = async || app.count("SELECT count(*) FROM seckill_entries").await;
        eventually("entries that will stay", async || entries().await >= 10).await;
        app.run_sql("UPDATE seckill_entries SET entry_id = gen_random_uuid()").await;
        traffic.trigger_draw(traffic::Moment::Round).await;
        app.run_sql("DELETE FROM seckill_waiters WHERE position = 1").await;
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

#[tokio::test]
async fn the_checker_complains_of_starved_buys_and_a_refused_payment_when_no_fault_is_known() {
    let app = traffic::shop(TestApp::builder().proxy(Server::Redis)).start().await;
    let traffic = Traffic::new(&app, 1).await;
    // A sequence outlasts the rollback, and the shop takes this error code for an outage.
    app.run_sql(
        "CREATE SEQUENCE tries;
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF nextval('tries') = 1 THEN RAISE too_many_connections; END IF;
             RETURN NEW;
         END $$;
         CREATE TRIGGER refuse BEFORE INSERT ON payments FOR EACH ROW EXECUTE FUNCTION refuse()",
    )
    .await;
    let cut_redis = async {
        let tries = async || app.count("SELECT last_value FROM tries").await;
        eventually("a second payment", async || tries().await > 1).await;
        app.proxy(Server::Redis).cut();
        traffic.wait_for_waves(WAVES_UNTIL_STARVED).await;
        app.proxy(Server::Redis).restore();
        traffic.wait_for_recovery().await;
    };

    let complaints = traffic.run_during_and_check(cut_redis).await;

    for expected in ["starved: Buys", "a payment was refused"] {
        assert!(count_starting_with(&complaints, expected) > 0, "{complaints:#?}");
    }
}

#[tokio::test]
async fn the_checker_complains_of_a_flooded_postgres_and_of_ended_subscriptions() {
    let app = start().await;
    let traffic = Traffic::new(&app, 1).await;
    let admin = app.admin().await;
    let mut intruders = Vec::new();
    while app.count(CONNECTIONS).await <= MAX_CONNECTIONS {
        let intruder = app.postgres().await;
        let pass_for_the_shop =
            "SET application_name = rushcart; SET pg_stat_statements.track = top";
        intruder.batch_execute(pass_for_the_shop).await.unwrap();
        intruders.push(intruder);
    }
    let send_statements = async {
        loop {
            intruders[0].batch_execute(&"SELECT 1;".repeat(500)).await.unwrap();
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    // The shop ends the public's subscriptions to a sale that is hidden again.
    let hide_the_sale_for_a_moment = async {
        let id = &traffic.sale_id;
        let show_from = async |time: &str| {
            app.run_sql(&format!("UPDATE seckills SET visible_from = {time} WHERE id = '{id}'"))
                .await;
            // Any change makes the instances reload the sale.
            traffic.caller.call(&admin, ADD_A_UNIT, json!({ "id": id })).await.accepted();
        };
        traffic.wait_for_visits_per_shopper(1).await;
        let mut stock = app.guest().subscribe(WATCH_STOCK, json!({ "id": id })).await;
        stock.next().await.unwrap();
        show_from("now() + interval '1 hour'").await;
        stock.rest().await;
        show_from("NULL").await;
    };

    let complaints = tokio::select! {
        complaints = traffic.run_during_and_check(hide_the_sale_for_a_moment) => complaints,
        never = send_statements => never,
    };

    for expected in
        ["flooded: Postgres has", "flooded: the crowd", "ended: subscription { seckillStock"]
    {
        assert!(count_starting_with(&complaints, expected) > 0, "{complaints:#?}");
    }
}
