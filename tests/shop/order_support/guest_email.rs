//! Correcting a guest's email, and all that hangs on it.

use super::{ANN, NOTHING, Placed, SET_EMAIL, found, start};
use crate::audit::assert_clean;
use crate::personal_data::traces::traces;
use crate::support::*;

const RIGHT: &str = "ann@müller.example";
const CLAIM: &str =
    "mutation($token: String!) { orderClaim(orderToken: $token) { userErrors { code } } }";

async fn set(admin: &Client, order: &Placed, email: &str) -> Value {
    admin.call(SET_EMAIL, json!({ "id": order.id, "email": email })).await
}

async fn customers_with(admin: &Client, email: &str) -> Value {
    let query = "query($email: String) { customers(email: $email) { id } }";
    admin.call(query, json!({ "email": email })).await
}

#[tokio::test]
async fn the_order_its_guest_the_search_and_the_shop_get_the_new_email_and_no_other_order_does() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    let namesake = ANN.orders_as_guest(&app).await;
    let holder = order.holder(&app);
    holder.order_pay_sandbox(&order.id).await.accepted();

    let corrected = set(&admin, &order, " Ann@XN--MLLER-KVA.example").await.accepted();

    let detail = format!("from {} to {RIGHT}", ANN.email);
    let shown = &corrected["order"];
    assert_eq!(shown["customer"], json!({ "id": order.customer_id, "email": RIGHT }));
    assert_eq!(shown["version"], 3);
    assert_eq!(shown["timeline"][2], json!({ "event": "EMAIL_SET", "detail": detail }));
    assert_eq!(set(&admin, &order, RIGHT).await, corrected, "a repeat changes nothing");

    let seen = holder.by_id("order", &order.id, "customer { email }").await;
    assert_eq!(seen["customer"]["email"], RIGHT);
    assert_eq!(customers_with(&admin, RIGHT).await, json!([{ "id": order.customer_id }]));
    for (text, expected) in
        [(RIGHT, &order), ("muller.example", &order), (ANN.email, &namesake), ("quill", &namesake)]
    {
        assert_eq!(found(&admin, text).await, [&*expected.id], "{text}");
    }
    let told = format!(
        "SELECT count(*) FROM events WHERE event_type = 'order.updated'
             AND body::jsonb #>> '{{data,order,customer,email}}' = '{RIGHT}'"
    );
    assert_eq!(app.count(&told).await, 1);
    assert_eq!(
        app.count("SELECT count(*) FROM audit_log WHERE action = 'ORDER_EMAIL_SET'").await,
        1
    );
    assert_clean(&app).await;
}

#[tokio::test]
async fn an_accounts_email_links_nothing_and_a_claim_keeps_the_corrected_one() {
    let (app, admin) = start().await;
    let account = app.password_customer(RIGHT).await;
    let order = ANN.orders_as_guest(&app).await;

    set(&admin, &order, RIGHT).await.accepted();

    assert_eq!(account.order(&order.id).await, Value::Null);
    app.customer().call(CLAIM, json!({ "token": order.token })).await.accepted();
    assert_eq!(found(&admin, RIGHT).await, [&*order.id]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_bad_email_and_any_order_but_a_guests_are_refused() {
    let (app, admin) = start().await;
    let guests = ANN.orders_as_guest(&app).await;
    for email in ["", "ann", "ann@example,com", "ann@a.example\nBcc: b@b.example"] {
        let refused = set(&admin, &guests, email).await;
        assert_eq!(refused["userErrors"], json!([{ "code": "INVALID_INPUT", "field": ["email"] }]));
    }
    let unknown = admin.call(SET_EMAIL, json!({ "id": "nothing", "email": RIGHT })).await;
    assert_eq!(unknown.user_error_codes(), ["NOT_FOUND"]);

    let claimed = ANN.orders_as_guest(&app).await;
    app.customer().call(CLAIM, json!({ "token": claimed.token })).await.accepted();
    let erased = ANN.orders_as_guest(&app).await;
    erased.erase(&admin).await;
    let by_jwt = ANN.orders_as(&app.customer()).await;
    let by_password = ANN.orders_as(&app.password_customer("bo@shop.example").await).await;
    for order in [claimed, erased, by_jwt, by_password] {
        assert_eq!(set(&admin, &order, RIGHT).await.user_error_codes(), ["INVALID_STATE"]);
    }

    let earlier = format!(
        "INSERT INTO order_timeline (order_id, at, event)
         SELECT '{}', now(), 'EMAIL_SET' FROM generate_series(1, 100)",
        guests.id
    );
    app.run_sql(&earlier).await;
    assert_eq!(set(&admin, &guests, RIGHT).await.user_error_codes(), ["LIMIT_EXCEEDED"]);
    assert_eq!(found(&admin, RIGHT).await, NOTHING);
}

#[tokio::test]
async fn both_emails_are_hidden_by_scope_exported_and_erased() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    set(&admin, &order, RIGHT).await.accepted();

    let reader = app.dashboard_with("read").await;
    for path in [format!("/admin/orders/{}", order.id), "/admin/audit".into()] {
        let page = reader.open(&path).await.body;
        assert!(page.to_lowercase().contains("email set"), "{path}");
        assert!(!page.contains(RIGHT) && !page.contains(ANN.email), "{path}");
    }
    let exported = order.exported(&admin).await.to_string();
    assert!(exported.contains(RIGHT) && exported.contains(ANN.email));

    order.erase(&admin).await;

    assert_eq!(Vec::from_iter(traces(&app, &[RIGHT, "quill", "featherstone"]).await), NOTHING);
}
