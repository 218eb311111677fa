//! What each login is offered and shown, found by following every link.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::events::Receiver;
use crate::orders::{act, mark_paid};
use crate::personal_data::{ANN, ANNS_EMAIL, ANNS_SUBJECT, ann, order_with_address};

/// A shop with something on every page.
struct BusyShop {
    app: TestApp,
    anns_order_id: String,
    _failing_webhook: Receiver,
}

/// What a login finds by following every link.
struct Crawl {
    /// The HTML of all the pages.
    html: String,
    /// The action of each form that posts, by its path.
    actions: BTreeMap<String, String>,
}

async fn busy_shop() -> BusyShop {
    let receiver = Receiver::start(Some(reqwest::StatusCode::BAD_GATEWAY)).await;
    let (app, admin) = receiver.shop().await;
    let customer = ann(&app);
    let guest = app.guest();
    let paid = order_with_address(&customer).await;
    let unpaid = order_with_address(&customer).await;
    mark_paid(&admin, &paid, "9.50", "paid").await.accepted();
    mark_paid(&admin, &paid, "9.50", "twice").await;
    act(&admin, "orderExtend", &unpaid, "seconds: 47").await.accepted();
    admin.create_seckill("MUG", 1).await;
    guest.fill_cart(&[("MUG", 1)]).await;
    let merging = customer.with_guest_token(&guest.guest_token().unwrap());
    merging.call("mutation { cartMergeStart(mode: ASK) { __typename } }", json!({})).await;
    let unreadable = r#"{"version": "Ann Quillfeather"}"#;
    app.run_sql(&format!(
        "INSERT INTO outbox (route, is_event, body) VALUES ('merges', false, '{unreadable}')"
    ))
    .await;
    let failing = "SELECT count(*) FROM dead_letters, webhook_deliveries WHERE attempts > 0";
    eventually("a message and an event to fail", async || app.count(failing).await > 0).await;
    BusyShop { app, anns_order_id: unpaid, _failing_webhook: receiver }
}

async fn crawl(dashboard: &Dashboard) -> Crawl {
    let mut found = Crawl { html: String::new(), actions: BTreeMap::new() };
    let mut next = vec!["/admin".to_owned()];
    let mut seen = BTreeSet::new();
    let path = |link: &str| link.split(['?', '#']).next().unwrap().to_owned();
    while let Some(link) = next.pop() {
        if !link.starts_with("/admin") || !seen.insert(path(&link)) {
            continue;
        }
        let page = dashboard.open(&link).await;
        assert_eq!(page.status, 200, "{link}: {}", page.text("h1"));
        next.extend(page.attributes("a", "href"));
        let actions = page.attributes("form[method=post]", "action").into_iter();
        found.actions.extend(actions.map(|action| (path(&action), action)));
        found.html += &page.body;
    }
    found
}

#[tokio::test]
async fn a_login_is_offered_the_actions_of_its_scopes_and_refused_the_others() {
    let BusyShop { app, .. } = &busy_shop().await;
    let reader = app.dashboard_with("read").await;
    let token = reader.open("/admin/staff/own-password").await.attribute("[name=token]", "value");
    let for_anybody = crawl(&reader).await.actions;
    assert_eq!(Vec::from_iter(for_anybody.keys()), ["/admin/logout", "/admin/staff/own-password"]);

    for (scope, sections) in [
        ("catalog", &["discounts", "products"][..]),
        ("seckills", &["seckills"]),
        // The export of a sale's tickets holds addresses, as that of orders does.
        ("orders", &["orders", "seckills"]),
        ("customers", &["customers"]),
        ("system", &["cache", "queues", "staff"]),
    ] {
        let mut offered = crawl(&app.dashboard_with(scope).await).await.actions;
        offered.retain(|path, _| !for_anybody.contains_key(path));
        let found = BTreeSet::from_iter(offered.keys().map(|path| path.split('/').nth(2).unwrap()));
        assert_eq!(Vec::from_iter(found), sections, "{scope}");

        for action in offered.values() {
            let refused = reader.post(action, &[("token", &token)]).await;
            assert_eq!(refused.status, 403, "{action}");
            assert_eq!(refused.text("h1"), format!("This needs the scope {scope}."));
        }
    }
}

