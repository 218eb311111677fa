//! Following the kept events with a cursor, and how long they are kept.

use reqwest::StatusCode;

use super::{Receiver, bind, undelivered};
use crate::{
    audit::{assert_clean, complaints},
    orders::shop_with_mugs,
    support::*,
};

pub const EVENTS: &str = "query($first: Int, $after: String, $types: [String!]) {
    events(first: $first, after: $after, types: $types) {
        nodes { id type timestamp body } pageInfo { hasNextPage endCursor } } }";

/// Makes the whole log 31 days older. A position is a time in microseconds.
const AGE_THE_LOG: &str = "UPDATE event_positions SET position = position - 31 * 86400e6;
    UPDATE event_log SET last_position = last_position - 31 * 86400e6;
    UPDATE order_timeline SET at = at - interval '31 days'";

/// The shop's own server, which remembers its cursor.
pub struct Reader {
    admin: Client,
    types: Value,
    cursor: Value,
}

impl Reader {
    pub fn new(admin: &Client) -> Self {
        Self { admin: admin.clone(), types: Value::Null, cursor: Value::Null }
    }

    /// Returns the events that it has not seen yet. It reads them in pages of two.
    pub async fn catch_up(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        loop {
            let arguments = json!({ "first": 2, "after": self.cursor, "types": self.types });
            let mut page = self.admin.call(EVENTS, arguments).await;
            events.extend(page["nodes"].list().iter().cloned());
            self.cursor = page["pageInfo"]["endCursor"].take();
            assert!(self.cursor.is_string());
            if page["pageInfo"]["hasNextPage"] == false {
                return events;
            }
        }
    }

    async fn new_types(&mut self) -> Vec<String> {
        self.catch_up().await.iter().map(|event| event["type"].text().to_owned()).collect()
    }
}

fn body_of(event: &Value) -> Value {
    serde_json::from_str(event["body"].text()).unwrap()
}

/// SQL that stores `count` events of this type, as a transaction of the shop's would.
fn store_events(event_type: &str, count: u32) -> String {
    format!(
        "WITH stored AS (
             INSERT INTO events (id, event_type, occurred_at, body)
             SELECT gen_random_uuid(), '{event_type}', now(), '{{}}' FROM generate_series(1, {count})
             RETURNING id, event_type
         )
         INSERT INTO unnumbered_events (event_id, event_type) TABLE stored"
    )
}

#[tokio::test]
async fn events_that_nobody_listens_for_are_kept_and_read_once_in_order() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let mut reader = Reader::new(&admin);
    let mut payments = Reader { types: json!(["order.paid", "order.paid"]), ..Reader::new(&admin) };
    assert!(reader.catch_up().await.is_empty());

    let paid = app.customer().buy(&[("MUG", 1)]).await;
    let customer = app.customer();
    customer.order_cancel(customer.place_order(&[("MUG", 1)]).await.id()).await.accepted();
    app.customer().place_order(&[("MUG", 1)]).await;

    let events = reader.catch_up().await;
    let types = Vec::from_iter(events.iter().map(|event| event["type"].text()));
    assert_eq!(
        types,
        ["order.created", "order.paid", "order.created", "order.cancelled", "order.created"]
    );
    let body = body_of(&events[1]);
    assert_eq!((body.id(), body["data"]["order"].id()), (events[1].id(), paid.id()));
    assert_eq!(body["timestamp"].text()[..19], events[1]["timestamp"].text()[..19]);
    assert!(reader.catch_up().await.is_empty());
    assert_eq!(payments.catch_up().await, [events[1].clone()]);
    assert!(payments.catch_up().await.is_empty());
}

#[tokio::test]
async fn an_event_that_commits_late_is_not_missed_and_holds_up_no_other() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let mut reader = Reader::new(&admin);
    admin.create_product("CUP", "1", 1).await;
    let paid_meanwhile = app.customer().place_order(&[("CUP", 1)]).await;
    reader.catch_up().await;
    let gate = app.hold_orders_at_their_commit().await;
    let late_customer = app.customer();

    let pass_it = async {
        app.until_blocked().await;
        admin.order_pay_sandbox(paid_meanwhile.id()).await.accepted();
        assert_eq!(reader.new_types().await, ["order.paid"]);
        drop(gate);
    };
    let (late, ()) = tokio::join!(late_customer.place_order(&[("MUG", 1)]), pass_it);

    let events = reader.catch_up().await;
    assert_eq!(events.len(), 1);
    assert_eq!(body_of(&events[0])["data"]["order"].id(), late.id());
}

