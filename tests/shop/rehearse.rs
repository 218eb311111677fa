//! `rushcart rehearse`, which plays a crowd against a shop. `dev.rs` runs it beside `rushcart dev`.

use std::process::Command;

use nix::sys::signal::Signal;

use crate::{drops::PASS_SECRET, support::*};

/// Starts a rehearsal against these instances. `plan` holds its flags, separated by spaces.
pub fn start(app: &TestApp, instances: &[&Instance], plan: &str) -> Process {
    let mut command = app.command(&["rehearse", "--yes", "--json"]);
    for instance in instances {
        command.args(["--url", &instance.url("")]);
    }
    Process::spawn(command.args(plan.split(' ')))
}

pub async fn report_of(rehearsal: Process) -> Value {
    serde_json::from_str(&rehearsal.output().await.success()).unwrap()
}

fn sold_of_each_item(report: &Value) -> Vec<i64> {
    report["seckill"]["items"].list().iter().map(|item| item["sold"].int()).collect()
}

async fn assert_cleared_up(app: &TestApp) {
    let left = "SELECT (SELECT count(*) FROM products WHERE NOT deleted)
        + (SELECT count(*) FROM sessions) + (SELECT count(*) FROM api_keys)
        + (SELECT count(*) FROM seckills WHERE NOT stopped)";
    assert_eq!(app.count(left).await, 0);
}

#[tokio::test]
async fn a_crowd_on_two_instances_buys_every_unit_once_although_a_third_never_pay() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;

    let plan = "--shoppers 150 --units 6 --pay-within 2 --concurrency 16";
    let rehearsal = start(&app, &[&app.instance, &second], plan);

    let report = report_of(rehearsal).await;
    let sale = &report["seckill"];
    let operations = &report["operations"];
    assert_eq!(sale["sold"], 6, "{report}");
    assert_eq!(report["violations"], json!([]), "{report}");
    assert!(sale["walkedAway"].int() >= 2, "{sale}");
    assert_eq!(operations["seckillBuy"]["requests"], 150);
    assert!(operations["seckillBuy"]["outcomes"]["SOLD_OUT"].int() > 100, "{operations}");
    assert_eq!(operations["cartMergeAccept"]["outcomes"], json!({ "OK": 15 }));
    assert_eq!(operations["checkout"]["outcomes"], json!({ "OK": 30 }));
    let paid = "SELECT count(*) FROM orders WHERE status = 'PAID' AND seckill_id IS NOT NULL";
    assert_eq!(app.count(paid).await, 6);
    assert_cleared_up(&app).await;
}

#[tokio::test]
async fn a_shop_that_is_not_devs_is_touched_only_after_a_yes_and_is_cleared_up_after_ctrl_c() {
    let app = TestApp::start().await;
    let url = app.instance.url("");
    let args = ["rehearse", "--url", &url, "--shoppers", "20", "--pay-within", "600"];

    for answer in ["", "\n", "no\n"] {
        let message = app.run_with_input(&args, answer).await.failure();
        assert!(message.contains(&url) && message.contains("--yes"), "{message}");
    }
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 0);

    let rehearsal = Process::spawn_with_input(&mut app.command(&args), "y\n");
    eventually_eq(async || app.count("SELECT count(*) FROM seckill_wins").await, 20).await;
    rehearsal.signal(Signal::SIGINT);
    assert!(rehearsal.output().await.failure().contains("interrupted"));
    assert_cleared_up(&app).await;
}

#[tokio::test]
async fn a_url_of_another_shop_is_refused_before_any_shopper_comes() {
    let (app, other) = tokio::join!(TestApp::start(), TestApp::start());

    let rehearsal = start(&app, &[&app.instance, &other.instance], "--shoppers 5");

    let message = rehearsal.output().await.failure();
    assert!(message.contains(&other.instance.url("")), "{message}");
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 0);
    assert_cleared_up(&app).await;
}

async fn shop_with_passes() -> TestApp {
    TestApp::builder().set("RUSHCART_PASS_SECRET", PASS_SECRET).start().await
}

