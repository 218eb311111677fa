//! Payments that no provider reports: those that an admin records, and sandbox payments.

use std::sync::Arc;

use rust_decimal::Decimal;

use crate::domain::order::{Access, Order, Orders, not_found, pay::Recorded};
use crate::{
    common::{
        error::{Error, Result, UserError, UserErrorCode},
        ids::OrderId,
        money::Amount,
    },
    domain::{
        audit_log::Actor,
        payment::{IncomingPayment, PaymentFlag},
    },
};

impl Orders {
    /// Records a payment for an admin. If the order or the amount is wrong, the payment is still
    /// recorded, and the user error says why it paid nothing.
    pub async fn mark_paid(
        self: &Arc<Self>,
        actor: &Actor,
        order_id: &str,
        amount: Decimal,
        reference: String,
    ) -> Result<(Option<Order>, Option<UserError>)> {
        let exact = self.currency.total("amount", amount)?;
        let Recorded { payment, order } = self
            .record_payment(Some(actor), self.incoming("manual", reference, order_id.into(), exact))
            .await?;
        let is_this_payment =
            payment.amount.0 == amount && payment.order_id == order.as_ref().map(|order| order.id);
        if !is_this_payment {
            let reused =
                UserErrorCode::IdempotencyKeyReused.because("Another payment has this reference.");
            return Err(reused.at("reference").into());
        }
        let owed_back = |why| format!("{why} The payment is recorded, to be refunded.");
        let (code, field, message) = match payment.flag {
            Some(PaymentFlag::UnknownOrder) => {
                (UserErrorCode::NotFound, "id", owed_back("There is no order with this id."))
            }
            Some(PaymentFlag::WrongAmount) => (
                UserErrorCode::AmountMismatch,
                "amount",
                owed_back("This is not the order's total."),
            ),
            _ => return Ok((order, None)),
        };
        Ok((order, Some(code.because(message).at(field))))
    }

    /// Pays the order's total without money, and otherwise like any payment.
    pub async fn pay_in_sandbox(self: &Arc<Self>, access: &Access, id: OrderId) -> Result<Order> {
        if !self.sandbox_payments {
            return Err(Error::Forbidden("Sandbox payments are switched off."));
        }
        let (tx, locked) = self.lock_for(access, id).await?;
        let incoming =
            self.incoming("sandbox", format!("sandbox-{id}"), id.to_string(), locked.order.total);
        let recorded = self.record_payment_in(tx, access.admin(), Some(locked), incoming).await?;
        Ok(recorded.order.ok_or_else(not_found)?)
    }

    pub(in crate::domain::order) fn incoming(
        &self,
        provider: &'static str,
        reference: String,
        order_id: String,
        amount: Amount,
    ) -> IncomingPayment {
        let (amount, currency) = (self.currency.decimal(amount), self.currency.code);
        IncomingPayment { provider, reference, order_id, amount, currency: currency.into() }
    }
}
