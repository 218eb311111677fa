//! Finding, exporting and erasing a customer.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    account::Customer,
    context::{admin, shop},
    scalars::id_or_nil,
    shared::{UserError, catch_user_errors},
};
use crate::{
    common::{
        error::{Error, Result, check_range},
        ids::CustomerId,
    },
    domain::account::{Person, Search},
};

#[derive(SimpleObject)]
struct CustomerErasePayload {
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct PrivacyQuery;

#[Object]
impl PrivacyQuery {
    /// Admin only. Finds the customers with this `email`, in any spelling, or exactly this
    /// `subject`. Accounts come first, then guests. Each guest order has a customer of its own.
    #[graphql(complexity = "first.max(0) as usize * child_complexity")]
    async fn customers(
        &self,
        ctx: &Context<'_>,
        email: Option<String>,
        subject: Option<String>,
        #[graphql(default, desc = "Leaves out accounts, to find candidates for `withGuests`.")]
        guests_only: bool,
        #[graphql(default_with = "Search::USUAL_LIMIT", desc = "From 1 to 1,000.")] first: i32,
    ) -> Result<Vec<Customer>> {
        admin(ctx)?;
        if email.is_none() && subject.is_none() {
            return Err(Error::BadRequest("customers needs an email or a subject.".into()));
        }
        check_range("first", first, 1..=Person::MAX_GUESTS as i32)?;
        let search =
            Search { id: None, email: email.as_deref(), subject: subject.as_deref(), guests_only };
        let found = search.run(&shop(ctx).db, first).await?;
        Ok(found.iter().map(|profile| (&profile.customer).into()).collect())
    }

    /// Admin only. Exports, as JSON text, all that is stored about the customer and about the
    /// guests in `withGuests`. Null for an unknown `id`.
    #[graphql(complexity = 1_000)]
    async fn customer_export(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(desc = "Up to 1,000 guests who are the same person.")] with_guests: Option<
            Vec<ID>,
        >,
    ) -> Option<Result<String>> {
        let export = async {
            let admin = admin(ctx)?;
            shop(ctx).privacy.export(&admin, id_or_nil(&id), &ids_of(with_guests)).await
        };
        export.await.transpose()
    }
}

#[derive(Default)]
pub struct PrivacyMutation;

#[Object]
impl PrivacyMutation {
    /// Admin only. Permanently erases the customer and the guests in `withGuests`, but keeps their
    /// orders' lines and payments. Gives INVALID_STATE while they have an unpaid order, a ticket in
    /// a running sale or an undelivered `order.paid` event. Gives NOT_FOUND if they are already
    /// erased. Nothing of their orders stays due, so first ship what `allOrders` lists for them with
    /// `fulfillmentStatus: DUE`.
    async fn customer_erase(
        &self,
        ctx: &Context<'_>,
        id: ID,
        #[graphql(desc = "Up to 1,000 guests who are the same person.")] with_guests: Option<
            Vec<ID>,
        >,
    ) -> Result<CustomerErasePayload> {
        let guests = ids_of(with_guests);
        let erased = shop(ctx).privacy.erase(&admin(ctx)?, id_or_nil(&id), &guests).await;
        let user_errors = catch_user_errors(erased)?.user_errors;
        Ok(CustomerErasePayload { user_errors })
    }
}

fn ids_of(guests: Option<Vec<ID>>) -> Vec<CustomerId> {
    guests.iter().flatten().map(id_or_nil).collect()
}