#[tokio::test]
async fn with_items_and_passes_each_item_sells_out_and_no_person_wins_twice() {
    let app = shop_with_passes().await;

    // There is a unit for each of the 18 people, so both second accounts meet their first.
    let plan = "--shoppers 20 --units 18 --items 3 --passes --walk-away 0 --pay-within 600";
    let report = report_of(start(&app, &[&app.instance], plan)).await;

    let outcomes = &report["operations"]["seckillBuy"]["outcomes"];
    assert_eq!(outcomes, &json!({ "OK": 18, "ALREADY_PARTICIPATED": 2 }));
    assert_eq!(sold_of_each_item(&report), [6, 6, 6]);
    assert_eq!(app.count("SELECT count(DISTINCT person) FROM seckill_wins").await, 18);
    assert_cleared_up(&app).await;
}

#[tokio::test]
async fn a_draw_passes_units_down_each_waitlist_until_all_are_sold_and_is_verified() {
    let app = shop_with_passes().await;
    let second = app.start_instance().await;

    let plan = "--shoppers 60 --units 7 --items 2 --passes --draw --seal-seconds 3 --pay-within 2";
    let report = report_of(start(&app, &[&app.instance, &second], plan)).await;

    let outcomes = &report["operations"]["seckillEnter"]["outcomes"];
    assert_eq!(outcomes, &json!({ "OK": 54, "ALREADY_PARTICIPATED": 6 }));
    assert_eq!(report["seckill"]["draw"], json!({ "entries": 54, "fault": null }));
    assert!(report["seckill"]["seal"]["secondsToDraw"].as_f64().unwrap() >= 0.0, "{report}");
    assert_eq!(sold_of_each_item(&report), [4, 3]);
    assert!(report["seckill"]["walkedAway"].int() >= 2, "{report}");
    assert_eq!(app.count("SELECT count(*) FROM seckill_wins WHERE NOT by_entry").await, 0);
    assert_cleared_up(&app).await;
}

#[tokio::test]
async fn a_draw_with_more_units_than_entrants_ends_when_they_have_all_paid() {
    let app = TestApp::start().await;
    let plan = "rehearse --yes --shoppers 4 --watchers 2 --units 9 --draw --walk-away 0 \
                --seal-seconds 3 --pay-within 600 --url";
    let url = app.instance.url("");

    let report = app.run(&Vec::from_iter(plan.split(' ').chain([&*url]))).await.success();

    assert!(report.contains("4 of 9 units were sold"), "{report}");
    assert!(report.contains("The list was sealed"), "{report}");
    assert!(report.contains("The draw of 4 entries is verified."), "{report}");
    assert!(report.contains("2 of 2 watchers connected."), "{report}");
}

#[tokio::test]
async fn a_plan_that_cannot_be_played_is_refused_with_its_cause() {
    let app = TestApp::start().await;
    let refusal = async |plan| start(&app, &[&app.instance], plan).output().await.failure();

    assert!(refusal("--passes").await.contains("RUSHCART_PASS_SECRET"));
    assert!(refusal("--items 3 --units 2").await.contains("--units"));
    assert!(refusal("--shoppers 5 --watchers 6").await.contains("--watchers"));
    assert!(refusal("--items 51").await.contains("--items"));
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 0);
}

#[tokio::test]
async fn a_pass_secret_that_is_not_the_shops_ends_the_rehearsal() {
    let app = shop_with_passes().await;

    let plan = format!("--shoppers 3 --passes --pass-secret not-{PASS_SECRET}");
    let message = start(&app, &[&app.instance], &plan).output().await.failure();

    assert!(message.contains("RUSHCART_PASS_SECRET must be the shop's own"), "{message}");
    assert_cleared_up(&app).await;
}

async fn expire_unpaid_orders(app: &TestApp) {
    app.run_sql("UPDATE orders SET expires_at = now() WHERE status = 'PENDING_PAYMENT'").await;
}

/// Waits until one of a rehearsal's two winners has paid. With `--walk-away 50` the other never does,
/// so the rehearsal stands still until their order expires.
async fn until_one_of_two_has_paid(app: &TestApp) {
    let orders = "SELECT count(*) FROM orders WHERE seckill_id IS NOT NULL";
    eventually_eq(async || app.count(orders).await, 2).await;
    eventually_eq(async || app.count(&format!("{orders} AND status = 'PAID'")).await, 1).await;
}

/// Returns the report and the complaint of a rehearsal that fails.
async fn failure_of(rehearsal: Process) -> (Value, String) {
    let output = rehearsal.output().await;
    let report = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (report, output.failure())
}

