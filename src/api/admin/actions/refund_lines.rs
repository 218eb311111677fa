//! The part of the refund form that asks which units a refund is for, and what they were paid.

use crate::{
    api::admin::prelude::*,
    common::{
        error::{UserError, check_range},
        money::Money,
    },
    domain::order::{NewRefundLine, Order, OrderLine},
};

/// An order's line, with the form's two fields for it.
pub struct LineFields<'a> {
    request: &'a AdminRequest,
    order: &'a Order,
    line: &'a OrderLine,
    /// The name of the form field for the number of units to refund.
    refunded_field: String,
    /// The name of the form field for how many of the refunded units go back into stock.
    restocked_field: String,
}

impl<'a> LineFields<'a> {
    pub fn all_of(request: &'a AdminRequest, order: &'a Order) -> Vec<Self> {
        let fields = |(index, line)| Self {
            request,
            order,
            line,
            refunded_field: format!("refunded-{index}"),
            restocked_field: format!("restocked-{index}"),
        };
        order.lines.iter().enumerate().map(fields).collect()
    }

    /// The line's fields, or none if it has nothing left to refund.
    pub fn fields(&self) -> Result<Vec<Field>> {
        let left = self.order.refundable_units(self.line);
        if left == 0 && self.request.input.filled(&self.refunded_field).is_none() {
            return Ok(Vec::new());
        }
        let paid = self.order.paid_for(self.line, left)?;
        let is_discounted = !self.order.money(self.line.discount).is_zero();
        let after_discount = if is_discounted { " after the discount" } else { "" };
        let refunded = Field::text(&self.refunded_field, "Units refunded")
            .under(self.line.in_words())
            .hint(format!("Up to {left}, for which {paid} was paid{after_discount}."));
        let mut fields = vec![refunded.optional().half()];
        if self.line.holds_stock {
            let mut restocked = Field::text(&self.restocked_field, "Of those, back in stock");
            if let Some(hint) = earlier_restock_hint(self.order, self.line) {
                restocked = restocked.hint(hint);
            }
            fields.push(restocked.optional().half());
        }
        Ok(fields)
    }

    /// The refund's lines for this one: the units that are restocked, and those that are not.
    fn read(&self) -> Result<Vec<NewRefundLine>> {
        let refunded = self.refunded_units()?;
        let restocked = self.units(&self.restocked_field)?;
        if !(0..=refunded).contains(&restocked) {
            let message = "Only units that are refunded can go back in stock.";
            return Err(UserError::invalid(&self.restocked_field, message).into());
        }
        Ok(split(self.line, refunded, restocked))
    }

    fn refunded_units(&self) -> Result<i32, UserError> {
        let units = self.units(&self.refunded_field)?;
        check_range(&self.refunded_field, units, 0..=self.line.quantity).map(|()| units)
    }

    fn units(&self, field: &str) -> Result<i32, UserError> {
        let input = &self.request.input;
        input.filled(field).map_or(Ok(0), |_| input.integer(field))
    }
}

/// Asks the admin to count the line's units that a failed refund has restocked, if there are any.
pub fn earlier_restock_hint(order: &Order, line: &OrderLine) -> Option<String> {
    let units = order.unclaimed_restocks(&line.id());
    (units > 0).then(|| {
        format!("Include the {units} that a failed refund put back. No unit is added twice.")
    })
}

/// A refund's lines for `refunded` units of one line, of which `restocked` go back into stock.
pub fn split(line: &OrderLine, refunded: i32, restocked: i32) -> Vec<NewRefundLine> {
    let part = |quantity, restock| NewRefundLine {
        line_id: Some(line.id().to_string()),
        sku: None,
        quantity,
        restock,
    };
    let mut parts = vec![part(restocked, true), part(refunded - restocked, false)];
    parts.retain(|part| part.quantity > 0);
    parts
}

/// The refund's lines for all the units that the form names.
pub fn read_all(lines: &[LineFields]) -> Result<Vec<NewRefundLine>> {
    let mut all = Vec::new();
    for line in lines {
        all.extend(line.read()?);
    }
    Ok(all)
}

/// What was paid for the units that the form names. It is `None` if the form names none, or has a
/// mistake in them.
pub fn paid_for_units(lines: &[LineFields]) -> Option<Money> {
    let mut parts = Vec::new();
    for fields @ LineFields { order, line, .. } in lines {
        let units = fields.read().ok()?.iter().map(|read| read.quantity).sum();
        if units > order.refundable_units(line) {
            return None;
        }
        if units > 0 {
            parts.push(order.paid_for(line, units).ok()?);
        }
    }
    Money::sum(parts.first()?.currency, parts.into_iter().map(Ok)).ok()
}
