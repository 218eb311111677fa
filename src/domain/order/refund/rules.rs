//! Validates a refund that an admin records. It may not exceed what remains of the payment, or
//! include a unit that has been refunded already.

use std::collections::HashMap;

use rust_decimal::Decimal;

use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors, check_count, check_range},
        ids::{LineId, Sku},
        money::{Money, Rounding},
    },
    domain::{
        catalog::stock::MAX_UNITS,
        order::{Order, OrderLine},
        payment::{PaymentHistory, PaymentStatus, Refund, RefundLine, RefundStatus, RefundedUnits},
    },
};

/// The most refunds that a payment can have. They are all loaded whenever its order is read.
const MAX_REFUNDS: usize = 250;
const MAX_LINES: usize = 500;

/// Units that an admin says a refund is for. Either `line_id` or `sku` names their line.
pub struct NewRefundLine {
    pub line_id: Option<String>,
    pub sku: Option<String>,
    pub quantity: i32,
    /// Whether the units go back into stock. A line that held none ignores this.
    pub restock: bool,
}

/// Finds the lines that an admin names in the order that the payment paid.
pub fn resolve_lines(
    payment: &PaymentHistory,
    order: Option<&Order>,
    given: &[NewRefundLine],
) -> Result<Vec<RefundLine>> {
    if given.is_empty() {
        return Ok(Vec::new());
    }
    check_count("lines", given, MAX_LINES)?;
    let Some(order) = order.filter(|_| payment.status == PaymentStatus::Paid) else {
        let message = "This payment paid for nothing, so its refund can have no lines.";
        return Err(UserError::invalid("lines", message).into());
    };
    let mut user_errors = UserErrors::default();
    let mut lines = Vec::new();
    for (index, wanted) in given.iter().enumerate() {
        let path = format!("lines.{index}");
        user_errors.check(check_range(format!("{path}.quantity"), wanted.quantity, 1..=MAX_UNITS));
        if let Some(line) = user_errors.check(find_line(order, wanted, &path)) {
            let restocked = wanted.restock && line.holds_stock;
            lines.push(RefundLine::new(line.sku.clone(), line.id(), wanted.quantity, restocked));
        }
    }
    user_errors.finish()?;
    Ok(lines)
}

fn find_line<'a>(
    order: &'a Order,
    wanted: &NewRefundLine,
    path: &str,
) -> Result<&'a OrderLine, UserError> {
    let id_field = format!("{path}.lineId");
    match (&wanted.line_id, &wanted.sku) {
        (Some(id), None) => order
            .line(id)
            .ok_or_else(|| UserError::invalid(id_field, "The order has no line with this id.")),
        (None, Some(sku)) => line_of_sku(order, sku, &format!("{path}.sku")),
        _ => Err(UserError::invalid(id_field, "Give either lineId or sku.")),
    }
}

/// A SKU names its line without attributes, or else its only line.
fn line_of_sku<'a>(order: &'a Order, sku: &str, field: &str) -> Result<&'a OrderLine, UserError> {
    let sku = Sku::parse(field, sku)?;
    let of_sku = Vec::from_iter(order.lines.iter().filter(|line| line.sku == sku));
    if let Some(plain) = of_sku.iter().copied().find(|line| *line.id() == *sku) {
        return Ok(plain);
    }
    let message = match of_sku[..] {
        [only] => return Ok(only),
        [] => format!("The order has no {sku}."),
        _ => format!("The order has {} lines of {sku}. Name one by its lineId.", of_sku.len()),
    };
    Err(UserError::invalid(field, message).for_sku(sku))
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

/// Checks that none of the units has been refunded already.
pub fn check_units(order: &Order, lines: &[RefundLine]) -> Result<()> {
    let mut user_errors = UserErrors::default();
    let mut wanted_by_line = HashMap::<LineId, i64>::new();
    for (index, line) in lines.iter().enumerate() {
        let id = line.line_id();
        let left = order.line(&id).map_or(0, |ordered| order.refundable_units(ordered));
        let wanted = wanted_by_line.entry(id).or_default();
        *wanted += i64::from(line.quantity);
        if *wanted > i64::from(left) {
            let sku = &line.sku;
            let message = format!("Of {sku}, {left} can still be refunded, and not {wanted}.");
            user_errors
                .push(UserError::invalid(format!("lines.{index}.quantity"), message).for_sku(sku));
        }
    }
    user_errors.finish()
}

