//! Creating and changing codes.

use std::collections::{HashMap, HashSet};

use super::{
    Discounts,
    code::{DiscountCode, normal_code},
    detail::DiscountDetail,
    input::TermsEdit,
    terms::Terms,
    uses,
};
use crate::{
    common::error::{Result, UserError, UserErrors, check_count},
    domain::audit_log::{Action, Actor, NewAuditEntry},
    infra::db::{Json, Locking, Tx, prelude::*, statement},
};

const MAX_CODES_PER_CALL: usize = 1_000;

/// A code as an admin has asked to save it, not yet checked.
pub struct CodeEdit {
    pub code: String,
    pub terms: TermsEdit,
}

/// What saving does to a code that exists already.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Change,
    Refuse,
}

/// A code with the terms that it is to have.
struct CheckedEdit {
    code: String,
    terms: Terms,
}

type CodesByName = HashMap<String, DiscountCode>;

impl Discounts {
    /// Saves all of the codes or none, and returns them in the order given. A repeat changes
    /// nothing, and gets them as they are now.
    pub async fn save(
        &self,
        actor: &Actor,
        edits: Vec<CodeEdit>,
        existing: Existing,
    ) -> Result<Vec<DiscountCode>> {
        check_count("codes", &edits, MAX_CODES_PER_CALL)?;
        let codes = edits.iter().filter_map(|edit| normal_code("code", &edit.code).ok());
        let codes = Vec::from_iter(codes);
        let mut tx = self.infra.db.begin_edit().await?;
        let is_repeating = actor.is_repeating(&mut tx).await?;
        let mut rows = uses::lock(&mut tx, codes.clone(), Locking::Wait).await?;
        if !is_repeating {
            let checked = check_edits(&edits, &rows, existing)?;
            self.commit_edits(actor, tx, checked, &mut rows).await?;
        }
        Ok(codes.iter().filter_map(|code| rows.remove(code)).collect())
    }

    /// Saves the edits that change anything, and commits. `rows` holds the existing codes, which
    /// `tx` has locked, and is brought up to date.
    async fn commit_edits(
        &self,
        actor: &Actor,
        mut tx: Tx,
        mut edits: Vec<CheckedEdit>,
        rows: &mut CodesByName,
    ) -> Result<()> {
        let old_terms = |edit: &CheckedEdit| rows.get(&edit.code).map(|row| &*row.terms);
        edits.retain(|edit| old_terms(edit) != Some(&edit.terms));
        let log_entries = Vec::from_iter(edits.iter().map(|edit| NewAuditEntry {
            subject: edit.code.clone(),
            detail: DiscountDetail::Saved {
                old: old_terms(edit).cloned().map(Box::new),
                new: Box::new(edit.terms.clone()),
            },
        }));
        actor.log_each(&mut tx, Action::DiscountCodeSaved, log_entries).await?;
        let saved: Vec<DiscountCode> = statement(
            "INSERT INTO discount_codes AS old (code, terms, use_ceiling)
             SELECT * FROM unnest($codes::text[], $terms::jsonb[], $max_uses::integer[])
                 AS new (code, terms, max_uses)
             ORDER BY code COLLATE \"C\"
             ON CONFLICT (code) DO UPDATE SET
                 terms = excluded.terms,
                 use_ceiling = CASE WHEN excluded.use_ceiling < old.held + old.used
                                    THEN old.held + old.used ELSE excluded.use_ceiling END,
                 version = old.version + 1
             RETURNING *",
        )
        .bind_each("codes", edits.iter().map(|edit| edit.code.clone()))
        .bind_each("terms", edits.iter().map(|edit| Json(edit.terms.clone())))
        .bind_each("max_uses", edits.iter().map(|edit| edit.terms.max_uses))
        .load(&mut tx)
        .await?;
        tx.commit().await?;
        rows.extend(saved.iter().map(|row| (row.code.clone(), row.clone())));
        // The unchanged codes are cached too, in case an earlier try died just after its commit.
        self.cache(rows.values().cloned().collect()).await;
        Ok(())
    }
}

/// Checks every edit, and reports all of their faults together.
fn check_edits(
    edits: &[CodeEdit],
    rows: &CodesByName,
    existing: Existing,
) -> Result<Vec<CheckedEdit>> {
    let mut user_errors = UserErrors::default();
    let mut seen = HashSet::new();
    let mut checked = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let prefix = format!("codes.{index}.");
        let code_field = format!("{prefix}code");
        let code = user_errors.check(normal_code(&code_field, &edit.code));
        if code.as_ref().is_some_and(|code| !seen.insert(code.clone())) {
            user_errors.push(UserError::invalid(&code_field, "This code is in the list twice."));
        }
        let old = code.as_ref().and_then(|code| rows.get(code)).map(|row| &*row.terms);
        if old.is_some() && existing == Existing::Refuse {
            user_errors.push(UserError::invalid(&code_field, "This code exists already."));
        }
        let terms = edit.terms.applied_to(old, &prefix, &mut user_errors);
        checked.extend(code.map(|code| CheckedEdit { code, terms }));
    }
    user_errors.finish()?;
    Ok(checked)
}
