//! What can be done with an order, and by whom.

use super::{act, address_in, faults, make_overdue, mark_paid, shop_with_mugs, stock, timeline};
use crate::{audit::assert_clean, support::*};

#[tokio::test]
async fn an_unpaid_order_takes_adjustments_an_address_and_more_time_and_a_paid_one_does_not() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 2)]).await;
    let id = order.id();
    let adjust = async |amounts: &[&str]| {
        let lines =
            amounts.iter().map(|amount| format!(r#"{{ label: "Tax", amount: "{amount}" }}"#));
        act(
            &admin,
            "orderAdjustmentsSet",
            id,
            &format!("adjustments: [{}]", String::from_iter(lines)),
        )
        .await
    };

    assert_eq!(faults(&adjust(&["-19.01"]).await), ["INVALID_INPUT adjustments"]);
    assert_eq!(faults(&adjust(&["1", "0.001"]).await), ["INVALID_INPUT adjustments.1.amount"]);
    assert_eq!(
        faults(&act(&admin, "orderExtend", id, "seconds: 0").await),
        ["INVALID_INPUT seconds"]
    );
    assert_eq!(customer.order(id).await, order, "a refusal moves nothing, the deadline included");

    adjust(&["100"]).await.accepted();
    let adjusted = adjust(&["4.90", "-2"]).await.accepted()["order"].take();
    assert_eq!(adjusted["subtotal"]["amount"], "19.00");
    assert_eq!(adjusted["total"]["amount"], "21.90");
    act(&customer, "orderShippingAddressSet", id, &address_in("CN")).await.accepted();
    let extended = act(&admin, "orderExtend", id, "seconds: 90").await.accepted();
    let deadline = |order: &Value| chrono::DateTime::parse_from_rfc3339(order["expiresAt"].text());
    let moved = deadline(&extended["order"]).unwrap() - deadline(&order).unwrap();
    assert_eq!(moved.num_milliseconds(), 90_000);

    let paid = mark_paid(&admin, id, "21.90", "bank 1").await.accepted()["order"].take();
    for refused in [
        adjust(&[]).await,
        act(&admin, "orderExtend", id, "seconds: 1").await,
        act(&customer, "orderShippingAddressSet", id, &address_in("CN")).await,
        customer.order_cancel(id).await,
    ] {
        assert_eq!(refused.user_error_codes(), ["INVALID_STATE"]);
    }
    assert_eq!(customer.order(id).await, paid);
    assert_eq!(
        timeline(&customer, id).await,
        ["CREATED", "ADJUSTMENTS_SET", "ADJUSTMENTS_SET", "ADDRESS_SET", "EXTENDED", "PAID"]
    );
    assert_clean(&app).await;
}

#[tokio::test]
async fn only_its_customer_or_an_admin_reaches_an_order_and_a_second_cancel_changes_nothing() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let stranger = app.customer();
    let order = customer.place_order(&[("MUG", 2)]).await;
    let id = order.id();

    assert_eq!(stranger.order(id).await, Value::Null);
    for refused in [
        stranger.order_cancel(id).await,
        stranger.order_pay_sandbox(id).await,
        act(&stranger, "orderShippingAddressSet", id, &address_in("CN")).await,
        customer.order_cancel("no such id").await,
    ] {
        assert_eq!(refused.user_error_codes(), ["NOT_FOUND"]);
    }
    let countdown = "subscription($id: ID!) { orderCountdown(id: $id) { status } }";
    assert_eq!(
        stranger.subscribe(countdown, json!({ "id": id })).await.error_code().await,
        "NOT_FOUND"
    );

    for caller in [&customer, &admin] {
        assert_eq!(caller.order_cancel(id).await.accepted()["order"]["status"], "CANCELLED");
        assert_eq!(stock(&admin, "MUG").await, (10, 0));
    }
    assert_eq!(timeline(&admin, id).await, ["CREATED", "CANCELLED"]);
}

