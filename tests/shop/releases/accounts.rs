//! The emails, passwords and order tokens of a release, which stored them by laxer rules.

use argon2::{Argon2, PasswordHasher};

use super::fixture::Fixture;
use super::upgraded::Upgraded;
use crate::support::*;

/// Upgrades a shop of 0.2 that also has these accounts, each with the password as it was typed.
async fn with_accounts(emails: &[&str], password: &str) -> Upgraded {
    let fixture = Fixture::of("0.2");
    let shop = fixture.restore_all().await;
    let hash = Argon2::default().hash_password(password.as_bytes()).unwrap();
    for email in emails {
        shop.run_sql(&format!(
            "INSERT INTO customers (id, email, password_hash) VALUES (gen_random_uuid(), '{email}', '{hash}');
             INSERT INTO admins (email, password_hash, scopes) VALUES ('{email}', '{hash}', '{{read}}')"
        ))
        .await;
    }
    Upgraded::start(fixture, shop, &[]).await
}

#[tokio::test]
async fn every_stored_email_signs_in_and_the_exact_spelling_wins() {
    let stored = [
        "jo@xn--bcher-kva.example",
        "al@bu\u{308}cher.example",
        "al@bücher.example",
        "mira@example。com",
        "a@b",
    ];
    let shop = with_accounts(&stored, PASSWORD).await;
    let respelled = [
        ("jo@bücher.example", stored[0]),
        ("al@xn--bcher-kva.example", stored[2]),
        ("mira@example.com", stored[3]),
    ];

    for (typed, account) in stored.map(|email| (email, email)).into_iter().chain(respelled) {
        assert_eq!(shop.new_guest().sign_in(typed).await["customer"]["email"], account, "{typed}");
    }
    for (typed, _) in respelled {
        assert_eq!(shop.new_guest().sign_up(typed).await.user_error_codes(), ["EMAIL_TAKEN"]);
        let login = shop.run_with_input(&["admin", "create", typed], PASSWORD).await;
        assert!(login.stderr.contains("is already an admin"), "{login:?}");
    }
    let find = r#"{ customers(email: "al@xn--bcher-kva.example") { id } }"#;
    assert_eq!(shop.caller("admin").call(find, json!({})).await.list().len(), 2);
    let sign_in = shop.new_guest().request(reqwest::Method::POST, "/admin/login");
    let sign_in = sign_in.form(&[("email", "jo@bücher.example"), ("password", PASSWORD)]);
    assert_eq!(sign_in.send().await.unwrap().status(), 303);
}

#[tokio::test]
async fn a_password_that_was_hashed_decomposed_signs_in_from_any_device() {
    let decomposed = "cre\u{300}me bru\u{302}le\u{301}e";
    let shop = with_accounts(&["jo@example.com"], decomposed).await;

    for typed in [decomposed, "crème brûlée"] {
        shop.new_guest().authenticate("signIn", "jo@example.com", typed).await.accepted();
    }
}

#[tokio::test]
async fn an_order_token_of_a_release_ends_ninety_days_after_its_checkout() {
    for (days, code) in [(89, None), (91, Some("UNAUTHENTICATED"))] {
        let fixture = Fixture::stopped_for("0.2", chrono::TimeDelta::days(days));
        let shop = fixture.restore_postgres().await;
        let shop = Upgraded::start(fixture, shop, &[]).await;

        let holder = shop.caller("holder of guest buyer's order");
        assert_eq!(holder.send("{ serverTime }", json!({})).await.error_code(), code, "{days}");
    }
}
