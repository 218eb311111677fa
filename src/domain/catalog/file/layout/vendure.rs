//! The file that Vendure imports. A row without a name is a variant of the product above it.

use super::{Column, Draft, Extra, Layout, Parents, PassedOver};

pub const IMPORT_FILE: Layout = Layout {
    name: "a Vendure import file",
    recognised_by: &[&["optionGroups"], &["optionValues"]],
    columns: &[
        (Column::Sku, &["sku"]),
        (Column::Name, &["name", "name:en"]),
        (Column::Price, &["price"]),
        (Column::Stock, &["stockOnHand"]),
        (Column::Active, &["enabled"]),
    ],
    extras: &[(Extra::Option, &["optionValues"]), (Extra::StockTracking, &["trackInventory"])],
    adapt,
    ..Layout::DEFAULT
};

fn adapt(row: &mut Draft, parents: &mut Parents) -> Result<(), PassedOver> {
    // Only the latest product is needed, so it is kept in `parents` under the empty key.
    let product = parents.entry(String::new()).or_default();
    if !row.name.is_empty() {
        product.name = row.name.to_string();
    }
    row.name_variant(&product.name, row.extra(Extra::Option).split('|'));
    if row.extra(Extra::StockTracking).eq_ignore_ascii_case("false") {
        row.forget_uncounted_stock();
    }
    Ok(())
}
