//! Magento's product export. The titles with a leading underscore are those of Magento 1.
//!
//! A product's row may be followed by one for each store view, with only what differs there.

use super::{
    Column, Draft, Extra, Layout, Memory, PARENT, PassedOver, Titles,
    draft::{StatusWords, Variant},
};

const IMAGE: Titles = &["base_image", "image"];
const VARIATIONS: Titles = &["configurable_variations"];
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
        (Column::ImageUrl, IMAGE),
        (Column::Group, VARIATIONS),
        (Column::Options, VARIATIONS),
        (Column::TracksStock, &["manage_stock", "allow_backorders", "backorders"]),
    ],
    extras: &[
        (Extra::Type, &["product_type", "_type"]),
        (Extra::StoreView, &["store_view_code", "_store"]),
        (Extra::SalePrice, &["special_price"]),
        (Extra::StockTracking, &["manage_stock"]),
        (Extra::DefaultStockTracking, &["use_config_manage_stock"]),
        (Extra::Backorders, &["allow_backorders", "backorders"]),
        (Extra::DefaultBackorders, &["use_config_backorders"]),
        (Extra::Picture, IMAGE),
        (Extra::Variants, VARIATIONS),
    ],
    survey: Some(note_variants),
    adapt,
    rounds_prices: true,
    ..Layout::DEFAULT
};

/// A configurable product lists its variants as in `sku=TEE-S,size=S|sku=TEE-M,size=M`, and its row
/// usually follows theirs.
fn note_variants(row: &Draft, memory: &mut Memory) {
    for variant in row.extra(Extra::Variants).split('|') {
        let pairs = variant.split(',').filter_map(|pair| pair.split_once('='));
        let Some((_, sku)) = pairs.clone().find(|(name, _)| *name == "sku") else { continue };
        let options = pairs.filter(|(name, _)| !matches!(*name, "sku" | "default"));
        let (option_names, option_values) =
            options.map(|(name, value)| (name.to_owned(), value.to_owned())).unzip();
        let group = row.sku.to_string();
        let variant = Variant { group, picture: picture_of(row), option_names, option_values };
        memory.variants.entry(sku.into()).or_insert(variant);
    }
}

/// An export gives a picture's path within the folder from which Magento serves them all.
fn picture_of(row: &Draft) -> String {
    match row.extra(Extra::Picture) {
        "no_selection" => String::new(),
        path if path.starts_with('/') => format!("/media/catalog/product{path}"),
        link => link.into(),
    }
}

fn adapt(row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
    // Skip a store view's row only if its SKU is blank or has been seen before. Files written for
    // Magento's import often name a store view in a product's only row.
    let is_repeat = row.sku.is_empty() || !memory.seen_skus.insert(row.sku.to_string());
    if is_repeat && !row.extra(Extra::StoreView).is_empty() {
        return Err(STORE_VIEW);
    }
    let product_type = row.extra(Extra::Type).to_lowercase();
    if matches!(product_type.as_str(), "configurable" | "grouped" | "bundle") {
        return Err(PARENT);
    }
    row.read_active(StatusWords { active: &["enabled"], inactive: &["2", "disabled"] });
    let picture = picture_of(row);
    if let Some(variant) = memory.variants.remove(&*row.sku) {
        row.set_picture(&picture, &variant.picture);
        row.set_options(&variant.option_names, &variant.option_values);
        row.rewrite(Column::Group, variant.group);
    } else {
        row.rewrite(Column::ImageUrl, picture);
    }
    read_tracking(row);
    Ok(())
}

/// The export does not have the shop-wide settings, so only what a row says for itself counts.
fn read_tracking(row: &mut Draft) {
    let own = |setting, default| if row.extra(default) == "1" { "" } else { row.extra(setting) };
    let manages_stock = own(Extra::StockTracking, Extra::DefaultStockTracking);
    let backorders = own(Extra::Backorders, Extra::DefaultBackorders);
    if manages_stock == "0" {
        row.forget_uncounted_stock();
    }
    row.set_tracks_stock(match (manages_stock, backorders) {
        ("0", _) | (_, "1" | "2") => Some(false),
        ("1", _) => Some(true),
        _ => None,
    });
}
