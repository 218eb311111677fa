//! What other systems' columns of stock mean. No unit that is off sale there may come on sale here.

use super::{assert_says, exported, import, opened_shop, sample};
use crate::support::*;

async fn stock(shop: &Shop) -> Vec<String> {
    exported(shop, &["sku", "stock", "tracks_stock"]).await
}

#[tokio::test]
async fn shopifys_inventory_gives_the_available_units_under_each_of_its_headers() {
    let shop = opened_shop().await;
    let older = sample("shopify-inventory.csv");
    let present = "Handle,Option1 Value,SKU,Available (not editable),On hand (current),On hand (new)\n\
        vase,Default Title,VASE,4,10,\nbrooch,Default Title,BROOCH,Not stocked,Not stocked,\n";
    let by_location =
        "Handle,Option1 Value,SKU,HS Code,COO,Main Street\nvase,Default Title,VASE,,,3\n";

    let older = import(&shop, older, &["--set-stock"]).await.success();
    let present = import(&shop, present, &["--set-stock"]).await.success();
    let by_location = import(&shop, by_location, &["--set-stock"]).await.success();

    assert_says(&older, &["BROOCH: stock 7 → 0\n", "VASE: stock 7 → 5\n", "\"On hand\"]"]);
    assert_says(&present, &["VASE: stock 5 → 4\n", "not stocked at their location: 1"]);
    assert_says(&by_location, &["VASE: stock 4 → 3\n", "stock from \"Main Street\""]);
}

#[tokio::test]
async fn no_location_of_shopifys_is_picked_unasked_and_units_on_hand_come_with_a_warning() {
    let shop = opened_shop().await;
    let columns = "Handle,Option1 Value,SKU,COO,North,South\nvase,Default Title,VASE,,3,4\n";
    let rows = "Handle,Option1 Value,SKU,Location,On hand\n\
        vase,Default Title,VASE,North,3\nvase,Default Title,VASE,South,4\n";

    let unnamed = import(&shop, columns, &["--set-stock"]).await.failure();
    let named = import(&shop, columns, &["--set-stock", "--column", "stock=South"]).await.success();
    let repeated = import(&shop, rows, &["--set-stock"]).await.failure();
    let on_hand =
        import(&shop, rows.replace("South,4", "South,not stocked"), &["--set-stock"]).await;

    assert_says(&unnamed, &["\"North\", \"South\"", "--column"]);
    assert_says(&named, &["VASE: stock 7 → 4\n"]);
    assert_says(&repeated, &["also on line 2. If the file has several locations"]);
    assert_says(&on_hand.success(), &["include those that are sold or held back"]);
}

#[tokio::test]
async fn magentos_mark_of_sold_out_and_its_threshold_come_before_its_quantity() {
    let shop = TestApp::builder().without_instance().await;
    let file = "sku,store_view_code,name,price,qty,is_in_stock,out_of_stock_qty,use_config_min_qty,allow_backorders,use_config_backorders\n\
        BACK,,B,1,4.0000,1,2.0000,0,1,0\n\
        KEPT,,K,1,9.0000,1,2.0000,0,0,1\n\
        OUT,,O,1,9.0000,0,0.0000,1,1,0\n\
        USUAL,,U,1,9.0000,1,2.0000,1,0,1\n";

    let summary = import(&shop, file, &[]).await.success();

    assert_eq!(stock(&shop).await, ["BACK,4,false", "KEPT,7,true", "OUT,0,true", "USUAL,9,true"]);
    assert_says(&summary, &["threshold: 1 (KEPT).", "read as 0: 1 (OUT).", "not yet shipped"]);
}

#[tokio::test]
async fn a_woocommerce_variation_is_not_endless_if_its_parent_counts_the_units() {
    let shop = TestApp::builder().without_instance().await;
    let file = "ID,Type,SKU,Name,In stock?,Stock,Regular price,Parent\n\
        1,variation,CAP-S,Cap - S,1,,5,CAP\n\
        2,variable,CAP,Cap,1,3,,\n\
        3,variable,PDF,Guide,1,,,\n\
        4,variation,PDF-EN,Guide - en,1,,5,PDF\n\
        5,simple,LAST,Last,0,2,5,\n";

    let summary = import(&shop, file, &[]).await.success();

    assert_eq!(stock(&shop).await, ["CAP-S,0,true", "LAST,0,true", "PDF-EN,0,false"]);
    assert_says(&summary, &["parent's stock, which was not loaded: 1 (CAP-S)."]);
}

#[tokio::test]
async fn what_google_or_prestashop_does_not_sell_cannot_be_bought() {
    let shop = TestApp::builder().without_instance().await;
    let google =
        "id,title,price,availability,quantity\nA,A,1 USD,out of stock,4\nB,B,1 USD,in_stock,4\n";
    let prestashop = "Reference #;Active (0/1);Name *;Price tax excluded;Quantity;Available for order (0 = No, 1 = Yes)\n\
        C;1;C;1;4;0\nD;1;D;1;4;1\n";

    import(&shop, google, &[]).await.success();
    import(&shop, prestashop, &[]).await.success();

    let products = exported(&shop, &["sku", "stock", "active"]).await;
    assert_eq!(products, ["A,0,true", "B,4,true", "C,4,false", "D,4,true"]);
}
