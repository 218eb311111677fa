//! A draw's own terms: when its entries close, how long it stays sealed, and the round that follows.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

use super::*;

/// An instant on a day that is far ahead.
fn at(time: &str) -> String {
    format!("2036-11-11T{time}Z")
}

fn unopened_draw() -> Value {
    json!({ "entriesOpenAt": at("10:00:00"), "startsAt": at("12:00:00.250"), "endsAt": at("18:00:00") })
}

async fn assert_round_is_due_at(sale: &TestSale, time: &str) {
    let beacon = sale.read("draw { beacon { round dueAt } }").await["draw"]["beacon"].take();
    let due_at: DateTime<Utc> = at(time).parse().unwrap();
    assert_eq!(beacon["dueAt"], due_at.to_rfc3339_opts(SecondsFormat::Millis, true));
    assert_eq!(shared_beacon().chain().due_at(beacon["round"].int()), due_at);
}

#[tokio::test]
async fn the_round_is_the_first_after_the_seal_and_moves_only_until_entries_open() {
    let sale = TestSale::start(&[1], unopened_draw()).await;
    assert_eq!(sale.draw_field("sealSeconds").await, 10);
    assert_eq!(sale.draw_field("entriesCloseAt").await, at("12:00:00.250"));
    assert_round_is_due_at(&sale, "12:00:11").await;

    sale.update(json!({ "startsAt": at("13:00:00"), "sealSeconds": 60 })).await.accepted();
    assert_round_is_due_at(&sale, "13:01:00").await;
    assert_eq!(sale.draw_field("entriesCloseAt").await, at("13:00:00.000"));

    sale.update(json!({ "entriesOpenAt": seconds_from_now(-1) })).await.accepted();
    let moved =
        json!({ "startsAt": at("14:00:00"), "entriesCloseAt": at("11:00:00"), "sealSeconds": 3 });
    assert_eq!(
        faults(&sale.update(moved).await),
        ["startsAt", "entriesCloseAt", "sealSeconds"]
            .map(|name| format!("INVALID_STATE input.{name}"))
    );
    let before_the_round = sale.update(json!({ "endsAt": at("13:01:00") })).await;
    assert_eq!(faults(&before_the_round), ["INVALID_INPUT input.endsAt"]);
    sale.update(json!({ "entriesCloseAt": at("13:00:00"), "sealSeconds": 60 })).await.accepted();
    assert_round_is_due_at(&sale, "13:01:00").await;
}

#[tokio::test]
async fn terms_that_make_no_draw_are_named_and_change_nothing() {
    let sale = TestSale::start(&[1], unopened_draw()).await;
    let read =
        async || sale.read("endsAt draw { entriesCloseAt sealSeconds beacon { round } }").await;
    let before = read().await;

    for (input, field) in [
        (json!({ "sealSeconds": 2 }), "sealSeconds"),
        (json!({ "sealSeconds": 86_401 }), "sealSeconds"),
        (json!({ "sealSeconds": 86_400 }), "endsAt"),
        (json!({ "endsAt": at("12:00:11") }), "endsAt"),
        (json!({ "entriesCloseAt": at("10:00:00") }), "entriesCloseAt"),
        (json!({ "entriesCloseAt": at("12:00:01") }), "entriesCloseAt"),
        (
            json!({ "entriesOpenAt": seconds_from_now(-9), "entriesCloseAt": seconds_from_now(-1) }),
            "entriesCloseAt",
        ),
        (json!({ "entriesOpenAt": null, "entriesCloseAt": at("11:00:00") }), "entriesCloseAt"),
        (json!({ "entriesOpenAt": null, "sealSeconds": 30 }), "sealSeconds"),
        (
            json!({ "startsAt": "2999-01-01T00:00:00Z", "endsAt": "2999-01-02T00:00:00Z" }),
            "startsAt",
        ),
    ] {
        let expected = [format!("INVALID_INPUT input.{field}")];
        assert_eq!(faults(&sale.update(input.clone()).await), expected, "{input}");
    }

    assert_eq!(read().await, before);
}

#[tokio::test]
async fn between_the_close_of_entries_and_the_seal_nobody_enters_or_withdraws() {
    let mut terms = draw_terms();
    terms["entriesCloseAt"] = (Utc::now() + TimeDelta::minutes(30)).to_rfc3339().into();
    let sale = TestSale::start(&[1], terms).await;
    let entrant = sale.enter(1, 0).await.remove(0);

    sale.reach("entries_close_at").await;

    let entered = sale.ask(&sale.app.customer(), "seckillEnter", json!({})).await;
    let withdrawn = sale.ask(&entrant.client, "seckillWithdraw", json!({})).await;
    assert_eq!([entered.user_error_codes(), withdrawn.user_error_codes()], [["ENDED"]; 2]);
    assert_eq!(sale.draw_field("seed").await, Value::Null);
    sale.draw().await;
    entrant.order().await;
}

#[tokio::test]
async fn once_entries_have_opened_the_time_to_pay_can_only_grow() {
    let mut terms = unopened_draw();
    terms["paymentWindowSeconds"] = 86_400.into();
    let sale = TestSale::start(&[1], terms).await;
    let set = async |seconds: Value| sale.update(json!({ "paymentWindowSeconds": seconds })).await;
    set(80_000.into()).await.accepted();

    sale.update(json!({ "entriesOpenAt": seconds_from_now(-1) })).await.accepted();

    for shorter in [79_999.into(), Value::Null] {
        assert_eq!(faults(&set(shorter).await), ["INVALID_STATE input.paymentWindowSeconds"]);
    }
    set(80_001.into()).await.accepted();
}
