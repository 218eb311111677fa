//! Products, and the cache's buttons.

use reqwest::StatusCode;

use super::{BackOffice, start};
use crate::support::*;

#[tokio::test]
async fn a_sale_of_more_units_than_there_are_is_refused_in_words_for_staff() {
    let BackOffice { app: _app, admin, .. } = start().await;

    let refused = admin.seckill_create(json!({ "sku": "MUG", "price": "5", "quantity": 11 })).await;

    assert_eq!(
        refused["userErrors"][0]["message"],
        "MUG has 10 in stock that no order or sale holds."
    );
}

#[tokio::test]
async fn a_form_with_a_mistake_comes_back_filled_in_with_the_error_beside_its_field() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let fields = [("sku", "LAMP"), ("name", "<b>x</b>"), ("price", "1.999"), ("initialStock", "4")];

    let refused = dashboard.fill_in("/admin/products/new", &fields).await;
    assert_eq!(refused.status, StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(refused.attribute("#field-name", "value"), "<b>x</b>");
    assert_eq!(refused.attribute(".error", "id"), "about-price");
    assert!(admin.product("LAMP").await.is_null());

    let saved = dashboard.submit(&refused, "form.dialog", &[("price", "1.99")]).await;
    assert_eq!(saved.text("#product-LAMP .name a"), "<b>x</b>");
    assert_eq!(saved.texts("#product-LAMP .number"), ["$1.99", "4", "0", "4"]);
}

#[tokio::test]
async fn saving_a_product_that_was_opened_before_three_sold_leaves_seven() {
    let BackOffice { app, dashboard, admin } = start().await;
    let form = dashboard.open("/admin/products/edit?sku=MUG").await;
    let customer = app.customer();
    customer.order_pay_sandbox(customer.place_order(&[("MUG", 3)]).await.id()).await.accepted();

    dashboard.submit(&form, "form.dialog", &[("name", "Big mug")]).await;

    assert_eq!(admin.stock_level("MUG").await["onHand"], 7);
    eventually_eq(async || admin.product("MUG").await["name"].clone(), "Big mug").await;
}

#[tokio::test]
async fn a_stock_form_that_is_sent_twice_adjusts_once() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let form = dashboard.open("/admin/products/stock?sku=MUG").await;
    let send = async |delta| dashboard.submit(&form, "form.dialog", &[("delta", delta)]).await;

    let at_once = in_parallel(["5"; 4].map(&send)).await;
    let again = send("5").await;
    let other = send("6").await;

    assert!(at_once.iter().all(|page| page.path == "/admin/products"));
    assert!(again.text("#notice.plain").starts_with("This form was sent before, and acted only"));
    assert!(other.text(".problems").starts_with("This form was sent before with other values"));
    assert_eq!(admin.stock_level("MUG").await["onHand"], 15);
}

#[tokio::test]
async fn a_search_that_is_too_long_leads_back_to_the_list() {
    let BackOffice { app: _app, dashboard, .. } = start().await;

    let list = dashboard.open(&format!("/admin/products?q={}", "x".repeat(101))).await;

    assert_eq!(list.text("#notice.bad"), "A search takes at most 100 characters.");
}

#[tokio::test]
async fn an_admin_evicts_a_key_warms_the_cache_and_rebuilds_the_filter() {
    let BackOffice { app, dashboard, admin } = start().await;
    app.run_sql("UPDATE products SET name = 'By hand'").await;

    let evicted = dashboard.fill_in("/admin/cache/evict", &[("sku", "MUG")]).await;
    assert_eq!(evicted.text("#notice"), "Evicted MUG.");
    eventually_eq(async || admin.product("MUG").await["name"].clone(), "By hand").await;

    let warmed = dashboard.submit(&evicted, "form[action$=warm]", &[]).await;
    assert_eq!(warmed.text("#notice"), "Loaded 1 product into the cache.");
    let rebuilt = dashboard.submit(&warmed, "form[action$=rebuild-filter]", &[]).await;
    assert!(rebuilt.text("#filter dd").starts_with("1, with room for"));
}
