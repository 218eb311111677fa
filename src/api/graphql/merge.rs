//! Starting, answering and undoing cart merges.

use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject};

use super::{
    cart::{Cart, CartMerge, ids},
    context::{caller, shop},
    scalars::id_or_nil,
    shared::{PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::error::Result,
    domain::merge::{self, LineChoice, Merge},
};

/// What happens to a guest cart at sign-in. The shop's setting applies when none is given.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "merge::Mode")]
pub enum CartMergeMode {
    /// Merge when the account's cart is empty and the guest cart was just used; otherwise ask.
    Smart,
    /// Always ask before merging.
    Ask,
    /// Always merge.
    Auto,
}

/// What happens to a line that is in both carts. SUM unless the shop sets another.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "merge::Strategy")]
enum CartMergeStrategy {
    Sum,
    Max,
    KeepGuest,
    KeepAccount,
}

#[derive(SimpleObject)]
#[graphql(complex)]
struct CartMergePayload {
    cart_merge: Option<CartMerge>,
    user_errors: Vec<UserError>,
}

#[ComplexObject]
impl CartMergePayload {
    /// The customer's cart as it now stands.
    async fn cart(&self, ctx: &Context<'_>) -> Result<Cart> {
        Cart::of_caller(ctx).await
    }
}

fn payload(outcome: Result<Merge>) -> Result<CartMergePayload> {
    let PayloadParts { value: merge, user_errors } = catch_user_errors(outcome)?;
    Ok(CartMergePayload { cart_merge: merge.map(CartMerge::from), user_errors })
}

/// Merges or offers the caller's guest cart, if they have one. The caller must be signed in.
pub async fn start(ctx: &Context<'_>, mode: Option<CartMergeMode>) -> Result<Option<Merge>> {
    let customer = caller(ctx).customer()?;
    let Some(guest) = caller(ctx).guest() else { return Ok(None) };
    Box::pin(shop(ctx).merges.start(&customer, &guest.hash, mode.map(Into::into))).await
}

#[derive(Default)]
pub struct MergeQuery;

#[Object]
impl MergeQuery {
    /// One of the customer's merges. Null if `id` is unknown or belongs to somebody else.
    async fn cart_merge(&self, ctx: &Context<'_>, id: ID) -> Option<Result<CartMerge>> {
        let merge = async {
            let customer = caller(ctx).customer()?;
            shop(ctx).merges.get(customer.id, id_or_nil(&id)).await
        };
        Some(merge.await.transpose()?.map(CartMerge::from))
    }

    /// Those of the customer's last ten merges that can still be undone, newest first.
    #[graphql(complexity = "20 + 10 * child_complexity")]
    async fn undoable_cart_merges(&self, ctx: &Context<'_>) -> Result<Vec<CartMerge>> {
        let merges = shop(ctx).merges.undoable(caller(ctx).customer()?.id).await?;
        Ok(merges.into_iter().map(CartMerge::from).collect())
    }
}

#[derive(Default)]
pub struct MergeMutation;

#[Object]
impl MergeMutation {
    /// Merges the guest cart or offers to merge it, as `signIn` does. For shops that sign customers
    /// in elsewhere.
    async fn cart_merge_start(
        &self,
        ctx: &Context<'_>,
        mode: Option<CartMergeMode>,
    ) -> Result<CartMergePayload> {
        Ok(CartMergePayload {
            cart_merge: start(ctx, mode).await?.map(CartMerge::from),
            user_errors: Vec::new(),
        })
    }

    /// Accepts an offered merge. Merges the lines in `lineIds` and all lines of the `skus`, or every
    /// line if both are omitted; the others stay in the guest cart. Waits up to 2 s for the merge
    /// to become APPLIED.
    async fn cart_merge_accept(
        &self,
        ctx: &Context<'_>,
        id: ID,
        skus: Option<Vec<String>>,
        strategy: Option<CartMergeStrategy>,
        line_ids: Option<Vec<ID>>,
    ) -> Result<CartMergePayload> {
        let customer = caller(ctx).customer()?;
        let strategy = strategy.map(Into::into);
        let accepted = async {
            // The ids that the lines have in the guest cart will do as well as those of the offer.
            let parents = [id.as_str(), ids::GUEST_CART];
            let line_ids = line_ids.map(|given| ids::lines_in(&parents, "lineIds", &given));
            let choice = LineChoice { skus, line_ids: line_ids.transpose()? };
            Box::pin(shop(ctx).merges.accept(customer.id, id_or_nil(&id), choice, strategy)).await
        };
        payload(accepted.await)
    }

    /// Declines an offered merge. The guest cart keeps its lines, and is not offered to this
    /// customer again until it changes.
    async fn cart_merge_decline(&self, ctx: &Context<'_>, id: ID) -> Result<CartMergePayload> {
        payload(shop(ctx).merges.decline(caller(ctx).customer()?.id, id_or_nil(&id)).await)
    }

    /// Undoes a merge, restoring both carts. Works for 24 hours, unless a merged line has been
    /// ordered since.
    async fn cart_merge_undo(&self, ctx: &Context<'_>, id: ID) -> Result<CartMergePayload> {
        payload(Box::pin(shop(ctx).merges.undo(caller(ctx).customer()?.id, id_or_nil(&id))).await)
    }
}
