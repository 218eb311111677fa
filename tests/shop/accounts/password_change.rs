//! Changing a password, and guessing one.

use super::{EMAIL, assert_unauthenticated};
use crate::support::*;

const NEW_PASSWORD: &str = "a newer password";

async fn change(client: &Client, current: &str, new: &str) -> Response {
    let document = "mutation($current: String!, $new: String!) {
        passwordChange(currentPassword: $current, newPassword: $new) { userErrors { code field } } }";
    client.send(document, json!({ "current": current, "new": new })).await
}

#[tokio::test]
async fn changing_a_password_ends_the_customers_other_sessions_and_nobody_elses() {
    let app = TestApp::start().await;
    let other_instance = app.start_instance().await;
    let laptop = app.password_customer(EMAIL).await;
    let neighbour = app.password_customer("neighbour@example.com").await;
    let phone = app.guest().on(&other_instance);
    phone.sign_in(EMAIL).await.accepted();
    let mut on_phone = phone.socket().await;

    for (current, new, code, field) in [
        ("not the password", NEW_PASSWORD, "INVALID_CREDENTIALS", "currentPassword"),
        (PASSWORD, "short", "INVALID_INPUT", "newPassword"),
    ] {
        let refused = change(&laptop, current, new).await.field();
        assert_eq!(refused["userErrors"], json!([{ "code": code, "field": [field] }]));
    }
    assert_eq!(phone.viewer().await["email"], EMAIL);

    change(&laptop, PASSWORD, NEW_PASSWORD).await.field().accepted();

    assert_unauthenticated(&phone, "another session").await;
    assert_eq!(on_phone.receive().await, Err(4403));
    assert_eq!(laptop.viewer().await["email"], EMAIL);
    assert!(neighbour.viewer().await.is_object());
    assert_eq!(app.guest().sign_in(EMAIL).await.user_error_codes(), ["INVALID_CREDENTIALS"]);
    app.guest().authenticate("signIn", EMAIL, NEW_PASSWORD).await.accepted();
}

#[tokio::test]
async fn a_sign_in_that_overlaps_a_change_of_password_gets_no_session() {
    let app = TestApp::start().await;
    app.password_customer(EMAIL).await;
    let changer = app.postgres().await;
    changer.batch_execute("BEGIN; UPDATE customers SET password_hash = 'another'").await.unwrap();

    let commit_meanwhile = async {
        app.until_blocked().await;
        changer.batch_execute("COMMIT").await.unwrap();
    };
    let thief = app.guest();
    let (signed_in, ()) = tokio::join!(thief.sign_in(EMAIL), commit_meanwhile);

    assert_eq!(signed_in.user_error_codes(), ["INVALID_CREDENTIALS"]);
    assert_eq!(app.count("SELECT count(*) FROM sessions").await, 1);
}

#[tokio::test]
async fn an_account_takes_ten_guesses_a_minute_through_either_mutation() {
    let app = TestApp::start().await;
    let address = "192.0.2.1";
    let customer = app.password_customer(EMAIL).await.at_address(address);
    let guest = app.guest().at_address(address);

    for _ in 0..5 {
        let at_sign_in = guest.authenticate("signIn", EMAIL, "guess").await;
        let at_change = change(&customer, "guess", NEW_PASSWORD).await.field();
        assert_eq!(
            [at_sign_in.user_error_codes(), at_change.user_error_codes()],
            [["INVALID_CREDENTIALS"]; 2]
        );
    }

    assert_eq!(change(&customer, PASSWORD, NEW_PASSWORD).await.error_code(), Some("RATE_LIMITED"));
}