#[tokio::test]
async fn readers_side_by_side_get_the_same_order_while_events_commit() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let second = app.start_instance().await;
    admin.create_product("CUP", "1", 20).await;
    let read_all = async |admin: Client| {
        let mut reader = Reader::new(&admin);
        let mut events = Vec::new();
        eventually("every event", async || {
            events.extend(reader.catch_up().await);
            events.len() >= 40
        })
        .await;
        events
    };
    let buy = async |_| app.customer().buy(&[("CUP", 1)]).await;

    let (one, other, _) = tokio::join!(
        read_all(admin.clone()),
        read_all(admin.on(&second)),
        in_parallel((0..20).map(buy)),
    );

    assert_eq!(one, other);
    assert_eq!(one, Reader::new(&admin).catch_up().await);
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_cursor_from_before_a_restore_misses_nothing_that_happens_after_it() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let mut reader = Reader::new(&admin);
    app.customer().buy(&[("MUG", 1)]).await;
    reader.catch_up().await;
    app.run_sql("CREATE TABLE backup AS TABLE event_log").await;
    app.run_sql(&store_events("order.updated", 5)).await;
    assert_eq!(reader.catch_up().await.len(), 5);

    app.run_sql(
        "DELETE FROM event_positions WHERE position > (SELECT last_position FROM backup);
         UPDATE event_log SET last_position = (SELECT last_position FROM backup)",
    )
    .await;
    assert!(reader.catch_up().await.is_empty());
    app.customer().place_order(&[("MUG", 1)]).await;

    assert_eq!(reader.new_types().await, ["order.created"]);
}

#[tokio::test]
async fn a_rare_type_is_found_behind_more_events_than_one_request_numbers() {
    let (app, admin) = shop_with_mugs(&[]).await;
    app.run_sql(&store_events("order.updated", 4_500)).await;
    app.customer().buy(&[("MUG", 1)]).await;

    let mut payments = Reader { types: json!(["order.paid"]), ..Reader::new(&admin) };

    assert_eq!(payments.new_types().await, ["order.paid"]);
}

#[tokio::test]
async fn old_events_are_pruned_unless_they_wait_and_a_reader_who_missed_some_is_told() {
    let receiver = Receiver::start(Some(StatusCode::BAD_GATEWAY)).await;
    let (app, admin) = receiver.shop().await;
    let mut too_slow = Reader::new(&admin);
    too_slow.catch_up().await;
    app.customer().place_order(&[("MUG", 1)]).await;
    app.run_sql(&store_events("order.updated", 4_500)).await;
    let mut payments = Reader { types: json!(["order.paid"]), ..Reader::new(&admin) };
    payments.catch_up().await;
    app.run_sql(AGE_THE_LOG).await;
    // This cursor is as old as the log.
    payments.cursor = Value::Null;
    payments.catch_up().await;
    app.customer().buy(&[("MUG", 1)]).await;

    app.instance.restart().await;

    eventually_eq(async || app.count("SELECT count(*) FROM events").await, 3).await;
    assert_eq!(payments.new_types().await, ["order.paid"]);
    assert_eq!(Reader::new(&admin).new_types().await, ["order.created", "order.paid"]);
    let refused = admin.send(EVENTS, json!({ "after": too_slow.cursor })).await;
    assert_eq!(refused.error_code(), Some("BAD_REQUEST"));
    assert!(refused.body.to_string().contains("kept for 30 days"), "{refused:?}");
    assert_clean(&app).await;

    receiver.answer.send_replace(Some(StatusCode::OK));
    app.run_sql("UPDATE webhook_deliveries SET next_attempt_at = now()").await;
    eventually_eq(async || undelivered(&app).await, 0).await;
    assert_eq!(receiver.bodies().len(), 3);
}

