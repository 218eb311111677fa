//! The file that Vendure imports. A row without a name is a variant of the product above it.
//!
//! Of a file with translations, English is read, or else its first language.

use super::{Column, Draft, Extra, Layout, Memory, PassedOver, Titles};
use crate::domain::catalog::file::cell;

const NAME: Titles = &["name", "name:en", "name:{language}"];
const SLUG: Titles = &["slug", "slug:en", "slug:{language}"];
const OPTION_NAMES: Titles = &["optionGroups", "optionGroups:en", "optionGroups:{language}"];
const OPTION_VALUES: Titles = &["optionValues", "optionValues:en", "optionValues:{language}"];

pub const IMPORT_FILE: Layout = Layout {
    name: "a Vendure import file",
    recognised_by: &[OPTION_NAMES, OPTION_VALUES],
    columns: &[
        (Column::Sku, &["sku"]),
        (Column::Name, NAME),
        (Column::Price, &["price"]),
        (Column::Stock, &["stockOnHand"]),
        (Column::Active, &["enabled"]),
        (Column::ImageUrl, &["assets", "variantAssets"]),
        (Column::Group, &[SLUG[0], SLUG[1], SLUG[2], NAME[0], NAME[1], NAME[2]]),
        (Column::Options, OPTION_VALUES),
        (Column::TracksStock, &["trackInventory"]),
    ],
    extras: &[
        (Extra::Option, OPTION_VALUES),
        (Extra::OptionName, OPTION_NAMES),
        (Extra::Parent, SLUG),
        (Extra::Picture, &["assets"]),
        (Extra::VariantPicture, &["variantAssets"]),
        (Extra::StockTracking, &["trackInventory"]),
    ],
    adapt,
    ..Layout::DEFAULT
};

fn adapt(row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
    // Only the latest product is needed, so it is kept under the empty key.
    let product = memory.parents.entry(String::new()).or_default();
    if !row.name.is_empty() {
        let slug = row.extra(Extra::Parent);
        product.name = row.name.to_string();
        product.group = if slug.is_empty() { product.name.clone() } else { slug.into() };
        product.picture = before('|', row.extra(Extra::Picture)).into();
        // A group of options may have a code after its name, as in `size:shoe-size`.
        let names = row.extra(Extra::OptionName).split('|');
        product.option_names = names.map(|name| before(':', name).into()).collect();
    }
    let options = row.extra(Extra::Option);
    row.name_variant(&product.name, options.split('|'));
    row.set_options(&product.option_names, &Vec::from_iter(options.split('|')));
    row.rewrite(
        Column::Group,
        if options.is_empty() { String::new() } else { product.group.clone() },
    );
    row.set_picture(before('|', row.extra(Extra::VariantPicture)), &product.picture);

    let tracks_stock = cell::yes_or_no(row.extra(Extra::StockTracking)).ok().flatten();
    if tracks_stock == Some(false) {
        row.forget_uncounted_stock();
    }
    row.set_tracks_stock(tracks_stock);
    Ok(())
}

fn before(separator: char, text: &str) -> &str {
    text.split(separator).next().unwrap_or_default().trim()
}
