//! Magento's product export. The titles with a leading underscore are those of Magento 1.
//!
//! A product's row may be followed by one for each store view, with only what differs there.

use super::{
    Column, ColumnNote, Draft, Extra, Layout, Memory, PARENT, PassedOver, Titles,
    draft::{StatusWords, Variant},
};
use crate::{common::attribute::Attribute, domain::catalog::file::cell};

const IMAGE: Titles = &["base_image", "image"];
const VARIATIONS: Titles = &["configurable_variations"];
const STORE_VIEW: &str = "Rows passed over because they repeat a product for a store view";
const THRESHOLD: &str = "Products whose stock was lowered by their out-of-stock threshold";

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
        (Extra::InStock, &["is_in_stock"]),
        (Extra::Threshold, &["out_of_stock_qty", "min_qty"]),
        (Extra::DefaultThreshold, &["use_config_min_qty"]),
        (Extra::Published, &["visibility"]),
        (Extra::OptionName, &["configurable_variation_labels"]),
        (Extra::Picture, IMAGE),
        (Extra::Variants, VARIATIONS),
    ],
    survey: Some(note_variants),
    adapt,
    notes_if_read: &[ColumnNote {
        titles: &["qty"],
        text: "Since Magento 2.3, qty may include units that are ordered and not yet shipped",
    }],
    rounds_prices: true,
    ..Layout::DEFAULT
};

/// A configurable product lists its variants as in `sku=TEE-S,size=S|sku=TEE-M,size=M`, and its row
/// usually follows theirs.
fn note_variants(row: &mut Draft, memory: &mut Memory) {
    let labels = pairs(row.extra(Extra::OptionName));
    let label_of = |code: &String| {
        labels.iter().find(|label| label.key == *code).map_or(code, |label| &label.value).clone()
    };
    for variant in row.extra(Extra::Variants).split('|') {
        let mut options = pairs(variant);
        let Some(index) = options.iter().position(|pair| pair.key == "sku") else { continue };
        let sku = options.remove(index).value;
        options.retain(|pair| pair.key != "default");
        memory.variants.entry(sku).or_insert(Variant {
            group: row.sku.to_string(),
            picture: picture_of(row),
            is_product_inactive: read_active(row) == Some(false),
            option_names: options.iter().map(|option| label_of(&option.key)).collect(),
            option_values: options.into_iter().map(|option| option.value).collect(),
        });
    }
}

/// Splits text such as `size=1,5 l,color=Red`. Magento does not escape a comma within a value.
fn pairs(text: &str) -> Vec<Attribute> {
    let mut pairs = Vec::<Attribute>::new();
    for piece in text.split(',') {
        if let Some((key, value)) = piece.split_once('=') {
            pairs.push(Attribute { key: key.trim().into(), value: value.into() });
        } else if let Some(last) = pairs.last_mut() {
            last.value.extend([",", piece]);
        }
    }
    pairs
}

fn read_active(row: &mut Draft) -> Option<bool> {
    row.read_active(StatusWords { active: &["enabled"], inactive: &["2", "disabled"] })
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
    read_active(row);
    let picture = picture_of(row);
    if let Some(variant) = memory.variants.remove(&*row.sku) {
        row.set_picture(&picture, &variant.picture);
        row.set_options(&variant.option_names, &variant.option_values);
        row.rewrite(Column::Group, variant.group);
        // Such a variant can be bought only through its product.
        let is_hidden =
            row.extra(Extra::Published).eq_ignore_ascii_case("Not Visible Individually");
        if is_hidden && variant.is_product_inactive {
            row.active = "false";
        }
    } else {
        row.rewrite(Column::ImageUrl, picture);
    }
    read_stock(row);
    Ok(())
}

fn read_stock(row: &mut Draft) {
    let manages_stock = own_setting(row, Extra::StockTracking, Extra::DefaultStockTracking);
    let backorders = own_setting(row, Extra::Backorders, Extra::DefaultBackorders);
    let tracks_stock = if manages_stock == "0" {
        row.forget_uncounted_stock();
        Some(false)
    } else if cell::keyword(row.extra(Extra::InStock)) == "0" {
        // This mark stops all orders, whatever the quantity and even with backorders.
        row.mark_sold_out();
        Some(true)
    } else if matches!(backorders.as_str(), "1" | "2") {
        Some(false)
    } else {
        subtract_threshold(row);
        (manages_stock == "1").then_some(true)
    };
    row.set_tracks_stock(tracks_stock);
}

/// Magento does not sell a product's last units, as many as its threshold says.
fn subtract_threshold(row: &mut Draft) {
    let threshold = own_setting(row, Extra::Threshold, Extra::DefaultThreshold);
    if let Ok(Some(threshold @ 1..)) = cell::stock(&threshold, row.price)
        && let Ok(Some(units @ 1..)) = cell::stock(&row.stock, row.price)
    {
        row.stock = (units - threshold).max(0).to_string().into();
        row.notes.push(THRESHOLD);
    }
}

/// The export does not have the shop-wide settings, so a setting is blank if the row defers to them.
fn own_setting(row: &Draft, setting: Extra, defers: Extra) -> String {
    if cell::keyword(row.extra(defers)) == "1" {
        String::new()
    } else {
        cell::keyword(row.extra(setting))
    }
}
