//! Writes the catalog as a CSV file. Importing that file again changes nothing.

use strum::VariantArray;

use super::Column;
use crate::{
    common::{
        error::{Error, Result},
        money::Currency,
        spreadsheet::Sheet,
    },
    domain::catalog::ProductRow,
    infra::db::{
        Db,
        prelude::*,
        schema::{products, shop},
    },
};

/// Exports every product as of one moment, in SKU order. The `stock` column holds the units on
/// hand, reserved or not.
pub async fn export(db: &Db) -> Result<Vec<u8>> {
    let mut sheet = Sheet::new(&Vec::from_iter(Column::VARIANTS.iter().map(Column::as_ref)))?;
    let mut conn = db.conn().await?;
    let code = shop::table.select(shop::currency_code).get_result::<String>(&mut conn).await;
    // A shop that has never started has neither a currency nor products.
    let Some(code) = code.optional()? else { return sheet.finish() };
    let currency: Currency = code.parse().map_err(Error::internal)?;

    let all = products::table.filter(products::deleted.eq(false)).order(products::sku);
    let rows = all.select(ProductRow::as_select()).load(&mut conn).await?;
    for ProductRow { sku, name, price, on_hand, active, .. } in rows {
        let price = currency.decimal(price).to_string();
        sheet.row([sku.to_string(), name, price, on_hand.to_string(), active.to_string()])?;
    }
    sheet.finish()
}
