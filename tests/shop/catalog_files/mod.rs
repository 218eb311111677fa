//! Loading and saving the catalog as a file, with `rushcart import` and `rushcart export`.

mod columns;
mod layouts;
mod loading;
mod reading;

use crate::support::*;

pub async fn import(shop: &Shop, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    shop.run(&[&["import", file.path().to_str().unwrap()], flags].concat()).await
}

pub async fn export(shop: &Shop) -> String {
    shop.run(&["export"]).await.success()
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

/// Returns the export's rows, without its header.
pub async fn catalog(shop: &Shop) -> Vec<String> {
    export(shop).await.lines().skip(1).map(String::from).collect()
}
