//! Keeping in step with a warehouse: taking its counts, and giving it the stock of many products.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, SecondsFormat, Utc};

use super::{Catalog, ProductRow, change::Change, count::Count, edit::MAX_PER_CALL, stock};
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrors, check_count, check_range},
        ids::Sku,
    },
    domain::audit_log::{Action, Actor},
    infra::db::{self, prelude::*, schema::products},
};

pub struct CountResult {
    pub sku: String,
    /// As it is afterwards. `None` if the shop has no such product.
    pub product: Option<ProductRow>,
    pub is_applied: bool,
}

impl Catalog {
    /// Takes SKUs and their quantities as of one moment, and answers in the order given.
    pub async fn set_stock(
        &self,
        actor: &Actor,
        counts: Vec<(String, i32)>,
        as_of: Option<DateTime<Utc>>,
    ) -> Result<Vec<CountResult>> {
        check_counts(&counts)?;
        let as_of = self.time_of_count(as_of).await?;
        let skus = valid_skus(counts.iter().map(|(sku, _)| sku));

        let mut tx = self.infra.db.begin().await?;
        let mut locked = stock::lock(&mut tx, skus.clone()).await?;
        locked.retain(|_, product| !product.deleted);
        let mut count = Count::load(&mut tx, as_of, skus).await?;
        let (mut results, mut changed, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for (sku, quantity) in counts {
            let Some(old) = locked.remove(sku.as_str()) else {
                results.push(CountResult { sku, product: None, is_applied: false });
                continue;
            };
            let mut new = old.clone();
            let is_applied = count.apply(&mut new, quantity);
            let change = Change::new(Some(old), new);
            if change.is_real() {
                let (what, when) = (change.describe(self.currency), in_utc(as_of));
                entries.push((sku.clone(), format!("{what}. Counted {quantity} as of {when}.")));
                changed.push(change.new.clone());
            }
            results.push(CountResult { sku, product: Some(change.new), is_applied });
        }
        count.record(&mut tx).await?;
        actor.log_each(&mut tx, Action::StockCounted, entries).await?;
        self.save(tx, &changed).await?;
        Ok(results)
    }

    /// In the order given. A SKU that the shop does not have is left out, and so is a repeat.
    pub async fn stock_levels(&self, skus: &[String]) -> Result<Vec<ProductRow>> {
        let skus = skus_to_look_up(skus)?;
        let living = products::sku.eq_any(&skus).and(products::deleted.eq(false));
        let rows = products::table.filter(living).select((products::sku, ProductRow::as_select()));
        let rows: Vec<(Sku, ProductRow)> = rows.load(&mut self.infra.db.conn().await?).await?;
        let mut rows = HashMap::<_, _>::from_iter(rows);
        Ok(skus.iter().filter_map(|sku| rows.remove(sku)).collect())
    }

    /// How many products have a shortfall.
    pub async fn count_short(&self) -> Result<i64> {
        let short = products::table.filter(is_short()).filter(products::deleted.eq(false));
        Ok(short.count().get_result(&mut self.infra.db.conn().await?).await?)
    }

    /// Checks that a count as of this time can be taken. `None` is now, by the clock that dates payments.
    pub(super) async fn time_of_count(
        &self,
        as_of: Option<DateTime<Utc>>,
    ) -> Result<DateTime<Utc>> {
        let now = db::now(&*self.infra.db.conn().await?).await?;
        if as_of.is_some_and(|as_of| as_of > now) {
            let message =
                format!("A count cannot be from the future, and it is now {}.", in_utc(now));
            return Err(UserError::invalid("asOf", message).into());
        }
        Ok(as_of.unwrap_or(now))
    }
}

/// Spelled out, since Postgres cannot match a bound value to the partial index.
pub(super) fn is_short() -> diesel::expression::SqlLiteral<diesel::sql_types::Bool> {
    diesel::dsl::sql("shortfall > 0")
}

pub(super) fn skus_to_look_up(skus: &[String]) -> Result<Vec<Sku>> {
    check_count("skus", skus, MAX_PER_CALL).map_err(|error| Error::BadRequest(error.message))?;
    Ok(valid_skus(skus))
}

/// Text that is no SKU names no product, like any unknown one.
fn valid_skus<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<Sku> {
    texts.into_iter().filter_map(|text| Sku::parse("sku", text).ok()).collect()
}

fn check_counts(counts: &[(String, i32)]) -> Result<()> {
    check_count("counts", counts, MAX_PER_CALL)?;
    let (mut user_errors, mut seen) = (UserErrors::default(), HashSet::new());
    for (index, (sku, quantity)) in counts.iter().enumerate() {
        let field = |name| format!("counts.{index}.{name}");
        if !seen.insert(sku) {
            let repeat = UserError::invalid(field("sku"), "This SKU is in the list twice.");
            user_errors.push(repeat.for_sku(sku));
        }
        let in_range = check_range(field("quantity"), *quantity, 0..=stock::MAX_UNITS);
        user_errors.check(in_range.map_err(|user_error| user_error.for_sku(sku)));
    }
    user_errors.finish()
}

fn in_utc(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Millis, true)
}