#[tokio::test]
async fn an_admin_pages_through_all_orders_by_status_and_time() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let first = app.customer();
    let second = app.customer();
    let mut orders = Vec::new();
    for customer in [&first, &second, &first, &second, &first] {
        orders.push(customer.place_order(&[("MUG", 1)]).await);
    }
    first.order_pay_sandbox(orders[0].id()).await.accepted();
    make_overdue(&app, orders[3].id()).await;
    let list = async |caller: &Client, field: &str, filter: &str| {
        let document = format!(
            "query($after: String) {{ {field}(first: 2, after: $after, {filter}) {{
                nodes {{ id }} pageInfo {{ hasNextPage endCursor }} }} }}"
        );
        let mut places = Vec::new();
        let mut after = Value::Null;
        loop {
            let mut page = caller.call(&document, json!({ "after": after })).await;
            let place = |node: &Value| orders.iter().position(|order| order.id() == node.id());
            places.extend(page["nodes"].list().iter().filter_map(place));
            after = page["pageInfo"]["endCursor"].take();
            if page["pageInfo"]["hasNextPage"] == false {
                return places;
            }
        }
    };

    assert_eq!(list(&first, "orders", "").await, [4, 2, 0]);
    assert_eq!(list(&admin, "allOrders", "").await, [4, 3, 2, 1, 0]);
    assert_eq!(list(&admin, "allOrders", "status: PAID").await, [0]);
    assert_eq!(list(&admin, "allOrders", "status: EXPIRED").await, [3]);
    assert_eq!(list(&admin, "allOrders", "status: PENDING_PAYMENT").await, [4, 2, 1]);
    let from = &orders[1]["createdAt"];
    let before = &orders[4]["createdAt"];
    let between = format!("createdFrom: {from}, createdBefore: {before}");
    assert_eq!(list(&admin, "allOrders", &between).await, [3, 2, 1]);
}

#[tokio::test]
async fn a_customer_cannot_lengthen_a_timeline_without_end() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    let set_address =
        async || act(&customer, "orderShippingAddressSet", order.id(), &address_in("CN")).await;

    for _ in 0..100 {
        set_address().await.accepted();
    }

    assert_eq!(set_address().await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    act(&admin, "orderExtend", order.id(), "seconds: 1").await.accepted();
}

#[tokio::test]
async fn an_extension_that_is_repeated_with_its_key_moves_the_deadline_once() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    let other = app.customer().place_order(&[("MUG", 1)]).await;
    let extend = async |order: &Value, seconds: u32, key: &str| {
        let arguments = format!("seconds: {seconds}, idempotencyKey: {key:?}");
        act(&admin, "orderExtend", order.id(), &arguments).await
    };

    assert_eq!(extend(&order, 0, "key").await.user_error_codes(), ["INVALID_INPUT"]);
    let answers = in_parallel((0..8).map(|_| extend(&order, 60, "key"))).await;
    for reuse in [extend(&order, 61, "key").await, extend(&other, 60, "key").await] {
        assert_eq!(reuse.user_error_codes(), ["IDEMPOTENCY_KEY_REUSED"]);
    }
    admin.order_cancel(order.id()).await.accepted();
    extend(&order, 60, "key").await.accepted();

    assert_ne!(answers[0].clone().accepted()["order"]["expiresAt"], order["expiresAt"]);
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_eq!(timeline(&admin, order.id()).await, ["CREATED", "EXTENDED", "CANCELLED"]);
}

#[tokio::test]
async fn an_address_needs_no_city_in_a_country_that_has_none() {
    let (app, _) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 1)]).await;
    let check_out_to = async |country: &str| {
        let address = json!({ "name": "A", "lines": ["B"], "city": " ", "countryCode": country });
        customer
            .checkout_with(json!({ "idempotencyKey": country, "shippingAddress": address }))
            .await
    };

    let refused = check_out_to("DE").await;
    let placed = check_out_to("sg").await.accepted();

    assert_eq!(refused["userErrors"][0]["field"], json!(["input", "shippingAddress", "city"]));
    let order = customer.by_id("order", placed["order"].id(), "shippingAddress { city }").await;
    assert_eq!(order["shippingAddress"]["city"], "");
}