#[tokio::test]
async fn watchers_move_to_the_other_instance_when_theirs_is_killed_and_miss_nothing() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    let plan = "--shoppers 24 --watchers 20 --units 2 --walk-away 50 --pay-within 600";
    let rehearsal = start(&app, &[&app.instance, &second], plan);

    until_one_of_two_has_paid(&app).await;
    second.kill().await;
    expire_unpaid_orders(&app).await;

    let report = report_of(rehearsal).await;
    let sale = &report["seckill"];
    let watchers = &sale["watchers"];
    assert_eq!(sale["sold"], 2, "{report}");
    assert!(sale["payments"]["maxMs"].as_f64() > Some(0.0), "{sale}");
    assert_eq!(watchers["connected"], 20, "{watchers}");
    assert_eq!(watchers["reconnections"], 10, "{watchers}");
    assert_eq!(watchers["endedSubscriptions"], 0, "{watchers}");
    assert!(watchers["lastStateDelay"].is_object(), "{watchers}");
    assert!(watchers["orderDelay"].is_object(), "{watchers}");
    assert_cleared_up(&app).await;
}

#[tokio::test]
async fn watchers_past_the_cap_for_one_address_fail_the_rehearsal_with_the_remedy() {
    let app = TestApp::builder().set("RUSHCART_MAX_SOCKETS", "50").start().await;

    let plan = "--shoppers 8 --watchers 8 --units 1 --walk-away 0 --pay-within 600";
    let (report, complaint) = failure_of(start(&app, &[&app.instance], plan)).await;

    let watchers = &report["seckill"]["watchers"];
    assert_eq!(watchers["connected"], 5, "{watchers}");
    assert_eq!(watchers["gaveUp"], json!({ "ADDRESS_CAP": 3 }), "{watchers}");
    assert!(complaint.contains("RUSHCART_RATE_LIMITS=false"), "{complaint}");
}

#[tokio::test]
async fn more_watchers_than_open_files_are_refused_before_any_shopper_comes() {
    let app = TestApp::start().await;
    let rehearse = app.command(&["rehearse", "--yes", "--watchers", "1000"]);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 500 && exec "$0" "$@""#]);
    limited.arg(rehearse.get_program()).args(rehearse.get_args());
    limited.envs(rehearse.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited.args(["--url", &app.instance.url("")]);

    let message = Process::spawn(&mut limited).output().await.failure();

    assert!(message.contains("open files, and may have 500"), "{message}");
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 0);
}

#[tokio::test]
async fn a_subscription_that_the_shop_ends_fails_the_rehearsal() {
    let app = TestApp::start().await;
    let plan = "--shoppers 2 --watchers 2 --units 2 --walk-away 50 --pay-within 600";
    let rehearsal = start(&app, &[&app.instance], plan);

    // The shop ends the public's subscriptions to the stock of a sale that is hidden again.
    until_one_of_two_has_paid(&app).await;
    app.run_sql("UPDATE seckills SET visible_from = now() + interval '1 hour'").await;
    expire_unpaid_orders(&app).await;

    let (report, complaint) = failure_of(rehearsal).await;
    assert!(report["seckill"]["watchers"]["endedSubscriptions"].int() >= 2, "{report}");
    assert!(complaint.contains("The shop ended"), "{complaint}");
}

#[tokio::test]
async fn a_winner_who_pays_in_time_and_loses_their_order_fails_the_rehearsal() {
    let app = TestApp::start().await;
    // The sale's price is 1. A sequence outlasts the rollback, and so shows that a winner has tried.
    app.run_sql(
        "CREATE SEQUENCE tries;
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN PERFORM nextval('tries'); RAISE 'no payments'; END $$;
         CREATE TRIGGER refuse BEFORE INSERT ON payments
             FOR EACH ROW WHEN (NEW.amount::numeric = 1) EXECUTE FUNCTION refuse()",
    )
    .await;
    let plan = "--shoppers 1 --units 1 --walk-away 0 --pay-within 600";
    let rehearsal = start(&app, &[&app.instance], plan);

    eventually_eq(async || app.count("SELECT count(*) FROM tries WHERE is_called").await, 1).await;
    expire_unpaid_orders(&app).await;

    let (report, complaint) = failure_of(rehearsal).await;
    assert_eq!(report["seckill"]["lostOrders"], 1, "{report}");
    assert!(complaint.contains("lost their orders"), "{complaint}");
}
