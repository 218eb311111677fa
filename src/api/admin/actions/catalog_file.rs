//! Uploading a catalog file: first a preview that changes nothing, then the import.
//!
//! The uploaded file is stored with the admin's session, and the preview's URL holds the options
//! for reading it. So reloading, paging and the Back button all work, and a POST to that URL
//! imports exactly what the preview shows.

use axum::response::{IntoResponse, Redirect, Response};
use uuid::Uuid;

use crate::{
    api::admin::{input::MAX_UPLOAD_MIB, links::link, prelude::*},
    api::product_words::{import_counts_in_words, product_diff_in_words},
    common::{
        error::{UserError, UserErrorCode},
        money::Currency,
    },
    domain::audit_log::ProductDiff,
    domain::catalog::file::{
        self, Choice, Column, Columns, Currencies, File, ImportMode, Remedy, Source, StockMode,
        Summary,
    },
};

const CHANGES_PER_PAGE: usize = 100;

/// An option of a select in the preview's form.
struct ReadingOption {
    value: &'static str,
    label: &'static str,
}

const ENCODINGS: [ReadingOption; 7] = [
    ReadingOption { value: "utf-8", label: "UTF-8 or UTF-16" },
    ReadingOption { value: "windows-1252", label: "Western (windows-1252)" },
    ReadingOption { value: "windows-1251", label: "Cyrillic (windows-1251)" },
    ReadingOption { value: "gbk", label: "Simplified Chinese (gbk)" },
    ReadingOption { value: "big5", label: "Traditional Chinese (big5)" },
    ReadingOption { value: "shift_jis", label: "Japanese (shift_jis)" },
    ReadingOption { value: "euc-kr", label: "Korean (euc-kr)" },
];
const KEEP_OR_SET: [ReadingOption; 2] = [
    ReadingOption { value: "keep", label: "Leave it alone" },
    ReadingOption { value: "set", label: "Set it from the file" },
];

#[derive(Template)]
#[template(path = "admin/import_preview.html")]
struct PreviewPage<'a> {
    request: &'a AdminRequest,
    /// The file's columns, or `None` if its header could not be read.
    columns: Option<Columns>,
    /// What an import would change, or else the faults that prevent one.
    preview: Result<Summary, Vec<UserError>>,
    /// How many changes come before this page's.
    skipped: usize,
}

impl PreviewPage<'_> {
    fn in_words(&self, change: &ProductDiff) -> String {
        product_diff_in_words(change, self.request.app.currency)
    }
}

impl PreviewPage<'_> {
    fn is_upload_gone(&self) -> bool {
        self.preview.as_ref().is_err_and(|faults| faults == &[upload_gone()])
    }

    fn advice(faults: &[UserError]) -> &'static str {
        match faults.iter().find_map(Remedy::of) {
            Some(Remedy::NameEncoding) => "Choose the file's encoding below.",
            Some(Remedy::NameCurrency) => "Check the currency of the prices below.",
            Some(Remedy::ChooseColumns) => "Choose the columns below.",
            Some(Remedy::SetStock) => "Choose below to set the stock from the file.",
            None => "Correct the file and upload it again, or change how it is read.",
        }
    }

    fn label(column: &Column) -> String {
        match column {
            Column::Sku => "SKU".into(),
            Column::PriceIn(currency) => format!("In {currency}"),
            Column::CompareAtPrice => "Compare at".into(),
            Column::ImageUrl => "Picture".into(),
            Column::Url => "Link".into(),
            Column::VisibleFrom => "Hidden until".into(),
            Column::TracksStock => "Tracking".into(),
            Column::MaxPerCustomer => "Limit per customer".into(),
            _ => column.words(),
        }
    }

    fn reads(columns: &Columns, column: &Column, title: &str) -> bool {
        columns.title_of(*column) == Some(title)
    }

    fn reads_further(columns: &Columns) -> bool {
        columns.further().into_iter().any(|column| columns.title_of(column).is_some())
    }

    fn is_chosen(&self, field: &str, value: &str) -> bool {
        self.request.input.text(field) == value
    }

    fn url_skipping(&self, skipped: usize) -> String {
        self.request.url_with("skip", &skipped.to_string())
    }
}

