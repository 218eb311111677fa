//! `rushcart import` and `rushcart export`: load the catalog from a CSV file, and print it as one.

use std::{
    fs,
    io::{self, IsTerminal, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs::Encoding;
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Database, OpenShop};
use crate::{
    api::product_words::{import_counts_in_words, product_diff_in_words},
    common::{error::Error, export_file::Format, money::Currency, time::Timestamp},
    domain::{
        audit_log::Actor,
        catalog::file::{
            self, CHANGES_SHOWN, Choice, Columns, Currencies, ImportMode, Reading, Remedy, Source,
            StockMode, Summary,
        },
        shop::lock_in_currency,
    },
};

#[derive(clap::Args)]
pub struct ImportArgs {
    /// A CSV file or .xlsx workbook with columns such as sku, name, price and stock, or another shop
    /// system's export
    file: PathBuf,

    /// Read a field (such as sku, name, price, price_EUR or image_url) from the column with this
    /// header, or at a position such as #4; an empty header skips the field
    #[arg(long = "column", value_name = "FIELD=HEADER")]
    columns: Vec<Choice>,

    /// The sheet of a workbook to read [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

    /// Load the price column as the prices in this currency, such as EUR [default: the shop's]
    #[arg(id = "price_currency", long = "currency", value_name = "CODE")]
    pub price_currency: Option<Currency>,

    /// Check the file and say what would change, but change nothing
    #[arg(long)]
    dry_run: bool,

    /// Also set the stock of products that exist already
    #[arg(long)]
    set_stock: bool,

    /// Also set whether products that exist already track their stock
    #[arg(long)]
    set_tracking: bool,

    /// When the stock was counted, such as 2030-11-11T09:00:00+01:00; units sold since then are
    /// subtracted
    #[arg(long, value_name = "TIME", requires = "set_stock")]
    as_of: Option<Timestamp>,

    /// The file's encoding, such as gbk or windows-1252 [default: utf-8]
    #[arg(long, value_parser = file::encoding)]
    encoding: Option<&'static Encoding>,
}

pub async fn import(args: ImportArgs, shop: impl OpenShop) -> Result<()> {
    let ImportArgs {
        file: path,
        columns,
        sheet,
        price_currency,
        dry_run,
        set_stock,
        set_tracking,
        as_of,
        encoding,
    } = args;
    let bytes = read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let shop = shop.await?;
    let reading = Reading { encoding, sheet, choices: columns };
    let source = Source::open(&bytes, &reading).map_err(list_faults)?;
    drop(bytes);
    let columns = source.columns.clone();
    let file = source
        .read(Currencies { shop: shop.currency, of_price_column: price_currency })
        .map_err(list_faults)?;

    let stock = match as_of {
        Some(Timestamp(as_of)) => StockMode::Count(as_of),
        None if set_stock => StockMode::Set,
        None => StockMode::Keep,
    };
    let mode = ImportMode { stock, sets_tracking: set_tracking };
    let summary = if dry_run {
        shop.catalog.preview(file, mode, CHANGES_SHOWN).await
    } else {
        lock_in_currency(&shop.db, shop.currency).await?;
        let bar = ProgressBar::new(100)
            .with_style(ProgressStyle::with_template("Importing {wide_bar} {percent:>3}%")?)
            .with_finish(ProgressFinish::AndClear);
        let show_progress = |share: f64| bar.set_position((share * 100.0) as u64);
        let file_name = path.display().to_string();
        shop.catalog
            .import(&Actor::at_command_line(), &file_name, file, mode, None, show_progress)
            .await
    };
    let summary = summary.map_err(list_faults)?;

    let heading = if dry_run { "Dry run, nothing saved" } else { "Imported" };
    Ok(print_report(heading, &summary, &columns, shop.currency)?)
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// The kind of file; xlsx is an Excel workbook, in which a SKU keeps its leading zeros
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    database: Database,
}

pub async fn export(ExportArgs { format, database }: ExportArgs) -> Result<()> {
    if format == Format::Xlsx && io::stdout().is_terminal() {
        bail!("a workbook is not text, so send it to a file: add > products.xlsx");
    }
    let db = database.open().await?;
    let mut file = file::export(&db, format).await?;
    while let Some(chunk) = file.chunks.try_next().await? {
        match io::stdout().write_all(&chunk) {
            // A reader such as `head` has closed the pipe, which is no failure.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            outcome => outcome?,
        }
    }
    Ok(())
}

/// Reads one byte past the size limit at most, so that a huge file is refused without being read.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(file::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Puts each fault of a refused file on a line, followed by the flag that may help.
fn list_faults(error: Error) -> anyhow::Error {
    let Error::User(faults) = error else { return error.into() };
    let mut remedies = Vec::from_iter(faults.iter().filter_map(Remedy::of));
    remedies.sort_unstable();
    remedies.dedup();
    let advice = remedies.into_iter().map(|remedy| match remedy {
        Remedy::ChooseSheet => "To read another sheet, name it, as in --sheet Products.",
        Remedy::NameEncoding => {
            "Save the file as CSV in UTF-8, or name its encoding, \
             as in --encoding gbk or --encoding windows-1252."
        }
        Remedy::NameCurrency => {
            "If the price column is in another currency, name it, as in --currency EUR."
        }
        Remedy::ChooseColumns => {
            "Say which column holds sku, name, price, stock or active, \
             as in --column sku=HEADER --column price=HEADER, \
             or by its position, as in --column 'price=#4'."
        }
        Remedy::SetStock => "Add --set-stock to set their stock from the file.",
    });
    let messages = faults.iter().map(|fault| fault.message.to_string());
    let lines = Vec::from_iter(messages.chain(advice.map(String::from)));
    anyhow!("nothing was imported\n{}", lines.join("\n"))
}

fn print_report(
    heading: &str,
    summary: &Summary,
    columns: &Columns,
    currency: Currency,
) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "{heading}: {}.", import_counts_in_words(summary.counts()))?;
    for change in &summary.changes {
        writeln!(out, "  {}", product_diff_in_words(change, currency))?;
    }
    match summary.change_count() - summary.changes.len() {
        0 => {}
        more => writeln!(out, "  and {more} more")?,
    }
    if let Some(layout) = columns.layout_name() {
        writeln!(out, "The file was read as {layout}.")?;
    }
    let renamed =
        Vec::from_iter(columns.renamed().map(|(column, title)| format!("{column} from {title:?}")));
    if !renamed.is_empty() {
        writeln!(out, "Columns that were read: {}.", renamed.join(", "))?;
    }
    for note in summary.notes.sentences() {
        writeln!(out, "{note}")?;
    }
    if summary.stock_kept > 0 {
        let count = summary.stock_kept;
        writeln!(out, "Existing products that kept their stock: {count}. --set-stock sets it.")?;
    }
    if summary.tracking_kept > 0 {
        let count = summary.tracking_kept;
        writeln!(
            out,
            "Existing products that kept their tracking of stock: {count}. --set-tracking sets it."
        )?;
    }
    if summary.with_later_count > 0 {
        writeln!(
            out,
            "Products that have a later count, and kept their stock: {}.",
            summary.with_later_count
        )?;
    }
    if summary.with_shortfall > 0 {
        writeln!(out, "Products with fewer units than were promised: {}.", summary.with_shortfall)?;
    }
    let ignored = columns.ignored();
    if !ignored.is_empty() {
        writeln!(out, "Columns that were ignored: {ignored:?}.")?;
    }
    Ok(())
}
