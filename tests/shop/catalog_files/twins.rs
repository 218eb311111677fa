//! SKUs that only look like those of existing products.

use super::{assert_says, catalog, export, import, opened_shop, sample};
use crate::products::save;
use crate::support::*;

#[tokio::test]
async fn skus_that_a_spreadsheet_has_changed_are_refused_and_each_twin_is_named() {
    let shop = opened_shop().await;
    let before = catalog(&shop).await;
    let file = sample("saved-by-a-spreadsheet.csv") + "vase,Vase,1,1\nNEW,New,1,1\n";

    for flags in [&[][..], &["--dry-run"]] {
        let refused = import(&shop, &file, flags).await.failure();
        let twins = [
            r#"Line 2: "17" would be a new product, but "0017" has the same name"#,
            r#"Line 3: "90.75" would be a new product, but "90.750""#,
            r#"Line 4: "vase" would be a new product, but "VASE""#,
        ];
        assert_says(&refused, &twins);
    }
    let german = import(&shop, "sku;name;price\n90,75;Blade;3\n", &[]).await.failure();

    assert_says(&german, &[r#"but "90.750""#]);
    assert_eq!(catalog(&shop).await, before);
}

#[tokio::test]
async fn a_like_sku_with_another_name_and_a_like_name_with_another_sku_are_new_products() {
    let shop = opened_shop().await;

    let summary = import(&shop, "sku,name,price\n17,Nail,1\n0018,Hook,1\n", &[]).await.success();

    assert_says(&summary, &["2 created"]);
}

#[tokio::test]
async fn invisible_characters_hide_no_product_title_or_number() {
    let shop = opened_shop().await;
    let everywhere =
        "sku\u{200b},name,price,stock\n\u{2060}VASE,Vase\u{200b},\u{200e}21,\u{feff}7\n";

    let pad = import(&shop, sample("invisible-character.csv"), &[]).await.success();
    let vase = import(&shop, everywhere, &["--set-stock"]).await.success();
    let twice = import(&shop, "sku,price\nPAD\u{200b},2\nPAD,3\n", &[]).await.failure();
    let blank = import(&shop, "sku,name,price\n\u{200b},Air,2\n", &[]).await.failure();

    assert_says(&pad, &["0 created", "PAD: price 1.00 → 1.50", "were removed: 1 (PAD)."]);
    assert_says(&vase, &["VASE: price 20.00 → 21.00\n"]);
    assert_says(&twice, &[r#"Line 3: "PAD" is also on line 2"#]);
    assert_says(&blank, &["Line 2, column sku:"]);
}

#[tokio::test]
async fn a_product_whose_stored_sku_has_an_invisible_character_can_still_be_reached() {
    let app = TestApp::start().await;
    save(&app.admin().await, "PAD\u{200b}", json!({ "name": "Pad" })).await.accepted();

    let again = import(&app, export(&app).await, &[]).await.success();
    let twin = import(&app, "sku,name,price\nPAD,Pad,1\n", &[]).await.failure();

    assert_says(&again, &["0 created, 0 changed, 1 unchanged"]);
    assert_says(&twin, &[r#"but "PAD\u{200b}" has the same name"#]);
}
