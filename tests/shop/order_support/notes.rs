//! Notes are for staff alone, and go with their customer's export and erasure.

use super::{ADD_NOTE, ANN, Placed, start};
use crate::audit::{assert_clean, complaints};
use crate::support::*;

async fn add(admin: &Client, order: &Placed, text: &str) -> Value {
    admin.call(ADD_NOTE, json!({ "id": order.id, "text": text })).await
}

#[tokio::test]
async fn notes_are_kept_in_order_for_staff_who_may_see_personal_data_and_change_nothing_else() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;

    add(&admin, &order, " Rang twice.\r\n\tNo answer. ").await.accepted();
    let noted = add(&admin, &order, "客户要求改期").await.accepted()["order"].take();

    assert_eq!(noted["notes"][0]["text"], "Rang twice.\n\tNo answer.");
    assert_eq!(noted["notes"][1]["text"], "客户要求改期");
    assert_eq!(noted["version"], 1);
    assert_eq!(app.count("SELECT count(*) FROM events WHERE order_id IS NOT NULL").await, 1);
    let author = noted["notes"][0]["author"].text();
    let logged = format!(
        "SELECT count(*) FROM audit_log
         WHERE action = 'ORDER_NOTE_ADDED' AND actor = '{author}' AND subject = '{}'",
        order.number
    );
    assert_eq!(app.count(&logged).await, 2);

    for (caller, notes, entries) in [
        (app.admin_with("customers").await, 2, 3),
        (app.admin_with("catalog").await, 0, 3),
        (order.holder(&app), 0, 1),
    ] {
        let seen = caller.by_id("order", &order.id, "notes { at } timeline { event }").await;
        assert_eq!(seen["notes"].list().len(), notes);
        assert_eq!(seen["timeline"].list().len(), entries);
    }
}

#[tokio::test]
async fn retries_that_race_add_one_note_and_a_key_is_not_reused_for_another() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    let keyed = |text| admin.call(ADD_NOTE, json!({ "id": order.id, "text": text, "key": "k" }));

    for payload in in_parallel(["Rang"; 5].map(keyed)).await {
        assert_eq!(payload.accepted()["order"]["notes"].list().len(), 1);
    }
    assert_eq!(keyed("Wrote").await.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
}

#[tokio::test]
async fn a_bad_note_and_one_too_many_are_refused() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;

    for text in ["", " \n ", "a\0b", "a\u{1b}[2J", &"é".repeat(2_001)] {
        let refused = add(&admin, &order, text).await;
        assert_eq!(refused["userErrors"], json!([{ "code": "INVALID_INPUT", "field": ["text"] }]));
    }
    let unknown = admin.call(ADD_NOTE, json!({ "id": "nothing", "text": "Rang" })).await;
    assert_eq!(unknown.user_error_codes(), ["NOT_FOUND"]);

    let copies = "INSERT INTO order_notes (order_id, at, author, text)
        SELECT id, now(), 'somebody', 'Rang' FROM orders, generate_series(1, 99);
        INSERT INTO order_timeline (order_id, at, event) SELECT order_id, at, 'NOTE_ADDED' FROM order_notes";
    app.run_sql(copies).await;
    add(&admin, &order, &"é".repeat(2_000)).await.accepted();
    assert_eq!(add(&admin, &order, "More").await.user_error_codes(), ["LIMIT_EXCEEDED"]);
}

#[tokio::test]
async fn notes_are_exported_and_erased_with_their_customer() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    add(&admin, &order, "Ann is in hospital").await.accepted();

    assert_eq!(order.exported(&admin).await["notes"][0]["text"], "Ann is in hospital");
    order.erase(&admin).await;

    assert_eq!(add(&admin, &order, "Ann rang").await.user_error_codes(), ["INVALID_STATE"]);
    assert_eq!(app.count("SELECT count(*) FROM order_notes").await, 0);
    assert_clean(&app).await;
    let left_behind =
        "INSERT INTO order_notes (order_id, at, author, text) SELECT id, now(), '', '' FROM orders";
    app.run_sql(left_behind).await;
    assert_eq!(complaints(&app).await.0, "erased");
}
