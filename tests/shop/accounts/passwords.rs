//! Password accounts and their sessions.

use chrono::{DateTime, Utc};
use redis::AsyncTypedCommands;

use super::{EMAIL, assert_unauthenticated};
use crate::support::*;

#[tokio::test]
async fn each_sign_in_opens_a_new_session_of_thirty_days_whatever_the_case_of_the_email() {
    let app = TestApp::start().await;
    let laptop = app.guest();
    let phone = app.guest();
    assert_eq!(laptop.viewer().await, Value::Null);

    let signed_up = laptop.sign_up("Shopper@Example.com").await.accepted();
    let signed_in = phone.sign_in("SHOPPER@example.COM").await.accepted();

    assert_eq!(signed_up["customer"]["email"], EMAIL);
    assert_eq!(phone.viewer().await, signed_up["customer"]);
    assert_ne!(laptop.bearer(), phone.bearer());
    let expiry: DateTime<Utc> = signed_in["accessTokenExpiresAt"].text().parse().unwrap();
    assert_eq!((expiry - Utc::now()).num_hours(), 30 * 24 - 1);
}

#[tokio::test]
async fn parallel_sign_ups_with_one_email_make_one_account() {
    let app = TestApp::start().await;
    let guests = [(); 4].map(|()| app.guest());

    let answers = in_parallel(guests.iter().map(|guest| guest.sign_up(EMAIL))).await;

    let codes: Vec<_> = answers.iter().flat_map(Json::user_error_codes).collect();
    assert_eq!(codes, ["EMAIL_TAKEN"; 3]);
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 1);
}

#[tokio::test]
async fn sign_up_names_the_field_at_fault_and_counts_characters_rather_than_bytes() {
    let app = TestApp::start().await;
    let long_email = format!("{}@example.com", "a".repeat(300));

    for (email, password, field) in [
        ("no-at-sign", PASSWORD, "email"),
        ("nul\0@example.com", PASSWORD, "email"),
        (&long_email, PASSWORD, "email"),
        (EMAIL, &"密".repeat(7), "password"),
        (EMAIL, &"x".repeat(257), "password"),
    ] {
        let answer = app.guest().authenticate("signUp", email, password).await;
        assert_eq!(answer.user_error_codes(), ["INVALID_INPUT"], "{email} {password}");
        assert_eq!(answer["userErrors"][0]["field"], json!([field]));
    }
    assert_eq!(app.count("SELECT count(*) FROM customers").await, 0);

    let longest = "密".repeat(256);
    for mutation in ["signUp", "signIn"] {
        app.guest().authenticate(mutation, EMAIL, &longest).await.accepted();
    }
}

#[tokio::test]
async fn a_wrong_password_and_an_unknown_email_get_the_same_answer() {
    let app = TestApp::start().await;
    app.password_customer(EMAIL).await;

    let wrong = app.guest().authenticate("signIn", EMAIL, "another password").await;

    assert_eq!(wrong.user_error_codes(), ["INVALID_CREDENTIALS"]);
    assert_eq!(wrong["accessToken"], Value::Null);
    for email in ["nobody@example.com", "nul\0@example.com", ""] {
        assert_eq!(app.guest().sign_in(email).await, wrong);
    }
}

#[tokio::test]
async fn signing_out_ends_that_session_on_every_instance_and_socket_and_no_other() {
    let app = TestApp::start().await;
    let other_instance = app.start_instance().await;
    let laptop = app.password_customer(EMAIL).await;
    let phone = app.guest();
    phone.sign_in(EMAIL).await.accepted();
    let copy = app.guest().with_bearer(&laptop.bearer().unwrap()).on(&other_instance);
    let mut updates = copy.subscribe("subscription { cartUpdated { version } }", json!({})).await;
    updates.next().await.unwrap();

    laptop.sign_out().await;

    assert_unauthenticated(&copy, "a copy of the token").await;
    assert_eq!(updates.socket.receive().await, Err(4403));
    assert_eq!(phone.viewer().await["email"], EMAIL);
}

