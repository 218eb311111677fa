//! Customers' carts that are left alone: `cart.abandoned`, and their worth on the dashboard.

use crate::{
    audit::{assert_clean, complaints},
    events::log::Reader,
    support::*,
};

const ABANDONED_AFTER: &str = "RUSHCART_CART_ABANDONED_AFTER";

/// Waits for this many `cart.abandoned` events in all, and returns their data.
async fn abandonments(admin: &Client, count: usize) -> Vec<Value> {
    let read = async || {
        let events = Reader::new(admin).catch_up().await;
        let wanted = events.iter().filter(|event| event["type"] == "cart.abandoned");
        let data =
            wanted.map(|event| event["body"].text().parse::<Value>().unwrap()["data"].take());
        Some(Vec::from_iter(data)).filter(|data| data.len() >= count)
    };
    let data = eventually_some("the carts to be abandoned", read).await;
    assert_eq!(data.len(), count, "{data:?}");
    data
}

async fn shop_that_wants_events() -> (TestApp, Client) {
    let app = TestApp::builder().set(ABANDONED_AFTER, "1s").start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 100).await;
    (app, admin)
}

#[tokio::test]
async fn an_abandoned_cart_is_announced_once_until_it_changes_however_many_instances_look() {
    let (app, admin) = shop_that_wants_events().await;
    let _second = app.start_instance_with(&[]).await;
    app.guest().fill_cart(&[("MUG", 1)]).await;
    app.customer().place_order(&[("MUG", 1)]).await;
    let leaver = app.customer_named("leaver");
    leaver.fill_cart(&[("MUG", 2)]).await;

    let first = &abandonments(&admin, 1).await[0];
    assert_eq!(first["customer"]["subject"], "leaver");
    assert_eq!(first["cart"]["total"], "19.00");
    assert_eq!(first["cart"]["currencyCode"], "USD");
    assert_eq!(first["cart"]["lines"][0]["sku"], "MUG");
    assert_eq!(first["cart"]["lines"][0]["canBeOrdered"], true);

    // The sweeps that find a later cart have passed the first one again.
    app.customer_named("latecomer").fill_cart(&[("MUG", 1)]).await;
    assert_eq!(abandonments(&admin, 2).await[1]["customer"]["subject"], "latecomer");

    leaver.fill_cart(&[("MUG", 1)]).await;
    assert_eq!(abandonments(&admin, 3).await[2]["cart"]["total"], "28.50");
    assert_clean(&app).await;
}

#[tokio::test]
async fn idle_carts_show_without_the_setting_and_are_announced_once_it_is_set() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    admin.create_product("MUG", "9.50", 100).await;
    let leavers = [app.customer(), app.customer()];
    for leaver in &leavers {
        leaver.fill_cart(&[("MUG", 2)]).await;
    }
    app.run_sql("UPDATE carts SET changed_at = changed_at - interval '61 minutes'").await;
    app.customer().fill_cart(&[("MUG", 1)]).await;

    // An instance sweeps as it starts.
    let _second = app.start_instance_with(&[]).await;
    let dashboard = app.dashboard().await;
    let totals = async || dashboard.open("/admin/merges").await.texts("#idle .tile dd");
    eventually_eq(totals, vec!["$38.00", "in 2 carts"]).await;
    abandonments(&admin, 0).await;

    leavers[0].fill_cart(&[("MUG", 1)]).await;
    assert_eq!(totals().await, ["$19.00", "in 1 cart"]);
    assert_eq!(dashboard.open("/admin/merges").await.texts("#idle tbody tr").len(), 1);

    let _third = app.start_instance_with(&[(ABANDONED_AFTER, "1h")]).await;
    assert_eq!(abandonments(&admin, 1).await[0]["cart"]["total"], "19.00");
}

#[tokio::test]
async fn an_abandoned_carts_event_is_exported_and_erased_with_its_customer() {
    let (app, admin) = shop_that_wants_events().await;
    let leaver = app.customer_named("leaver");
    leaver.fill_cart(&[("MUG", 2)]).await;
    let id = abandonments(&admin, 1).await[0]["customer"]["id"].take();

    let export = "query($id: ID!) { customerExport(id: $id) }";
    let file: Value = admin.call(export, json!({ "id": id })).await.text().parse().unwrap();
    assert_eq!(file["events"][0]["type"], "cart.abandoned");

    admin.act_on("customerErase", id.text(), "__typename").await;
    let erased = &abandonments(&admin, 1).await[0];
    assert_eq!(erased["cart"], Value::Null);
    assert_eq!(erased["customer"]["subject"], Value::Null);
    assert_ne!(erased["customer"]["id"], id);
    assert_clean(&app).await;
}

#[tokio::test]
async fn the_audit_names_a_cart_that_is_wrongly_idle_or_was_announced_twice() {
    let (app, admin) = shop_that_wants_events().await;
    app.customer().fill_cart(&[("MUG", 2)]).await;
    abandonments(&admin, 1).await;

    app.run_sql("UPDATE carts SET idle_announced = false").await;
    abandonments(&admin, 2).await;
    app.run_sql("UPDATE carts SET idle_since = idle_since - interval '1 day'").await;

    let (checks, report) = complaints(&app).await;
    assert_eq!(checks, "idle-cart");
    assert!(report.contains("sent cart.abandoned 2 times"), "{report}");
    assert!(report.contains("and was changed at"), "{report}");
}
