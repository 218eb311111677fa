//! A guest cart's token and lifetime.

use chrono::{DateTime, Utc};
use redis::AsyncTypedCommands;

use crate::support::*;

#[tokio::test]
async fn only_a_write_creates_a_guest_cart_and_only_the_server_picks_its_token() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG"]).await;
    let guest = app.guest();

    guest.cart().await;
    guest.change_cart("cartClear").await.accepted();
    assert_eq!(
        guest.cart_lines_add(&[("POT", 1)]).await.user_error_codes(),
        ["PRODUCT_UNAVAILABLE"]
    );
    assert_eq!(guest.guest_token(), None);
    assert!(app.redis_keys("*guest-cart*").await.is_empty());

    let inventor = app.guest().with_guest_token("one-that-I-chose");
    assert_eq!(inventor.cart().await["guestToken"], Value::Null);
    assert_ne!(inventor.fill_cart(&[("MUG", 1)]).await["guestToken"].text(), "one-that-I-chose");

    let token = guest.fill_cart(&[("MUG", 2)]).await["guestToken"].take();
    assert_eq!(app.guest().with_guest_token(token.text()).cart().await["totalQuantity"], 2);
    assert!(app.redis_keys(&format!("*{}*", token.text())).await.is_empty());

    let beside_a_customer = app.customer().with_guest_token(token.text()).cart().await;
    assert_eq!(beside_a_customer.quantities(), []);
    assert!(beside_a_customer["guestToken"].is_null() && beside_a_customer["expiresAt"].is_null());
}

#[tokio::test]
async fn each_change_renews_a_guest_cart_and_an_untouched_one_expires() {
    let app = TestApp::start().await;
    app.admin().await.create_products(&["MUG"]).await;
    let guest = app.guest();
    let expiry = |cart: Value| cart["expiresAt"].text().parse::<DateTime<Utc>>().unwrap();
    let first = expiry(guest.fill_cart(&[("MUG", 1)]).await);
    assert_eq!((first - Utc::now()).num_hours(), 30 * 24 - 1);

    let mut redis = app.redis().await;
    let key = app.redis_keys("*guest-cart:*}").await.remove(0);
    redis.expire(&key, 3600).await.unwrap();
    guest.cart().await;
    assert!(redis.ttl(&key).await.unwrap().raw() <= 3600);
    assert!(expiry(guest.fill_cart(&[("MUG", 1)]).await) > first);
    assert!(redis.ttl(&key).await.unwrap().raw() > 29 * 24 * 3600);

    let forgetful = app.start_instance_with(&[("RUSHCART_GUEST_CART_TTL", "1s")]).await;
    let mut updates = guest.subscribe("subscription { cartUpdated { version } }", json!({})).await;
    assert_eq!(updates.next().await.unwrap()["version"], 2);
    let old_token = guest.on(&forgetful).fill_cart(&[("MUG", 1)]).await["guestToken"].take();
    updates.until(|cart| cart["version"] == 0).await;

    let next = guest.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(next.quantities(), [("MUG", 1)]);
    assert_ne!(next["guestToken"], old_token);
}
