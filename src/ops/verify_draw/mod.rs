//! Checks a draw as any visitor could: through the public API, with no database, settings or key.
//!
//! The shop is not trusted here. Nothing that it sends can make the check keep more than one page
//! in memory, or write control characters to the terminal.

mod api;
mod noted;
mod published;
mod report;
mod walk;

use anyhow::{Context, Result, bail};

use self::walk::{CheckedEntries, Fault};
pub use self::{api::PublicApi, noted::Noted, report::DrawReport};

/// Checks the draw of one sale. A draw that breaks the rules still gets a report, and an error
/// means that there was nothing to check.
pub async fn run(api: &PublicApi, sale_id: &str, noted: &Noted) -> Result<DrawReport> {
    let sale = api.sale(sale_id).await?.context("the shop has no sale with this id")?;
    let draw = sale.draw.context("this sale is first come, first served, and has no draw")?;
    let Some(seed) = draw.seed.clone() else {
        if sale.stock.state == "ENDED" {
            bail!("this sale ended before its draw was made");
        }
        bail!(
            "the draw has not been made yet; it is due at {}. Note its commitment for --commitment: {}",
            sale.starts_at,
            draw.commitment
        );
    };
    api.progress.set_length(draw.entry_count);
    let verdict = match CheckedEntries::begin(seed, &draw, noted) {
        Ok(walk) => walk_every_page(api, sale_id, walk).await?,
        Err(fault) => Err(fault),
    };
    Ok(DrawReport { has_noted_commitment: noted.commitment.is_some(), verdict })
}

/// Checks every page of entries. The outer error means that a page could not be read, and the inner
/// one that the draw breaks the rules.
///
/// The loop ends whatever cursors the shop sends, because each page must add an entry, and
/// `check_entry` refuses more entries than the draw announced.
async fn walk_every_page(
    api: &PublicApi,
    sale_id: &str,
    mut walk: CheckedEntries,
) -> Result<Result<CheckedEntries, Fault>> {
    let mut after = None;
    loop {
        let page = api.entries(sale_id, after).await?;
        if let Err(fault) = page.nodes.iter().try_for_each(|entry| walk.check_entry(entry)) {
            return Ok(Err(fault));
        }
        api.progress.set_position(walk.entries_checked);
        if !page.page_info.has_next_page || page.nodes.is_empty() {
            return Ok(walk.finish());
        }
        after = page.page_info.end_cursor;
    }
}
