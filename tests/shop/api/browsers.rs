//! Cookies, and which origins may use them. tests/clients repeats the main cases in Chromium.

use axum_extra::extract::cookie::{Cookie, SameSite};
use reqwest::Method;
use tokio_tungstenite::tungstenite::Error;

use crate::support::*;

const LISTED: &str = "https://shop.example";
const ADD: &str =
    r#"mutation { cartLinesAdd(lines: [{ sku: "MUG" }]) { cart { totalQuantity } } }"#;

async fn shop() -> TestApp {
    let app = TestApp::builder().set("RUSHCART_CORS_ORIGINS", LISTED).start().await;
    app.admin().await.create_product("MUG", "9.50", 100).await;
    app
}

fn cookie(response: &Response, name: &str) -> Cookie<'static> {
    let lines = response.headers.get_all("set-cookie").iter();
    let mut cookies = lines.map(|line| Cookie::parse(line.to_str().unwrap().to_owned()).unwrap());
    cookies.find(|cookie| cookie.name() == name).unwrap()
}

#[tokio::test]
async fn cookies_are_hidden_from_scripts_and_last_as_long_as_what_they_name() {
    let app = TestApp::builder().set("RUSHCART_GUEST_CART_TTL", "2h").start().await;
    let browser = app.browser();
    let send = async |field: &str| {
        browser.send(&format!("mutation {{ {field} {{ __typename }} }}"), json!({})).await
    };

    let guest = cookie(&send("cartCreate").await, "rushcart_guest");
    let sign_up = format!(r#"signUp(email: "a@example.com", password: "{PASSWORD}")"#);
    let session = cookie(&send(&sign_up).await, "rushcart_session");
    for cookie in [&guest, &session] {
        assert_eq!((cookie.http_only(), cookie.secure()), (Some(true), Some(true)));
        assert_eq!((cookie.same_site(), cookie.path()), (Some(SameSite::Lax), Some("/")));
    }
    assert_eq!(guest.max_age().unwrap().whole_hours(), 2);
    assert!((29..=30).contains(&session.max_age().unwrap().whole_days()));
    assert!(cookie(&send("signOut").await, "rushcart_session").max_age().unwrap().is_zero());
}

#[tokio::test]
async fn only_an_allowed_origin_may_write_or_open_a_socket_with_cookies() {
    let app = shop().await;
    let guest = app.browser();
    let customer = app.browser();
    guest.fill_cart(&[("MUG", 1)]).await;
    customer.sign_up("a@example.com").await.accepted();
    customer.fill_cart(&[("MUG", 1)]).await;

    for browser in [guest, customer] {
        for origin in
            ["https://blog.shop.example", "http://shop.example", "http://127.0.0.1:1", "null"]
        {
            let page = browser.with_header("origin", origin);
            let response = page.send(ADD, json!({})).await;
            assert_eq!((response.status.as_u16(), response.error_code()), (403, Some("FORBIDDEN")));
            assert!(
                matches!(page.upgrade().await, Err(Error::Http(refusal)) if refusal.status() == 403)
            );
        }
        let listed = browser.with_header("origin", LISTED);
        assert_eq!(listed.call(ADD, json!({})).await["cart"]["totalQuantity"], 2);
        let mut carts =
            listed.subscribe("subscription { cartUpdated { totalQuantity } }", json!({})).await;
        assert_eq!(carts.next().await.unwrap()["totalQuantity"], 2);
    }
}

#[tokio::test]
async fn the_browsers_own_word_on_the_origin_outranks_the_host_header() {
    let app = shop().await;
    let browser = app.browser();
    browser.fill_cart(&[("MUG", 1)]).await;

    let behind_a_proxy = browser.with_header("origin", "https://api.example");
    let behind_a_proxy = behind_a_proxy.with_header("sec-fetch-site", "same-origin");
    assert_eq!(behind_a_proxy.send(ADD, json!({})).await.error_code(), None);
    let other_scheme = browser.with_header("sec-fetch-site", "cross-site");
    assert_eq!(other_scheme.send(ADD, json!({})).await.error_code(), Some("FORBIDDEN"));
}

#[tokio::test]
async fn a_header_outranks_a_cookie_and_needs_no_allowed_origin() {
    let app = shop().await;
    let browser = app.browser();
    browser.sign_up("cookie@example.com").await.accepted();
    let token = app.password_customer("header@example.com").await.bearer().unwrap();

    let both = browser.with_bearer(&token).with_header("origin", "https://elsewhere.example");
    assert_eq!(both.viewer().await["email"], "header@example.com");
    assert_eq!(both.send(ADD, json!({})).await.error_code(), None);
    let expired = browser.with_bearer("expired").send("{ viewer { id } }", json!({})).await;
    assert_eq!(expired.error_code(), Some("UNAUTHENTICATED"));
}

#[tokio::test]
async fn cors_lets_in_the_listed_origins_only() {
    let app = shop().await;
    let preflight = async |origin| {
        let request =
            app.guest().with_header("origin", origin).request(Method::OPTIONS, "/graphql");
        let request = request.header("access-control-request-method", "POST");
        let request =
            request.header("access-control-request-headers", "authorization,rushcart-guest");
        request.send().await.unwrap().headers().clone()
    };
    let allowed = preflight(LISTED).await;
    assert_eq!(allowed["access-control-allow-origin"], LISTED);
    assert_eq!(allowed["access-control-allow-credentials"], "true");
    assert_eq!(allowed["access-control-allow-headers"], "authorization,rushcart-guest");
    let lookalike = preflight("https://shop.example.evil.example").await;
    assert!(!lookalike.contains_key("access-control-allow-origin"));

    let refused = app.guest().with_header("origin", LISTED).with_bearer("expired");
    let response = refused.send("{ serverTime }", json!({})).await;
    assert_eq!(response.headers["access-control-allow-origin"], LISTED);
}
