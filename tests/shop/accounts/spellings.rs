//! Emails and passwords that look the same, and that devices send differently.

use super::EMAIL;
use crate::support::*;

const NORMAL: &str = "jö@bücher.example";
const OTHERS: [&str; 3] =
    ["jö@xn--bcher-kva.example", "jo\u{308}@bu\u{308}cher.example", "JÖ@Ｂücher。example"];

async fn found_by(admin: &Client, email: &str) -> Value {
    let find = "query($email: String) { customers(email: $email) { email } }";
    admin.call(find, json!({ "email": email })).await
}

#[tokio::test]
async fn all_spellings_of_an_email_are_one_account() {
    let app = TestApp::start().await;
    let admin = app.admin().await;

    let account = app.password_customer(OTHERS[0]).await.viewer().await;

    assert_eq!(account["email"], NORMAL);
    for email in OTHERS.into_iter().chain([NORMAL]) {
        assert_eq!(app.guest().sign_up(email).await.user_error_codes(), ["EMAIL_TAKEN"], "{email}");
        assert_eq!(app.guest().sign_in(email).await["customer"], account, "{email}");
        assert_eq!(found_by(&admin, email).await, json!([{ "email": NORMAL }]), "{email}");
    }
}

#[tokio::test]
async fn spelling_an_email_otherwise_gains_no_more_guesses() {
    let app = TestApp::start().await;
    let guesser = app.guest();
    for email in OTHERS.iter().cycle().take(10) {
        guesser.sign_in(email).await;
    }

    let guess =
        format!(r#"mutation {{ signIn(email: "{NORMAL}", password: "") {{ __typename }} }}"#);
    assert_eq!(guesser.send(&guess, json!({})).await.error_code(), Some("RATE_LIMITED"));
}

#[tokio::test]
async fn a_domain_without_a_dot_is_refused_and_an_ideographic_dot_is_a_dot() {
    let app = TestApp::start().await;

    for email in ["a@b", "mira@examplecom", "mira@example.", "mira@.com", "mira@xn--0.com"] {
        let refused = app.guest().sign_up(email).await;
        assert_eq!(refused.user_error_codes(), ["INVALID_INPUT"], "{email}");
    }
    let mira = app.password_customer("mira@example。com").await;
    assert_eq!(mira.viewer().await["email"], "mira@example.com");
}

#[tokio::test]
async fn the_email_of_a_jwt_keeps_its_spelling_and_is_found_by_any() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_products(&["MUG"]).await;
    let dashboard = app.dashboard().await;
    let with_email = |email: &str| {
        let in_an_hour = chrono::Utc::now().timestamp() + 3600;
        app.guest().with_bearer(&jwt(&json!({ "sub": "jo", "email": email, "exp": in_an_hour })))
    };

    with_email(OTHERS[0]).place_order(&[("MUG", 1)]).await;
    assert_eq!(found_by(&admin, OTHERS[1]).await, json!([{ "email": OTHERS[0] }]));
    let orders = dashboard.open(&format!("/admin/orders/all?q={NORMAL}")).await;
    assert_eq!(orders.texts("#list tbody tr").len(), 1);

    with_email(EMAIL).place_order(&[("MUG", 1)]).await;
    assert_eq!(found_by(&admin, NORMAL).await, json!([]));
}

#[tokio::test]
async fn a_password_with_an_accent_signs_in_whether_or_not_the_device_composes_it() {
    let app = TestApp::start().await;
    let forms = ["crème brûlée", "cre\u{300}me bru\u{302}le\u{301}e"];

    for chosen in forms {
        let email = unique("a") + "@example.com";
        app.guest().authenticate("signUp", &email, chosen).await.accepted();
        for typed in forms {
            app.guest().authenticate("signIn", &email, typed).await.accepted();
        }
        let unaccented = app.guest().authenticate("signIn", &email, "creme brulee").await;
        assert_eq!(unaccented.user_error_codes(), ["INVALID_CREDENTIALS"]);
    }
}
