//! The export of WooCommerce's product list, with English titles.
//!
//! A variable product has a row of its own, and each variation names it by SKU or as `id:12`.

use super::{
    Column, Draft, Extra, Layout, Memory, PARENT, Parent, PassedOver,
    draft::{StatusWords, first_link},
};

const EXTERNAL: &str = "Rows passed over because another site sells them";
const SHARED_STOCK: &str = "Variations that share their parent's stock, which was not loaded";

pub const EXPORT: Layout = Layout {
    name: "a WooCommerce export",
    recognised_by: &[
        &["Regular price", "In stock?"],
        &["Type"],
        &["Published", "Parent", "In stock?"],
    ],
    columns: &[
        (Column::Sku, &["SKU"]),
        (Column::Name, &["Name"]),
        (Column::Price, &["Regular price"]),
        (Column::Stock, &["Stock"]),
        (Column::Active, &["Published"]),
        (Column::ImageUrl, &["Images"]),
        (Column::Group, &["Parent"]),
        (Column::Options, &["Attribute 1 value(s)"]),
        (Column::TracksStock, &["Stock"]),
    ],
    extras: &[
        (Extra::Id, &["ID"]),
        (Extra::Type, &["Type"]),
        (Extra::Parent, &["Parent"]),
        (Extra::Option, &["Attribute 1 value(s)"]),
        (Extra::Option, &["Attribute 2 value(s)"]),
        (Extra::Option, &["Attribute 3 value(s)"]),
        (Extra::Option, &["Attribute 4 value(s)"]),
        (Extra::OptionName, &["Attribute 1 name"]),
        (Extra::OptionName, &["Attribute 2 name"]),
        (Extra::OptionName, &["Attribute 3 name"]),
        (Extra::OptionName, &["Attribute 4 name"]),
        (Extra::Picture, &["Images"]),
        (Extra::StockTracking, &["Stock"]),
        (Extra::InStock, &["In stock?"]),
        (Extra::Backorders, &["Backorders allowed?"]),
        (Extra::SalePrice, &["Sale price"]),
    ],
    adapt,
    ..Layout::DEFAULT
};

fn adapt(row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
    // A draft is -1, with or without an apostrophe, and a product that awaits review is 2.
    let active = row.read_active(StatusWords { active: &[], inactive: &["-1", "'-1", "2"] });
    // WordPress stores a title as HTML.
    row.name = row.name.replace("&amp;", "&").into();
    // Only the first word is the type. Flags may follow it, as in `simple, virtual`.
    let product_type = row.extra(Extra::Type).split(',').next().unwrap_or_default().to_lowercase();
    let picture = first_link(row.extra(Extra::Picture));
    match product_type.as_str() {
        "variable" | "variable-subscription" | "grouped" => {
            let keys = [row.sku.to_string(), format!("id:{}", row.extra(Extra::Id))];
            let named = keys.into_iter().filter(|key| !key.is_empty());
            let parent = || Parent {
                name: row.name.to_string(),
                active,
                picture: picture.into(),
                ..Parent::default()
            };
            memory.parents.extend(named.map(|key| (key, parent())));
            return Err(PARENT);
        }
        "external" => return Err(EXTERNAL),
        _ => {}
    }
    let parent_key = row.extra(Extra::Parent);
    let parent = memory.parents.get(parent_key);
    // The attributes of any other product list all that it comes in, and are not one choice.
    let is_variation = !parent_key.is_empty();
    let values = row.extras(Extra::Option).filter(|_| is_variation);
    let options = Vec::from_iter(values.map(|value| value.replace("\\,", ",")));
    row.set_options(&Vec::from_iter(row.extras(Extra::OptionName)), &options);
    row.rewrite(Column::Group, parent_key);
    row.set_picture(picture, parent.map_or("", |parent| &parent.picture));
    row.set_tracks_stock(Some(can_run_out(row)));
    if let Some(parent) = parent {
        // With three attributes or more, a variation has just its parent's name.
        if row.name.is_empty() || row.name == parent.name {
            row.name_variant(&parent.name, options.iter().map(String::as_str));
        }
        if parent.active == Some(false) {
            row.active = "false";
        }
    }
    if row.stock == "parent" {
        row.stock = "";
        row.notes.push(SHARED_STOCK);
    }
    Ok(())
}

/// A blank stock means that WooCommerce does not count the units. Such a product can still be marked
/// as sold out, and must then not come on sale without end.
fn can_run_out(row: &Draft) -> bool {
    if row.extra(Extra::StockTracking).is_empty() {
        !matches!(row.extra(Extra::InStock), "1" | "backorder")
    } else {
        !matches!(row.extra(Extra::Backorders), "1" | "notify")
    }
}