/// Notes in a refund's `lines` which of the units that they newly restock are in stock already,
/// because a refund that put them back has failed. `known` is the refund as it is stored.
pub fn claim_earlier_restocks(order: &Order, known: Option<&Refund>, lines: &mut [RefundLine]) {
    let before = known.map_or(Vec::new(), |known| RefundedUnits::of(&known.lines));
    for units in RefundedUnits::of(lines) {
        let mut left = units.restocked_since(&before).min(order.unclaimed_restocks(&units.line_id));
        for line in
            lines.iter_mut().filter(|line| line.restocked && line.line_id() == units.line_id)
        {
            let claimed = left.min(line.quantity - line.restocked_earlier);
            line.restocked_earlier += claimed;
            left -= claimed;
        }
    }
}

/// The lines of a refund that an admin reports again, or `None` if that restocks nothing more.
pub fn with_more_restocked(
    known: &Refund,
    reported: &[RefundLine],
) -> Result<Option<Vec<RefundLine>>, UserError> {
    let before = RefundedUnits::of(&known.lines);
    let after = RefundedUnits::join(&known.lines, reported).ok_or_else(Refund::reference_reused)?;
    if after.iter().all(|units| units.restocked_since(&before) == 0) {
        return Ok(None);
    }
    // Another refund may have named these units since, and restocked them.
    if known.status == RefundStatus::Failed {
        let message = "This refund has failed. Restock its units with the one that replaces it.";
        return Err(UserErrorCode::InvalidState.because(message).at("reference"));
    }
    Ok(Some(after.iter().flat_map(RefundedUnits::lines).collect()))
}

impl Order {
    /// Whether a refund can be recorded: money is left, or the order was free and has units left.
    pub fn can_be_refunded(&self) -> bool {
        self.paying_payment().is_some_and(|payment| {
            !payment.remaining().is_zero()
                || (payment.amount.0.is_zero() && self.has_refundable_units())
        })
    }

    /// Whether the refund is yet to be told which units it is for.
    pub fn can_name_units_of(&self, refund: &Refund) -> bool {
        self.is_paid_back_by(refund) && refund.lines.is_empty() && self.has_refundable_units()
    }

    /// Whether the refund has units that can still go back into stock.
    pub fn can_restock(&self, refund: &Refund) -> bool {
        let is_restockable = |refunded: &RefundLine| {
            !refunded.restocked
                && self.line(&refunded.line_id()).is_some_and(|line| line.holds_stock)
        };
        self.is_paid_back_by(refund) && refund.lines.iter().any(is_restockable)
    }

    /// How many units of a line failed refunds have put back into stock, and no later refund has
    /// restocked in their place.
    pub fn unclaimed_restocks(&self, id: &LineId) -> i32 {
        let mut unclaimed = 0;
        for refund in self.refunds() {
            for line in refund.lines.iter().filter(|line| line.restocked && line.line_id() == *id) {
                if refund.status == RefundStatus::Failed {
                    unclaimed += line.quantity;
                }
                unclaimed -= line.restocked_earlier;
            }
        }
        unclaimed
    }

    /// How many units become due again if the refund's units are restocked as `units` says. A
    /// restocked unit counts as one that was sent, so an unsent one may no longer be the refunded one.
    pub fn due_again_after(&self, refund: &Refund, units: &[RefundedUnits]) -> i32 {
        let mut after = self.clone();
        let mut refunds = after.payments.iter_mut().flat_map(|payment| &mut payment.refunds);
        if let Some(copy) = refunds.find(|copy| copy.id == refund.id) {
            copy.lines.0 = units.iter().flat_map(RefundedUnits::lines).collect();
        }
        after.units_due() - self.units_due()
    }

    fn is_paid_back_by(&self, refund: &Refund) -> bool {
        refund.status != RefundStatus::Failed
            && self.paying_payment().is_some_and(|payment| refund.payment_id == Some(payment.id))
    }

    fn has_refundable_units(&self) -> bool {
        self.lines.iter().any(|line| self.refundable_units(line) > 0)
    }

    /// What the customer paid for the next `units` that are refunded of a line, after its discount.
    /// The shares of all its units add up to the line's total, however they are split.
    pub fn paid_for(&self, line: &OrderLine, units: i32) -> Result<Money> {
        let total = self.total_of(line)?;
        let share_of = |units: i64| total.fraction(units, line.quantity.into(), Rounding::Down);
        let before = i64::from(line.quantity - self.refundable_units(line));
        share_of(before + i64::from(units))?.minus(share_of(before)?)
    }
}
