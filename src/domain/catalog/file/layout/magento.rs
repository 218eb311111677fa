//! Magento's product export. The titles with a leading underscore are those of Magento 1.
//!
//! A product's row may be followed by one for each store view, with only what differs there.

use super::{
    Column, Draft, Extra, Layout, PARENT, Parent, Parents, PassedOver, draft::StatusWords,
};

const STORE_VIEW: &str = "Rows passed over because they repeat a product for a store view";

pub const EXPORT: Layout = Layout {
    name: "a Magento export",
    recognised_by: &[
        &["sku"],
        &["store_view_code", "attribute_set_code", "product_online", "_root_category"],
    ],
    columns: &[
        (Column::Sku, &["sku"]),
        (Column::Name, &["name"]),
        (Column::Price, &["price"]),
        (Column::Stock, &["qty"]),
        (Column::Active, &["product_online", "status"]),
    ],
    extras: &[
        (Extra::Type, &["product_type", "_type"]),
        (Extra::StoreView, &["store_view_code", "_store"]),
        (Extra::SalePrice, &["special_price"]),
        (Extra::StockTracking, &["manage_stock"]),
        (Extra::DefaultStockTracking, &["use_config_manage_stock"]),
    ],
    adapt,
    rounds_prices: true,
    ..Layout::DEFAULT
};

fn adapt(row: &mut Draft, parents: &mut Parents) -> Result<(), PassedOver> {
    // Skip a store view's row only if its SKU is blank or has been seen before. Files written for
    // Magento's import often name a store view in a product's only row. Here `parents` serves only
    // as the set of SKUs seen so far.
    let is_repeat =
        row.sku.is_empty() || parents.insert(row.sku.to_string(), Parent::default()).is_some();
    if is_repeat && !row.extra(Extra::StoreView).is_empty() {
        return Err(STORE_VIEW);
    }
    let product_type = row.extra(Extra::Type).to_lowercase();
    if matches!(product_type.as_str(), "configurable" | "grouped" | "bundle") {
        return Err(PARENT);
    }
    row.read_active(StatusWords { active: &["enabled"], inactive: &["2", "disabled"] });
    let follows_shop_setting = row.extra(Extra::DefaultStockTracking) == "1";
    if row.extra(Extra::StockTracking) == "0" && !follows_shop_setting {
        row.forget_uncounted_stock();
    }
    Ok(())
}
