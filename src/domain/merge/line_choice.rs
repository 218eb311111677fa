//! The lines of an offer that a customer accepts.

use crate::{
    common::error::{Result, UserError, UserErrorCode, UserErrors, check_count},
    domain::cart::{Line, MAX_LINES},
};

/// Which lines of an offer to accept: those that either list names, or all if neither is given.
pub struct LineChoice {
    pub skus: Option<Vec<String>>,
    pub line_ids: Option<Vec<String>>,
}

impl LineChoice {
    /// Fails unless the choice names at least one line, and only lines of the offer.
    pub(super) fn among(&self, offered: &[Line]) -> Result<Vec<Line>> {
        if self.skus.is_none() && self.line_ids.is_none() {
            return Ok(offered.to_vec());
        }
        let skus = self.skus.as_deref().unwrap_or_default();
        let ids = self.line_ids.as_deref().unwrap_or_default();
        check_count("skus", skus, MAX_LINES)?;
        check_count("lineIds", ids, MAX_LINES)?;
        let mut user_errors = UserErrors::default();
        if skus.is_empty() && ids.is_empty() {
            let field = if self.skus.is_some() { "skus" } else { "lineIds" };
            user_errors
                .push(UserError::invalid(field, "Name at least one line, or decline the merge."));
        }
        let not_offered = |what| {
            UserErrorCode::NotFound.because(format!("The offer has no line with this {what}."))
        };
        for (index, sku) in skus.iter().enumerate() {
            if !offered.iter().any(|line| *line.sku == **sku) {
                user_errors.push(not_offered("SKU").at(format_args!("skus.{index}")).for_sku(sku));
            }
        }
        let offered_ids = Vec::from_iter(offered.iter().map(|line| line.id().to_string()));
        for (index, id) in ids.iter().enumerate() {
            if !offered_ids.contains(id) {
                user_errors.push(not_offered("id").at(format_args!("lineIds.{index}")));
            }
        }
        user_errors.finish()?;
        let lines = offered.iter().zip(&offered_ids);
        let chosen = lines
            .filter(|(line, id)| ids.contains(id) || skus.iter().any(|sku| **sku == *line.sku));
        Ok(chosen.map(|(line, _)| line.clone()).collect())
    }
}
