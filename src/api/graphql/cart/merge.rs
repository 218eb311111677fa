//! A merge of two carts, as a cart offers it and as the merge operations return it.

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use chrono::Utc;
use tokio::sync::OnceCell;

use crate::{
    api::graphql::{answer_size::count_list, context::shop, scalars::DateTime},
    common::error::Result,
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
    async fn lines(&self, ctx: &Context<'_>) -> Result<Vec<CartMergeLine>> {
        let steps = &self.merge.steps;
        let name_bytes = steps.iter().map(|step| step.name.len()).sum();
        count_list(ctx, steps.len(), name_bytes).await?;
        let line = |step: &merge::Step| CartMergeLine {
            sku: step.sku.to_string(),
            name: step.name.clone(),
            guest_quantity: step.guest,
            account_quantity: step.account,
            result_quantity: step.result,
        };
        Ok(steps.iter().map(line).collect())
    }

    /// The deadline for `cartMergeUndo`. Null unless the merge can be undone now.
    async fn undoable_until(&self, ctx: &Context<'_>) -> Option<Result<DateTime>> {
        let read = || shop(ctx).merges.undoable_until(&self.merge);
        let deadline = self.undoable_until.get_or_try_init(read).await.copied();
        Some(deadline.transpose()?.map(DateTime))
    }
}

/// One line of the guest cart, and how merging it changes the account's cart.
#[derive(SimpleObject)]
struct CartMergeLine {
    sku: String,
    name: String,
    guest_quantity: i32,
    account_quantity: i32,
    result_quantity: i32,
}
