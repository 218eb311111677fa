//! A code on a cart: what it takes off, why it may not apply, and what guessing one costs.

use super::*;
use crate::orders::faults;

fn line_discounts(cart: &Value) -> Vec<&str> {
    cart["lines"].list().iter().map(|line| line["discount"]["amount"].text()).collect()
}

#[tokio::test]
async fn a_discount_is_shared_among_the_selected_lines_and_leaves_the_subtotal_alone() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "FIVE", "amounts": amounts(&["5 USD"]) })).await;

    for shopper in [app.guest(), app.customer()] {
        shopper.fill_cart(&[("MUG", 1), ("TEA", 1)]).await;
        let cart = set_code(&shopper, "  five ").await;
        assert_eq!(cart["discountCode"], json!({ "code": "FIVE", "problem": null }));
        let sums = ["subtotal", "discount", "total"].map(|sum| cart[sum]["amount"].text());
        assert_eq!(sums, ["13.50", "5.00", "8.50"]);
        assert_eq!(line_discounts(&cart), ["3.52", "1.48"]);
        assert_eq!(cart["lines"][0]["total"]["amount"], "9.50");

        shopper.change_cart(r#"cartLinesUpdate(lines: [{ sku: "MUG", selected: false }])"#).await;
        assert_eq!(line_discounts(&priced_cart(&shopper).await), ["0.00", "4.00"]);

        let plain = try_code(&shopper, None).await.field().accepted()["cart"].take();
        assert!(plain["discountCode"].is_null());
        assert_eq!(plain["total"]["amount"], "4.00");
    }
}

#[tokio::test]
async fn a_percentage_is_rounded_half_up_in_each_currency() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "OFF", "percent": "15" })).await;
    let shopper = app.guest();
    mug_with_code(&shopper, "OFF").await;

    for (currency, discount) in [("JPY", "218"), ("KWD", "0.443"), ("USD", "1.43")] {
        switch_currency(&shopper, currency).await;
        let cart = priced_cart(&shopper).await;
        assert_eq!([&cart["currencyCode"], &cart["discount"]["amount"]], [currency, discount]);
    }
}

#[tokio::test]
async fn a_code_with_a_problem_stays_on_the_cart_and_stops_its_checkout() {
    let (app, admin) = shop().await;
    let cases = [
        (json!({ "endsAt": seconds_from_now(-60) }), "ENDED"),
        (json!({ "maxUsesPerCustomer": 1 }), "SIGN_IN_REQUIRED"),
        // The whole cart would reach this minimum, and its eligible line does not.
        (json!({ "skus": ["TEA"], "minimumSubtotals": amounts(&["4.01 USD"]) }), "BELOW_MINIMUM"),
        (json!({ "skus": ["POT"] }), "NO_ELIGIBLE_LINES"),
        (json!({ "minimumSubtotals": amounts(&["1 EUR"]) }), "WRONG_CURRENCY"),
        (json!({ "percent": null, "amounts": amounts(&["1 EUR"]) }), "WRONG_CURRENCY"),
    ];
    let guest = app.guest();
    guest.fill_cart(&[("MUG", 1), ("TEA", 1)]).await;

    for (mut terms, problem) in cases {
        let mut code = json!({ "code": unique("code"), "percent": "10" });
        code.as_object_mut().unwrap().append(terms.as_object_mut().unwrap());
        let code = save(&admin, code).await;

        let cart = set_code(&guest, code["code"].text()).await;
        let checkout = json!({ "idempotencyKey": "key", "email": "guest@example.com" });

        assert_eq!(cart["discountCode"]["problem"], problem);
        assert_eq!(cart["total"]["amount"], "13.50");
        let refused = guest.checkout_with(checkout).await;
        assert_eq!(refused.user_error_codes(), ["DISCOUNT_NOT_APPLICABLE"], "{problem}");
    }
    assert_eq!(app.count("SELECT count(*) FROM orders").await, 0);
}

#[tokio::test]
async fn a_code_that_is_switched_off_ends_on_the_carts_of_every_instance() {
    let (app, admin) = shop().await;
    let second = app.instance.start_twin().await;
    save(&admin, json!({ "code": "OFF", "percent": "10" })).await;
    let shopper = app.customer().on(&second);
    mug_with_code(&shopper, "OFF").await;

    save(&admin, json!({ "code": "OFF", "active": false })).await;

    assert_eq!(shopper.checkout().await.user_error_codes(), ["DISCOUNT_NOT_APPLICABLE"]);
    eventually_eq(async || problem_of(&shopper).await, "ENDED").await;
}

#[tokio::test]
async fn unknown_inactive_and_future_codes_get_the_same_answer_and_leave_the_cart_alone() {
    let (app, admin) = shop().await;
    let codes = json!([
        { "code": "GOOD", "percent": "10" },
        { "code": "OFF", "percent": "10", "active": false },
        { "code": "SOON", "percent": "10", "startsAt": seconds_from_now(3_600) },
    ]);
    upsert(&admin, codes).await.accepted();
    let shopper = app.customer();
    mug_with_code(&shopper, "GOOD").await;

    let unknown = try_code(&shopper, Some("UNKNOWN")).await.field();

    assert_eq!(faults(&unknown), ["NOT_FOUND code"]);
    assert_eq!(unknown["cart"]["discountCode"]["code"], "GOOD");
    for guess in ["OFF", "SOON", "", "A\0B", &"X".repeat(500)] {
        assert_eq!(try_code(&shopper, Some(guess)).await.field(), unknown, "{guess}");
    }
}

#[tokio::test]
async fn only_wrong_guesses_are_limited_and_then_a_right_one_is_refused_too() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "GOOD", "percent": "10" })).await;
    let guesser = app.customer();
    for _ in 0..12 {
        set_code(&guesser, "GOOD").await;
    }

    for guess in 0..10 {
        let answer = try_code(&guesser, Some(&format!("GUESS{guess}"))).await;
        assert_eq!(answer.field().user_error_codes(), ["NOT_FOUND"]);
    }

    for guess in ["GUESS", "GOOD"] {
        assert_eq!(try_code(&guesser, Some(guess)).await.error_code(), Some("RATE_LIMITED"));
    }
    try_code(&guesser, None).await.field().accepted();
    set_code(&app.customer(), "GOOD").await;
}

#[tokio::test]
async fn reading_a_cart_with_a_code_makes_no_query() {
    let (app, admin) = shop().await;
    save(&admin, json!({ "code": "ONCE", "percent": "10", "maxUsesPerCustomer": 1 })).await;
    let shopper = app.customer();
    mug_with_code(&shopper, "ONCE").await;
    let queries = async || {
        app.statements("discount_codes").await + app.statements("wanted.customer_id").await
    };
    let before = queries().await;

    for _ in 0..20 {
        assert_eq!(priced_cart(&shopper).await["discount"]["amount"], "0.95");
    }

    assert!(before > 0);
    assert_eq!(queries().await, before);
}
