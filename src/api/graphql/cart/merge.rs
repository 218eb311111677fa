//! A merge of two carts, as a cart offers it and as the merge operations return it.

use async_graphql::{Context, Enum, ID, Object};
use chrono::Utc;
use tokio::sync::OnceCell;

use super::ids;
use crate::{
    api::graphql::{answer_size::count_list, context::shop, scalars::DateTime, shared::Attribute},
    common::{error::Result, ids::MergeId},
    domain::merge::{self, Merge},
};

#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "merge::Status")]
enum CartMergeStatus {
    /// Waiting for the customer's answer. Neither cart has changed.
    Offered,
    /// Accepted, and waiting to be applied.
    Pending,
    Applied,
    Declined,
    Undone,
    /// The guest cart changed or vanished after the preview, so nothing was merged.
    Expired,
}

pub struct CartMerge {
    merge: Merge,
    /// The deadline takes a query, so it is read once however many aliases ask for it.
    undoable_until: OnceCell<Option<chrono::DateTime<Utc>>>,
}

impl From<Merge> for CartMerge {
    fn from(merge: Merge) -> Self {
        Self { merge, undoable_until: OnceCell::new() }
    }
}

/// The move of a guest cart's lines into a customer's cart.
#[Object]
impl CartMerge {
    async fn id(&self) -> ID {
        self.merge.id.into()
    }

    async fn status(&self) -> CartMergeStatus {
        self.merge.status.into()
    }

    /// What the merge does with each guest line: a preview while it is OFFERED, and a record
    /// afterwards.
    #[graphql(complexity = "25 * child_complexity")]
    async fn lines(&self, ctx: &Context<'_>) -> Result<Vec<CartMergeLine<'_>>> {
        let steps = &self.merge.steps;
        let name_bytes = steps.iter().map(|step| step.name.len()).sum();
        count_list(ctx, steps.len(), name_bytes).await?;
        Ok(steps.iter().map(|step| CartMergeLine { merge_id: self.merge.id, step }).collect())
    }

    /// The deadline for `cartMergeUndo`. Null unless the merge can be undone now.
    async fn undoable_until(&self, ctx: &Context<'_>) -> Option<Result<DateTime>> {
        let read = || shop(ctx).merges.undoable_until(&self.merge);
        let deadline = self.undoable_until.get_or_try_init(read).await.copied();
        Some(deadline.transpose()?.map(DateTime))
    }
}

struct CartMergeLine<'a> {
    merge_id: MergeId,
    step: &'a merge::Step,
}

/// One line of the guest cart, and how merging it changes the account's cart.
#[Object]
impl CartMergeLine<'_> {
    /// Pass it in `cartMergeAccept(lineIds:)` to accept this line.
    async fn id(&self) -> ID {
        ids::of_line(self.merge_id, &self.step.line_id())
    }

    async fn sku(&self) -> &str {
        &self.step.sku
    }

    async fn name(&self) -> &str {
        &self.step.name
    }

    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        Attribute::counted_list(ctx, &self.step.attributes).await
    }

    async fn guest_quantity(&self) -> i32 {
        self.step.guest
    }

    async fn account_quantity(&self) -> i32 {
        self.step.account
    }

    async fn result_quantity(&self) -> i32 {
        self.step.result
    }
}
