//! Which API keys a shop takes. `api::access` tests which fields need one.

use super::{EMAIL, assert_unauthenticated, rejection};
use crate::support::*;

#[tokio::test]
async fn only_a_whole_key_of_this_shop_is_taken() {
    let (app, other_shop) = tokio::join!(TestApp::start(), TestApp::start());
    let key = app.api_key().await;

    for (case, key) in
        [("cut short", &key[..key.len() - 1]), ("another shop's", other_shop.api_key().await)]
    {
        assert_unauthenticated(&app.guest().with_bearer(key), case).await;
    }
    let session = other_shop.password_customer(EMAIL).await.bearer().unwrap();
    assert_unauthenticated(&app.guest().with_bearer(&session), "another shop's session").await;
    assert_eq!(rejection(&app.admin().await).await, None);
}

#[tokio::test]
async fn a_revoked_key_leaves_the_list_and_stops_working_on_requests_and_sockets() {
    let app = TestApp::start().await;
    let kept = app.admin().await;
    let key = app.run(&["key", "create", "old warehouse"]).await.success();
    let warehouse = app.guest().with_bearer(key.trim_end());
    let mut socket = warehouse.socket().await;
    let names = async || {
        let list = app.run(&["key", "list"]).await.success();
        assert!(!list.contains(key.trim_end()));
        Vec::from_iter(list.lines().map(|line| line.split_once('\t').unwrap().1.to_owned()))
    };
    assert_eq!(names().await, ["tests", "old warehouse"]);

    app.run(&["key", "revoke", "old warehouse"]).await.success();

    assert_eq!(names().await, ["tests"]);
    assert_eq!(socket.receive().await, Err(4403));
    assert_unauthenticated(&warehouse, "a revoked key").await;
    assert_eq!(rejection(&kept).await, None);
    let again = app.run(&["key", "revoke", "old warehouse"]).await.failure();
    assert!(again.contains("no key named old warehouse"), "{again}");
}
