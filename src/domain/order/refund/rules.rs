//! Validates a refund that an admin records. It may not exceed what remains of the payment, or
//! include a unit that has been refunded already.

use rust_decimal::Decimal;

use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors, check_count, check_range},
        ids::Sku,
    },
    domain::{
        catalog::stock::MAX_UNITS,
        order::Order,
        payment::{PaymentHistory, PaymentStatus, RefundLine},
    },
};

/// The most refunds that a payment can have. They are all loaded whenever its order is read.
const MAX_REFUNDS: usize = 250;
const MAX_LINES: usize = 500;

/// Units that an admin says a refund is for.
pub struct NewRefundLine {
    pub sku: String,
    pub quantity: i32,
    /// Whether the units go back into stock.
    pub restock: bool,
}

pub fn parse_lines(given: Vec<NewRefundLine>) -> Result<Vec<RefundLine>> {
    check_count("lines", &given, MAX_LINES)?;
    let mut user_errors = UserErrors::default();
    let mut lines = Vec::new();
    for (index, NewRefundLine { sku, quantity, restock }) in given.into_iter().enumerate() {
        user_errors.check(check_range(format!("lines.{index}.quantity"), quantity, 1..=MAX_UNITS));
        if let Some(sku) = user_errors.check(Sku::parse(&format!("lines.{index}.sku"), sku)) {
            lines.push(RefundLine { sku, quantity, restocked: restock });
        }
    }
    user_errors.finish()?;
    Ok(lines)
}

pub fn check_amount(
    payment: &PaymentHistory,
    amount: Decimal,
    lines: &[RefundLine],
) -> Result<(), UserError> {
    if payment.refunds.len() >= MAX_REFUNDS {
        let message = format!("A payment can have at most {MAX_REFUNDS} refunds.");
        return Err(UserErrorCode::LimitExceeded.because(message).at("paymentId"));
    }
    let paid = payment.amount.0;
    let currency = &payment.currency;
    let returns_free_goods = paid.is_zero() && amount.is_zero() && !lines.is_empty();
    let message = if amount <= Decimal::ZERO && !returns_free_goods {
        "The amount must be above zero.".into()
    } else if amount.normalize().scale() > paid.scale() {
        format!("{amount} has too many decimals: {currency} has {}.", paid.scale())
    } else if amount > payment.remaining() {
        format!("Only {} {currency} of this payment is left to refund.", payment.remaining())
    } else {
        return Ok(());
    };
    Err(UserError::invalid("amount", message))
}

pub fn check_lines(
    payment: &PaymentHistory,
    order: Option<&Order>,
    lines: &[RefundLine],
) -> Result<()> {
    let paid_order = order.filter(|_| payment.status == PaymentStatus::Paid);
    let mut user_errors = UserErrors::default();
    for (index, RefundLine { sku, .. }) in lines.iter().enumerate() {
        let Some(order) = paid_order else {
            let message = "This payment paid for nothing, so its refund can have no lines.";
            return Err(UserError::invalid("lines", message).into());
        };
        let so_far = lines[..=index].iter().filter(|line| line.sku == *sku);
        let wanted: i64 = so_far.map(|line| i64::from(line.quantity)).sum();
        let left = order.refundable_units(sku);
        if order.lines.iter().all(|line| line.sku != *sku) {
            let message = format!("The order has no {sku}.");
            user_errors
                .push(UserError::invalid(format!("lines.{index}.sku"), message).for_sku(sku));
        } else if wanted > left.into() {
            let message = format!("Of {sku}, {left} can still be refunded, and not {wanted}.");
            user_errors
                .push(UserError::invalid(format!("lines.{index}.quantity"), message).for_sku(sku));
        }
    }
    user_errors.finish()
}
