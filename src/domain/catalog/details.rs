//! A product's optional fields: how a storefront shows it, when it appears, whether its stock is
//! tracked, and how many units a customer may have.

use std::fmt::Display;

use chrono::{DateTime, SubsecRound, Utc};

use super::{
    patch::Patch,
    product::{MAX_UNITS, ProductRow},
};
use crate::common::{
    attribute::{Attribute, AttributeLimits},
    clock,
    error::{UserError, UserErrors, check_range, check_text},
    link::check_link,
};

const MAX_GROUP_CHARS: usize = 255;

/// Changes to the optional fields. The default changes none.
#[derive(Clone, Default)]
pub struct DetailsEdit {
    pub image_url: Patch<String>,
    pub url: Patch<String>,
    pub group: Patch<String>,
    pub options: Patch<Vec<Attribute>>,
    pub visible_from: Patch<DateTime<Utc>>,
    pub tracks_stock: Patch<bool>,
    pub max_per_customer: Patch<i32>,
    pub limit_from: Patch<DateTime<Utc>>,
}

impl DetailsEdit {
    /// Adds a user error for each fault. `path` is the product's field path in the input.
    pub(super) fn check(&self, path: &str, user_errors: &mut UserErrors) {
        if let Some(link) = self.image_url.value() {
            user_errors.check(check_link(format_args!("{path}.imageUrl"), link));
        }
        if let Some(link) = self.url.value() {
            user_errors.check(check_link(format_args!("{path}.url"), link));
        }
        if let Some(group) = self.group.value() {
            user_errors.check(check_group(format_args!("{path}.group"), group));
        }
        if let Some(options) = self.options.value() {
            AttributeLimits::OF_LINE.check(&format!("{path}.options"), options, user_errors);
        }
        if let Some(&units) = self.max_per_customer.value() {
            user_errors.check(check_limit(format_args!("{path}.maxPerCustomer"), units));
        }
    }

    pub(super) fn apply_to(self, row: &mut ProductRow) {
        self.image_url.apply_to(&mut row.listing.0.image_url);
        self.url.apply_to(&mut row.listing.0.url);
        self.group.apply_to(&mut row.group);
        self.options.apply_or(Vec::new(), &mut row.listing.0.options);
        self.visible_from.map(in_millis).apply_to(&mut row.visible_from);
        self.tracks_stock.apply_or(true, &mut row.tracks_stock);

        self.max_per_customer.apply_to(&mut row.max_per_customer);
        match (row.max_per_customer, row.limited_at) {
            (Some(_), None) => row.limited_at = Some(in_millis(clock::now())),
            // A later limit starts afresh, and does not count what was ordered under this one.
            (None, Some(_)) => {
                row.limited_at = None;
                row.limit_from = None;
            }
            _ => {}
        }
        self.limit_from.map(in_millis).apply_to(&mut row.limit_from);
        row.limit_from = row.limit_from.or(row.limited_at);
    }
}

pub(super) fn check_group(field: impl Display, group: &str) -> Result<(), UserError> {
    check_text(&field, group, MAX_GROUP_CHARS)?;
    // Forms and files drop such spaces, and would so move the product to another group.
    if group.trim() != group {
        return Err(UserError::breaks_rule(field, "must not start or end with a space"));
    }
    Ok(())
}

pub(super) fn check_limit(field: impl Display, units: i32) -> Result<(), UserError> {
    check_range(field, units, 1..=MAX_UNITS)
}

/// The API, catalog files and sales all have whole milliseconds, so a finer time would differ from
/// its own copy there.
fn in_millis(time: DateTime<Utc>) -> DateTime<Utc> {
    time.trunc_subsecs(3)
}
