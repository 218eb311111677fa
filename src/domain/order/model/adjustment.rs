//! Shipping, tax and discounts, which the shop works out and sets on an unpaid order.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        error::{Result, UserErrors, check_count, check_text},
        money::{Amount, Currency},
    },
    infra::db::text_enum,
};

const MAX_ADJUSTMENTS: usize = 50;
const MAX_LABEL_CHARS: usize = 255;

text_enum! {
    #[derive(Default)]
    pub enum AdjustmentKind { Shipping, Tax, Discount, #[default] Other }
}

/// A charge or a discount on an order. The type parameter `Money` is [`Decimal`] for input, and
/// [`Amount`] once the input has been checked against the order's currency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Adjustment<Money = Amount> {
    pub label: String,
    pub amount: Money,
    /// A stored adjustment that names no kind is `Other`.
    #[serde(default)]
    pub kind: AdjustmentKind,
    /// Whether the amount is already in the prices, as VAT is in Europe, and so is not added to the
    /// total.
    #[serde(default)]
    pub included: bool,
}

pub fn check_adjustments(
    wanted: &[Adjustment<Decimal>],
    currency: Currency,
) -> Result<Vec<Adjustment>> {
    check_count("adjustments", wanted, MAX_ADJUSTMENTS)?;
    let mut user_errors = UserErrors::default();
    let mut checked = Vec::new();
    for (index, adjustment) in wanted.iter().cloned().enumerate() {
        let Adjustment { label, amount, kind, included } = adjustment;
        let field = |name| format!("adjustments.{index}.{name}");
        user_errors.check(check_text(field("label"), &label, MAX_LABEL_CHARS));
        if let Some(amount) = user_errors.check(currency.adjustment(field("amount"), amount)) {
            checked.push(Adjustment { label, amount, kind, included });
        }
    }
    user_errors.finish()?;
    Ok(checked)
}
