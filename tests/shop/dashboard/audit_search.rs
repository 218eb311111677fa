//! Finding out from the audit log what happened.

use super::{BackOffice, catalog_files::upload, start};
use crate::{orders::mark_paid, support::*};

#[tokio::test]
async fn a_price_is_found_by_its_product_whichever_way_it_was_changed() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let mug = |price| json!({ "sku": "MUG", "name": "Product MUG", "price": price });
    let cup = json!({ "sku": "CUP", "name": "Cup", "price": "3" });

    dashboard.fill_in("/admin/products/edit?sku=MUG", &[("price", "10")]).await;
    admin.products_upsert(json!([mug("11"), cup])).await.accepted();
    let preview = upload(&dashboard, "sku,price\nMUG,12\nCUP,3\n").await;
    dashboard.submit(&preview, "#import form", &[]).await;
    let sale = admin.seckill_create(json!({ "sku": "MUG", "price": "5", "quantity": 1 })).await;

    let expected = [
        format!("MUG: price 12.00 → 5.00, in the sale {}", sale.accepted()["seckill"].id()),
        "MUG: price 11.00 → 12.00, by an import".into(),
        "MUG: price 10.00 → 11.00".into(),
        "MUG: price 9.50 → 10.00".into(),
        "MUG: new, Product MUG at 9.50, stock 10".into(),
    ];
    for subject in ["MUG", "mug", "product"] {
        let log = dashboard.open(&format!("/admin/audit?subject={subject}")).await;
        assert_eq!(log.texts(".name small"), expected, "{subject}");
    }
}

#[tokio::test]
async fn an_order_is_found_by_its_id_and_a_failed_sign_in_by_its_email_in_any_case() {
    let BackOffice { app, dashboard, admin } = start().await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    mark_paid(&admin, order.id(), "1", "too little").await;
    let guesser = Dashboard(app.browser());
    guesser.sign_in("a wrong guess").await;
    guesser.sign_in_as("a password in the wrong field", "").await;

    let log = async |filter: &str| dashboard.open(&format!("/admin/audit?{filter}")).await;

    let of_order = log(&format!("subject={}", order.id())).await;
    assert_eq!(of_order.texts(".name b"), ["Stray payment recorded"]);
    let of_admin = log(&format!("actor={}", ADMIN.to_uppercase())).await;
    assert_eq!(of_admin.texts(".name b"), ["Sign in failed", "Signed in"]);
    assert_eq!(log("action=SIGN_IN_FAILED").await.texts("#list .clip"), ["unknown login", ADMIN]);
}

#[tokio::test]
async fn an_actor_is_found_by_a_part_of_their_name_and_alone_by_all_of_it() {
    let BackOffice { app, dashboard, .. } = start().await;
    let namesake = format!("sub{ADMIN}");
    app.run_with_input(&["admin", "create", &namesake], PASSWORD).await.success();
    app.signed_in_as(&namesake).await;
    let actors = async |text: &str| {
        dashboard.open(&format!("/admin/audit?actor={text}")).await.texts("#list .clip")
    };

    assert_eq!(actors("Admin@").await, [namesake.as_str(), ADMIN]);
    assert_eq!(actors(ADMIN).await, [ADMIN]);
    assert_eq!(actors("%25").await, [""; 0]);
    let page = dashboard.open("/admin/audit").await;
    assert_eq!(page.attributes(".filters select", "aria-label"), ["Way in", "Action"]);
}

#[tokio::test]
async fn an_orders_entries_include_what_was_done_to_its_events() {
    let BackOffice { app, dashboard, admin } = start().await;
    app.run_sql("INSERT INTO event_webhook DEFAULT VALUES").await;
    let order = app.customer().place_order(&[("MUG", 1)]).await;
    app.customer().place_order(&[("MUG", 1)]).await;
    app.run_sql("UPDATE webhook_deliveries SET attempts = 1").await;
    let queues = dashboard.open("/admin/queues").await;
    dashboard.submit(&queues, "#webhook li form", &[]).await;
    for discard in queues.attributes("#webhook .cautious", "href") {
        dashboard.fill_in(&discard, &[]).await;
    }
    admin.order_cancel(order.id()).await.accepted();
    app.run_sql(
        r#"INSERT INTO audit_log (via, actor, action, subject, detail) VALUES ('DASHBOARD', 'released',
           'WEBHOOK_RETRIED', 'an id', '{"kind": "text", "text": "order.paid of order 100001"}')"#,
    )
    .await;

    for subject in ["100001", "%23100001", order.id()] {
        let log = dashboard.open(&format!("/admin/audit?subject={subject}")).await;
        let expected =
            ["Webhook retried", "Order cancelled", "Webhook discarded", "Webhook retried"];
        assert_eq!(log.texts(".name b"), expected, "{subject}");
    }
}
