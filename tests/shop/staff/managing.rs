//! Managing logins and keys on the Staff page.

use super::*;

const NEW_PASSWORD: &str = "another password";

#[tokio::test]
async fn nobody_gets_a_scope_from_a_login_that_lacks_it() {
    let app = TestApp::start().await;
    app.dashboard().await;
    let manager = app.dashboard_with("catalog,system").await;
    let before = logins(&app).await;
    let form = manager.open("/admin/staff/new").await;
    assert_eq!(form.texts(".tick label"), ["catalog", "system"]);

    let grant = ("scope.orders", "on");
    let token = form.attribute("[name=token]", "value");
    for (path, field) in [
        ("new", ("email", "new@shop.example")),
        ("keys/new", ("name", "new")),
        ("scopes", ("email", "catalog+system@shop.example")),
        ("password", ("email", ADMIN)),
    ] {
        let fields = [field, grant, ("password", NEW_PASSWORD), ("token", &token)];
        let refused = manager.post(&format!("/admin/staff/{path}"), &fields).await;
        assert_eq!(refused.status, 403, "{path}");
        assert!(
            refused.body.contains("This needs the scope") && !refused.body.contains(NEW_PASSWORD),
            "{path}"
        );
    }

    let reduce = [("email", ADMIN), ("scope.system", "on"), ("token", &token)];
    assert_eq!(manager.post("/admin/staff/scopes", &reduce).await.status, 403);

    assert_eq!(logins(&app).await, before);
    assert_eq!(app.count("SELECT count(*) FROM api_keys").await, 0);
    app.signed_in_as(ADMIN).await;
}

#[tokio::test]
async fn nobody_removes_a_login_or_a_key_that_has_a_scope_which_they_lack() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    app.dashboard_with("read").await;
    app.run(&["key", "create", "checkout", "--scopes", "orders"]).await.success();
    app.run(&["key", "create", "reports", "--scopes", "read"]).await.success();
    let manager = app.dashboard_with("system").await;
    let weaker =
        ["/admin/staff/remove?email=read%40shop.example", "/admin/staff/keys/revoke?name=reports"];
    let own = "/admin/staff/remove?email=system%40shop.example";

    let offered = manager.open("/admin/staff").await.attributes(".staff .cautious", "href");
    assert_eq!(offered, [weaker[0], own, weaker[1]]);
    for stronger in [&format!("remove?email={ADMIN}"), "keys/revoke?name=checkout"] {
        let refused = manager.fill_in(&format!("/admin/staff/{stronger}"), &[]).await;
        assert_eq!(refused.status, 403, "{stronger}");
    }
    for path in weaker {
        assert_eq!(manager.fill_in(path, &[]).await.path, "/admin/staff");
    }

    assert!(is_signed_in(&owner).await);
    assert_eq!(logins(&app).await.len(), 2);
    assert_eq!(owner.open("/admin/staff").await.texts("#keys li div a"), ["checkout"]);
}

#[tokio::test]
async fn the_last_login_with_system_stays_also_when_two_remove_each_other() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    for (action, change) in [("remove", ("", "")), ("scopes", ("scope.system", ""))] {
        let refused =
            owner.fill_in(&format!("/admin/staff/{action}?email={ADMIN}"), &[change]).await;
        assert!(refused.text(".problems").contains("the last login with the scope system"));
    }
    assert_eq!(logins(&app).await, [format!("{ADMIN} {ALL_SCOPES}")]);

    app.run_with_input(&["admin", "create", "other@shop.example"], PASSWORD).await.success();
    let other = app.signed_in_as("other@shop.example").await;
    let owners_form = owner.open("/admin/staff/remove?email=other@shop.example").await;
    let others_form = other.open(&format!("/admin/staff/remove?email={ADMIN}")).await;
    let postgres = app.postgres().await;
    postgres.batch_execute("BEGIN; SELECT FROM admins FOR UPDATE").await.unwrap();
    tokio::join!(
        owner.submit(&owners_form, "form.dialog", &[]),
        other.submit(&others_form, "form.dialog", &[]),
        async {
            app.until_blocked_at_least(2).await;
            postgres.batch_execute("COMMIT").await.unwrap();
        }
    );

    assert_eq!(logins(&app).await.len(), 1);
}

