//! Finding, exporting and erasing a customer.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    account::Customer,
    context::{admin, shop},
    scalars::id_or_nil,
    shared::{UserError, split},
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
    /// Admin only. Up to 100 with exactly this email or this subject: accounts first, then guests,
    /// of whom there is one for each order.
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

    /// Admin only. All that is stored about the customer and about guests with their email, as JSON
    /// text. Null for an unknown id.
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
    /// Admin only. Erases the customer and guests with their email for good, and keeps their orders'
    /// lines and payments. INVALID_STATE while they have an unpaid order, a ticket in a running sale
    /// or an undelivered `order.paid`; NOT_FOUND once it is done.
    async fn customer_erase(&self, ctx: &Context<'_>, id: ID) -> Result<CustomerErasePayload> {
        let erased = shop(ctx).privacy.erase(&admin(ctx)?, id_or_nil(&id)).await;
        let (_, user_errors) = split(erased)?;
        Ok(CustomerErasePayload { user_errors })
    }
}
