//! The exports of other shop systems.

use super::{assert_says, catalog, import, sample};
use crate::support::*;

/// Imports into an empty shop, and checks the catalog and the summary.
async fn assert_loads(file: &str, products: &[&str], phrases: &[&str]) -> Shop {
    let shop = TestApp::builder().without_instance().await;
    let summary = import(&shop, file, &[]).await.success();
    assert_eq!(catalog(&shop).await, products, "{summary}");
    assert_says(&summary, phrases);
    shop
}

#[tokio::test]
async fn shopify_variants_take_their_products_title_and_status() {
    let products = [
        "0071,Field Cap,24.00,12,true",
        "SOCK-L,Trail Sock - L / Moss,10.50,0,true",
        "SOCK-S,Trail Sock - S / Moss,9.50,30,true",
        "camp-mug-tall,Camp Mug - Tall,15.00,4,false",
    ];
    let phrases = [
        "read as a Shopify export",
        "sku from \"Variant SKU\"",
        "only add a picture: 1 (line 6).",
        "made from their handle: 1 (camp-mug-tall).",
        "negative stock was read as 0: 1 (SOCK-L).",
    ];
    assert_loads(&sample("shopify.csv"), &products, &phrases).await;
}

#[tokio::test]
async fn shopifys_present_titles_load_and_uncounted_stock_zeroes_nothing() {
    let long = "very-".repeat(20);
    let file = format!(
        "Title,URL handle,Published on online store,Status,SKU,Option1 value,Price,Price / Europe,Inventory tracker,Inventory quantity\n\
         Hat,hat,TRUE,Archived,HAT-S,S,10,12,shopify,1\n\
         ,hat,,,HAT-M,M,11,13,shopify,2\n\
         Guide,guide,true,unlisted,GUIDE,Default Title,3,4,,0\n\
         Pin,pin,false,active,PIN,Default Title,1,2,,5\n\
         Tarp,{long},true,active,,Extra Large,7,8,shopify,6\n"
    );
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,stock\nGUIDE,Guide,3,50\n", &[]).await.success();

    import(&shop, &file, &["--set-stock"]).await.success();

    let products = catalog(&shop).await;
    let expected = [
        "GUIDE,Guide,3.00,50,true",
        "HAT-M,Hat - M,11.00,2,false",
        "HAT-S,Hat - S,10.00,1,false",
        "PIN,Pin,1.00,5,false",
    ];
    assert_eq!(products[..4], expected);
    assert!(
        products[4].starts_with("very-")
            && products[4].ends_with(",Tarp - Extra Large,7.00,6,true")
    );
    assert_says(&import(&shop, &file, &[]).await.success(), &["5 unchanged"]);
    let refused = import(&shop, file.replace("Archived", "paused"), &[]).await.failure();
    assert_says(&refused, &["Line 2, column Status: \"paused\""]);
}

#[tokio::test]
async fn woocommerce_parents_and_sale_prices_are_passed_over() {
    let products = [
        "JKT-M,Rain Jacket - M,120.00,6,true",
        "MAP,Trail Map,5.00,0,true",
        "POLE,Walking Pole,35.00,9,false",
    ];
    let phrases = [
        "read as a WooCommerce export",
        "only group other products: 2 (line 2, line 6).",
        "sale price was not loaded: 1 (MAP).",
        "never run out: 1 (MAP).",
    ];
    assert_loads(&sample("woocommerce.csv"), &products, &phrases).await;
}

#[tokio::test]
async fn woocommerce_variations_load_without_a_sku_a_name_or_a_stock_of_their_own() {
    let file = "\u{feff}ID,Type,SKU,Name,Published,In stock?,Stock,Regular price,Parent,Attribute 1 value(s),Attribute 2 value(s)\n\
        1,variable,,Salt &amp; Pepper,0,1,8,,,\"Oak, Ash\",Tall\n\
        2,variation,,Salt &amp; Pepper,1,1,parent,\"12,5\",id:1,Oak,Tall\n\
        3,external,BOOK,Book,1,1,,9,,,\n\
        4,simple,SOON,Unpriced,1,1,1,,,,\n\
        5,simple,LAMP,Lamp,'-1,backorder,'-3,40,,,\n";
    let products = ["LAMP,Lamp,40.00,0,false", "id-2,Salt & Pepper - Oak / Tall,12.50,0,false"];
    let phrases = [
        "made from their ID: 1 (id-2).",
        "share their parent's stock",
        "another site sells them: 1 (line 4).",
        "have no price: 1 (line 5).",
    ];
    assert_loads(file, &products, &phrases).await;
}

