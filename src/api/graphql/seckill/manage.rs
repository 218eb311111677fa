//! What an admin does with a seckill.

use std::sync::Arc;

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    input::{SeckillInput, SeckillUpdateInput},
    types::Seckill,
};
use crate::{
    api::graphql::{
        context::{admin, admin_with_key, shop},
        scalars::id_or_nil,
        shared::{PayloadParts, UserError, catch_user_errors},
    },
    common::error::Result,
    domain::seckill::{Restock, Sale},
};

#[derive(SimpleObject)]
pub struct SeckillPayload {
    seckill: Option<Seckill>,
    user_errors: Vec<UserError>,
}

pub fn sale_payload(outcome: Result<Arc<Sale>>) -> Result<SeckillPayload> {
    let PayloadParts { value: sale, user_errors } = catch_user_errors(outcome)?;
    Ok(SeckillPayload { seckill: sale.map(Seckill), user_errors })
}

#[derive(Default)]
pub struct SeckillAdminMutation;

#[Object]
impl SeckillAdminMutation {
    /// Admin only. Schedules a sale and sets its units aside.
    async fn seckill_create(
        &self,
        ctx: &Context<'_>,
        input: SeckillInput,
    ) -> Result<SeckillPayload> {
        let admin = admin(ctx)?;
        let has_item_list = input.items.is_some();
        let key = input.idempotency_key.clone();
        let sale = async {
            Box::pin(shop(ctx).seckills.create(&admin, input.into_terms()?, key.as_deref())).await
        };
        // If the input had `sku`, `price` and `quantity` in place of `items`, an error must point
        // to `price`, for example, and not to `items.0.price`.
        let field_in_input = |field: &str| match field.strip_prefix("items.0.") {
            Some(item_field) if !has_item_list => item_field.to_owned(),
            _ => field.to_owned(),
        };
        sale_payload(
            sale.await.map_err(|error| error.map_fields(field_in_input).fields_under("input")),
        )
    }

    /// Admin only. Changes a sale's terms.
    async fn seckill_update(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: SeckillUpdateInput,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<SeckillPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        let sale = async {
            input.check_required_terms()?;
            Box::pin(shop(ctx).seckills.update(&admin, id_or_nil(&id), |terms| input.apply(terms)))
                .await
        };
        sale_payload(sale.await.map_err(|error| error.fields_under_except_id("input")))
    }

    /// Admin only. Pauses a sale. Nobody can buy or enter, and no draw is made, until
    /// `seckillResume`.
    async fn seckill_pause(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<SeckillPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        sale_payload(Box::pin(shop(ctx).seckills.pause(&admin, id_or_nil(&id))).await)
    }

    /// Admin only. Resumes a paused sale.
    async fn seckill_resume(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<SeckillPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        sale_payload(Box::pin(shop(ctx).seckills.resume(&admin, id_or_nil(&id))).await)
    }

    /// Admin only. Ends a sale now. QUEUED tickets still get their orders, and WAITLISTED tickets
    /// are rejected.
    async fn seckill_end(&self, ctx: &Context<'_>, id: ID) -> Result<SeckillPayload> {
        let admin = admin(ctx)?;
        sale_payload(Box::pin(shop(ctx).seckills.end(&admin, id_or_nil(&id))).await)
    }

    /// Admin only. Moves more units from the product's stock into the sale. They go to the waitlist
    /// first.
    async fn seckill_add_stock(
        &self,
        ctx: &Context<'_>,
        id: ID,
        quantity: i32,
        #[graphql(desc = "May be left out where the sale has one item.")] sku: Option<String>,
        idempotency_key: Option<String>,
    ) -> Result<SeckillPayload> {
        let admin = admin(ctx)?;
        let restock =
            Restock { sku: sku.as_deref(), quantity, idempotency_key: idempotency_key.as_deref() };
        sale_payload(Box::pin(shop(ctx).seckills.add_stock(&admin, id_or_nil(&id), restock)).await)
    }
}