#[tokio::test]
async fn a_wrong_argument_is_named_and_a_key_without_personal_data_gets_no_body() {
    let (app, admin) = shop_with_mugs(&[]).await;
    app.customer().place_order(&[("MUG", 1)]).await;

    for (arguments, expected) in [
        (
            json!({ "types": ["order.payed"] }),
            "not one of the event types cart.abandoned, order.created",
        ),
        (json!({ "types": [] }), "types is empty"),
        (json!({ "after": "nonsense" }), "not a cursor"),
        (json!({ "first": 101 }), "from 0 to 100"),
    ] {
        let refused = admin.send(EVENTS, arguments).await;
        assert_eq!(refused.error_code(), Some("BAD_REQUEST"));
        assert!(refused.body.to_string().contains(expected), "{refused:?}");
    }

    let mut empty_page = admin.call(EVENTS, json!({ "first": 0 })).await;
    let cursor = empty_page["pageInfo"]["endCursor"].take();
    let key = app.admin_with("catalog,seckills,system").await;
    let events = Reader { cursor, ..Reader::new(&key) }.catch_up().await;
    assert_eq!((events[0]["type"].text(), &events[0]["body"]), ("order.created", &Value::Null));
    let resent = key.act_on("eventResend", events[0].id(), "event { body }").await.accepted();
    assert_eq!(resent["event"], json!({ "body": null }));
}

#[tokio::test]
async fn an_event_is_sent_again_as_it_was_and_keeps_its_place_in_the_log() {
    let receiver = Receiver::start(Some(StatusCode::OK)).await;
    let (app, admin) = receiver.shop().await;
    let mut reader = Reader::new(&admin);
    app.customer().place_order(&[("MUG", 1)]).await;
    let event = reader.catch_up().await.remove(0);
    let waiting = "SELECT (SELECT count(*) FROM outbox) + count(*) FROM webhook_deliveries";
    eventually_eq(async || app.count(waiting).await, 0).await;
    let mut next_event = bind(&app).await;

    admin.act_on("eventResend", event.id(), "").await.accepted();

    assert_eq!(next_event().await, body_of(&event));
    eventually_eq(async || receiver.requests(), 2).await;
    assert_eq!(receiver.bodies(), [body_of(&event).to_string()].into());
    assert!(reader.catch_up().await.is_empty());
    let logged = app.dashboard().await.open(&format!("/admin/audit?subject={}", event.id())).await;
    assert_eq!(logged.texts(".name b"), ["Event resent"]);
    assert_eq!(logged.text(".name small"), "order.created of order 100001");
    assert_eq!(admin.act_on("eventResend", "none", "").await.user_error_codes(), ["NOT_FOUND"]);
}

#[tokio::test]
async fn an_event_that_is_deleted_by_hand_is_named_by_the_audit_and_blocks_no_other() {
    let receiver = Receiver::start(Some(StatusCode::OK)).await;
    let (app, _) = receiver.shop().await;
    let mut next_event = bind(&app).await;
    app.run_sql(
        "INSERT INTO outbox (route, is_event, event_id) VALUES ('order.paid', true, gen_random_uuid());
         INSERT INTO webhook_deliveries (event_id) VALUES (gen_random_uuid())",
    )
    .await;

    let order = app.customer().place_order(&[("MUG", 1)]).await;

    assert_eq!(next_event().await["data"]["order"].id(), order.id());
    eventually_eq(async || undelivered(&app).await, 0).await;
    assert_eq!(receiver.requests(), 1);
    assert_clean(&app).await;

    app.run_sql("DELETE FROM unnumbered_events; DELETE FROM event_positions").await;
    let (checks, report) = complaints(&app).await;
    assert!(checks == "event" && report.contains("in the log 0 times"), "{report}");
    app.run_sql("DELETE FROM events").await;
    let (checks, report) = complaints(&app).await;
    assert!(checks == "event" && report.contains("order.created is not kept"), "{report}");
}

#[tokio::test]
async fn the_docs_list_every_type_of_event() {
    let (_app, admin) = shop_with_mugs(&[]).await;
    let (table, _) = include_str!("../../../docs/events.md").split_once("\n## ").unwrap();
    let documented = table.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next());

    let refused = admin.send(EVENTS, json!({ "types": ["?"] })).await;

    let (_, known) =
        refused.body["errors"][0]["message"].text().split_once("event types ").unwrap();
    assert_eq!(known, format!("{}.", Vec::from_iter(documented).join(", ")));
}