#[tokio::test]
async fn magento_loads_with_its_stock_and_status_and_without_store_views() {
    let products = ["TENT-2,Ridge Tent 2,199.00,14,true", "TENT-3,Ridge Tent 3,249.00,5,false"];
    let phrases = [
        "read as a Magento export",
        "for a store view: 1 (line 3).",
        "other products: 1 (line 5).",
    ];
    let shop = assert_loads(&sample("magento.csv"), &products, &phrases).await;

    // This product's only row names a store view, and the file also has our own column `stock`.
    let file = "sku,store_view_code,name,price,qty,stock\nPEG,default,Peg,1.0000,99,7\n";
    import(&shop, file, &[]).await.success();
    assert_eq!(catalog(&shop).await[0], "PEG,Peg,1.00,7,true");
}

#[tokio::test]
async fn prestashops_import_file_loads_and_prices_without_tax_are_rounded() {
    let file = sample("prestashop.csv").replace("(0/1)", "（0/1）")
        + "3;1.0;Whistle;16.583333;1;;S-883;2;1\n";
    let products = [
        "BAG,Dry Bag,14.50,8,false",
        "TORCH,Head Torch,29.00,40,true",
        "id-3,Whistle,16.58,2,true",
    ];
    assert_loads(
        &file,
        &products,
        &["a PrestaShop import file", "rounded to the currency's decimals: 1 (id-3)."],
    )
    .await;
}

#[tokio::test]
async fn prestashops_list_loads_without_its_status_and_takes_another_price_on_request() {
    let file = sample("prestashop-list.csv");
    let phrases =
        ["a PrestaShop product list", "The prices are without tax.", "Status is not read"];
    let shop = assert_loads(&file, &["FLASK,Steel Flask,20.00,11,true"], &phrases).await;

    let summary = import(&shop, file, &["--column", "price=Price (tax incl.)"]).await.success();

    assert_says(&summary, &["FLASK: price 20.00 → 24.00"]);
    assert!(!summary.contains("without tax"), "{summary}");
}

#[tokio::test]
async fn a_google_feed_loads_in_the_shops_currency_only() {
    let file = sample("google-feed.tsv");
    let shop =
        assert_loads(&file, &["ROPE,Guy Rope,6.00,0,true"], &["a Google product feed"]).await;

    let refused = import(&shop, file.replace("USD", "EUR"), &[]).await.failure();
    assert_says(&refused, &["Line 2, column price: \"6.00 EUR\" is not in USD"]);
    let unquoted = import(&shop, file.replace("Guy", "\"Guy\""), &[]).await.success();
    assert_says(&unquoted, &["name Guy Rope → \"Guy\" Rope"]);
}

#[tokio::test]
async fn vendure_variants_follow_their_product() {
    let file = "name  ,optionGroups,optionValues,sku,price,stockOnHand\n\
        Boot,size|width,41|Wide,B-41,80.00,3\n     ,,42|Slim,B-42,82.00,4\nLace,,,LACE,2.00,9\n";
    let products = [
        "B-41,Boot - 41 / Wide,80.00,3,true",
        "B-42,Boot - 42 / Slim,82.00,4,true",
        "LACE,Lace,2.00,9,true",
    ];
    assert_loads(file, &products, &["a Vendure import file"]).await;
}

#[tokio::test]
async fn a_file_with_our_own_titles_stays_ours_whatever_other_columns_it_has() {
    let file = "id,title,link,handle,sku,name,price\n7,Buy a mug,/mug,mug,MUG,Mug,9.50\n";
    assert_loads(
        file,
        &["MUG,Mug,9.50,0,true"],
        &["ignored: [\"id\", \"title\", \"link\", \"handle\"]"],
    )
    .await;
}

