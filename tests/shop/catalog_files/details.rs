//! Pictures, links, groups, options and the other optional fields, in our files and in others'.

use super::{assert_says, export, export_workbook, exported, import, sample};
use crate::products::save;
use crate::support::*;

/// Imports into an empty shop, and returns what a storefront would show of each product.
async fn storefront_of(file: &str) -> Vec<String> {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, file, &[]).await.success();
    assert_says(&import(&shop, file, &[]).await.success(), &["0 created, 0 changed"]);
    exported(
        &shop,
        &["sku", "group", "options", "image_url", "url", "compare_at_price", "tracks_stock"],
    )
    .await
}

#[tokio::test]
async fn an_export_has_every_field_and_makes_the_same_catalog_elsewhere() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let hoodie = json!({
        "imageUrl": "https://cdn.shop.example/a,b;=c.jpg",
        "url": "/hood",
        "group": "=hoodie",
        "options": [{ "key": "Size", "value": "M" }, { "key": "Colour", "value": "Moss" }],
        "compareAtPrice": "12",
        "prices": [{ "amount": "1.234", "currencyCode": "KWD" }],
        "visibleFrom": "2090-01-01T00:00:00.123456+01:00",
        "maxPerCustomer": 2,
    });
    let awkward = json!([{ "key": "a: b", "value": " c | d\r\n" }]);
    save(&admin, "HOOD", hoodie).await.accepted();
    save(&admin, "FEE", json!({ "tracksStock": false, "options": awkward })).await.accepted();
    save(&admin, "MUG", json!({})).await.accepted();

    let file = export(&app).await;

    let header = "sku,name,price,stock,active,price_KWD,compare_at_price,image_url,url,group,\
        options,visible_from,tracks_stock,max_per_customer,limit_from\n";
    assert_says(&file, &[header, "'=hoodie,Size: M | Colour: Moss,", "FEE,FEE,10.00,10,true,"]);
    let flags = ["--set-stock", "--set-tracking"];
    assert_says(&import(&app, &file, &flags).await.success(), &["0 changed, 3 unchanged"]);
    let from_workbook = import(&app, export_workbook(&app), &flags).await.success();
    assert_says(&from_workbook, &["0 changed, 3 unchanged"]);
    let elsewhere = TestApp::builder().without_instance().await;
    import(&elsewhere, &file, &[]).await.success();
    assert_eq!(export(&elsewhere).await, file);
}

#[tokio::test]
async fn a_blank_cell_clears_its_field_and_a_bad_one_stops_the_file() {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,imageUrl,group\nMUG,Mug,1,/mug.jpg,mugs\n", &[]).await.success();
    let bad = "sku,url,options,visible_from,max_per_customer\n\
        MUG,javascript:alert(1),Large,2030-01-01 10:00,0\n";

    let refused = import(&shop, bad, &[]).await.failure();
    let cleared = import(&shop, "sku,group\nMUG,\n", &[]).await.success();

    for column in ["url", "options", "visible_from", "max_per_customer"] {
        assert_says(&refused, &[&format!("Line 2, column {column}:")]);
    }
    assert_says(&cleared, &["MUG: group mugs → none"]);
    assert_eq!(exported(&shop, &["image_url", "group"]).await, ["/mug.jpg,"]);
}

#[tokio::test]
async fn a_file_switches_the_tracking_of_an_existing_product_only_when_asked() {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,stock\nMUG,Mug,1,5\n", &[]).await.success();
    let file = "sku,name,price,stock,tracks_stock\nFEE,Fee,1,7,no\nMUG,Mug,1,5,no\n";
    let tracking = async || exported(&shop, &["sku", "stock", "tracks_stock"]).await;

    let summary = import(&shop, file, &["--set-stock"]).await.success();
    assert_says(&summary, &["never run out: 1 (FEE).", "tracking of stock: 1. --set-tracking"]);
    assert_eq!(tracking().await, ["FEE,7,false", "MUG,5,true"]);

    import(&shop, file.replace('7', "8"), &["--set-stock", "--set-tracking"]).await.success();
    assert_eq!(tracking().await, ["FEE,8,false", "MUG,5,false"]);
}

#[tokio::test]
async fn shopify_variants_get_their_group_options_picture_and_policy() {
    let expected = [
        "HOOD-L,hoodie,Size: L,https://cdn.shop.example/hoodie-l.jpg,,,false",
        "HOOD-S,hoodie,Size: S,https://cdn.shop.example/hoodie.jpg,,80.00,true",
    ];
    assert_eq!(storefront_of(&sample("shopify-pictures.csv")).await, expected);

    let products = storefront_of(&sample("shopify.csv")).await;
    assert_eq!(products[0], "0071,,,https://img.example/cap.jpg,,30.00,");
    assert_eq!(
        products[1],
        "SOCK-L,trail-sock,Size: L | Colour: Moss,https://img.example/sock-1.jpg,,,"
    );
}

