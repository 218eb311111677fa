//! Keeps stock in step with a warehouse: reports exact levels, and takes adjustments and counts.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::{
    Catalog, MAX_PRODUCTS_PER_CALL, ProductRow,
    change::ProductChange,
    count::{self, Count, SkuUnits},
    stock::{self, MAX_UNITS},
};
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrorCode, UserErrors, check_count, check_range},
        ids::Sku,
        time::in_utc,
    },
    domain::audit_log::{Action, Actor, Detail, NewAuditEntry},
    infra::db::{self, idempotency::IdempotencyKey, prelude::*, schema::products},
};

/// How many units of one product a warehouse has counted.
pub struct CountedStock {
    pub sku: String,
    pub quantity: i32,
}

pub struct CountResult {
    pub sku: String,
    /// The product after the count, or `None` if the shop has no such product.
    pub product: Option<ProductRow>,
    /// This is false if the product is unknown, does not track its stock, or has a more recent count.
    pub is_applied: bool,
}

impl Catalog {
    /// Adds units that arrived, or takes away units that were lost.
    pub async fn adjust_stock(
        &self,
        actor: &Actor,
        sku: &str,
        delta: i32,
        idempotency_key: Option<&str>,
    ) -> Result<ProductRow> {
        let key = |key| {
            IdempotencyKey::new("idempotencyKey", key, [&actor.name, "stockAdjust"], &(sku, delta))
        };
        let key = idempotency_key.map(key).transpose()?;
        let mut tx = self.infra.db.begin_edit().await?;
        let mut row = stock::lock_one(&mut tx, sku).await?;
        if let Some(key) = key
            && key.check_for_repeat(&mut tx).await?
        {
            return Ok(row);
        }
        let available = row.unreserved();
        if delta < -available {
            let message =
                format!("Only {available} units are not reserved, so no more can be taken away.");
            let error = UserErrorCode::InsufficientStock.because(message).with_available(available);
            return Err(error.at("delta").for_sku(sku).into());
        }
        row.set_real_units(row.real_units().saturating_add(delta));
        if delta > 0 && row.on_hand > MAX_UNITS {
            let message = format!("A product can have at most {MAX_UNITS} units.");
            let error = UserErrorCode::LimitExceeded.because(message);
            return Err(error.at("delta").for_sku(sku).into());
        }
        if delta != 0 {
            let detail = Detail::StockAdjusted { delta, on_hand: row.on_hand };
            actor.log(&mut tx, Action::StockAdjusted, sku, detail).await?;
            let adjustment = SkuUnits { sku: row.sku.clone(), units: delta.into() };
            count::record_adjustments(&mut tx, &[adjustment]);
        }
        row.version += 1;
        self.commit_rows(tx, std::slice::from_ref(&row)).await?;
        Ok(row)
    }

    /// Sets stock from counts that were all taken at `as_of`, or just now. Returns a result for
    /// each count, in the order given. A repeat changes nothing, and gets the stock as it is now.
    pub async fn apply_counts(
        &self,
        actor: &Actor,
        counts: Vec<CountedStock>,
        as_of: Option<DateTime<Utc>>,
    ) -> Result<Vec<CountResult>> {
        check_counts(&counts)?;
        let as_of = self.time_of_count(as_of).await?;
        let skus = valid_skus(counts.iter().map(|counted| &counted.sku));

        let mut tx = self.infra.db.begin_edit().await?;
        let is_repeat = actor.is_repeating(&mut tx).await?;
        let mut locked = stock::lock(&mut tx, skus.clone()).await?;
        locked.retain(|_, product| !product.deleted);
        let mut count = Count::load(&mut tx, as_of, skus).await?;
        let mut results = Vec::new();
        let mut changed = Vec::new();
        let mut log_entries = Vec::new();
        for CountedStock { sku, quantity } in counts {
            let Some(old) = locked.remove(sku.as_str()) else {
                results.push(CountResult { sku, product: None, is_applied: false });
                continue;
            };
            let mut new = old.clone();
            let is_applied =
                if is_repeat { count.applies_to(&new) } else { count.apply(&mut new, quantity) };
            let change = ProductChange::new(Some(old), new);
            if change.changes_anything() {
                let detail = Detail::StockCounted { change: change.diff(), quantity, as_of };
                log_entries.push(NewAuditEntry { subject: sku.clone(), detail });
                changed.push(change.new.clone());
            }
            results.push(CountResult { sku, product: Some(change.new), is_applied });
        }
        count.record(&mut tx).await?;
        actor.log_each(&mut tx, Action::StockCounted, log_entries).await?;
        self.commit_rows(tx, &changed).await?;
        Ok(results)
    }

    /// Reads a product from Postgres, active or not.
    pub async fn stock_level(&self, sku: &str) -> Result<Option<ProductRow>> {
        Ok(self.stock_levels(&[sku.to_owned()]).await?.pop())
    }

    /// Reads products from Postgres, in the order given. Unknown and repeated SKUs are left out.
    pub async fn stock_levels(&self, skus: &[String]) -> Result<Vec<ProductRow>> {
        let skus = skus_to_look_up(skus)?;
        let rows: Vec<ProductRow> = products::table
            .filter(products::sku.eq_any(&skus).and(products::deleted.eq(false)))
            .select(ProductRow::as_select())
            .load(&mut self.infra.db.conn().await?)
            .await?;
        let mut by_sku: HashMap<_, _> =
            rows.into_iter().map(|row| (row.sku.clone(), row)).collect();
        Ok(skus.iter().filter_map(|sku| by_sku.remove(sku)).collect())
    }

    /// How many products have a shortfall.
    pub async fn count_short(&self) -> Result<i64> {
        let short = products::table.filter(is_short()).filter(products::deleted.eq(false));
        Ok(short.count().get_result(&mut self.infra.db.conn().await?).await?)
    }

    /// Refuses a count from the future, and returns `as_of`, or the current time if that is `None`.
    /// It uses Postgres's clock, which also timestamps the payments that a count must allow for.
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

/// The SQL condition that a product has a shortfall. It is literal text, since Postgres would not
/// use the partial index for a bound value.
pub(super) fn is_short() -> diesel::expression::SqlLiteral<diesel::sql_types::Bool> {
    diesel::dsl::sql("shortfall > 0 AND tracks_stock")
}

/// Checks that a query does not ask for too many SKUs, and keeps those that are well formed.
pub(super) fn skus_to_look_up(skus: &[String]) -> Result<Vec<Sku>> {
    check_count("skus", skus, MAX_PRODUCTS_PER_CALL)
        .map_err(|error| Error::BadRequest(error.message.to_string()))?;
    Ok(valid_skus(skus))
}

/// Drops text that cannot be a SKU. It then counts as an unknown product, and not as an error.
fn valid_skus<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<Sku> {
    texts.into_iter().filter_map(|text| Sku::parse("sku", text).ok()).collect()
}

fn check_counts(counts: &[CountedStock]) -> Result<()> {
    check_count("counts", counts, MAX_PRODUCTS_PER_CALL)?;
    let mut user_errors = UserErrors::default();
    let mut seen = HashSet::new();
    for (index, CountedStock { sku, quantity }) in counts.iter().enumerate() {
        let field = |name| format!("counts.{index}.{name}");
        if !seen.insert(sku) {
            let repeat = UserError::invalid(field("sku"), "This SKU is in the list twice.");
            user_errors.push(repeat.for_sku(sku));
        }
        let in_range = check_range(field("quantity"), *quantity, 0..=MAX_UNITS);
        user_errors.check(in_range.map_err(|user_error| user_error.for_sku(sku)));
    }
    user_errors.finish()
}
