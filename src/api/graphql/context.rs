//! Accessors for the data that the engine attaches to every request: the shop and the caller.

use std::sync::Arc;

use async_graphql::Context;

use super::caller::Caller;
use crate::{
    common::error::Result,
    domain::{audit_log::Actor, order::Access, shop::Shop},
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

/// Lets an API key with the root field's scope reach all orders, and a customer their own.
pub fn order_access(ctx: &Context<'_>) -> Result<Access> {
    caller(ctx).order_access_for(ctx.field().name())
}
