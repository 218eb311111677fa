//! The export of WooCommerce's product list, with English titles.
//!
//! A variable product has a row of its own, and each variation names it by SKU or as `id:12`.

use super::{
    Column, Draft, Extra, Layout, PARENT, Parent, Parents, PassedOver, draft::StatusWords,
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
    ],
    extras: &[
        (Extra::Id, &["ID"]),
        (Extra::Type, &["Type"]),
        (Extra::Parent, &["Parent"]),
        (Extra::Option, &["Attribute 1 value(s)"]),
        (Extra::Option, &["Attribute 2 value(s)"]),
        (Extra::Option, &["Attribute 3 value(s)"]),
        (Extra::Option, &["Attribute 4 value(s)"]),
        (Extra::SalePrice, &["Sale price"]),
    ],
    adapt,
    ..Layout::DEFAULT
};

fn adapt(row: &mut Draft, parents: &mut Parents) -> Result<(), PassedOver> {
    // A draft is -1, with or without an apostrophe, and a product that awaits review is 2.
    let active = row.read_active(StatusWords { active: &[], inactive: &["-1", "'-1", "2"] });
    // WordPress stores a title as HTML.
    row.name = row.name.replace("&amp;", "&").into();
    // Only the first word is the type. Flags may follow it, as in `simple, virtual`.
    let product_type = row.extra(Extra::Type).split(',').next().unwrap_or_default().to_lowercase();
    match product_type.as_str() {
        "variable" | "variable-subscription" | "grouped" => {
            let keys = [row.sku.to_string(), format!("id:{}", row.extra(Extra::Id))];
            let named = keys.into_iter().filter(|key| !key.is_empty());
            parents.extend(named.map(|key| (key, Parent { name: row.name.to_string(), active })));
            return Err(PARENT);
        }
        "external" => return Err(EXTERNAL),
        _ => {}
    }
    if let Some(parent) = parents.get(row.extra(Extra::Parent)) {
        // With three attributes or more, a variation has just its parent's name.
        if row.name.is_empty() || row.name == parent.name {
            let options =
                Vec::from_iter(row.extras(Extra::Option).map(|value| value.replace("\\,", ",")));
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
