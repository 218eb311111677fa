//! Limits a response's actual size, by counting its values while the resolvers run.
//!
//! The complexity limit is not enough. It is checked before anything is read, so it assumes five
//! short lines in an order and 25 in a cart. But a cart or an order can have 250 lines, and an
//! order can also have long attributes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use async_graphql::{Context, SelectionField};
use tokio::task::coop::consume_budget;

use super::context::caller;
use crate::common::error::{Error, Result};

const MAX_VALUES: usize = 100_000;
/// This much text counts as one more value.
const BYTES_PER_VALUE: usize = 64;
/// This many values use up one unit of tokio's cooperative budget. A task yields to other tasks
/// after 128 units.
const VALUES_PER_STEP: usize = 16;

/// The values counted so far for one answer.
#[derive(Default)]
pub struct AnswerSize(AtomicUsize);

/// Adds the list that the current field is about to return to the answer's size. `text_bytes` is
/// the total for all its items.
pub async fn count_list(ctx: &Context<'_>, items: usize, text_bytes: usize) -> Result<()> {
    let values_per_item = count_fields(ctx.field());
    let copies_of_text = max_field_repeats(ctx.field());
    count(ctx, items * values_per_item, text_bytes * copies_of_text).await
}

/// Adds values and text to the answer's size, and fails once it is too large. An admin, such as the
/// shop's own server, may read as much as they like.
pub async fn count(ctx: &Context<'_>, values: usize, text_bytes: usize) -> Result<()> {
    let values = values + text_bytes / BYTES_PER_VALUE;
    let total = ctx.data_unchecked::<AnswerSize>().0.fetch_add(values, Relaxed) + values;
    if total > MAX_VALUES && !caller(ctx).is_admin() {
        return Err(Error::BadRequest(format!(
            "The answer would hold over {MAX_VALUES} values; ask for smaller pages or fewer fields."
        )));
    }
    // Yield now and then. The executor never does, so a large answer would block other requests.
    for _ in 0..values / VALUES_PER_STEP {
        consume_budget().await;
    }
    Ok(())
}

/// How many values the selections under `parent` make. A long alias counts as text.
fn count_fields(parent: SelectionField<'_>) -> usize {
    let alias_values =
        |field: SelectionField<'_>| field.alias().map_or(0, str::len) / BYTES_PER_VALUE;
    parent.selection_set().map(|field| 1 + alias_values(field) + count_fields(field)).sum()
}

/// The most times that aliases repeat any one field under `parent`, and with it that field's text.
fn max_field_repeats(parent: SelectionField<'_>) -> usize {
    let mut names = Vec::from_iter(parent.selection_set().map(|field| field.name()));
    names.sort_unstable();
    names.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0)
}
