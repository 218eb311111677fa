//! Warnings about terms that are valid but probably a mistake. The admin must confirm them.

use chrono::TimeDelta;
use rust_decimal::Decimal;

use super::{
    changes::Changes,
    items::ItemRows,
    terms::{KEEP_CLOCK_TIMES, chosen_zone},
};
use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::{error::UserErrors, money::Money},
    domain::seckill::Sale,
};

/// A start this recently past gets no warning, since it may have passed while the form was open.
const PAST_START_TOLERANCE: TimeDelta = TimeDelta::minutes(15);

/// Checks only the fields that the admin changed, and skips values that do not parse, which saving
/// will report. `stored` is `None` for a new sale.
pub async fn about_changes(request: &AdminRequest, stored: Option<&Sale>) -> Result<Warnings> {
    let input = &request.input;
    let mut warnings = Warnings::default();
    let typed_rows = ItemRows::read(input, &mut UserErrors::default());
    for item in typed_rows.repriced() {
        let Some(product) = request.app.catalog.stock_level(&item.sku).await? else { continue };
        let mut warn_if_above = |typed: Decimal, usual: Option<Money>| {
            if let Some(usual) = usual.filter(|usual| typed > usual.decimal()) {
                let usual = request.money(usual);
                warnings.add(format!("{typed} is above the usual {usual} of {}.", product.sku));
            }
        };
        warn_if_above(item.price, product.price_in(product.currency));
        for price in &item.prices {
            let currency = price.currency_code.parse().ok();
            warn_if_above(price.amount, currency.and_then(|currency| product.price_in(currency)));
        }
    }
    if input.is_changed("startsAt")
        && let Ok(start) = chosen_zone(request).and_then(|zone| input.time("startsAt", zone))
        && start < request.now - PAST_START_TOLERANCE
    {
        warnings.add(format!("The start, {}, is in the past.", request.time(&start)));
    }
    let visible_from = stored.and_then(|sale| sale.visible_from);
    if Changes::read(request).is_ok_and(|changes| changes.opens_entries_now(visible_from)) {
        warnings.add(
            "Entries open at once, and the items and prices can then never change. To keep time for \
             corrections, give a later time under Entries open.",
        );
    }
    if let Some(sale) = stored
        && input.is_changed("zone")
        && input.filled(KEEP_CLOCK_TIMES).is_none()
        && let Ok(zone) = chosen_zone(request)
    {
        let mut warning =
            format!("Only the times that you changed are read in {zone}. The others do not move.");
        if !input.is_changed("endsAt") {
            let end = sale.ends_at.with_timezone(&zone).format("%-d %b %Y, %R");
            warning += &format!(" The end stays at what is {end} there.");
        }
        warnings.add(warning);
    }
    Ok(warnings)
}
