//! Catalog files: CSV with Rushcart's own columns, or as another shop system exports it.
//!
//! A file is imported in four stages:
//!
//! 1. [`Source::open`] decodes it (`text`), finds its header (`header`), and decides which column
//!    holds what (`columns`, `layout`).
//! 2. [`Source::read`] checks all of its rows (`read`, `row`, `prices`, `details`, `cell`). Each
//!    fault is a user error that names its line and column (`fault`). No server is needed up to here.
//! 3. `Catalog::preview` compares the rows with the catalog (`plan`), and says what they would do
//!    (`summary`).
//! 4. `Catalog::import` does it (`import`).

mod cell;
mod column;
mod columns;
mod details;
mod export;
mod fault;
mod header;
mod import;
mod layout;
mod notes;
mod plan;
mod prices;
mod read;
mod row;
mod summary;
mod table;
mod text;
mod title;

pub use self::{
    column::{Choice, Column},
    columns::Columns,
    export::export,
    fault::{Remedy, line_fault},
    plan::{ImportMode, StockMode},
    prices::Currencies,
    read::{File, Source},
    summary::{CHANGES_SHOWN, Summary},
    table::{Dialect, Rows, check_quotes},
    text::{MAX_BYTES, check_is_text, decode, encoding},
    title::position as position_of_title,
};
