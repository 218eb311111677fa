//! A Google Merchant Center feed as text. Each variant has a whole row of its own, and each price
//! comes with its currency's code.

use super::{Column, ColumnNote, Draft, Extra, Layout, Memory, PassedOver, Titles};
use crate::domain::catalog::file::title::same_title;

const ID: Titles = &["id", "g:id"];
const TITLE: Titles = &["title", "g:title"];
const AVAILABILITY: Titles = &["availability", "g:availability"];
const GROUP: Titles = &["item_group_id", "g:item_group_id"];

/// An attribute by which the variants in a group may differ.
struct Detail {
    extra: Extra,
    name: &'static str,
    /// Whether it is an option even if all variants agree. A feed gives every garment a gender and
    /// an age group, which are seldom a choice.
    is_always_option: bool,
}

const DETAILS: [Detail; 6] = [
    Detail { extra: Extra::Size, name: "Size", is_always_option: true },
    Detail { extra: Extra::Colour, name: "Color", is_always_option: true },
    Detail { extra: Extra::Material, name: "Material", is_always_option: false },
    Detail { extra: Extra::Pattern, name: "Pattern", is_always_option: false },
    Detail { extra: Extra::AgeGroup, name: "Age group", is_always_option: false },
    Detail { extra: Extra::Gender, name: "Gender", is_always_option: false },
];

pub const FEED: Layout = Layout {
    name: "a Google product feed",
    recognised_by: &[
        ID,
        TITLE,
        &["availability", "g:availability", "link", "g:link", "image_link"],
    ],
    columns: &[
        (Column::Sku, ID),
        (Column::Name, TITLE),
        (Column::Price, &["price", "g:price"]),
        (Column::Stock, &["quantity", "g:quantity"]),
        (Column::ImageUrl, &["image_link", "g:image_link"]),
        (Column::Url, &["link", "g:link"]),
        (Column::Group, GROUP),
        (Column::Options, &["size", "g:size", "color", "g:color", GROUP[0], GROUP[1]]),
    ],
    extras: &[
        (Extra::Parent, GROUP),
        (Extra::InStock, AVAILABILITY),
        (Extra::SalePrice, &["sale_price", "g:sale_price"]),
        (Extra::Size, &["size", "g:size"]),
        (Extra::Colour, &["color", "g:color"]),
        (Extra::Material, &["material", "g:material"]),
        (Extra::Pattern, &["pattern", "g:pattern"]),
        (Extra::AgeGroup, &["age_group", "g:age_group"]),
        (Extra::Gender, &["gender", "g:gender"]),
    ],
    survey: Some(note_shared_details),
    adapt,
    notes_if_ignored: &[ColumnNote {
        titles: AVAILABILITY,
        text: "Availability gives no number of units, so it puts none in stock",
    }],
    may_lack_quoting: true,
    ..Layout::DEFAULT
};

fn note_shared_details(row: &mut Draft, memory: &mut Memory) {
    let group = row.extra(Extra::Parent);
    if group.is_empty() {
        return;
    }
    let values = DETAILS.map(|detail| row.extra(detail.extra));
    let of_first_row = || values.map(|value| Some(value.to_owned())).into();
    let shared = memory.shared_values.entry(group.into()).or_insert_with(of_first_row);
    for (shared, value) in shared.iter_mut().zip(values) {
        shared.take_if(|shared| shared.as_str() != value);
    }
}

fn adapt(row: &mut Draft, memory: &mut Memory) -> Result<(), PassedOver> {
    let shared = memory.shared_values.get(row.extra(Extra::Parent));
    let differs = |index| shared.is_some_and(|shared| shared.get(index) == Some(&None));
    let values = DETAILS.iter().enumerate().map(|(index, detail)| {
        if detail.is_always_option || differs(index) { row.extra(detail.extra) } else { "" }
    });
    let values = Vec::from_iter(values);
    row.set_options(&DETAILS.map(|detail| detail.name), &values);
    // Google takes its words with spaces or with underscores.
    if same_title(row.extra(Extra::InStock), "out_of_stock") {
        row.mark_sold_out();
    }
    Ok(())
}
