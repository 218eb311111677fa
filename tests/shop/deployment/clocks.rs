//! An instance whose machine has the wrong time.

use std::process::Command;

use chrono::{DateTime, TimeDelta, Utc};

use super::check::assert_must_fix;
use crate::support::*;

/// Returns the environment with which libfaketime moves a process's clock, such as by `+60s`.
pub async fn wrong_clock(offset: &str) -> Vec<(String, String)> {
    // faketime fails if a killed process with the same id has left its semaphore behind.
    let print = async || {
        let mut print = Command::new("faketime");
        let output = Process::spawn(print.args(["-m", "-f", offset, "env"])).output().await;
        output.status.success().then_some(output.stdout)
    };
    let printed = eventually_some("faketime to run", print).await;
    let is_needed =
        |name: &str| ["FAKETIME", "LD_PRELOAD"].contains(&name) || name.starts_with("DYLD_");
    (printed.lines().filter_map(|line| line.split_once('=')))
        .filter(|(name, _)| is_needed(name))
        .chain([("FAKETIME_DONT_FAKE_MONOTONIC", "1")])
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

#[tokio::test]
async fn an_instance_whose_clock_is_an_hour_ahead_goes_by_postgres_and_the_dashboard_says_so() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "1", 10).await;
    let soon = seconds_from_now(1800);
    let hidden = json!({ "sku": "MUG", "quantity": 1, "visibleFrom": soon, "startsAt": soon });
    let sale = admin.seckill_create(hidden).await.accepted()["seckill"].take();

    app.instance.restart_with(wrong_clock("+1h").await).await;

    let guest = app.guest();
    let before = Utc::now();
    let time: DateTime<Utc> = guest.call("{ serverTime }", json!({})).await.text().parse().unwrap();
    assert!((time - before).abs() < TimeDelta::minutes(1), "{time}");
    assert!(guest.seckill(sale.id()).await.is_null());
    let dashboard = app.dashboard().await;
    let warns = async || dashboard.open("/admin").await.body.contains("differs from Postgres");
    eventually("a warning about the clock", warns).await;
}

#[tokio::test]
async fn tokens_are_judged_by_postgres_and_check_names_a_wrong_clock() {
    let app = TestApp::start().await;
    for offset in ["+1h", "-1h"] {
        let clock = wrong_clock(offset).await;
        app.instance.restart_with(clock.clone()).await;
        let error_with = async |nbf: i64, exp: i64| {
            let now = Utc::now().timestamp();
            let token = jwt(&json!({ "sub": "ann", "nbf": now + nbf, "exp": now + exp }));
            let answer = app.guest().with_bearer(&token).send("{ cart { id } }", json!({})).await;
            answer.body["errors"][0]["message"].clone()
        };
        eventually_eq(async || error_with(0, 600).await, Value::Null).await;
        assert_eq!(error_with(-600, -1).await, "The token has expired.");
        assert_eq!(error_with(600, 1200).await, "The token is not valid yet.");

        let report = Process::spawn(app.command(&["check"]).envs(clock)).output().await;
        assert_must_fix(&report, &["Postgres and this machine are 3"]);
    }
}
