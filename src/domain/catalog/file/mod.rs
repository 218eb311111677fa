//! Catalog files: CSV or a workbook, with Rushcart's own columns or as another shop system exports it.
//!
//! A file is imported in four stages:
//!
//! 1. [`Source::open`] decodes it (`text`, `workbook`), finds its header (`header`), and decides
//!    which column holds what (`columns`, `layout`).
//! 2. [`Source::read`] checks all of its rows (`read`, `row`, `prices`, `details`, `cell`). Each
//!    fault is a user error that names its line and column (`fault`). No server is needed up to here.
//! 3. `Catalog::preview` compares the rows with the catalog (`plan`, `twins`), and says what they
//!    would do (`summary`, `fingerprint`).
//! 4. `Catalog::import` does it (`import`).

mod cell;
mod column;
mod columns;
mod details;
mod export;
mod fault;
mod fingerprint;
mod header;
mod import;
mod layout;
mod notes;
mod plan;
mod prices;
mod read;
mod row;
mod source;
mod spoiled;
mod summary;
mod table;
mod text;
mod title;
mod twins;
mod workbook;
mod worksheet;

pub use self::{
    column::{Choice, Column},
    columns::{Columns, Offered},
    export::export,
    fault::{Remedy, line_fault},
    fingerprint::outdated_preview,
    plan::{ImportMode, StockMode},
    prices::Currencies,
    read::File,
    source::{Reading, Source, sheet_names},
    summary::{CHANGES_SHOWN, Summary},
    table::{Dialect, Rows, check_quotes},
    text::{MAX_BYTES, decode, encoding},
    title::position as position_of_title,
};
