//! Refunds on an admin's word. The shop gives the money back with its provider, and says so here.

pub(super) mod locked_payment;
mod rules;

use std::sync::Arc;

use rust_decimal::Decimal;

use self::rules::{check_amount, check_lines, parse_lines};
use super::{
    Order, Orders, TimelineEvent,
    money_back::{LockedPayment, describe},
    pay::MAX_REFERENCE_CHARS,
};
use crate::{
    common::{
        error::{Result, UserErrorCode, check_text},
        ids::PaymentId,
        money::with_decimals,
    },
    domain::{
        audit_log::{Action, Actor},
        payment::{Payment, PaymentStatus, Refund, RefundStatus, provider::Money},
    },
    infra::db::{Json, Tx},
};

pub struct NewRefund {
    pub payment_id: PaymentId,
    pub reference: String,
    /// In the payment's currency.
    pub amount: Decimal,
    /// A SKU, its units, and whether they go back into stock.
    pub lines: Vec<(String, i32, bool)>,
}

impl Orders {
    /// With the reference of a refund that a webhook brought, this only adds the lines.
    /// Returns the payment's order, if it has one.
    pub async fn record_refund(
        self: &Arc<Self>,
        actor: &Actor,
        new: NewRefund,
    ) -> Result<Option<Order>> {
        check_text("reference", &new.reference, MAX_REFERENCE_CHARS)?;
        let lines = parse_lines(new.lines)?;
        let (mut tx, mut locked) = self.lock_payment_by_id("paymentId", new.payment_id).await?;
        let payment = &locked.history;
        match payment.refund(&new.reference) {
            None => check_amount(payment, new.amount, &lines)?,
            Some(known) if known.amount.0 != new.amount => {
                return Err(Refund::reference_reused().into());
            }
            Some(known) if lines.is_empty() || *known.lines == lines => {
                return Ok(locked.order);
            }
            Some(known) if !known.lines.is_empty() => return Err(Refund::reference_reused().into()),
            Some(_) => {}
        }
        check_lines(&locked, &lines)?;

        let Payment { provider, reference, currency, amount: paid, .. } = payment.payment.clone();
        let money = Money { amount: with_decimals(new.amount, paid.0.scale()), currency };
        let refund =
            Refund::new(&provider, new.reference, reference, money, RefundStatus::Succeeded, None);
        let refund = Refund { lines: Json(lines), ..refund };
        actor
            .log(&mut tx, Action::RefundRecorded, order_number(&locked), describe(&refund))
            .await?;
        self.apply_refund(&mut tx, &mut locked, refund).await?;
        tx.commit().await?;
        Ok(locked.order)
    }

    /// Closes a refund that is due. Returns the payment's order, if it has one.
    pub async fn mark_refunded(
        self: &Arc<Self>,
        actor: &Actor,
        id: PaymentId,
    ) -> Result<Option<Order>> {
        let (mut tx, mut locked) = self.lock_payment_by_id("id", id).await?;
        if locked.history.status == PaymentStatus::Paid {
            let message = "This payment paid its order, and no refund is due.";
            return Err(UserErrorCode::InvalidState.because(message).at("id").into());
        }
        let was_due = locked.history.status == PaymentStatus::RefundDue;
        locked.history.mark_refunded(locked.now);
        locked.history.save_status(&mut tx).await?;
        if was_due {
            let (number, detail) = (order_number(&locked), locked.history.payment.to_string());
            self.record_on_order(&mut tx, &mut locked, TimelineEvent::Refunded, &detail).await?;
            actor
                .log(&mut tx, Action::PaymentRefunded, number, format!("Refunded {detail}."))
                .await?;
        }
        tx.commit().await?;
        Ok(locked.order)
    }

    async fn lock_payment_by_id(
        self: &Arc<Self>,
        field: &str,
        id: PaymentId,
    ) -> Result<(Tx, LockedPayment)> {
        let unknown =
            || UserErrorCode::NotFound.because("There is no payment with this id.").at(field);
        let mut tx = self.infra.db.begin().await?;
        let payment = Payment::find(&mut tx, id).await?.ok_or_else(unknown)?;
        let locked = self.lock_payment(&mut tx, &payment.provider, &payment.reference).await?;
        Ok((tx, locked.ok_or_else(unknown)?))
    }
}

fn order_number(locked: &LockedPayment) -> String {
    locked.order.as_ref().map(|order| order.number.to_string()).unwrap_or_default()
}