#[tokio::test]
async fn personal_data_shows_only_with_the_scope_orders_or_customers() {
    let BusyShop { app, anns_order_id, .. } = &busy_shop().await;
    let selection = "customer { email subject } shippingAddress { name lines city } attributes { value } timeline { detail }";
    // The text "by 47 s" is the detail of a timeline entry and of an audit entry.
    let personal = Vec::from_iter(ANN.into_iter().chain(["by 47 s"]));

    for (scopes, may_see) in
        [("catalog,seckills,system", false), ("orders", true), ("customers", true)]
    {
        let dashboard = app.dashboard_with(scopes).await;
        let key = app.admin_with(scopes).await;
        let pages = crawl(&dashboard).await.html;
        let answer = key.by_id("order", anns_order_id, selection).await;
        for text in &personal {
            assert_eq!(pages.contains(text), may_see, "{text} on the pages of {scopes}");
            assert_eq!(answer.to_string().contains(text), may_see, "{text} for {scopes}: {answer}");
        }

        for list in ["/admin/orders/all", "/admin/merges"] {
            let by_email = dashboard.open(&format!("{list}?q={ANNS_EMAIL}")).await;
            assert_eq!(by_email.status, if may_see { 200 } else { 403 });
            let by_subject = dashboard.open(&format!("{list}?q={ANNS_SUBJECT}")).await;
            assert_eq!(
                !by_subject.texts("#list tbody tr").is_empty(),
                may_see,
                "{list} for {scopes}"
            );
        }
        let by_reference = dashboard.open("/admin/orders/all?q=twice").await;
        assert_eq!(by_reference.texts("#list tbody tr").len(), 1);
    }
}

#[tokio::test]
async fn without_personal_data_a_customer_is_known_only_by_a_stand_in() {
    let BusyShop { app, anns_order_id, .. } = &busy_shop().await;
    let real = ann(app).viewer().await;
    app.admin().await.call("query($id: ID!) { customerExport(id: $id) }", real.clone()).await;
    let dashboard = app.dashboard_with("catalog,seckills,system").await;
    let key = app.admin_with("catalog,seckills,system").await;

    let stand_in = key.by_id("order", anns_order_id, "customer { id }").await["customer"].take();

    let pages = crawl(&dashboard).await.html;
    let end_of_real_id = format!("Customer {}", &real.id()[30..]);
    assert!(!pages.contains(real.id()) && !pages.contains(&end_of_real_id));
    assert!(pages.contains(stand_in.id()));
    for (customer, is_found) in [(&stand_in, true), (&real, false)] {
        let id = customer.id();
        let theirs = "query($id: ID) { allOrders(customerId: $id) { nodes { customer { id } } } }";
        let expected = vec![json!({ "customer": stand_in }); if is_found { 2 } else { 0 }];
        assert_eq!(key.call(theirs, customer.clone()).await["nodes"], json!(expected));

        let page = dashboard.open(&format!("/admin/customers/{id}")).await;
        assert_eq!(page.status, if is_found { 200 } else { 404 });
        for search in ["orders/all?q", "orders/refunds?q", "merges?q", "audit?subject"] {
            let page = dashboard.open(&format!("/admin/{search}={id}")).await;
            assert_eq!(!page.texts("main tbody tr").is_empty(), is_found, "{search}={id}");
        }
    }
    let as_a_number = dashboard.open(&format!("/admin/audit?subject=%23{}", real.id())).await;
    assert_eq!(as_a_number.texts("main tbody tr"), [""; 0]);
}
