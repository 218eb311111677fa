//! Customers whom the shop signs in itself, with HS256 tokens. Tokens that are checked
//! against published keys are tested in `tests/clients/jwks.test.js`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::Utc;
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::{EMAIL, assert_unauthenticated, rejection};
use crate::support::*;

fn in_an_hour() -> i64 {
    Utc::now().timestamp() + 3600
}

#[tokio::test]
async fn a_customer_is_known_by_issuer_and_subject_and_never_by_email() {
    let app = TestApp::start().await;
    let with_password = app.password_customer(EMAIL).await.viewer().await;
    let id_of = async |issuer: &str, subject: &str| {
        let claims = json!({ "iss": issuer, "sub": subject, "email": EMAIL, "exp": in_an_hour() });
        app.guest().with_bearer(&jwt(&claims)).viewer().await["id"].take()
    };

    let id = id_of("shop", "42").await;

    assert_eq!(id_of("shop", "42").await, id);
    assert_ne!(id_of("shop", "43").await, id);
    assert_ne!(id_of("shop4", "2").await, id);
    assert_ne!(with_password["id"], id);

    for (claim, email) in [(json!(["none", EMAIL]), json!(EMAIL)), (json!(false), Value::Null)] {
        let claims = json!({ "sub": unique("customer"), "email": claim, "exp": in_an_hour() });
        assert_eq!(app.guest().with_bearer(&jwt(&claims)).viewer().await["email"], email);
    }
}

#[tokio::test]
async fn a_bad_token_is_refused_and_never_taken_for_a_guest() {
    let app = TestApp::start().await;
    let now = Utc::now().timestamp();
    let exp = in_an_hour();
    let good = json!({ "sub": "42", "exp": exp });
    let signed = |algorithm, secret: &str| {
        let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
        jsonwebtoken::encode(&Header::new(algorithm), &good, &key).unwrap()
    };
    let part = |json: &Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());

    for (case, token) in [
        ("not a JWT", "hello".to_owned()),
        ("expired", jwt(&json!({ "sub": "42", "exp": now - 5 }))),
        ("not valid yet", jwt(&json!({ "sub": "42", "exp": exp, "nbf": exp - 5 }))),
        ("no exp", jwt(&json!({ "sub": "42" }))),
        ("no sub", jwt(&json!({ "exp": exp }))),
        ("empty sub", jwt(&json!({ "sub": "", "exp": exp }))),
        ("NUL in sub", jwt(&json!({ "sub": "4\0", "exp": exp }))),
        ("other secret", signed(Algorithm::HS256, &JWT_SECRET.to_uppercase())),
        ("other algorithm", signed(Algorithm::HS384, JWT_SECRET)),
        ("unsigned", format!("{}.{}.", part(&json!({ "alg": "none" })), part(&good))),
    ] {
        assert_unauthenticated(&app.guest().with_bearer(&token), case).await;
    }
    let from_a_fast_clock = jwt(&json!({ "sub": "42", "exp": exp, "nbf": now + 30 }));
    assert_eq!(rejection(&app.guest().with_bearer(&from_a_fast_clock)).await, None);
}

#[tokio::test]
async fn issuer_and_audience_are_required_once_set_unless_a_listed_client_stands_in() {
    let app = TestApp::builder()
        .set("RUSHCART_JWT_ISSUER", "shop")
        .set("RUSHCART_JWT_AUDIENCE", "rushcart")
        .start()
        .await;
    let caller = |mut claims: Value| {
        claims["sub"] = "42".into();
        claims["exp"] = in_an_hour().into();
        app.guest().with_bearer(&jwt(&claims))
    };

    for claims in [
        json!({ "iss": "shop" }),
        json!({ "aud": "rushcart" }),
        json!({ "iss": "other", "aud": "rushcart" }),
        json!({ "iss": "shop", "aud": "other" }),
    ] {
        assert_unauthenticated(&caller(claims.clone()), &claims.to_string()).await;
    }
    let good = caller(json!({ "iss": "shop", "aud": ["other", "rushcart"] }));
    assert_eq!(rejection(&good).await, None);

    let clients = [("RUSHCART_JWT_CLIENTS", "app, https://shop.example")];
    let instance = app.start_instance_with(&clients).await;
    for (claims, is_accepted) in [
        (json!({ "iss": "shop", "aud": "rushcart", "azp": "other" }), true),
        (json!({ "iss": "shop", "client_id": "app" }), true),
        (json!({ "iss": "shop", "azp": "https://shop.example" }), true),
        (json!({ "iss": "shop" }), false),
        (json!({ "iss": "shop", "client_id": "other" }), false),
        (json!({ "iss": "other", "client_id": "app" }), false),
        (json!({ "iss": "shop", "aud": "other", "client_id": "app" }), false),
        (json!({ "iss": "shop", "aud": 7 }), false),
        (json!({ "iss": "shop", "aud": null }), false),
    ] {
        let rejection = rejection(&caller(claims.clone()).on(&instance)).await;
        assert_eq!(rejection.is_none(), is_accepted, "{claims}");
    }
}

#[tokio::test]
async fn a_shop_with_its_own_tokens_offers_no_passwords_unless_it_asks() {
    let app = TestApp::builder().unset("RUSHCART_PASSWORD_ACCOUNTS").start().await;

    for mutation in ["signUp", "signIn"] {
        let document = format!(
            r#"mutation {{ {mutation}(email: "{EMAIL}", password: "{PASSWORD}") {{ accessToken }} }}"#
        );
        let response = app.guest().send(&document, json!({})).await;
        assert_eq!(response.error_code(), Some("FORBIDDEN"));
    }
}

#[tokio::test]
async fn a_shop_without_a_jwt_secret_takes_no_jwt() {
    let app = TestApp::builder().unset("RUSHCART_JWT_SECRET").start().await;

    assert_unauthenticated(&app.customer(), "a JWT").await;
}

#[tokio::test]
async fn a_jwks_url_needs_an_issuer_an_audience_and_no_secret() {
    let shop = TestApp::builder().without_instance().await;
    let serve = |claims: &[(&str, &str)]| {
        let mut command = shop.command(&["serve", "--jwks-url", "http://127.0.0.1:0/keys"]);
        command.envs(claims.iter().copied());
        command
    };
    let claims = [("RUSHCART_JWT_ISSUER", "shop"), ("RUSHCART_JWT_AUDIENCE", "rushcart")];

    for (process, named) in [
        (Process::spawn(serve(&claims[..1]).env_remove("RUSHCART_JWT_SECRET")), claims[1].0),
        (Process::spawn(serve(&claims[1..]).env_remove("RUSHCART_JWT_SECRET")), claims[0].0),
        (Process::spawn(&mut serve(&claims)), "RUSHCART_JWT_SECRET"),
    ] {
        let message = process.output().await.failure();
        assert!(message.contains(named) && message.lines().count() == 1, "{message}");
    }
}

#[tokio::test]
async fn a_token_that_has_been_in_use_stops_working_when_it_expires() {
    let app = TestApp::start().await;
    let token = jwt(&json!({ "sub": "brief", "exp": chrono::Utc::now().timestamp() + 4 }));
    let customer = app.guest().with_bearer(&token);
    let is_refused =
        async || customer.send("{ viewer { id } }", json!({})).await.error_code().is_some();

    assert!(!is_refused().await);
    eventually("the token to be refused", is_refused).await;
}
