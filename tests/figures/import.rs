//! How long a large catalog file takes to load, and to show in a running shop.

use std::fmt::Write;
use std::time::Instant;

use crate::support::*;

pub const ROWS: usize = 100_000;
pub const WORDS: [&str; 8] =
    ["Stoneware", "Canvas", "Steel", "Walnut", "mug", "lamp", "龙井茶", "kettle"];

pub fn sku(row: usize) -> String {
    format!("SKU-{row:06}")
}

pub fn name(row: usize) -> String {
    format!("{} {} no. {row}", WORDS[row % 8], WORDS[row / 8 % 8])
}

pub fn catalog(rows: usize, price: &str) -> String {
    let mut file = "sku,name,price,stock\n".to_owned();
    for row in 0..rows {
        writeln!(file, "{},{},{price},100", sku(row), name(row)).unwrap();
    }
    file
}

/// The same products, each with prices in two more currencies and all that a storefront shows.
fn storefront_catalog(rows: usize, price: &str) -> String {
    let mut file =
        "sku,name,price,stock,price_EUR,price_JPY,compare_at_price,image_url,url,group,options\n"
            .to_owned();
    for row in 0..rows {
        let article = row / 4;
        let size = ["S", "M", "L", "XL"][row % 4];
        let links = format!("https://cdn.shop.example/{article}.jpg,/products/{article}");
        let basics = format!("{},{},{price},100", sku(row), name(row));
        writeln!(file, "{basics},{price},1500,20,{links},article-{article},Size: {size}").unwrap();
    }
    file
}

/// Saves a file as a spreadsheet would: with shared strings, and with numbers as numbers.
fn as_workbook(file: String) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    for (row, line) in (0..).zip(file.lines()) {
        for (column, text) in (0..).zip(line.split(',')) {
            match text.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number).unwrap(),
                Err(_) => sheet.write(row, column, text).unwrap(),
            };
        }
    }
    workbook.save_to_buffer().unwrap()
}

pub async fn a_hundred_thousand_rows() {
    load_three_times("rows", catalog, String::into_bytes).await;
    load_three_times("rows of a workbook", catalog, as_workbook).await;
    load_three_times("rows of 11 columns", storefront_catalog, String::into_bytes).await;
    load_three_times("rows of 11 columns of a workbook", storefront_catalog, as_workbook).await;
}

async fn load_three_times(
    what: &str,
    catalog: fn(usize, &str) -> String,
    save: fn(String) -> Vec<u8>,
) {
    let app = TestApp::start().await;
    let guest = app.guest();
    let file = tempfile::NamedTempFile::new().unwrap();
    let samples = [0, ROWS / 2, ROWS - 1].map(sku);

    for (case, price) in [("new", "9.50"), ("repriced", "12.50"), ("unchanged", "12.50")] {
        std::fs::write(&file, save(catalog(ROWS, price))).unwrap();
        // The shop now has the old answers in its caches.
        in_parallel(samples.iter().map(|sku| guest.product(sku))).await;

        let began = Instant::now();
        app.run(&["import", file.path().to_str().unwrap()]).await.success();
        let loaded = Instant::now();
        for sku in &samples {
            eventually_eq(async || guest.product(sku).await["price"]["amount"].clone(), price)
                .await;
        }
        let load = loaded - began;
        let show = loaded.elapsed();
        println!("{ROWS} {case} {what}: loaded in {load:.2?}, shown {show:.2?} later");
    }
}