#[tokio::test]
async fn shopifys_inventory_export_sets_stock_and_renames_nothing() {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, sample("shopify.csv"), &[]).await.success();
    let file = "Handle,Title,Option1 Name,Option1 Value,SKU,Location,Available,On hand (current)\n\
        trail-sock,Trail Sock,Size,S,SOCK-S,Shop,6,8\n\
        trail-sock,Trail Sock,Size,L,SOCK-L,Shop,not stocked,not stocked\n\
        camp-mug,Camp Mug,Size,Tall,,Shop,2,2\n";

    let summary = import(&shop, file, &["--set-stock"]).await.success();

    assert_says(
        &summary,
        &["inventory export", "SOCK-S: stock 30 → 6\n", "camp-mug-tall: stock 4 → 2\n"],
    );
}

#[tokio::test]
async fn a_sold_out_magento_product_is_zeroed_unless_its_own_row_says_that_it_is_not_counted() {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,stock\nA,A,1,5\nB,B,1,5\n", &[]).await.success();
    let file = "sku,store_view_code,name,price,qty,manage_stock,use_config_manage_stock\n\
        A,,A,1,0,0,1\nB,,B,1,0,0,0\n";

    let summary = import(&shop, file, &["--set-stock"]).await.success();

    assert_eq!(catalog(&shop).await, ["A,A,1.00,0,true", "B,B,1.00,5,true"]);
    assert_says(&summary, &["not counted there, and was not loaded: 1 (B)."]);
}

#[tokio::test]
async fn a_file_that_only_resembles_a_layout_keeps_its_common_columns() {
    let file = "Handle,Title,SKU,Price,Quantity\nmug,Mug,MUG,9.50,4\n";
    assert_loads(file, &["MUG,Mug,9.50,4,true"], &["stock from \"Quantity\""]).await;
}

#[tokio::test]
async fn etsys_listings_load_if_they_have_one_sku() {
    let file = sample("etsy.csv")
        + "Card,Plain,2,USD,9,,,\nAnn&#39;s &quot;mug&quot;,Glazed,12,USD,2,Glaze,\"Red,Blue\",MUG\n";
    let products = ["MUG,Ann's \"mug\",12.00,2,true", "SPOON,Oak spoon,8.00,3,true"];
    let phrases = [
        "an Etsy export",
        "cannot be split among their several SKUs: 1 (line 2).",
        "have no SKU: 1 (line 4).",
        "loaded as one product: 1 (MUG).",
    ];
    let shop = assert_loads(&file, &products, &phrases).await;

    let french = "TITRE,PRIX,CODE_DEVISE,QUANTITÉ,IMAGE 1,RÉFÉRENCE\n\
        Oak spoon,7,EUR,3,https://e.example/1.jpg,SPOON\n";
    let summary = import(&shop, french, &[]).await.success();
    assert_says(
        &summary,
        &["SPOON: EUR price none → 7.00, picture none → https://e.example/1.jpg\n"],
    );
}

#[tokio::test]
async fn the_summary_names_each_column_of_an_export_whose_values_are_dropped() {
    let file = "Handle,Title,Vendor,Tags,Option1 Name,Option1 Value,Variant SKU,Variant Price,Variant Barcode\n\
        mug,Mug,Acme,,Title,Default Title,MUG,9,\ncup,Cup,,,Title,Default Title,CUP,8,4006381333931\n";
    let products = ["CUP,Cup,8.00,0,true", "MUG,Mug,9.00,0,true"];
    assert_loads(file, &products, &["ignored: [\"Vendor\", \"Variant Barcode\"]."]).await;
}

#[tokio::test]
async fn codes_that_a_tool_has_rewritten_as_numbers_keep_their_meaning() {
    let file = "ID,Type,SKU,Name,Published,In stock?,Stock,Regular price\n\
        1.0,simple,,Map,1.0,1.0,,5\n2.0,simple,B,Bag,−1,1.0,2.0,5\n3.0,simple,C,Cap,-1E+00,0.0,2.0,5\n";
    let products = ["B,Bag,5.00,2,false", "C,Cap,5.00,0,false", "id-1,Map,5.00,0,true"];
    assert_loads(file, &products, &["never run out: 1 (id-1)."]).await;
}
