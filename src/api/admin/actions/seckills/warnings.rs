//! Terms that are allowed but look like a slip, which the form asks the admin to confirm.

use chrono::TimeDelta;

use super::{items::ItemRows, terms::chosen_zone};
use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::error::UserErrors,
    domain::seckill::ItemTerms,
};

/// A start that passed while the form was being filled in is no slip.
const LONG_AGO: TimeDelta = TimeDelta::minutes(15);

/// Looks only at what the admin changed. Values that do not parse are skipped; saving reports them.
pub async fn about_changes(request: &AdminRequest) -> Result<Warnings> {
    let input = &request.input;
    let mut warnings = Warnings::default();
    let typed_rows = ItemRows::read(input, &mut UserErrors::default());
    for ItemTerms { sku, price: typed, .. } in typed_rows.repriced() {
        if let Some(product) = request.app.catalog.stock_level(sku).await?
            && *typed > request.app.currency.decimal(product.price)
        {
            let usual = request.money(&product.price);
            warnings.add(format!("{typed} is above the usual {usual} of {}.", product.sku));
        }
    }
    if input.is_changed("startsAt")
        && let Ok(start) = chosen_zone(request).and_then(|zone| input.time("startsAt", zone))
        && start < request.now - LONG_AGO
    {
        warnings.add(format!("The start, {}, is in the past.", request.time(&start)));
    }
    Ok(warnings)
}
