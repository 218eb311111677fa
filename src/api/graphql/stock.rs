//! Exact stock, for admins: reading it, adjusting it, and taking a warehouse's counts.

use async_graphql::{Context, InputObject, Object, SimpleObject};

use super::{
    context::{admin, admin_with_key, shop},
    scalars::DateTime,
    shared::{PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::error::Result,
    domain::catalog::{CountResult, CountedStock, ProductRow},
};

/// A product's exact stock, never cached. Paying for an order takes its units out of `onHand`.
#[derive(SimpleObject)]
struct StockLevel {
    sku: String,
    /// Units that have not been sold. Never less than `reserved`, even after a count that found
    /// fewer.
    on_hand: i32,
    /// Units held by unpaid orders or set aside for a seckill.
    reserved: i32,
    /// 1,000,000,000 if the product does not track its stock.
    available: i32,
    tracks_stock: bool,
    /// Units that are reserved or paid for, and that the last count did not find.
    shortfall: i32,
}

impl From<ProductRow> for StockLevel {
    fn from(row: ProductRow) -> Self {
        let ProductRow { on_hand, reserved, shortfall, tracks_stock, .. } = row;
        Self {
            sku: row.sku.to_string(),
            on_hand,
            reserved,
            available: row.available(),
            tracks_stock,
            shortfall,
        }
    }
}

#[derive(SimpleObject)]
struct StockPayload {
    stock_level: Option<StockLevel>,
    user_errors: Vec<UserError>,
}

#[derive(InputObject)]
struct StockCountInput {
    sku: String,
    /// The units in the warehouse at `asOf`, less those owed to orders that were paid by then.
    quantity: i32,
}

#[derive(SimpleObject)]
struct StockCountResult {
    sku: String,
    /// Null for a SKU that the shop does not have. The other counts are still applied.
    stock_level: Option<StockLevel>,
    /// Whether the count was applied. False for an unknown SKU, for a product that does not track
    /// its stock, and for a count that is older than the SKU's latest count.
    applied: bool,
    /// Units that are reserved or paid for, and that the count does not cover.
    shortfall: i32,
}

impl From<CountResult> for StockCountResult {
    fn from(CountResult { sku, product, is_applied }: CountResult) -> Self {
        let shortfall = product.as_ref().map_or(0, |product| product.shortfall);
        Self { sku, stock_level: product.map(Into::into), applied: is_applied, shortfall }
    }
}

#[derive(SimpleObject)]
struct StockSetPayload {
    /// One result for each count, in the order given. Empty if there are `userErrors`.
    results: Vec<StockCountResult>,
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct StockQuery;

#[Object]
impl StockQuery {
    /// Admin only. A product's exact stock. Null for an unknown SKU.
    async fn stock_level(&self, ctx: &Context<'_>, sku: String) -> Option<Result<StockLevel>> {
        let level = async {
            admin(ctx)?;
            Ok(shop(ctx).catalog.stock_level(&sku).await?.map(Into::into))
        };
        level.await.transpose()
    }

    /// Admin only. The exact stock of up to 1,000 SKUs, in the order given. Unknown SKUs are left
    /// out.
    async fn stock_levels(&self, ctx: &Context<'_>, skus: Vec<String>) -> Result<Vec<StockLevel>> {
        admin(ctx)?;
        Ok(shop(ctx).catalog.stock_levels(&skus).await?.into_iter().map(Into::into).collect())
    }
}

#[derive(Default)]
pub struct StockMutation;

#[Object]
impl StockMutation {
    /// Admin only. Adds `delta`, which may be negative, to `onHand`. It cannot take `onHand` below
    /// `reserved`.
    async fn stock_adjust(
        &self,
        ctx: &Context<'_>,
        sku: String,
        delta: i32,
        idempotency_key: Option<String>,
    ) -> Result<StockPayload> {
        let admin = admin(ctx)?;
        let adjusted =
            shop(ctx).catalog.adjust_stock(&admin, &sku, delta, idempotency_key.as_deref()).await;
        let PayloadParts { value: row, user_errors } = catch_user_errors(adjusted)?;
        Ok(StockPayload { stock_level: row.map(Into::into), user_errors })
    }

    /// Admin only. Sets stock from up to 1,000 warehouse counts, allowing for units that were paid
    /// for, adjusted or restocked since the counts were taken. A retry is safe with `asOf` or
    /// `idempotencyKey`.
    async fn stock_set(
        &self,
        ctx: &Context<'_>,
        counts: Vec<StockCountInput>,
        #[graphql(desc = "When the counts were taken. Now, if left out; never in the future.")]
        as_of: Option<DateTime>,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<StockSetPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        let counted = |StockCountInput { sku, quantity }| CountedStock { sku, quantity };
        let counts = counts.into_iter().map(counted).collect();
        let as_of = as_of.map(|DateTime(as_of)| as_of);
        let PayloadParts { value: results, user_errors } =
            catch_user_errors(shop(ctx).catalog.apply_counts(&admin, counts, as_of).await)?;
        let results = results.into_iter().flatten().map(Into::into).collect();
        Ok(StockSetPayload { results, user_errors })
    }
}
