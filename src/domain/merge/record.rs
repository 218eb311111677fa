//! A merge's row in Postgres, and the transitions of its status.
//!
//! ```text
//! OFFERED ─▶ PENDING ─▶ APPLIED ─▶ UNDONE
//!    │          └─▶ EXPIRED
//!    └─▶ DECLINED or EXPIRED
//! ```
//!
//! A merge that the customer is not asked about starts as PENDING. If its guest restores their
//! cart, it stays APPLIED, since the account keeps the lines.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use diesel::upsert::excluded;
use serde::{Deserialize, Serialize};

use super::plan::{self, Step, Strategy};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, MergeId},
    },
    domain::cart::{Choices, Contents, Line},
    infra::db::{Json, Tx, prelude::*, schema::cart_merges, text_enum},
};

/// If a merge is still unfinished after this long, its message is assumed lost and is sent again.
pub(super) const RESEND_AFTER: TimeDelta = TimeDelta::seconds(5);
/// How long a merge can be undone after it was applied.
pub(super) const UNDO_WINDOW: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a guest can take back the lines of a merge that nobody was asked about.
const RESTORE_WINDOW: TimeDelta = TimeDelta::hours(1);

text_enum! {
    /// Decides whether a guest cart is merged without asking the customer.
    pub enum Mode { Smart, Ask, Auto }
}

text_enum! {
    #[derive(strum::VariantArray)]
    pub enum Status { Offered, Pending, Applied, Declined, Undone, Expired }
}

#[derive(Debug, Clone, Serialize, Deserialize, Queryable, Selectable, Insertable)]
#[diesel(table_name = cart_merges, treat_none_as_default_value = false)]
pub struct Merge {
    pub id: MergeId,
    pub customer_id: CustomerId,
    /// The hash of the guest's token.
    pub guest_id: String,
    /// The version of the guest cart that was previewed.
    pub guest_version: i32,
    /// The guest cart's lines at that version.
    pub guest_lines: Json<Vec<Line>>,
    pub guest_choices: Json<Choices>,
    pub mode: Mode,
    /// Whether the merge was accepted automatically because of `mode`, without asking the customer.
    pub automatic: bool,
    pub status: Status,
    pub strategy: Strategy,
    /// The account's cart before the merge.
    pub account_lines: Json<Vec<Line>>,
    pub account_choices: Json<Choices>,
    /// What happens to each guest line. An offer has a step for every line, and an accepted merge
    /// only for the chosen ones.
    pub steps: Json<Vec<Step>>,
    /// The version of the guest cart that a decline, an undo or a restore left. That version is not
    /// offered to this customer again.
    pub declined_version: Option<i32>,
    /// Incremented by every save.
    pub version: i64,
    pub created_at: DateTime<Utc>,
    pub accepted_at: Option<DateTime<Utc>>,
    pub applied_at: Option<DateTime<Utc>>,
    /// When the guest took a copy of the lines back.
    pub restored_at: Option<DateTime<Utc>>,
    /// When the consumer's message is to be sent again. It is set only while work is left.
    pub resend_at: Option<DateTime<Utc>>,
}

impl Merge {
    /// Whether the consumer has work left.
    pub(super) fn is_unfinished(&self) -> bool {
        self.resend_at.is_some()
    }

    /// Sets a status that the consumer must act on, and marks the merge as unfinished.
    pub(super) fn start_work(&mut self, status: Status, now: DateTime<Utc>) {
        self.status = status;
        self.resend_at = Some(now + RESEND_AFTER);
        if status == Status::Pending {
            self.accepted_at = Some(now);
        }
    }

    /// Whether the guest cart must get back what the merge took from it.
    pub(super) fn gives_back(&self) -> bool {
        self.status == Status::Undone || self.restored_at.is_some()
    }

    /// The time until which the guest may take the lines back, unless they are ordered before.
    pub(super) fn restorable_until(&self) -> Option<DateTime<Utc>> {
        let took_any = self.steps.iter().any(|step| step.taken() > 0);
        let is_open = self.automatic && took_any && !self.gives_back();
        self.applied_at.filter(|_| is_open).map(|applied_at| applied_at + RESTORE_WINDOW)
    }

    /// Records what merging every guest line into this cart would do.
    pub(super) fn preview_all(&mut self, account: &Contents) {
        let steps = plan::merge(account, &self.guest_lines, self.strategy).steps;
        self.record_steps(account, steps);
    }

    /// Records the steps, and the account's cart for which they were worked out.
    pub(super) fn record_steps(&mut self, account: &Contents, steps: Vec<Step>) {
        self.steps = Json(steps);
        self.account_lines = Json(account.lines.clone());
        self.account_choices = Json(account.choices.clone());
    }

    /// Returns the account's cart without the effect of this merge, unless it stays as it is.
    pub(super) fn undo_in(&self, account: &Contents) -> Option<Contents> {
        let before = Contents {
            lines: self.account_lines.to_vec(),
            choices: self.account_choices.0.clone(),
            ..Contents::default()
        };
        let lines = plan::undo(&account.lines, &before.lines, &self.steps);
        account.with(lines, plan::choices::undo(&account.choices, &before, &self.guest_choices))
    }

    /// The guest lines that take part in the merge, which are those that have a step.
    pub(super) fn chosen_lines(&self) -> Vec<Line> {
        let chosen = |line: &&Line| self.steps.iter().any(|step| step.is_about(line));
        self.guest_lines.iter().filter(chosen).cloned().collect()
    }
}

/// Locks and reads these merges. To avoid deadlocks, lock their customers' carts first.
pub(super) async fn lock(tx: &mut Tx, ids: Vec<MergeId>) -> Result<Vec<Merge>> {
    let rows = cart_merges::table.filter(cart_merges::id.eq_any(ids)).order(cart_merges::id);
    Ok(rows.select(Merge::as_select()).for_update().load(tx).await?)
}

/// Writes merges that `tx` has locked or that are new, each as its next version.
pub(super) async fn save(tx: &mut Tx, merges: &mut [Merge]) -> Result<()> {
    use cart_merges::*;
    if merges.is_empty() {
        return Ok(());
    }
    for merge in merges.iter_mut() {
        merge.version += 1;
    }
    diesel::insert_into(table)
        .values(&*merges)
        .on_conflict(id)
        .do_update()
        .set((
            automatic.eq(excluded(automatic)),
            mode.eq(excluded(mode)),
            status.eq(excluded(status)),
            strategy.eq(excluded(strategy)),
            account_lines.eq(excluded(account_lines)),
            account_choices.eq(excluded(account_choices)),
            restored_at.eq(excluded(restored_at)),
            steps.eq(excluded(steps)),
            declined_version.eq(excluded(declined_version)),
            version.eq(excluded(version)),
            accepted_at.eq(excluded(accepted_at)),
            applied_at.eq(excluded(applied_at)),
            resend_at.eq(excluded(resend_at)),
        ))
        .execute(tx)
        .await?;
    Ok(())
}
