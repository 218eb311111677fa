//! Who may see and do what, and the record of it.

use reqwest::StatusCode;

use super::{BackOffice, PAGES, start};
use crate::support::*;

#[tokio::test]
async fn only_a_signed_in_admin_sees_a_page() {
    let BackOffice { app, dashboard, admin } = start().await;
    let strangers = [app.browser(), app.customer(), admin].map(Dashboard);

    for page in PAGES.into_iter().chain(["/admin/products/new", "/admin/orders/export"]) {
        assert_eq!(dashboard.open(page).await.status, StatusCode::OK, "{page}");
        for stranger in &strangers {
            assert_eq!(stranger.open(page).await.path, "/admin/login", "{page}");
        }
    }
}

#[tokio::test]
async fn signing_out_ends_the_session_for_whoever_copied_its_cookie() {
    let BackOffice { app, dashboard, .. } = start().await;
    let cookie = dashboard.0.request(reqwest::Method::GET, "/admin").build().unwrap();
    let cookie = cookie.headers()["cookie"].to_str().unwrap();
    let copy = Dashboard(app.guest().with_header("cookie", cookie));
    assert_eq!(copy.open("/admin").await.text("h1"), "Overview");
    let refused = copy.0.send(r#"{ stockLevel(sku: "MUG") { onHand } }"#, json!({})).await;
    assert_eq!(refused.error_code(), Some("UNAUTHENTICATED"));

    dashboard.submit(&dashboard.open("/admin").await, "form.account", &[]).await;

    assert_eq!(copy.open("/admin").await.path, "/admin/login");
}

#[tokio::test]
async fn a_tab_from_before_the_latest_sign_in_still_signs_out() {
    let BackOffice { app, dashboard, .. } = start().await;
    let first_tab = dashboard.open("/admin").await;
    dashboard.sign_in(PASSWORD).await;

    assert_eq!(dashboard.submit(&first_tab, "form.account", &[]).await.path, "/admin/login");

    assert_eq!(app.count("SELECT count(*) FROM admin_sessions").await, 0);
}

#[tokio::test]
async fn guessing_a_password_is_rate_limited() {
    let app = TestApp::start().await;
    app.run_with_input(&["admin", "create", ADMIN], PASSWORD).await.success();
    let guesser = Dashboard(app.browser());

    let first = guesser.sign_in("a wrong guess").await;
    assert_eq!(first.attribute("#email", "value"), ADMIN);
    assert!(first.status.is_client_error() && first.status != StatusCode::TOO_MANY_REQUESTS);
    in_parallel((0..10).map(|_| guesser.sign_in("wrong"))).await;

    assert_eq!(guesser.sign_in(PASSWORD).await.status, StatusCode::TOO_MANY_REQUESTS);
}

#[tokio::test]
async fn another_site_can_neither_send_a_form_nor_choose_where_sign_in_leads() {
    let BackOffice { app, dashboard, admin } = start().await;

    let forged =
        dashboard.fill_in("/admin/products/stock?sku=MUG", &[("delta", "5"), ("token", "x")]);
    assert_eq!(forged.await.status, StatusCode::FORBIDDEN);
    assert_eq!(admin.stock_level("MUG").await["onHand"], 10);

    let elsewhere = Dashboard(app.browser().with_header("origin", "https://elsewhere.example"));
    assert_eq!(elsewhere.sign_in(PASSWORD).await.status, StatusCode::FORBIDDEN);

    for (next, expected) in [("//elsewhere.example", "/admin"), ("/admin/cache", "/admin/cache")] {
        let fields = [("email", ADMIN), ("password", PASSWORD), ("next", next)];
        assert_eq!(dashboard.post("/admin/login", &fields).await.path, expected);
    }
}

#[tokio::test]
async fn the_audit_log_names_who_did_what_by_each_way_in() {
    let BackOffice { app: _app, dashboard, .. } = start().await;
    dashboard.fill_in("/admin/products/stock?sku=MUG", &[("delta", "5")]).await;
    let actions = async |filter: &str| {
        dashboard.open(&format!("/admin/audit?{filter}")).await.texts("#list td.name b")
    };

    assert_eq!(actions("via=DASHBOARD").await, ["Stock adjusted", "Signed in"]);
    assert_eq!(actions("via=API_KEY&actor=tests").await, ["Product saved"]);
    assert_eq!(actions("via=COMMAND_LINE").await, ["Key created", "Admin created"]);
    assert_eq!(actions("subject=MUG&action=STOCK_ADJUSTED").await, ["Stock adjusted"]);
}

#[tokio::test]
async fn a_link_that_makes_no_sense_gets_a_page_that_says_so() {
    let BackOffice { app: _app, dashboard, .. } = start().await;

    for (path, status) in [
        ("/admin/nothing", 404),
        ("/admin/orders/42", 404),
        ("/admin/seckills/42", 404),
        ("/admin/merges/42", 404),
        ("/admin/customers/42", 404),
        ("/admin/products/edit?sku=NONE", 404),
        ("/admin/products?q=%00", 400),
        ("/admin/orders/all?after=x", 400),
        ("/admin/orders/all?status=x", 422),
    ] {
        let page = dashboard.open(path).await;
        assert_eq!(page.status, status, "{path}: {}", page.text("h1"));
    }
}
