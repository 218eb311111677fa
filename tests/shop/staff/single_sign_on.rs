//! Setting single sign-on up. The tests in `tests/clients` sign in at a real provider.

use super::*;
use crate::deployment::check::assert_must_fix;

const ISSUER: &str = "RUSHCART_OIDC_ISSUER";
const CLIENT_ID: &str = "RUSHCART_OIDC_CLIENT_ID";
const CLIENT_SECRET: &str = "RUSHCART_OIDC_CLIENT_SECRET";
const PUBLIC_URL: &str = "RUSHCART_PUBLIC_URL";

/// A provider that is down: it takes connections, and answers none.
struct SilentProvider(std::net::TcpListener);

impl SilentProvider {
    fn start() -> Self {
        Self(std::net::TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn settings(&self) -> [(String, String); 4] {
        let issuer = format!("http://{}", self.0.local_addr().unwrap());
        [
            (ISSUER, issuer.as_str()),
            (CLIENT_ID, "dashboard"),
            (CLIENT_SECRET, "hunter2"),
            (PUBLIC_URL, "http://localhost"),
        ]
        .map(|(name, value)| (name.into(), value.into()))
    }
}

#[tokio::test]
async fn a_missing_or_bad_setting_of_the_four_is_named() {
    let shop = TestApp::builder().without_instance().await;
    let provider = SilentProvider::start();

    for (name, value) in [
        (ISSUER, None),
        (CLIENT_ID, None),
        (CLIENT_SECRET, None),
        (PUBLIC_URL, None),
        (ISSUER, Some("id.shop.example")),
        (ISSUER, Some("http://id.shop.example")),
        (ISSUER, Some("https://shop:hunter2@id.shop.example")),
        (ISSUER, Some("https://id.shop.example/.well-known/openid-configuration")),
        (CLIENT_ID, Some(" ")),
        (CLIENT_SECRET, Some("")),
        (PUBLIC_URL, Some("http://api.shop.example")),
        (PUBLIC_URL, Some("https://api.shop.example/admin")),
    ] {
        let mut serve = shop.command(&["serve"]);
        serve.envs(provider.settings());
        match value {
            Some(value) => serve.env(name, value),
            None => serve.env_remove(name),
        };
        let message = Process::spawn(&mut serve).output().await.failure();
        assert_eq!(message.lines().count(), 1, "{message}");
        assert!(message.contains(name) && !message.contains("hunter2"), "{name}: {message}");
    }
}

#[tokio::test]
async fn with_a_provider_passwords_are_refused_and_their_sessions_end_for_good() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    let provider = SilentProvider::start();

    app.instance.restart_with(provider.settings()).await;

    assert!(!is_signed_in(&owner).await);
    let refused = owner.sign_in(PASSWORD).await;
    assert_eq!(refused.status, 403);
    assert!(refused.text(".banner").contains("not by password"));
    assert_eq!(refused.texts("input"), [""; 0]);
    let waited_in_vain = owner.open("/admin/login/oidc").await;
    assert_eq!(waited_in_vain.status, 503);
    assert_eq!(waited_in_vain.text(".banner"), "The identity provider is not answering.");

    // An instance without the settings is the way in when the provider is lost.
    app.instance.restart().await;
    assert!(!is_signed_in(&owner).await);
    assert_eq!(owner.open("/admin/login/oidc").await.status, 404);
    assert_eq!(owner.sign_in(PASSWORD).await.path, "/admin");
}

#[tokio::test]
async fn an_instance_that_still_takes_passwords_opens_no_other_and_fails_the_check() {
    let app = TestApp::start().await;
    let provider = SilentProvider::start();
    let switched = app.instance.start_twin().await;
    switched.restart_with(provider.settings()).await;
    let owner = app.dashboard().await;

    let request = owner.0.request(reqwest::Method::GET, "/admin").build().unwrap();
    let cookie = request.headers()["cookie"].to_str().unwrap();
    let at = |instance: &Instance| {
        Dashboard(Client::at(instance.address()).with_header("cookie", cookie))
    };
    assert!(is_signed_in(&at(&app.instance)).await);
    assert!(!is_signed_in(&at(&switched)).await);

    let report = Process::spawn(app.command(&["check"]).envs(provider.settings())).output().await;
    assert_must_fix(&report, &["signs staff in with passwords", "Staff cannot sign in"]);
}

#[tokio::test]
async fn a_login_without_a_password_takes_none_until_it_is_given_one() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    let email = "packer@shop.example";
    app.run(&["admin", "create", email, "--no-password"]).await.success();
    let packer = Dashboard(app.browser());

    for guess in ["", PASSWORD] {
        assert_eq!(packer.sign_in_as(email, guess).await.status, 422);
    }
    let staff = owner.open("/admin/staff").await;
    assert_eq!(staff.texts(".way-in"), ["Has no password, and so cannot sign in"]);

    app.run_with_input(&["admin", "password", email], PASSWORD).await.success();
    assert_eq!(packer.sign_in_as(email, PASSWORD).await.path, "/admin");
}