#[tokio::test]
async fn a_sign_in_past_the_most_sessions_ends_the_oldest() {
    let app = TestApp::start().await;
    let oldest = app.password_customer(EMAIL).await;
    let neighbour = app.password_customer("neighbour@example.com").await;
    let oldest_of_staff = app.dashboard().await;
    app.run_sql(&format!(
        "UPDATE sessions SET expires_at = now() + interval '1 hour';
         UPDATE admin_sessions SET expires_at = now() + interval '1 hour';
         INSERT INTO sessions (token_hash, customer_id, expires_at)
         SELECT number, id, now() + interval '1 day'
         FROM customers, generate_series(2, 100) AS number WHERE email = '{EMAIL}';
         INSERT INTO admin_sessions (token_hash, email, expires_at)
         SELECT number, '{ADMIN}', now() + interval '1 day' FROM generate_series(2, 20) AS number"
    ))
    .await;

    let newest = app.guest();
    newest.sign_in(EMAIL).await.accepted();
    app.signed_in_as(ADMIN).await;

    assert_unauthenticated(&oldest, "the oldest session").await;
    assert!(newest.viewer().await.is_object() && neighbour.viewer().await.is_object());
    assert_eq!(app.count("SELECT count(*) FROM sessions").await, 100 + 1);
    assert_eq!(oldest_of_staff.open("/admin").await.path, "/admin/login");
    assert_eq!(app.count("SELECT count(*) FROM admin_sessions").await, 20);
}

#[tokio::test]
async fn a_session_outlives_redis_and_the_instance_but_not_its_expiry() {
    let app = TestApp::start().await;
    let customer = app.password_customer(EMAIL).await;
    let [key] = &app.redis_keys("v1:cache:{session:*").await[..] else { panic!("not one entry") };
    assert!((1..=30).contains(&app.redis().await.ttl(key).await.unwrap().raw()));
    app.flush_redis().await;
    app.instance.restart().await;
    assert_eq!(customer.viewer().await["email"], EMAIL);

    let expire = "UPDATE sessions SET expires_at = now() - interval '1 second'";
    app.run_sql(expire).await;
    app.flush_redis().await;
    assert_unauthenticated(&customer, "an expired session").await;
}

#[tokio::test]
async fn no_password_or_token_is_stored_or_logged() {
    let app = TestApp::builder().set("RUST_LOG", "info,rushcart=trace").start().await;
    app.admin().await.create_product("MUG", "9.50", 10).await;
    let shopper = app.guest();
    shopper.fill_cart(&[("MUG", 1)]).await;
    shopper.sign_up(EMAIL).await.accepted();

    // Without this setting, the view that keeps older releases out refuses to be read.
    let dump = "SELECT schema_to_xml('public', true, false, '')::text
                FROM set_config('rushcart.checks_migrations', 'on', true)";
    let database: String = app.postgres().await.query_one(dump, &[]).await.unwrap().get(0);
    let keys = app.redis_keys("*").await;
    let everything = [database, keys.concat(), app.instance.log()].concat();

    assert!(everything.contains("$argon2id$"));
    let session = shopper.bearer().unwrap();
    let guest = shopper.guest_token().unwrap();
    for secret in [PASSWORD, &session, &guest, app.api_key().await] {
        assert!(!everything.contains(secret), "found {secret}");
    }
}

#[tokio::test]
async fn an_invisible_character_makes_no_second_account_and_a_slip_makes_none() {
    let app = TestApp::start().await;
    let account = app.password_customer(EMAIL).await;
    let pasted = format!("{EMAIL}\u{200b}");

    assert_eq!(app.guest().sign_up(&pasted).await.user_error_codes(), ["EMAIL_TAKEN"]);
    assert_eq!(app.guest().sign_in(&pasted).await["customer"], account.viewer().await);
    for email in ["a@example,com", "a@@example.com"] {
        assert_eq!(app.guest().sign_up(email).await.user_error_codes(), ["INVALID_INPUT"]);
    }
}

#[tokio::test]
async fn a_socket_closes_although_the_news_of_its_sign_out_was_lost() {
    let app = TestApp::start().await;
    let customer = app.password_customer(EMAIL).await;
    let mut updates =
        customer.subscribe("subscription { cartUpdated { version } }", json!({})).await;
    updates.next().await.unwrap();

    app.run_sql("DELETE FROM sessions").await;
    app.flush_redis().await;

    assert_eq!(updates.socket.receive().await, Err(4403));
}
