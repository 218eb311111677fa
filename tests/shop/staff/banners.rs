//! A banner is for the session that caused it, and not for whoever uses the browser next.

use super::*;

#[tokio::test]
async fn removing_ones_own_login_warns_first_and_the_next_person_sees_no_banner() {
    let app = TestApp::start().await;
    let browser = app.dashboard().await;
    app.dashboard_with("system").await;

    let of_colleague = browser.open("/admin/staff/remove?email=system%40shop.example").await;
    assert_eq!(of_colleague.texts(".warnings"), [""; 0]);
    let dialog = browser.open("/admin/staff/remove?email=Admin%40shop.example").await;
    assert!(dialog.text(".warnings").starts_with("This is your own login."));
    let after = browser.submit(&dialog, "form.dialog", &[]).await;
    assert_eq!(after.path, "/admin/login");
    assert_eq!(after.text("#notice"), "Removed Admin@shop.example.");

    assert_eq!(browser.open("/admin/login").await.texts("#notice"), [""; 0]);
    let next = browser.sign_in_as("system@shop.example", PASSWORD).await;
    assert_eq!(next.text("h1"), "Overview");
    assert_eq!(next.texts("#notice"), [""; 0]);
}

#[tokio::test]
async fn a_banner_that_was_never_shown_is_not_shown_to_the_next_person() {
    let app = TestApp::start().await;
    let browser = app.dashboard().await;
    app.dashboard_with("read").await;
    let too_long_a_search = format!("/admin/products?q={}", "x".repeat(101));
    assert_eq!(browser.open(&too_long_a_search).await.texts("#notice").len(), 1);

    // This time the redirect, which leaves the banner, is not followed.
    browser.0.get(&too_long_a_search).await;
    let next = browser.sign_in_as("read@shop.example", PASSWORD).await;

    assert_eq!(next.text("h1"), "Overview");
    assert_eq!(next.texts("#notice"), [""; 0]);
}
