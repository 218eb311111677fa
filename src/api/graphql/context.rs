//! Accessors for the data that the engine attaches to every request: the shop and the caller.

use std::{collections::BTreeMap, sync::Arc};

use async_graphql::{Context, ID};

use super::{caller::Caller, scalars::id_or_nil};
use crate::{
    common::{
        error::{Error, Result},
        ids::CustomerId,
    },
    domain::{
        audit_log::{Actor, KeyedCall},
        order::Access,
        shop::Shop,
    },
};

pub fn shop<'a>(ctx: &Context<'a>) -> &'a Arc<Shop> {
    ctx.data_unchecked()
}

pub fn caller<'a>(ctx: &Context<'a>) -> &'a Arc<Caller> {
    ctx.data_unchecked()
}

/// Refuses every caller but an API key with the scope of the root field that is being resolved.
pub fn admin(ctx: &Context<'_>) -> Result<Actor> {
    caller(ctx).admin_for(ctx.field().name())
}

/// Like [`admin`], for a mutation that asks [`Actor::is_repeating`] whether this call is a
/// retry.
pub fn admin_with_key(ctx: &Context<'_>, idempotency_key: Option<String>) -> Result<Actor> {
    let admin = admin(ctx)?;
    let Some(idempotency_key) = idempotency_key else { return Ok(admin) };
    let field = ctx.field();
    let arguments = field.arguments().map_err(|error| Error::internal(error.message))?;
    let mut arguments = serde_json::to_value(BTreeMap::from_iter(arguments))?;
    // A client may write the fields of an input in another order when it retries.
    arguments.sort_all_objects();
    Ok(admin.making(KeyedCall { idempotency_key, mutation: field.name().into(), arguments }))
}

/// Lets an API key with the root field's scope reach all orders, and a customer their own.
pub fn order_access(ctx: &Context<'_>) -> Result<Access> {
    caller(ctx).order_access_for(ctx.field().name())
}

/// The customer whom an admin's argument names. A key that may see no personal data knows customers
/// only by their stand-ins.
pub fn customer_named(ctx: &Context<'_>, id: &ID) -> CustomerId {
    let id = id_or_nil(id);
    if caller(ctx).sees_personal_data() {
        id
    } else {
        shop(ctx).accounts.stand_ins.customer_behind(id)
    }
}
