//! Versions, stale adjustments, and the attempt that freezes an order while it is being paid.

use chrono::{DateTime, Utc};

use super::{
    PRICING, act, address_in, events_so_far, faults, make_overdue, mark_paid, shop_with_mugs,
    stock, timeline,
};
use crate::{audit::assert_clean, events::bind, support::*};

pub const SHIPPING: &str = r#"adjustments: [{ label: "Post", amount: "4.90", kind: SHIPPING }]"#;

pub async fn begin(admin: &Client, id: &str, reference: &str, more: &str) -> Value {
    let input = format!("input: {{ reference: {reference:?}, {more} }}");
    act(admin, "orderPaymentBegin", id, &input).await
}

pub async fn abort(admin: &Client, id: &str, reference: &str) -> Value {
    act(admin, "orderPaymentAbort", id, &format!("reference: {reference:?}")).await
}

pub async fn move_to(caller: &Client, id: &str, country: &str) -> Value {
    act(caller, "orderShippingAddressSet", id, &address_in(country)).await
}

#[tokio::test]
async fn a_new_address_makes_the_adjustments_stale_and_no_payment_begins_until_they_are_set_again()
{
    let (app, admin) = shop_with_mugs(&[]).await;
    let mut next_event = bind(&app).await;
    let customer = app.customer();
    let id = &customer.place_order(&[("MUG", 1)]).await.id().to_owned();
    let state = async || {
        let order = customer.by_id("order", id, PRICING).await;
        (order["version"].int(), order["adjustmentsStale"] == true)
    };

    move_to(&customer, id, "US").await.accepted();
    assert_eq!(state().await, (2, false), "nothing was priced yet");
    act(&admin, "orderAdjustmentsSet", id, SHIPPING).await.accepted();
    move_to(&customer, id, "US").await.accepted();
    assert_eq!(state().await, (3, false), "the same address is no change");
    move_to(&customer, id, "AU").await.accepted();
    assert_eq!(state().await, (4, true));
    assert_eq!(faults(&begin(&admin, id, "page", "").await), ["INVALID_STATE id"]);
    act(&admin, "orderAdjustmentsSet", id, SHIPPING).await.accepted();
    assert_eq!(state().await, (5, false));
    begin(&admin, id, "page", "expectedVersion: 5").await.accepted();
    customer.order_cancel(id).await.accepted();

    let events = events_so_far(&app, &mut next_event).await;
    let brief = |event: &Value| {
        let order = &event["data"]["order"];
        let page = &order["paymentAttempt"]["reference"];
        json!([event["type"], order["version"], order["adjustmentsStale"], page])
    };
    let expected = json!([
        ["order.created", 1, false, null],
        ["order.updated", 2, false, null],
        ["order.updated", 3, false, null],
        ["order.updated", 4, true, null],
        ["order.cancelled", 7, false, "page"],
    ]);
    assert_eq!(Value::from_iter(events.iter().map(brief)), expected);
}

#[tokio::test]
async fn an_empty_list_of_adjustments_goes_stale_too_and_money_that_arrives_still_pays() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    act(&admin, "orderAdjustmentsSet", order.id(), "adjustments: []").await.accepted();
    move_to(&admin, order.id(), "AU").await.accepted();

    let paid = mark_paid(&admin, order.id(), "9.50", "bank").await.accepted();

    let shown = admin.by_id("order", order.id(), PRICING).await;
    assert_eq!(paid["order"]["status"], "PAID");
    assert_eq!(shown["adjustmentsStale"], true);
    assert_eq!(shown["paidAt"], shown["updatedAt"]);
}

#[tokio::test]
async fn of_changes_that_expect_one_version_only_one_is_made() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let changes = [
        ("orderShippingAddressSet", address_in("US")),
        ("orderAdjustmentsSet", SHIPPING.into()),
        ("orderExtend", "seconds: 5".into()),
    ]
    .map(|(mutation, arguments)| (mutation, format!("{arguments}, expectedVersion: 1")));

    let twice = changes.iter().chain(&changes);
    let answers =
        in_parallel(twice.map(|(name, given)| act(&admin, name, order.id(), given))).await;

    let refused = Vec::from_iter(answers.iter().flat_map(faults));
    assert_eq!(refused, ["VERSION_CONFLICT expectedVersion"; 5]);
    let late = begin(&admin, order.id(), "page", "expectedVersion: 1").await;
    assert_eq!(faults(&late), ["VERSION_CONFLICT input.expectedVersion"]);
}

