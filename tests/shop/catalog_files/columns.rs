//! Files with other titles than ours, and with only some of our columns.

use super::{assert_says, catalog, import, sample};
use crate::support::*;

async fn shop_with_a_torch() -> Shop {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,stock,active\nTORCH,Head Torch,29,40,no\n", &[]).await.success();
    shop
}

#[tokio::test]
async fn unknown_titles_are_listed_and_load_once_they_are_named() {
    let shop = TestApp::builder().without_instance().await;
    let file = format!("Preisliste, Frühjahr\n\n{}", sample("own-headers.csv"));
    let flags = "--column sku=Artikelnummer --column name=Bezeichnung --column price=vk --column stock=Bestand";
    let flags = Vec::from_iter(flags.split(' '));

    let refused = import(&shop, &file, &[]).await.failure();
    assert_says(
        &refused,
        &["Line 3:", r#""Artikelnummer", "Bezeichnung", "VK", "Bestand""#, "--column sku="],
    );
    let mistyped = import(&shop, &file, &[&flags[..], &["--column", "stock=Lager"]].concat()).await;
    assert_says(&mistyped.failure(), &["no column \"Lager\""]);
    import(&shop, &file, &flags).await.success();

    assert_eq!(catalog(&shop).await, ["STOVE,Gaskocher,39.90,7,true"]);
}

#[tokio::test]
async fn a_common_title_needs_no_flag_ours_beats_it_and_two_are_refused() {
    let shop = TestApp::builder().without_instance().await;
    let two = "sku,name,price,qty,Quantity\nC,Cup,1,5,6\n";

    let common = import(&shop, "SKU,Title,Price,stockOnHand\nA,Axe,1,2\n", &[]).await.success();
    import(&shop, "sku,title,name,price,qty,stock\nB,Buy,Bag,1,3,4\n", &[]).await.success();
    let refused = import(&shop, two, &[]).await.failure();
    import(&shop, two, &["--column", "stock=qty"]).await.success();
    import(&shop, two.replace("C,", "D,"), &["--column", "stock="]).await.success();
    let sizes = "sku,name,price,quantity\nE,Tea,1,500 g\nF,Gin,1,0.75\nG,Eggs,1,6\n";
    let sizes = import(&shop, sizes, &[]).await.success();

    assert_says(&common, &["name from \"Title\", stock from \"stockOnHand\""]);
    assert_says(&refused, &["\"qty\" and \"Quantity\""]);
    assert_says(&sizes, &["ignored: [\"quantity\"]"]);
    assert_eq!(
        catalog(&shop).await,
        [
            "A,Axe,1.00,2,true",
            "B,Bag,1.00,4,true",
            "C,Cup,1.00,5,true",
            "D,Cup,1.00,0,true",
            "E,Tea,1.00,0,true",
            "F,Gin,1.00,0,true",
            "G,Eggs,1.00,0,true"
        ]
    );
}

#[tokio::test]
async fn a_file_of_stock_or_of_prices_changes_only_that() {
    let shop = shop_with_a_torch().await;

    let refused = import(&shop, sample("stock-only.csv"), &[]).await.failure();
    assert_says(&refused, &["would change nothing", "keep their stock", "--set-stock"]);
    let unreadable = import(&shop, "sku,qty\nTORCH,n/a\n", &["--set-stock"]).await.failure();
    assert_says(&unreadable, &["Line 2, column qty:"]);
    import(&shop, sample("stock-only.csv"), &["--set-stock"]).await.success();
    assert_eq!(catalog(&shop).await, ["TORCH,Head Torch,29.00,33,false"]);
    import(&shop, sample("price-only.csv"), &["--set-stock"]).await.success();
    import(&shop, "sku,qty\nTORCH,\n", &["--set-stock"]).await.success();
    assert_eq!(catalog(&shop).await, ["TORCH,Head Torch,27.50,33,false"]);
    import(&shop, "sku,qty\nTORCH,8\n", &["--set-stock", "--as-of", &shop.now().await])
        .await
        .success();
    assert_eq!(catalog(&shop).await, ["TORCH,Head Torch,27.50,8,false"]);
}

#[tokio::test]
async fn an_unknown_sku_in_a_partial_file_is_a_fault_of_its_line() {
    let shop = shop_with_a_torch().await;

    let refused = import(&shop, sample("price-only.csv") + "LAMP,3\n", &[]).await.failure();

    assert_says(&refused, &["Line 3: \"LAMP\" is not in the catalog"]);
    assert_eq!(catalog(&shop).await, ["TORCH,Head Torch,29.00,40,false"]);
}

#[tokio::test]
async fn a_partial_file_keeps_a_name_that_changes_while_it_loads() {
    let shop = shop_with_a_torch().await;
    let other = shop.postgres().await;
    other
        .batch_execute("BEGIN; UPDATE products SET name = 'Lantern', version = version + 1")
        .await
        .unwrap();
    let commit_meanwhile = async {
        shop.until_blocked().await;
        other.batch_execute("COMMIT").await.unwrap();
    };

    let (output, ()) = tokio::join!(import(&shop, sample("price-only.csv"), &[]), commit_meanwhile);

    output.success();
    assert_eq!(catalog(&shop).await, ["TORCH,Lantern,27.50,40,false"]);
}

#[tokio::test]
async fn a_column_whose_title_is_repeated_or_blank_is_chosen_by_its_position() {
    let shop = TestApp::builder().without_instance().await;
    let file = "Code,Label,Price,Price,,\nA,Axe,1,2,3,\n";
    let named = ["--column", "sku=#1", "--column", "name=Label"];
    let with = async |choices: &[&str]| import(&shop, file, &[&named[..], choices].concat()).await;

    let repeated = with(&[]).await.failure();
    let beyond = with(&["--column", "price=#7"]).await.failure();
    let unread = with(&["--column", "price=#4", "--dry-run"]).await.success();
    with(&["--column", "price=#4", "--column", "stock=#5"]).await.success();

    assert_says(&repeated, &["the column Price twice, as #3 and #4.", "'price=#4'"]);
    assert_says(&beyond, &["the columns #1 to #6, and no #7."]);
    assert_says(&unread, &["price from \"#4\"", "ignored: [\"#3\", \"#5\"]."]);
    assert_eq!(catalog(&shop).await, ["A,Axe,2.00,3,true"]);
}
