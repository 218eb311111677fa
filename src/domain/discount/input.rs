//! The terms that an admin asks for, and their checks.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;

use super::terms::{Percent, Reduction, Terms};
use crate::common::{
    error::{Message, UserError, UserErrors, check_count, check_range},
    ids::Sku,
    money::{PriceInput, PriceList},
};

const MAX_SKUS: usize = 1_000;
const MAX_USES: i32 = 1_000_000_000;

/// A change to a code's terms, not yet checked. A field that is `None` stays as it is, and one that
/// is `Some(None)` is cleared.
#[derive(Default)]
pub struct TermsEdit {
    /// A new code needs this or `amounts`, and each of the two replaces the other.
    pub percent: Option<Decimal>,
    pub amounts: Option<Vec<PriceInput>>,
    pub minimum_subtotals: Option<Vec<PriceInput>>,
    pub skus: Option<Option<Vec<String>>>,
    pub starts_at: Option<Option<DateTime<Utc>>>,
    pub ends_at: Option<Option<DateTime<Utc>>>,
    pub max_uses: Option<Option<i32>>,
    pub max_uses_per_customer: Option<Option<i32>>,
    pub active: Option<bool>,
}

impl TermsEdit {
    /// Returns the terms after this edit, which are of use only if no user error was added. Each
    /// error names its field after `prefix`, as in `codes.0.percent`.
    pub(super) fn applied_to(
        &self,
        old: Option<&Terms>,
        prefix: &str,
        user_errors: &mut UserErrors,
    ) -> Terms {
        let field = |name| format!("{prefix}{name}");
        let reduction = self.reduction(old, prefix, user_errors);
        // The rest is checked even without a reduction, so that all faults are reported together.
        let reduction = reduction.unwrap_or(Reduction::Amounts(PriceList::default()));
        let mut terms = match old {
            Some(old) => Terms { reduction, ..old.clone() },
            None => Terms::giving(reduction),
        };
        if let Some(minimums) = &self.minimum_subtotals {
            terms.minimum_subtotals =
                PriceList::check(&field("minimumSubtotals"), minimums, None, user_errors);
        }
        if let Some(skus) = &self.skus {
            terms.skus = skus.as_ref().map(|skus| check_skus(&field("skus"), skus, user_errors));
        }
        terms.starts_at = self.starts_at.unwrap_or(terms.starts_at);
        terms.ends_at = self.ends_at.unwrap_or(terms.ends_at);
        terms.max_uses = self.max_uses.unwrap_or(terms.max_uses);
        terms.max_uses_per_customer =
            self.max_uses_per_customer.unwrap_or(terms.max_uses_per_customer);
        terms.active = self.active.unwrap_or(terms.active);

        if terms.starts_at.is_some_and(|start| terms.has_ended(start)) {
            let message =
                Message::argument("endsAt").then(" must be after ").then_argument("startsAt");
            user_errors.push(UserError::invalid(field("endsAt"), message.then(".")));
        }
        if let Some(most) = terms.max_uses {
            user_errors.check(check_range(field("maxUses"), most, 1..=MAX_USES));
        }
        if let Some(most) = terms.max_uses_per_customer {
            user_errors.check(check_range(field("maxUsesPerCustomer"), most, 1..=MAX_USES));
        }
        terms
    }

    fn reduction(
        &self,
        old: Option<&Terms>,
        prefix: &str,
        user_errors: &mut UserErrors,
    ) -> Option<Reduction> {
        let percent_field = format!("{prefix}percent");
        let amounts_field = format!("{prefix}amounts");
        let give_one = |ending: &'static str| {
            let either = Message::from("Give ").then_argument("percent").then(" or ");
            either.then_argument("amounts").then(ending)
        };
        let amounts = self.amounts.as_deref();
        let reduction = match (self.percent, amounts, old) {
            (Some(percent), None | Some([]), _) => {
                Percent::parse(percent_field, percent).map(Reduction::Percent)
            }
            (Some(_), Some(_), _) => {
                Err(UserError::invalid(amounts_field, give_one(", not both.")))
            }
            (None, None, Some(old)) => Ok(old.reduction.clone()),
            (None, None | Some([]), _) => Err(UserError::invalid(percent_field, give_one("."))),
            (None, Some(amounts), _) => {
                Ok(Reduction::Amounts(PriceList::check(&amounts_field, amounts, None, user_errors)))
            }
        };
        user_errors.check(reduction)
    }
}

/// An empty list is refused. Taken for "every product", it would discount the whole shop whenever a
/// program's search for the eligible ones found nothing.
fn check_skus(field: &str, skus: &[String], user_errors: &mut UserErrors) -> BTreeSet<Sku> {
    if skus.is_empty() {
        let rule = "must name a product, or be null for every product";
        user_errors.push(UserError::breaks_rule(field, rule));
    }
    if user_errors.check(check_count(field, skus, MAX_SKUS)).is_none() {
        return BTreeSet::new();
    }
    let parsed = skus.iter().enumerate();
    let parsed = parsed.map(|(index, sku)| Sku::parse(&format!("{field}.{index}"), sku));
    parsed.filter_map(|sku| user_errors.check(sku)).collect()
}
