//! Shopify's product export, with its present titles and its older ones, and its inventory export.
//!
//! The rows of a product share a handle. Only the first has the title, the status and the names of
//! the options; the others add a variant or a picture.

use super::{
    Column, ColumnNote, Draft, Extra, Layout, Memory, Parent, PassedOver, Titles,
    draft::StatusWords,
};
use crate::{
    common::{digest, ids::Sku},
    domain::catalog::file::{cell, title::position},
};

const HANDLE: Titles = &["URL handle", "Handle"];
const IMAGE: Titles = &["Image Src", "Product image URL"];
const VARIANT_IMAGE: Titles = &["Variant Image", "Variant image URL"];
const TRACKER: Titles = &["Variant Inventory Tracker", "Inventory tracker"];
const POLICY: Titles = &["Variant Inventory Policy", "Continue selling when out of stock"];
const ON_HAND: Titles = &["On hand (current)", "On hand"];
const PICTURE: &str = "Rows passed over because they only add a picture";
const SKU_FROM_HANDLE: &str = "Products without a SKU, which got one made from their handle";

pub const EXPORT: Layout = Layout {
    name: "a Shopify export",
    recognised_by: &[HANDLE, &["Variant SKU", "Variant Price", "Price"]],
    columns: &[
        (Column::Sku, &["Variant SKU", "SKU"]),
        (Column::Name, &["Title"]),
        (Column::Price, &["Variant Price", "Price"]),
        (Column::Stock, &["Variant Inventory Qty", "Inventory quantity"]),
        (Column::Active, &["Status", "Published on online store", "Published"]),
        (Column::CompareAtPrice, &["Variant Compare At Price", "Compare-at price"]),
        (Column::ImageUrl, &[IMAGE[0], IMAGE[1], VARIANT_IMAGE[0], VARIANT_IMAGE[1]]),
        (Column::Group, HANDLE),
        (Column::Options, &["Option1 value"]),
        (Column::TracksStock, &[TRACKER[0], TRACKER[1], POLICY[0], POLICY[1]]),
    ],
    extras: &[
        (Extra::Parent, HANDLE),
        (Extra::Option, &["Option{n} value"]),
        (Extra::OptionName, &["Option{n} name"]),
        (Extra::Picture, IMAGE),
        (Extra::VariantPicture, VARIANT_IMAGE),
        (Extra::Published, &["Published on online store", "Published"]),
        (Extra::StockTracking, TRACKER),
        (Extra::Backorders, POLICY),
    ],
    adapt,
    ..Layout::DEFAULT
};

/// The stock is what Shopify calls available. Its units on hand include those that are sold and not
/// yet sent, or damaged. The `Title` column lacks the variants' options, so it is not read as the name.
pub const INVENTORY: Layout = Layout {
    name: "a Shopify inventory export",
    recognised_by: &[HANDLE, &["Option1 value"], &["SKU"]],
    columns: &[
        (Column::Sku, &["SKU"]),
        (Column::Stock, &["Available (not editable)", "Available", ON_HAND[0], ON_HAND[1]]),
    ],
    find_stock: only_location,
    extras: EXPORT.extras,
    adapt: |row, _| {
        if row.stock.eq_ignore_ascii_case("not stocked") {
            return Err("Rows passed over because the product is not stocked at their location");
        }
        read_sku(row);
        Ok(())
    },
    notes_if_read: &[ColumnNote {
        titles: ON_HAND,
        text: "The stock is Shopify's units on hand, which include those that are sold or held back",
    }],
    advice_on_repeats: " If the file has several locations, export just one.",
    ..Layout::DEFAULT
};

/// An export of only the available units ends in a column for each location, under that location's
/// name. If there are several, the user must choose.
fn only_location(header: &[String]) -> Option<usize> {
    let first = position(header, &["COO"])? + 1;
    let locations = header.iter().skip(first).filter(|title| !title.is_empty());
    (locations.count() == 1).then_some(first)
}

fn adapt(row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
    let handle = row.extra(Extra::Parent);
    let product: &mut Parent = memory.parents.entry(handle.into()).or_default();
    let status = row.read_active(StatusWords {
        active: &["active", "unlisted"],
        inactive: &["draft", "archived"],
    });
    if !row.name.is_empty() {
        product.name = row.name.to_string();
        product.option_names = row.extras(Extra::OptionName).map(String::from).collect();
    }
    // A later row's picture is the product's next one, and has nothing to do with that row's variant.
    if product.picture.is_empty() {
        product.picture = row.extra(Extra::Picture).into();
    }
    let is_hidden = cell::yes_or_no(row.extra(Extra::Published)) == Ok(Some(false));
    product.active = if is_hidden { Some(false) } else { status.or(product.active) };

    let options = options_of(row);
    if row.sku.is_empty() && row.name.is_empty() && row.price.is_empty() && options.is_empty() {
        return Err(PICTURE);
    }
    row.name_variant(&product.name, options.iter().copied());
    // A status that could not be read stays in its cell, so that the row is refused.
    let is_status_unreadable = status.is_none() && !row.active.is_empty();
    if !is_status_unreadable && let Some(active) = product.active {
        row.active = if active { "true" } else { "false" };
    }
    read_sku(row);
    row.set_picture(row.extra(Extra::VariantPicture), &product.picture);
    row.set_options(&product.option_names, &options);
    row.rewrite(Column::Group, if options.is_empty() { "" } else { handle });
    read_tracking(row);
    Ok(())
}

fn read_tracking(row: &mut Draft) {
    // A blank tracker means that Shopify does not count the units. A missing column says nothing.
    let is_uncounted = row.extras(Extra::StockTracking).any(str::is_empty);
    if is_uncounted {
        row.forget_uncounted_stock();
    }
    let policy = cell::keyword(row.extra(Extra::Backorders));
    let sells_without_units = matches!(policy.as_str(), "continue" | "true");
    row.set_tracks_stock(Some(!is_uncounted && !sells_without_units));
}

/// A variant's option values. Shopify gives a product without options the value `Default Title`.
fn options_of<'a>(row: &Draft<'a>) -> Vec<&'a str> {
    let is_option =
        |value: &&str| !value.is_empty() && !value.eq_ignore_ascii_case("Default Title");
    row.extras(Extra::Option).filter(is_option).collect()
}

fn read_sku(row: &mut Draft) {
    // An apostrophe keeps a spreadsheet from taking the SKU for a number.
    if let Some(sku) = row.sku.strip_prefix('\'') {
        row.sku = sku.to_owned().into();
    }
    let handle = row.extra(Extra::Parent);
    if row.sku.is_empty() && !handle.is_empty() {
        row.sku = sku_from(handle, &options_of(row)).into();
        row.notes.push(SKU_FROM_HANDLE);
    }
}

/// Makes up a SKU such as `camp-mug-tall`. One that would be too long is cut short, and ends in a
/// hash of the whole.
fn sku_from(handle: &str, options: &[&str]) -> String {
    let words =
        std::iter::once(handle).chain(options.iter().flat_map(|option| option.split_whitespace()));
    let whole = Vec::from_iter(words).join("-").to_lowercase();
    if Sku::is_valid(&whole) {
        return whole;
    }
    format!("{whole:.48}-{:.12}", hex::encode(digest::bytes(&[whole.as_bytes()])))
}
