//! Counts and shortfalls on the dashboard.

use super::{Stock, count_mugs, stock_of_mugs};
use crate::orders::shop_with_mugs;

#[tokio::test]
async fn a_shortfall_needs_attention_until_it_is_made_up() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let dashboard = app.dashboard().await;
    admin.create_product("TEA", "4", 1).await;
    app.customer().place_order(&[("MUG", 4)]).await;
    count_mugs(&admin, 1, None).await;

    let overview = dashboard.open("/admin").await;
    assert!(overview.text("#attention li").contains("A count found too few units of 1 product."));
    let list = dashboard.open(&overview.attribute("#attention a", "href")).await;
    assert_eq!(list.texts("td.name"), ["Product MUG 3 short MUG"]);
    dashboard.fill_in(&list.attribute("td.actions a", "href"), &[("delta", "3")]).await;

    assert_eq!(dashboard.open("/admin").await.text("#all-well"), "Nothing needs attention.");
}

#[tokio::test]
async fn a_count_form_undoes_neither_a_sale_nor_a_later_count() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let dashboard = app.dashboard().await;
    let form = dashboard.open("/admin/products/count?sku=MUG").await;
    let outdated = dashboard.open("/admin/products/count?sku=MUG").await;
    let send = async |form| dashboard.submit(form, "form.dialog", &[("quantity", "20")]).await;

    app.customer().buy(&[("MUG", 3)]).await;
    assert_eq!(send(&form).await.text("#notice"), "MUG now has 17 on hand, of which 0 reserved.");
    count_mugs(&admin, 5, None).await;

    assert!(send(&outdated).await.text(".problems").starts_with("A later count has come in"));
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 5, reserved: 0, shortfall: 0 });
}
