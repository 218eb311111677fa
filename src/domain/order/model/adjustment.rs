//! Shipping, tax and discounts, which the shop works out and sets on an unpaid order.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::domain::order::{Access, Order, Orders, TimelineEvent, amend::Amendment};
use crate::{
    common::{
        error::{Result, UserError, UserErrors, check_count, check_text},
        ids::OrderId,
        money::Amount,
    },
    domain::audit_log::{Action, Actor},
    infra::db::{Json, text_enum},
};

const MAX_ADJUSTMENTS: usize = 50;
const MAX_LABEL_CHARS: usize = 255;

text_enum! {
    #[derive(Default)]
    pub enum AdjustmentKind { Shipping, Tax, Discount, #[default] Other }
}

/// `Money` is a [`Decimal`] until it has been checked against the shop's currency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Adjustment<Money = Amount> {
    pub label: String,
    pub amount: Money,
    #[serde(default)]
    pub kind: AdjustmentKind,
    /// Already in the prices, as VAT is in Europe, and so not added to the total.
    #[serde(default)]
    pub included: bool,
}

impl Orders {
    /// Replaces the adjustments, which then count as worked out for the present address.
    pub async fn set_adjustments(
        self: &Arc<Self>,
        actor: &Actor,
        id: OrderId,
        wanted: Vec<Adjustment<Decimal>>,
        expected_version: Option<i32>,
    ) -> Result<Order> {
        let adjustments = self.check_adjustments(wanted)?;
        let (mut tx, mut locked) = self.lock_for(&Access::Admin(actor.clone()), id).await?;
        let mut head = locked.order.head.clone();
        head.check_unpaid()?;
        head.check_no_attempt()?;
        head.check_version(expected_version)?;

        let added = adjustments.iter().filter(|one| !one.included).map(|one| one.amount);
        head.total = Amount::sum(added.chain([head.subtotal]).map(Ok))?;
        (head.adjustments, head.adjustments_stale) = (Json(adjustments), Some(false));
        let total = format!("{} {}", self.currency.decimal(head.total), self.currency.code);
        if head.total < Amount(0) {
            let message = format!("The total would be {total}, which is below zero.");
            return Err(UserError::invalid("adjustments", message).into());
        }
        let (event, action) = (TimelineEvent::AdjustmentsSet, Action::OrderAdjusted);
        let amendment = Amendment { head, event, action, detail: format!("total {total}") };
        self.amend(&mut tx, Some(actor), &mut locked, amendment).await?;
        tx.commit().await?;
        Ok(locked.order)
    }

    fn check_adjustments(&self, wanted: Vec<Adjustment<Decimal>>) -> Result<Vec<Adjustment>> {
        check_count("adjustments", &wanted, MAX_ADJUSTMENTS)?;
        let (mut user_errors, mut checked) = (UserErrors::default(), Vec::new());
        for (index, Adjustment { label, amount, kind, included }) in wanted.into_iter().enumerate()
        {
            let field = |name| format!("adjustments.{index}.{name}");
            user_errors.check(check_text(field("label"), &label, MAX_LABEL_CHARS));
            let amount = user_errors.check(self.currency.adjustment(field("amount"), amount));
            checked.extend(amount.map(|amount| Adjustment { label, amount, kind, included }));
        }
        user_errors.finish().map(|()| checked)
    }
}
