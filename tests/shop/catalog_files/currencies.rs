//! Prices in other currencies than the shop's own.

use super::{assert_says, exported, import};
use crate::support::*;

async fn shop_with_a_hat() -> Shop {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, "sku,name,price,price_EUR,price_jpy\nHAT,Hat,20,\"18,50 €\",2900\n", &[])
        .await
        .success();
    shop
}

async fn prices(shop: &Shop) -> Vec<String> {
    exported(shop, &["price", "price_EUR", "price_GBP", "price_JPY"]).await
}

#[tokio::test]
async fn a_file_sets_and_clears_only_the_currencies_that_it_has_columns_for() {
    let shop = shop_with_a_hat().await;
    assert_eq!(prices(&shop).await, ["20.00,18.50,,2900"]);

    let summary = import(&shop, "sku,price_GBP,price_JPY\nHAT,16,\n", &[]).await.success();

    assert_says(&summary, &["HAT: GBP price none → 16.00, JPY price 2900 → none"]);
    assert_eq!(prices(&shop).await, ["20.00,18.50,16.00,"]);
    let refused =
        import(&shop, "sku,price,price_USD,price_JPY\nHAT,1,2,1.5\n", &[]).await.failure();
    assert_says(
        &refused,
        &["column price_JPY: 1.5 has too many", "column price_USD: The price column says"],
    );
}

#[tokio::test]
async fn another_systems_price_column_loads_as_the_currency_that_is_named() {
    let shop = shop_with_a_hat().await;
    let file = "Handle,Title,Variant SKU,Variant Price,Variant Compare At Price\nhat,Hat,HAT,17.00,25.00\n";

    let summary = import(&shop, file, &["--currency", "EUR"]).await.success();

    assert_says(
        &summary,
        &["HAT: EUR price 18.50 → 17.00\n", "Compare-at prices in another currency"],
    );
    assert_eq!(prices(&shop).await, ["20.00,17.00,,2900"]);
    let refused = import(&shop, file.replace("HAT", "CAP"), &["--currency", "EUR"]).await.failure();
    assert_says(&refused, &["Line 2: \"CAP\" is not in the catalog", "needs one in USD"]);
    import(&shop, file, &["--currency", "USD"]).await.success();
    assert_eq!(prices(&shop).await, ["17.00,17.00,,2900"]);
}

#[tokio::test]
async fn a_currency_column_says_what_each_rows_price_is_in() {
    let shop = shop_with_a_hat().await;
    let file = "sku,name,price,currency\nHAT,Hat,3000,JPY\nPIN,Pin,2,usd\n";

    import(&shop, file, &[]).await.success();

    assert_eq!(prices(&shop).await, ["20.00,18.50,,3000", "2.00,,,"]);
    let new_in_yen = import(&shop, file.replace("HAT", "CAP"), &[]).await.failure();
    assert_says(&new_in_yen, &["Its price is in JPY"]);
    let at_odds = import(&shop, file, &["--currency", "JPY"]).await.failure();
    assert_says(&at_odds, &["Line 3, column currency:"]);
}
