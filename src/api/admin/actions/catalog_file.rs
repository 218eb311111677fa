//! Uploading a catalog file: first a preview that changes nothing, then the import.
//!
//! The uploaded file is stored with the admin's session, and the preview's URL holds the options
//! for reading it. So reloading, paging and the Back button all work. The Import button and the
//! links to other pages add the preview's fingerprint, so an import does exactly what was shown.

use axum::response::{IntoResponse, Redirect, Response};
use uuid::Uuid;

use crate::{
    api::admin::{
        cookies::{Notice, Tone},
        input::MAX_UPLOAD_MIB,
        links::link,
        prelude::*,
    },
    api::product_words::{import_counts_in_words, product_diff_in_words},
    common::{
        error::{UserError, UserErrorCode},
        money::Currency,
    },
    domain::audit_log::ProductDiff,
    domain::catalog::file::{
        self, Choice, Column, Columns, Currencies, File, ImportMode, Offered, Reading, Remedy,
        Source, StockMode, Summary,
    },
};

const CHANGES_PER_PAGE: usize = 100;
/// The parameter with the fingerprint of the preview that the admin has seen.
const PREVIEWED: &str = "previewed";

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
    /// The names of a workbook's sheets. A file of text has none.
    sheets: Vec<String>,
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
        // A wrong sheet causes wrong columns, so the remedies are tried in their own order.
        match faults.iter().filter_map(Remedy::of).min() {
            Some(Remedy::NameEncoding) => "Choose the file's encoding below.",
            Some(Remedy::ChooseSheet) => "Choose the sheet or the columns below.",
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

    fn reads(columns: &Columns, column: &Column, offered: &Offered) -> bool {
        columns.reference_of(*column) == Some(offered.reference)
    }

    fn offered_label(Offered { title, reference }: &Offered) -> String {
        match *title {
            "" => format!("{reference}, without a title"),
            title if title == *reference => title.into(),
            title => format!("{title} ({reference})"),
        }
    }

    /// The sheet that is read, which is the first unless the admin has chosen another.
    fn sheet(&self) -> &str {
        let first = self.sheets.first().map(String::as_str);
        self.request.input.raw("sheet").or(first).unwrap_or_default()
    }

    fn reads_further(columns: &Columns) -> bool {
        columns.further().into_iter().any(|column| columns.reference_of(column).is_some())
    }

    fn is_chosen(&self, field: &str, value: &str) -> bool {
        self.request.input.text(field) == value
    }

    /// The URL of a page of this very preview. A POST to it imports.
    fn url_skipping(&self, skipped: usize) -> String {
        let fingerprint = self.preview.as_ref().map_or("", |summary| &summary.fingerprint);
        preview_url(self.request, &[("skip", &skipped.to_string()), (PREVIEWED, fingerprint)])
    }
}

pub async fn upload(request: AdminRequest) -> Reply {
    let dialog = Dialog::new(&request, "Upload a catalog file", "Preview", "/admin/products")
        .about(
            "An export of Shopify, WooCommerce, Magento, PrestaShop or Etsy, a Google product feed, \
             or any CSV file or .xlsx workbook with a column of SKUs. Nothing changes until you have seen the preview.",
        )
        .field(Field::file("File").hint(format!("Up to {MAX_UPLOAD_MIB} MiB.")));
    let act = async {
        let bytes = request.input.file()?;
        sheet_names(bytes).await?;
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
    // The page offers a choice of sheets and of columns even when a later step fails.
    let mut sheets = Vec::new();
    let mut columns = None;
    let summarize = async {
        let bytes = load_upload(request).await?;
        sheets = sheet_names(&bytes).await?;
        let source = open(request, bytes).await?;
        columns = Some(source.columns.clone());
        let mode = import_mode(request)?;
        let file = read_rows(request, source).await?;
        request.app.catalog.preview(file, mode, skipped..skipped + CHANGES_PER_PAGE).await
    };
    let preview = match summarize.await {
        Ok(summary) => Ok(summary),
        Err(Error::User(faults)) => Err(faults),
        Err(error) => return Err(error.into()),
    };
    // The pages that the admin has already seen are no longer true, so they start again.
    if let Ok(summary) = &preview
        && request.input.filled(PREVIEWED).is_some_and(|seen| seen != summary.fingerprint)
    {
        let notice = Notice::new(Tone::Bad, &file::outdated_preview().message.to_string());
        return Ok(request.redirect_with(notice, &preview_url(request, &[])));
    }
    request.show(PreviewPage { request, sheets, columns, preview, skipped })
}

/// The preview's URL with its options for reading the file, and with `place` as the page of it.
fn preview_url(request: &AdminRequest, place: &[(&str, &str)]) -> String {
    let input = &request.input;
    let names = input.names().filter(|name| !["skip", PREVIEWED].contains(name));
    let options = names.filter_map(|name| Some((name, input.raw(name)?)));
    link(request.path(), &Vec::from_iter(options.chain(place.iter().copied())))
}

async fn import_upload(request: &AdminRequest) -> Result<Response> {
    let source = open(request, load_upload(request).await?).await?;
    let mode = import_mode(request)?;
    let file = read_rows(request, source).await?;
    let previewed = Some(request.input.text(PREVIEWED));
    let summary =
        request.app.catalog.import(&request.actor(), "", file, mode, previewed, |_| {}).await?;
    request.session.discard_upload(&request.app.db).await?;
    let counts = import_counts_in_words(summary.counts());
    let report = ActionReport::done(format!("Imported: {counts}."))
        .if_unchanged("The catalog is as the file has it");
    request.report(report, "/admin/products").await
}

async fn load_upload(request: &AdminRequest) -> Result<Vec<u8>> {
    let id = request.input.choice("id")?.unwrap_or_default();
    Ok(request.session.upload(&request.app.db, id).await?.ok_or_else(upload_gone)?)
}

async fn sheet_names(bytes: &[u8]) -> Result<Vec<String>> {
    let bytes = bytes.to_vec();
    Ok(tokio::task::spawn_blocking(move || file::sheet_names(&bytes)).await??)
}

/// Opens the file with the encoding, the sheet and the columns that the URL names.
async fn open(request: &AdminRequest, bytes: Vec<u8>) -> Result<Source> {
    let input = &request.input;
    let encoding = input.filled("encoding").map(file::encoding).transpose();
    let encoding = encoding.map_err(|message| UserError::invalid(Remedy::NameEncoding, message))?;
    let choice = |name: &str| {
        Some(Choice { column: Column::with_own_title(name)?, title: input.raw(name)?.into() })
    };
    // The columns that were chosen for one sheet mean nothing on another.
    let names = input.names().filter(|_| !input.is_changed("sheet"));
    let choices = names.filter_map(choice).collect();
    let reading = Reading { encoding, sheet: input.filled("sheet").map(String::from), choices };
    tokio::task::spawn_blocking(move || Source::open(&bytes, &reading)).await?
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