#[tokio::test]
async fn a_stale_form_does_not_give_back_a_scope_that_somebody_took() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    app.dashboard_with("orders").await;
    let form = owner.open("/admin/staff/scopes?email=orders@shop.example").await;
    app.run(&["admin", "scopes", "orders@shop.example", "--scopes", "read"]).await.success();

    let refused = owner.submit(&form, "form.dialog", &[("scope.catalog", "on")]).await;

    assert!(refused.text(".problems").contains("changed the scopes to read."));
    assert_eq!(logins(&app).await[1], "orders@shop.example read");
}

#[tokio::test]
async fn any_login_changes_its_own_password_and_stays_signed_in_only_there() {
    let app = TestApp::start().await;
    let here = app.dashboard_with("read").await;
    let elsewhere = app.signed_in_as("read@shop.example").await;
    let change = async |current| {
        here.fill_in(
            "/admin/staff/own-password",
            &[("currentPassword", current), ("newPassword", NEW_PASSWORD)],
        )
        .await
    };

    assert_eq!(change("a wrong guess").await.text(".error"), "The password is wrong.");
    assert!(is_signed_in(&elsewhere).await);
    assert_eq!(change(PASSWORD).await.text("#notice"), "Changed your password.");

    assert!(is_signed_in(&here).await && !is_signed_in(&elsewhere).await);
    assert_eq!(elsewhere.sign_in_as("read@shop.example", NEW_PASSWORD).await.path, "/admin");
}

#[tokio::test]
async fn a_key_is_shown_once_has_its_scopes_and_can_be_revoked() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;

    let shown = owner
        .fill_in("/admin/staff/keys/new", &[("name", "a <feed>"), ("scope.catalog", "on")])
        .await;

    let feed = app.guest().with_bearer(&shown.text("#key"));
    feed.create_product("MUG", "9.50", 1).await;
    let find = async || feed.send(r#"{ customers(subject: "x") { id } }"#, json!({})).await;
    assert_eq!(find().await.error_code(), Some("FORBIDDEN"));
    let staff = owner.open("/admin/staff").await;
    assert!(!staff.body.contains(&shown.text("#key")));

    let revoked = owner.fill_in(&staff.attribute("#keys .cautious", "href"), &[]).await;
    assert_eq!(revoked.text("#notice"), "Revoked the key a <feed>.");
    eventually("the key to fail", async || find().await.error_code() == Some("UNAUTHENTICATED"))
        .await;
}

#[tokio::test]
async fn a_scope_that_a_link_ticked_can_be_unticked_and_a_taken_email_is_named_as_typed() {
    let app = TestApp::start().await;
    let owner = app.dashboard().await;
    let form = owner.open("/admin/staff/new?scope.system=on").await;
    // Once the box is unticked, a browser sends only the hidden fields and what was typed.
    let action = form.attribute("form.dialog", "action");
    let names = form.attributes("form.dialog [type=hidden]", "name");
    let values = form.attributes("form.dialog [type=hidden]", "value");
    let hidden = names.iter().zip(&values).map(|(name, value)| (name.as_str(), value.as_str()));
    let typed = [("email", "email-team@shop.example"), ("password", NEW_PASSWORD)];
    owner.post(&action, &Vec::from_iter(hidden.chain(typed))).await;
    assert!(logins(&app).await.contains(&"email-team@shop.example read".into()));

    let taken = owner.fill_in("/admin/staff/new", &typed).await;
    assert!(taken.text("form.dialog").contains("email-team@shop.example is already"));
}