#[tokio::test]
async fn another_systems_file_ends_a_reduction_and_clears_nothing_else() {
    let shop = TestApp::builder().without_instance().await;
    let own = "sku,name,price,compare_at_price,image_url,group\nCAP,Cap,9,12,/cap.jpg,caps\n";
    import(&shop, own, &[]).await.success();
    let file = "URL handle,Title,SKU,Price,Compare-at price,Product image URL\ncap,Cap,CAP,9,0.00,cap.png\n";

    let summary = import(&shop, file, &[]).await.success();

    assert_says(
        &summary,
        &[
            "CAP: compare-at price 12.00 → none\n",
            "not web addresses, and were not loaded: 1 (CAP).",
        ],
    );
}

#[tokio::test]
async fn a_woocommerce_product_without_a_count_is_endless_unless_it_is_marked_as_sold_out() {
    let file = "ID,Type,SKU,Name,In stock?,Stock,Backorders allowed?,Regular price,Parent,Images,Attribute 1 name,Attribute 1 value(s)\n\
        1,variable,TEE,Tee,1,,0,,,\"https://w.example/w_1,h_2/tee.jpg, https://w.example/2.jpg\",Size,\"S, M\"\n\
        2,variation,TEE-M,Tee - M,1,3,notify,9,TEE,,Size,M\n\
        3,simple,PDF,Guide,1,,0,2,,https://w.example/a guide.jpg,Language,\"en, de\"\n\
        4,simple,VASE,Vase,0,,0,5,,,,\n";
    let expected = [
        "PDF,,,https://w.example/a%20guide.jpg,,,false",
        "TEE-M,TEE,Size: M,https://w.example/w_1,h_2/tee.jpg,,,false",
        "VASE,,,,,,true",
    ];
    assert_eq!(storefront_of(file).await, expected);
}

#[tokio::test]
async fn magento_variants_take_their_options_from_a_later_row() {
    let file = "sku,store_view_code,product_type,name,price,base_image,manage_stock,use_config_manage_stock,configurable_variations\n\
        TEE-S,,simple,Tee S,9,no_selection,0,1,\n\
        CARD,,virtual,Card,5,,0,0,\n\
        TEE,,configurable,Tee,9,/t/e/tee.jpg,0,1,\"sku=TEE-S,size=S,color=Red|sku=GONE,size=M,color=Red\"\n";
    let expected = [
        "CARD,,,,,,false",
        "TEE-S,TEE,size: S | color: Red,/media/catalog/product/t/e/tee.jpg,,,true",
    ];
    assert_eq!(storefront_of(file).await, expected);
}

#[tokio::test]
async fn vendure_google_and_prestashop_fill_in_what_they_have() {
    let vendure = "name,slug,assets,optionGroups,optionValues,sku,price,trackInventory,variantAssets\n\
        Boot,boot,https://v.example/1.jpg|2.jpg,size:shoe-size,41,B-41,80,true,\n\
        ,,,,42,B-42,80,false,https://v.example/42.jpg\n";
    let google = "id\ttitle\tlink\timage_link\tprice\titem_group_id\tcolor\n\
        R\tRope\thttps://g.example/r\thttps://g.example/r.jpg\t6 USD\tropes\tRed\n";
    let prestashop = "Reference #;Name *;Price tax excluded;Image URLs (x,y,z...);Action when out of stock\n\
        BAG;Bag;4;https://p.example/1.jpg,https://p.example/2.jpg;1\n";

    let boots = [
        "B-41,boot,size: 41,https://v.example/1.jpg,,,true",
        "B-42,boot,size: 42,https://v.example/42.jpg,,,false",
    ];
    assert_eq!(storefront_of(vendure).await, boots);
    assert_eq!(
        storefront_of(google).await,
        ["R,ropes,Color: Red,https://g.example/r.jpg,https://g.example/r,,"]
    );
    assert_eq!(storefront_of(prestashop).await, ["BAG,,,https://p.example/1.jpg,,,false"]);
}

#[tokio::test]
async fn magento_variants_get_their_options_labels_and_follow_a_disabled_product() {
    let shop = TestApp::builder().without_instance().await;
    let file = "sku,product_type,name,price,product_online,visibility,configurable_variations,configurable_variation_labels\n\
        JUG-L,simple,Jug L,9,1,Not Visible Individually,,\n\
        JUG-S,simple,Jug S,9,1,\"Catalog, Search\",,\n\
        JUG,configurable,Jug,9,2,Catalog,\"sku=JUG-L,jug_size=1,5 l|sku=JUG-S,jug_size=1 l\",jug_size=Size\n";

    import(&shop, file, &[]).await.success();

    let products = exported(&shop, &["sku", "options", "active"]).await;
    assert_eq!(products, ["JUG-L,Size: 1,5 l,false", "JUG-S,Size: 1 l,true"]);
}

#[tokio::test]
async fn a_google_variants_further_details_are_options_if_they_differ_within_its_group() {
    let file = "id,title,price,link,item_group_id,size,material,gender\n\
        A,Tee,6 USD,,tee,M,Wool,unisex\nB,Tee,6 USD,,tee,M,Silk,unisex\nC,Cap,6 USD,,,,Felt,male\n";
    let expected =
        ["A,tee,Size: M | Material: Wool,,,,", "B,tee,Size: M | Material: Silk,,,,", "C,,,,,,"];
    assert_eq!(storefront_of(file).await, expected);
}
