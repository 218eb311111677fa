//! Finding a customer, and the file of their data.

use super::*;
use crate::{guest_checkout::ON, orders::shop_with_mugs};

#[tokio::test]
async fn an_email_finds_accounts_and_then_guests_and_a_subject_its_account() {
    let (app, admin) = shop_with_mugs(&[ON]).await;
    order_with_address(&ann(&app)).await;
    order_with_address(&app.guest()).await;
    app.password_customer("other@example.com").await;
    let query = "query($email: String, $subject: String) { customers(email: $email, subject: $subject) { email subject } }";
    let [account, guest] = [json!(ANNS_SUBJECT), Value::Null]
        .map(|sub| json!({ "email": ANNS_EMAIL, "subject": sub }));

    for (arguments, expected) in [
        (json!({ "email": " Ann.Q@Example.com\u{200b}" }), json!([account, guest])),
        (json!({ "subject": ANNS_SUBJECT }), json!([account])),
        (json!({ "email": "%@example.com", "subject": "\0" }), json!([])),
        (json!({ "email": "" }), json!([])),
    ] {
        assert_eq!(admin.call(query, arguments).await, expected);
    }
    assert_eq!(admin.send(query, json!({})).await.error_code(), Some("BAD_REQUEST"));
}

#[tokio::test]
async fn the_file_has_the_account_and_its_guest_orders_and_no_secret_and_is_logged() {
    let (app, admin) = shop_with_mugs(&[ON]).await;
    let customer = app.password_customer(ANNS_EMAIL).await;
    let guest = app.guest().at_address("192.0.2.1");
    let id = customer.viewer().await.id().to_owned();
    let orders = [order_with_address(&customer).await, order_with_address(&guest).await];
    app.customer().place_order(&[("MUG", 1)]).await;
    customer.fill_cart(&[("MUG", 2)]).await;
    guest.fill_cart(&[("MUG", 1)]).await;
    let merging = customer.with_guest_token(&guest.guest_token().unwrap());
    merging.call("mutation { cartMergeStart { __typename } }", json!({})).await;

    let file = export_with(&admin, &id, &[&customer_of(&admin, &orders[1]).await]).await;

    let each = |list: &str, field: &str| {
        Vec::from_iter(file[list].list().iter().map(|item| item[field].text()))
    };
    assert_eq!(each("customers", "kind"), ["PASSWORD_ACCOUNT", "GUEST"]);
    assert_eq!(each("orders", "id"), orders);
    assert_eq!(file["orders"][1]["shippingAddress"]["lines"], json!([ANNS_STREET]));
    assert_eq!(file["orders"][0]["timeline"][0]["event"], "CREATED");
    assert_eq!(each("events", "type"), ["order.created"; 2]);
    assert_eq!(file["events"][1]["data"]["order"].id(), orders[1]);
    assert_eq!(each("cart", "unitPrice"), vec!["9.50"]);
    assert_eq!(each("merges", "status"), vec!["OFFERED"]);
    assert_eq!(each("sessions", "expiresAt").len(), 1);
    assert_eq!(each("guestCheckouts", "network"), vec!["192.0.2.1"]);
    assert!(!file.to_string().contains("argon2"));

    assert_eq!(export(&admin, "nobody").await, Value::Null);
    assert_eq!(
        app.count("SELECT count(*) FROM audit_log WHERE action = 'CUSTOMER_EXPORTED'").await,
        2,
        "one entry for the account, and one for the guest"
    );
}

#[tokio::test]
async fn the_file_has_every_order_once_and_in_order_however_many_there_are() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let id = app.password_customer(ANNS_EMAIL).await.viewer().await.id().to_owned();
    assert_eq!(export(&admin, &id).await["orders"], json!([]));
    let attributes = json!([{ "key": "[", "value": "two\nlines {" }]);
    app.run_sql(&format!(
        "INSERT INTO orders (id, customer_id, status, units, subtotal, total, shipping_address,
                             attributes, created_at, expires_at, ended_at)
         SELECT gen_random_uuid(), '{id}', 'CANCELLED', 1, 950, 950, 'null', '{attributes}',
                now(), now(), now()
         FROM generate_series(1, 450)"
    ))
    .await;

    let file = export(&admin, &id).await;

    let number = |order: &Value| order["number"].text().parse::<i64>().unwrap();
    let numbers = Vec::from_iter(file["orders"].list().iter().map(number));
    assert_eq!(numbers, Vec::from_iter(numbers[0]..numbers[0] + 450));
    assert_eq!(file["orders"][449]["attributes"], attributes);
}
