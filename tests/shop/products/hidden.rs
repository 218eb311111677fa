//! Products that exist only for admins until their `visibleFrom`, and the sales on them.

use super::{field_at_fault, listed, read, save};
use crate::audit::complaints;
use crate::catalog_files::{assert_says, import};
use crate::support::*;

const LISTS: [&str; 4] = ["", r#"search: "drop""#, r#"skus: ["DROP"]"#, r#"group: "drops""#];

async fn hide_until(admin: &Client, time: &str) -> Value {
    save(admin, "DROP", json!({ "visibleFrom": time, "group": "drops" })).await
}

async fn schedule(admin: &Client, visible_from: Option<&str>) -> Value {
    let input = json!({
        "sku": "DROP",
        "quantity": 2,
        "visibleFrom": visible_from,
        "startsAt": seconds_from_now(3_000),
    });
    admin.seckill_create(input).await
}

async fn update_sale(admin: &Client, id: &str, input: Value) -> Value {
    let document = "mutation($id: ID!, $input: SeckillUpdateInput!) {
        seckillUpdate(id: $id, input: $input) { userErrors { code field message } } }";
    admin.call(document, json!({ "id": id, "input": input })).await
}

#[tokio::test]
async fn a_shopper_cannot_tell_a_hidden_product_from_one_that_does_not_exist() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let shopper = app.customer();
    let before_it_existed = shopper.cart_lines_add(&[("DROP", 11)]).await["userErrors"].take();

    hide_until(&admin, &seconds_from_now(600)).await.accepted();

    eventually_eq(async || read(&admin, "DROP", "sku").await["sku"].take(), "DROP").await;
    assert_eq!(shopper.product("DROP").await, Value::Null);
    assert_eq!(shopper.cart_lines_add(&[("DROP", 11)]).await["userErrors"], before_it_existed);
    for arguments in LISTS {
        assert!(listed(&shopper, arguments).await.is_empty(), "{arguments}");
        assert_eq!(listed(&admin, arguments).await, ["DROP"]);
    }
}

#[tokio::test]
async fn a_product_appears_at_its_time_on_every_instance_with_no_write() {
    let app = TestApp::start().await;
    let second = app.start_instance().await;
    let admin = app.admin().await;
    let shopper = app.customer().on(&second);
    let time = seconds_from_now(2);
    hide_until(&admin, &time).await.accepted();

    eventually("the product appears", async || !shopper.product("DROP").await.is_null()).await;

    let is_early = format!("SELECT count(*) FROM shop WHERE now() < '{time}'");
    assert_eq!(app.count(&is_early).await, 0);
    for arguments in LISTS {
        assert_eq!(listed(&shopper, arguments).await, ["DROP"]);
    }
    shopper.place_order(&[("DROP", 1)]).await;
    assert_eq!(app.count("SELECT version FROM products").await, 2);
}

#[tokio::test]
async fn a_product_that_is_hidden_again_cannot_be_checked_out_and_keeps_its_new_name_secret() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let shopper = app.customer();
    save(&admin, "DROP", json!({})).await.accepted();
    shopper.fill_cart(&[("DROP", 1)]).await;

    let fields = json!({ "name": "Secret", "visibleFrom": seconds_from_now(600) });
    save(&admin, "DROP", fields).await.accepted();

    let refused = shopper.checkout().await;
    assert_eq!(refused.user_error_codes(), ["PRODUCT_UNAVAILABLE"]);
    let problems = async || shopper.cart().await["lines"][0]["problems"].take();
    eventually_eq(problems, json!(["PRODUCT_UNAVAILABLE"])).await;
    assert!(!format!("{refused}{}", shopper.cart().await).contains("Secret"));
}

#[tokio::test]
async fn no_change_to_a_sale_shows_it_before_its_products() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let [sooner, appears, later] = [300, 600, 900].map(seconds_from_now);
    hide_until(&admin, &appears).await.accepted();
    save(&admin, "LATE", json!({ "visibleFrom": later })).await.accepted();

    for visible_from in [None, Some(&*sooner)] {
        assert_eq!(field_at_fault(&schedule(&admin, visible_from).await), "input.visibleFrom");
    }
    let sale = schedule(&admin, Some(&appears)).await.accepted();
    let id = sale["seckill"].id();

    let late_item = json!([{ "sku": "LATE", "price": "1", "quantity": 1 }]);
    for change in [
        json!({ "visibleFrom": null }),
        json!({ "visibleFrom": sooner }),
        json!({ "items": late_item }),
    ] {
        assert_eq!(field_at_fault(&update_sale(&admin, id, change).await), "input.visibleFrom");
    }
    assert_eq!(admin.stock_level("DROP").await["reserved"], 2);
    assert_eq!(admin.by_id("seckill", id, "product { sku }").await["product"]["sku"], "DROP");
    update_sale(&admin, id, json!({ "items": late_item, "visibleFrom": later })).await.accepted();
}

#[tokio::test]
async fn no_change_to_a_product_hides_it_for_longer_than_a_sale_that_has_not_ended() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let [sooner, appears, later] = [300, 600, 900].map(seconds_from_now);
    hide_until(&admin, &appears).await.accepted();
    let sale = schedule(&admin, Some(&appears)).await.accepted();
    let file = format!("sku,visible_from\nDROP,{later}\n");

    assert_eq!(field_at_fault(&hide_until(&admin, &later).await), "products.0.visibleFrom");
    for flags in [&[][..], &["--dry-run"]] {
        assert_says(&import(&app, &file, flags).await.failure(), &["Line 2:", "its seckill"]);
    }
    hide_until(&admin, &sooner).await.accepted();

    app.run_sql(&format!("UPDATE products SET visible_from = '{later}'")).await;
    assert_says(&complaints(&app).await.1, &["sale-product", "shown before its product DROP"]);

    admin.act_on("seckillEnd", sale["seckill"].id(), "").await.accepted();
    hide_until(&admin, &seconds_from_now(1_200)).await.accepted();
}

#[tokio::test]
async fn of_a_sale_and_a_hiding_that_race_exactly_one_is_accepted() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    for round in 0..10 {
        let sku = format!("DROP-{round}");
        save(&admin, &sku, json!({})).await.accepted();

        let (sale, hiding) = tokio::join!(
            admin.seckill_create(json!({ "sku": sku, "quantity": 1 })),
            save(&admin, &sku, json!({ "visibleFrom": seconds_from_now(600) })),
        );

        assert_eq!(sale.user_error_codes().len() + hiding.user_error_codes().len(), 1);
    }
}
