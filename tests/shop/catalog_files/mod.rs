//! Loading and saving the catalog as a file, with `rushcart import` and `rushcart export`.

mod columns;
mod currencies;
mod details;
mod languages;
mod layouts;
mod loading;
mod reading;
mod stock_columns;
mod twins;
mod workbooks;

use std::collections::HashMap;

use crate::support::*;

pub async fn import(shop: &Shop, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    shop.run(&[&["import", file.path().to_str().unwrap()], flags].concat()).await
}

pub async fn export(shop: &Shop) -> String {
    shop.run(&["export"]).await.success()
}

pub fn export_workbook(shop: &Shop) -> Vec<u8> {
    shop.command(&["export", "--format", "xlsx"]).output().unwrap().stdout
}

#[track_caller]
pub fn assert_says(output: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(output.contains(phrase), "{phrase:?} is not in:\n{output}");
    }
}

/// Reads one of the samples in `files/`.
pub fn sample(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shop/catalog_files/files");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

/// Starts a shop that has the products of `opening.csv`.
pub async fn opened_shop() -> Shop {
    let shop = TestApp::builder().without_instance().await;
    import(&shop, sample("opening.csv"), &[]).await.success();
    shop
}

/// Returns the five basic columns of the export's rows.
pub async fn catalog(shop: &Shop) -> Vec<String> {
    exported(shop, &["sku", "name", "price", "stock", "active"]).await
}

/// Returns these columns of the export's rows. A column that the export lacks is blank.
pub async fn exported(shop: &Shop, titles: &[&str]) -> Vec<String> {
    let file = export(shop).await;
    let mut reader = csv::Reader::from_reader(file.as_bytes());
    let row = |cells: csv::Result<HashMap<String, String>>| {
        let mut cells = cells.unwrap();
        Vec::from_iter(titles.iter().map(|title| cells.remove(*title).unwrap_or_default()))
            .join(",")
    };
    reader.deserialize().map(row).collect()
}
