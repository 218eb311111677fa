//! Guests who typed a customer's email, and who may be somebody else.

use super::*;
use crate::{audit::assert_clean, guest_checkout::ON, orders::shop_with_mugs};

/// An account and two guests, all with Ann's email. Each guest has a cancelled order.
struct OneEmail {
    app: TestApp,
    admin: Client,
    account: String,
    guests: Vec<String>,
}

impl OneEmail {
    async fn start() -> Self {
        let (app, admin) = shop_with_mugs(&[ON]).await;
        let account = app.password_customer(ANNS_EMAIL).await.viewer().await.id().into();
        let mut guests = Vec::new();
        for _ in 0..2 {
            let order = order_with_address(&app.guest()).await;
            admin.order_cancel(&order).await.accepted();
            guests.push(customer_of(&admin, &order).await);
        }
        Self { app, admin, account, guests }
    }

    /// The ids that `customers` finds by the email, with these further arguments.
    async fn found(&self, arguments: &str) -> Vec<String> {
        let find = format!("{{ customers(email: {ANNS_EMAIL:?}, {arguments}) {{ id }} }}");
        ids(&self.admin.call(&find, json!({})).await)
    }
}

fn ids(customers: &Value) -> Vec<String> {
    customers.list().iter().map(|customer| customer.id().into()).collect()
}

#[tokio::test]
async fn an_export_has_only_the_named_customer_and_the_named_guests() {
    let shop = OneEmail::start().await;
    let OneEmail { admin, account, guests, .. } = &shop;
    assert_eq!(shop.found("guestsOnly: true").await, [&*guests[1], &*guests[0]]);
    assert_eq!(shop.found("first: 1").await, [&**account]);

    let alone = export(admin, account).await;
    let with_one = export_with(admin, account, &[&guests[1], &guests[1]]).await;
    let of_a_guest = export_with(admin, &guests[0], &[&guests[0]]).await;

    assert_eq!(ids(&alone["customers"]), [&**account]);
    assert!(!alone.to_string().contains(ANNS_STREET));
    assert_eq!(ids(&with_one["customers"]), [&**account, &*guests[1]]);
    assert_eq!(with_one["orders"].list().len(), 1);
    assert_eq!(ids(&of_a_guest["customers"]), [&*guests[0]]);
}

#[tokio::test]
async fn an_erasure_spares_a_guest_who_is_not_named_and_their_dead_letter() {
    let shop = OneEmail::start().await;
    let OneEmail { app, admin, account, guests } = &shop;
    let garbled = json!({ "customer": guests[1], "email": ANNS_EMAIL });
    app.run_sql(&format!(
        "INSERT INTO outbox (route, is_event, body) VALUES ('merges', false, '{garbled}')"
    ))
    .await;
    let dead_letters = async || app.count("SELECT count(*) FROM dead_letters").await;
    eventually_eq(dead_letters, 1).await;

    erase_with(admin, account, &[&guests[0]]).await.accepted();

    assert_eq!(shop.found("").await, [&*guests[1]]);
    assert_eq!(export(admin, &guests[1]).await["orders"][0]["shippingAddress"]["name"], ANNS_NAME);
    assert_eq!(dead_letters().await, 1);
    app.run_sql("DELETE FROM dead_letters").await;
    assert_clean(app).await;
}

#[tokio::test]
async fn with_guests_takes_nothing_but_guests() {
    let shop = OneEmail::start().await;
    let OneEmail { admin, account, guests, .. } = &shop;

    for (named, code, field) in [
        (vec![&*guests[1], account], "INVALID_INPUT", json!(["withGuests", "1"])),
        (vec!["nobody"], "NOT_FOUND", json!(["withGuests", "0"])),
        (vec![&*guests[1]; 1_001], "LIMIT_EXCEEDED", json!(["withGuests"])),
    ] {
        let refused = erase_with(admin, &guests[0], &named).await;
        assert_eq!(refused.user_error_codes(), [code]);
        assert_eq!(refused["userErrors"][0]["field"], field);
        let refused = admin.send(EXPORT, json!({ "id": guests[0], "guests": named })).await;
        assert_eq!(refused.error_code(), Some("BAD_REQUEST"));
    }
    assert_eq!(shop.found("").await.len(), 3);
}

#[tokio::test]
async fn the_dashboard_lists_all_who_have_the_email_and_covers_those_who_are_ticked() {
    let shop = OneEmail::start().await;
    let OneEmail { app, account, guests, .. } = &shop;
    let dashboard = app.dashboard().await;
    let path = |id: &str, action: &str| format!("/admin/customers/{id}/{action}");
    let first_box = format!("guest.{}", guests[0]);
    let tick = [(first_box.as_str(), "on")];

    let of_a_guest = dashboard.open(&path(&guests[0], "erase")).await;
    assert!(of_a_guest.text(".dialog .quiet").starts_with("This guest's email and address go"));
    assert_eq!(of_a_guest.texts(".links h2"), ["What stays"]);
    assert_eq!(of_a_guest.attributes(".links a", "href"), [format!("/admin/customers/{account}")]);
    assert_eq!(of_a_guest.texts(".tick").len(), 1);
    let form = dashboard.open(&path(account, "erase")).await;
    assert_eq!(form.texts(".tick").len(), 2);
    assert!(form.text(".tick").contains(ANNS_STREET) && form.texts("[checked]").is_empty());

    let file = dashboard.fill_in(&path(account, "export"), &tick).await.body;
    let file: Value = serde_json::from_str(&file).unwrap();
    assert_eq!(ids(&file["customers"]), [&**account, &*guests[0]]);

    let erased = dashboard.submit(&form, "form.dialog", &tick).await;
    assert_eq!(erased.text("#notice"), "Erased the customer and 1 guest. This is what remains.");
    assert_eq!(shop.found("").await, [&*guests[1]]);
}

#[tokio::test]
async fn a_guest_with_an_unpaid_order_is_named_and_blocks_an_erasure_only_if_ticked() {
    let shop = OneEmail::start().await;
    let unpaid = order_with_address(&shop.app.guest()).await;
    let their_box = format!("guest.{}", customer_of(&shop.admin, &unpaid).await);
    let dashboard = shop.app.dashboard().await;
    let form = dashboard.open(&format!("/admin/customers/{}/erase", shop.account)).await;
    assert_eq!(form.attributes(".links a", "href"), [format!("/admin/orders/{unpaid}")]);

    let refused = dashboard.submit(&form, "form.dialog", &[(&their_box, "on")]).await;
    assert!(refused.text(".problems").starts_with("Order 100003 is unpaid"));

    let erased = dashboard.submit(&refused, "form.dialog", &[(&their_box, "")]).await;
    assert_eq!(erased.text("#notice"), "Erased the customer. This is what remains.");
}