pub async fn upload(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "Upload a catalog file", "Preview", "/admin/products")
        .about(
            "An export of Shopify, WooCommerce, Magento or PrestaShop, a Google product feed, or \
             any CSV file with a column of SKUs. Nothing changes until you have seen the preview.",
        )
        .field(Field::file("File").hint(format!("Up to {MAX_UPLOAD_MIB} MiB.")));
    let act = async {
        let bytes = request.input.file()?;
        file::check_is_text(bytes)?;
        let id = Uuid::new_v4();
        request.session.store_upload(&request.app.db, id, bytes).await?;
        let preview = link("/admin/products/import", &[("id", &id.to_string())]);
        Ok(Redirect::to(&preview).into_response())
    };
    dialog.answer(act).await
}

/// A GET shows the preview, and a POST imports.
pub async fn import(request: AdminRequest) -> Reply {
    if request.is_post {
        Ok(request.run_action(import_upload(&request)).await)
    } else {
        show_preview(&request).await
    }
}

async fn show_preview(request: &AdminRequest) -> Reply {
    let skipped = request.input.choice::<u32>("skip")?.unwrap_or(0) as usize;
    // The page offers a choice of columns even when a later step fails.
    let mut columns = None;
    let summarize = async {
        let source = open_upload(request).await?;
        columns = Some(source.columns.clone());
        let mode = import_mode(request)?;
        let file = read_rows(request, source).await?;
        request.app.catalog.preview(&file, mode, skipped..skipped + CHANGES_PER_PAGE).await
    };
    let preview = match summarize.await {
        Ok(summary) => Ok(summary),
        Err(Error::User(faults)) => Err(faults),
        Err(error) => return Err(error.into()),
    };
    request.show(PreviewPage { request, columns, preview, skipped })
}

async fn import_upload(request: &AdminRequest) -> Result<Response> {
    let source = open_upload(request).await?;
    let mode = import_mode(request)?;
    let file = read_rows(request, source).await?;
    let summary = request.app.catalog.import(&request.actor(), "", &file, mode, |_| {}).await?;
    request.session.discard_upload(&request.app.db).await?;
    let counts = import_counts_in_words(summary.counts());
    let report = ActionReport::done(format!("Imported: {counts}."))
        .if_unchanged("The catalog is as the file has it");
    request.report(report, "/admin/products").await
}

/// Opens the session's upload with the encoding and the columns that the URL names.
async fn open_upload(request: &AdminRequest) -> Result<Source> {
    let input = &request.input;
    let id = input.choice("id")?.unwrap_or_default();
    let bytes = request.session.upload(&request.app.db, id).await?.ok_or_else(upload_gone)?;
    let encoding = input.filled("encoding").map(file::encoding).transpose();
    let encoding = encoding.map_err(|message| UserError::invalid(Remedy::NameEncoding, message))?;
    let choice = |name: &str| {
        Some(Choice { column: Column::with_own_title(name)?, title: input.raw(name)?.into() })
    };
    let choices = Vec::from_iter(input.names().filter_map(choice));
    tokio::task::spawn_blocking(move || Source::open(&bytes, encoding, &choices)).await?
}

fn import_mode(request: &AdminRequest) -> Result<ImportMode> {
    let sets_tracking = request.input.text("tracking") == "set";
    Ok(ImportMode { stock: stock_choice(request)?, sets_tracking })
}

/// Reads what the admin wants done with the stock of the products that exist already.
fn stock_choice(request: &AdminRequest) -> Result<StockMode> {
    let input = &request.input;
    match (input.text("existing"), input.filled("asOf")) {
        ("set", Some(_)) => Ok(StockMode::Count(input.time("asOf", request.zone())?)),
        ("set", None) => Ok(StockMode::Set),
        (_, None) => Ok(StockMode::Keep),
        (_, Some(_)) => {
            let message = "The time of the count matters only when the stock is set from the file.";
            Err(UserError::invalid(Remedy::SetStock, message).into())
        }
    }
}

async fn read_rows(request: &AdminRequest, source: Source) -> Result<File> {
    let named = request.input.filled("priceCurrency");
    let of_price_column =
        named.map(|code| Currency::parse(Remedy::NameCurrency, code)).transpose()?;
    let currencies = Currencies { shop: request.app.currency, of_price_column };
    tokio::task::spawn_blocking(move || source.read(currencies)).await?
}

fn upload_gone() -> UserError {
    UserErrorCode::NotFound.because("This file has been imported, or replaced by another upload.")
}
