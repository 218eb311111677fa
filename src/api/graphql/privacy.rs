//! Finding, exporting and erasing a customer.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    account::Customer,
    context::{admin, shop},
    scalars::id_or_nil,
    shared::{UserError, catch_user_errors},
};
use crate::{
    common::error::{Error, Result},
    domain::account::Search,
};

#[derive(SimpleObject)]
struct CustomerErasePayload {
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct PrivacyQuery;

#[Object]
impl PrivacyQuery {
    /// Admin only. Finds up to 100 customers with exactly this `email` or this `subject`. Accounts
    /// come first, then guests. Each guest order has a customer of its own.
    #[graphql(complexity = "100 * child_complexity")]
    async fn customers(
        &self,
        ctx: &Context<'_>,
        email: Option<String>,
        subject: Option<String>,
    ) -> Result<Vec<Customer>> {
        admin(ctx)?;
        if email.is_none() && subject.is_none() {
            return Err(Error::BadRequest("customers needs an email or a subject.".into()));
        }
        let search = Search { id: None, email: email.as_deref(), subject: subject.as_deref() };
        let found = search.run(&shop(ctx).db).await?;
        Ok(found.iter().map(|profile| (&profile.customer).into()).collect())
    }

    /// Admin only. Exports, as JSON text, all that is stored about the customer and about guests
    /// with the same email. Null for an unknown `id`.
    #[graphql(complexity = 1_000)]
    async fn customer_export(&self, ctx: &Context<'_>, id: ID) -> Option<Result<String>> {
        let export = async {
            let admin = admin(ctx)?;
            shop(ctx).privacy.export(&admin, id_or_nil(&id)).await
        };
        export.await.transpose()
    }
}

#[derive(Default)]
pub struct PrivacyMutation;

#[Object]
impl PrivacyMutation {
    /// Admin only. Permanently erases the customer and guests with the same email, but keeps their
    /// orders' lines and payments. Gives INVALID_STATE while they have an unpaid order, a ticket in
    /// a running sale or an undelivered `order.paid` event. Gives NOT_FOUND if they are already
    /// erased.
    async fn customer_erase(&self, ctx: &Context<'_>, id: ID) -> Result<CustomerErasePayload> {
        let erased = shop(ctx).privacy.erase(&admin(ctx)?, id_or_nil(&id)).await;
        let user_errors = catch_user_errors(erased)?.user_errors;
        Ok(CustomerErasePayload { user_errors })
    }
}