#[tokio::test]
async fn an_open_attempt_freezes_the_address_and_the_adjustments_until_it_is_aborted() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let id = &customer.place_order(&[("MUG", 1)]).await.id().to_owned();
    assert_eq!(faults(&begin(&admin, id, "first", "").await), ["INVALID_STATE id"], "no address");
    assert_eq!(faults(&begin(&admin, id, " ", "").await), ["INVALID_INPUT input.reference"]);
    move_to(&customer, id, "US").await.accepted();

    for _ in 0..2 {
        begin(&admin, id, "first", "expectedVersion: 2").await.accepted();
    }
    for refused in [
        move_to(&customer, id, "AU").await,
        move_to(&admin, id, "AU").await,
        act(&admin, "orderAdjustmentsSet", id, SHIPPING).await,
        begin(&admin, id, "second", "").await,
        abort(&admin, id, "second").await,
    ] {
        assert_eq!(refused.user_error_codes(), ["INVALID_STATE"]);
    }
    for _ in 0..2 {
        abort(&admin, id, "first").await.accepted();
    }
    move_to(&customer, id, "AU").await.accepted();
    begin(&admin, id, "second", "").await.accepted();

    let steps = "CREATED ADDRESS_SET PAYMENT_BEGUN PAYMENT_ABORTED ADDRESS_SET PAYMENT_BEGUN";
    assert_eq!(timeline(&admin, id).await.join(" "), steps);
    make_overdue(&app, id).await;
    assert_eq!(begin(&admin, id, "second", "").await.user_error_codes(), ["INVALID_STATE"]);
}

#[tokio::test]
async fn beginning_moves_the_deadline_once_an_order_and_never_earlier() {
    let (app, admin) = shop_with_mugs(&[("RUSHCART_ORDER_TTL", "5m")]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let minutes_left_after = async |seconds: i32| {
        let more = format!("requireAddress: false, graceSeconds: {seconds}");
        let begun = begin(&admin, order.id(), "page", &more).await.accepted();
        abort(&admin, order.id(), "page").await.accepted();
        let deadline: DateTime<Utc> = begun["order"]["expiresAt"].text().parse().unwrap();
        (deadline - Utc::now()).num_minutes() + 1
    };

    assert_eq!(minutes_left_after(60).await, 5);
    assert_eq!(minutes_left_after(600).await, 10);
    assert_eq!(minutes_left_after(900).await, 10);
    let too_long = begin(&admin, order.id(), "page", "graceSeconds: 901").await;
    assert_eq!(faults(&too_long), ["INVALID_INPUT input.graceSeconds"]);
}

#[tokio::test]
async fn an_order_whose_total_is_zero_is_paid_by_beginning_its_payment() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let voucher = r#"adjustments: [{ label: "Voucher", amount: "-9.50", kind: DISCOUNT }]"#;

    for _order in 0..2 {
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        act(&admin, "orderAdjustmentsSet", order.id(), voucher).await.accepted();
        for _call in 0..2 {
            let paid = begin(&admin, order.id(), "none", "requireAddress: false").await.accepted();
            assert_eq!([&paid["order"]["status"], &paid["order"]["paymentStatus"]], ["PAID"; 2]);
            assert_eq!(paid["order"]["payments"].list().len(), 1);
        }
    }

    assert_eq!(stock(&admin, "MUG").await, (8, 0));
    assert_clean(&app).await;
}

#[tokio::test]
async fn included_tax_is_shown_and_not_added_to_the_total() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let both = r#"adjustments: [{ label: "VAT", amount: "1.52", kind: TAX, included: true },
                                { label: "Wrapping", amount: "1" }]"#;

    let adjusted = act(&admin, "orderAdjustmentsSet", order.id(), both).await.accepted();

    assert_eq!(adjusted["order"]["total"]["amount"], "10.50");
    let expected = json!([
        { "kind": "TAX", "included": true, "amount": { "amount": "1.52" } },
        { "kind": "OTHER", "included": false, "amount": { "amount": "1.00" } },
    ]);
    assert_eq!(admin.by_id("order", order.id(), PRICING).await["adjustments"], expected);
    assert_clean(&app).await;
}

#[tokio::test]
async fn only_an_admin_gives_an_address_to_a_seckill_order_that_was_paid_without_one() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let sale = admin.create_seckill("MUG", 1).await;
    let id = &customer.win(sale.id()).await["order"].id().to_owned();
    assert_eq!(begin(&admin, id, "page", "").await.user_error_codes(), ["INVALID_STATE"]);
    customer.order_pay_sandbox(id).await.accepted();
    let paid = admin.by_id("order", id, PRICING).await;

    assert_eq!(move_to(&customer, id, "DE").await.user_error_codes(), ["INVALID_STATE"]);
    move_to(&admin, id, "DE").await.accepted();

    let corrected = admin.by_id("order", id, PRICING).await;
    assert_eq!(corrected["shippingAddress"]["countryCode"], "DE");
    assert_eq!(corrected["paidAt"], paid["paidAt"]);
    assert_ne!(corrected["updatedAt"], paid["updatedAt"]);
}
