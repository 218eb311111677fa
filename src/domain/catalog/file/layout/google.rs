//! A Google Merchant Center feed as text. Each variant has a whole row of its own, and each price
//! comes with its currency's code.

use super::{Column, ColumnNote, Extra, Layout, Titles};

const ID: Titles = &["id", "g:id"];
const TITLE: Titles = &["title", "g:title"];
const AVAILABILITY: Titles = &["availability", "g:availability"];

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
        (Column::Group, &["item_group_id", "g:item_group_id"]),
        (Column::Options, &["size", "g:size", "color", "g:color"]),
    ],
    extras: &[
        (Extra::SalePrice, &["sale_price", "g:sale_price"]),
        (Extra::Size, &["size", "g:size"]),
        (Extra::Colour, &["color", "g:color"]),
    ],
    adapt: |row, _| {
        row.set_options(&["Size", "Color"], &[row.extra(Extra::Size), row.extra(Extra::Colour)]);
        Ok(())
    },
    notes_if_ignored: &[ColumnNote {
        titles: AVAILABILITY,
        text: "Availability is not read, since it gives no number of units",
    }],
    may_lack_quoting: true,
    ..Layout::DEFAULT
};
