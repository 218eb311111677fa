//! PrestaShop's two files: the one that it imports, and the export of its product list.
//!
//! PrestaShop stores prices without tax and with six decimals, so that 19.90 with 20% tax is 16.583333.

use super::{Column, ColumnNote, Extra, Layout, Titles, draft::first_link};
use crate::domain::catalog::file::cell;

const ID: Titles = &["Product ID", "ID"];
const IMAGES: Titles = &["Image URLs (x,y,z...)", "Image URLs", "Image"];
const WHEN_OUT_OF_STOCK: Titles = &["Action when out of stock", "Out of stock action"];
const NET_PRICE: Titles =
    &["Price tax excluded", "Price tax excl.", "Price (tax excl.)", "Base price"];

pub const IMPORT_FILE: Layout = Layout {
    name: "a PrestaShop import file",
    recognised_by: &[
        &["Reference #"],
        &["Active (0/1)", "Price tax excluded", "Price tax included"],
    ],
    columns: &[
        (Column::Sku, &["Reference #"]),
        (Column::Name, &["Name *"]),
        (
            Column::Price,
            &[
                "Price tax excluded",
                "Price tax excl.",
                "Price tax included",
                "Price tax excluded or Price tax included",
            ],
        ),
        (Column::Stock, &["Quantity"]),
        (Column::Active, &["Active (0/1)"]),
        (Column::ImageUrl, IMAGES),
        (Column::TracksStock, WHEN_OUT_OF_STOCK),
    ],
    extras: &[
        (Extra::Id, ID),
        (Extra::Picture, IMAGES),
        (Extra::Backorders, WHEN_OUT_OF_STOCK),
        (Extra::Published, &["Available for order (0 = No, 1 = Yes)", "Available for order"]),
    ],
    adapt: |row, _| {
        row.rewrite(Column::ImageUrl, first_link(row.extra(Extra::Picture)));
        // Such a product is shown there, but cannot be put in a cart.
        if cell::keyword(row.extra(Extra::Published)) == "0" {
            row.active = "false";
        }
        // 0 denies orders, 1 allows them, and 2 leaves it to the shop-wide setting.
        row.set_tracks_stock(match cell::keyword(row.extra(Extra::Backorders)).as_str() {
            "0" => Some(true),
            "1" => Some(false),
            _ => None,
        });
        Ok(())
    },
    notes_if_read: &[ColumnNote { titles: NET_PRICE, text: "The prices are without tax" }],
    notes_if_ignored: &[ColumnNote {
        titles: &["Discount amount", "Discount percent"],
        text: "Discounts are not loaded",
    }],
    rounds_prices: true,
    ..Layout::DEFAULT
};

pub const PRODUCT_LIST: Layout = Layout {
    name: "a PrestaShop product list",
    recognised_by: &[ID, &["Reference"], NET_PRICE],
    columns: &[
        (Column::Sku, &["Reference"]),
        (Column::Name, &["Name"]),
        (Column::Price, NET_PRICE),
        (Column::Stock, &["Quantity"]),
        (Column::ImageUrl, IMAGES),
    ],
    notes_if_ignored: &[ColumnNote {
        titles: &["Status"],
        text: "Status is not read, since many versions of PrestaShop export it wrongly",
    }],
    ..IMPORT_FILE
};
