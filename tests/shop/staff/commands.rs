//! Managing logins and keys with `rushcart admin` and `rushcart key`.

use super::*;

#[tokio::test]
async fn a_login_is_listed_changed_and_removed_and_its_sessions_end() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    let packer = app.dashboard_with("orders").await;
    assert_eq!(
        logins(&app).await,
        [&format!("{ADMIN} {ALL_SCOPES}"), "orders@shop.example read,orders"]
    );

    app.run(&["admin", "scopes", "Orders@Shop.example", "--scopes", "catalog"]).await.success();
    assert_eq!(packer.open("/admin/orders/export").await.status, 403);
    assert_eq!(packer.open("/admin/products/new").await.status, 200);

    app.run_with_input(&["admin", "password", ADMIN], "another password").await.success();
    assert!(!is_signed_in(&owner).await && is_signed_in(&packer).await);
    assert_eq!(owner.sign_in(PASSWORD).await.path, "/admin/login");
    assert_eq!(owner.sign_in("another password").await.path, "/admin");

    // A command may remove even the last login with `system`.
    app.run(&["admin", "remove", ADMIN]).await.success();
    assert!(!is_signed_in(&owner).await);
    assert_eq!(logins(&app).await, ["orders@shop.example read,catalog"]);
    assert_eq!(
        packer.open("/admin/audit?via=COMMAND_LINE").await.texts("#list td.name b")[..3],
        ["Admin removed", "Password changed", "Scopes changed"]
    );
}

#[tokio::test]
async fn an_unknown_scope_login_or_key_gets_a_list_of_the_known_ones() {
    let app = TestApp::start().await;
    app.dashboard().await;
    app.run(&["key", "create", "feed", "--scopes", "Seckills, catalog"]).await.success();
    let scopes = "The scopes are read, catalog, seckills, orders, customers, system.";

    for (args, expected) in [
        (&["key", "create", "x", "--scopes", "read,stock"][..], scopes),
        (&["admin", "create", "x@shop.example", "--scopes", ""], scopes),
        (&["admin", "remove", "x@shop.example"], "The logins are admin@shop.example."),
        (&["admin", "password", "x@shop.example"], "The logins are admin@shop.example."),
        (&["key", "revoke", "x"], "The keys are feed."),
    ] {
        let message = app.run_with_input(args, PASSWORD).await.failure();
        assert!(message.contains(expected), "{message}");
    }
    let keys = app.run(&["key", "list"]).await.success();
    assert_eq!(keys.split_once('\t').unwrap().1, "feed\tread,catalog,seckills\n");
}
