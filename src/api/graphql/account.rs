//! Signing up, in and out, and changing a password.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::{
    cart::CartMerge,
    context::{caller, shop},
    merge::CartMergeMode,
    scalars::DateTime,
    shared::{PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::error::Result,
    domain::account::{self, NewSession, PasswordChange},
};

/// Someone who has signed in, with a password or through the shop; or the guest who placed one
/// order.
#[derive(SimpleObject)]
pub struct Customer {
    /// An API key with neither the `orders` nor the `customers` scope gets a stand-in, which is
    /// always the same for one customer.
    id: ID,
    /// The customer's email. Null if the shop's own JWT had none, if the customer was erased, or if
    /// the caller is an API key with neither the `orders` nor the `customers` scope.
    email: Option<String>,
    /// The `sub` of the shop's own JWT. Null for a password account and a guest, and hidden like
    /// `email`.
    subject: Option<String>,
}

impl From<&account::Customer> for Customer {
    fn from(customer: &account::Customer) -> Self {
        Self {
            id: customer.id.into(),
            email: customer.email.clone(),
            subject: customer.subject.clone(),
        }
    }
}

impl Customer {
    /// The customer as it is shown to a key that has no scope for personal data.
    pub fn anonymous(ctx: &Context<'_>, customer: &account::Customer) -> Self {
        let stand_in = shop(ctx).accounts.stand_ins.of(customer.id);
        Self { id: stand_in.into(), email: None, subject: None }
    }
}

#[derive(SimpleObject, Default)]
struct SignInPayload {
    customer: Option<Customer>,
    /// The session's token. Send it as `Authorization: Bearer`. Browsers also get it as a cookie.
    access_token: Option<String>,
    access_token_expires_at: Option<DateTime>,
    /// The merge of the guest cart that was started or offered. Null when there is nothing to
    /// merge, or the customer already declined it.
    cart_merge: Option<CartMerge>,
    user_errors: Vec<UserError>,
}

#[derive(SimpleObject)]
struct SignOutPayload {
    user_errors: Vec<UserError>,
}

#[derive(SimpleObject)]
struct PasswordChangePayload {
    user_errors: Vec<UserError>,
}

#[derive(Default)]
pub struct AccountQuery;

#[Object]
impl AccountQuery {
    /// The signed-in customer. Null for a guest.
    async fn viewer(&self, ctx: &Context<'_>) -> Option<Customer> {
        caller(ctx).signed_in().map(|signed_in| signed_in.customer.as_ref().into())
    }
}

#[derive(Default)]
pub struct AccountMutation;

#[Object]
impl AccountMutation {
    /// Creates an account and signs in. A password has 8 to 256 characters.
    async fn sign_up(
        &self,
        ctx: &Context<'_>,
        email: String,
        password: String,
        cart_merge: Option<CartMergeMode>,
    ) -> Result<SignInPayload> {
        let session =
            Box::pin(shop(ctx).accounts.sign_up(&email, password, caller(ctx).address)).await;
        sign_in_payload(ctx, session, cart_merge).await
    }

    /// Signs in for 30 days. If the caller has a guest cart, merges it or offers to merge it, as
    /// `cartMerge` says.
    async fn sign_in(
        &self,
        ctx: &Context<'_>,
        email: String,
        password: String,
        cart_merge: Option<CartMergeMode>,
    ) -> Result<SignInPayload> {
        let session =
            Box::pin(shop(ctx).accounts.sign_in(&email, password, caller(ctx).address)).await;
        sign_in_payload(ctx, session, cart_merge).await
    }

    /// Ends this session. A guest cart that was not merged keeps its lines.
    async fn sign_out(&self, ctx: &Context<'_>) -> Result<SignOutPayload> {
        if let Some(signed_in) = caller(ctx).signed_in() {
            shop(ctx).accounts.sign_out(&signed_in).await?;
        }
        caller(ctx).sign_out();
        Ok(SignOutPayload { user_errors: Vec::new() })
    }

    /// Changes the password and ends the customer's other sessions. This session stays signed in.
    /// For password accounts only.
    async fn password_change(
        &self,
        ctx: &Context<'_>,
        current_password: String,
        new_password: String,
    ) -> Result<PasswordChangePayload> {
        let caller = caller(ctx);
        let signed_in = caller.as_customer()?;
        let change = PasswordChange { current: current_password, new: new_password };
        let changed =
            Box::pin(shop(ctx).accounts.change_password(&signed_in, change, caller.address)).await;
        let user_errors = catch_user_errors(changed)?.user_errors;
        Ok(PasswordChangePayload { user_errors })
    }
}

/// Finishes a sign-up or a sign-in: makes the new session the caller's, and merges or offers their
/// guest cart.
async fn sign_in_payload(
    ctx: &Context<'_>,
    outcome: Result<NewSession>,
    mode: Option<CartMergeMode>,
) -> Result<SignInPayload> {
    let PayloadParts { value: session, user_errors } = catch_user_errors(outcome)?;
    let Some(session) = session else {
        return Ok(SignInPayload { user_errors, ..Default::default() });
    };
    caller(ctx).sign_in(&session);
    // A merge never fails a sign-in. The guest cart is still there for `cartMergeStart`.
    let merge = super::merge::start(ctx, mode).await.unwrap_or_else(|error| {
        tracing::warn!(%error, "signing in without a merge");
        None
    });
    Ok(SignInPayload {
        customer: Some(session.signed_in.customer.as_ref().into()),
        access_token: Some(session.token),
        access_token_expires_at: Some(session.signed_in.expires_at.into()),
        cart_merge: merge.map(CartMerge::from),
        user_errors,
    })
}
