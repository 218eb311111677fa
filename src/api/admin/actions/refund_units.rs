//! Adding to a refund that is listed: the units that it is for, which a provider does not report,
//! and the restock of those that come back later.

use super::{
    orders::page_of,
    refund_lines::{self, LineFields, paid_for_units},
    refunds,
};
use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::error::{UserError, check_range},
    domain::{
        audit_log::Action,
        order::{NewRefund, NewRefundLine, Order, OrderLine},
        payment::{PaymentHistory, Refund, RefundedUnits},
    },
};

pub async fn name_units(request: AdminRequest) -> Reply {
    let listed = ListedRefund::find(&request).await?;
    let ListedRefund { refund, order, .. } = &listed;
    let reference = &refund.reference;
    let money = format!("{} {}", refund.amount, refund.currency);
    let lines = LineFields::all_of(&request, order);
    let mut warnings = Warnings::default();
    if let Some(paid) = paid_for_units(&lines).filter(|paid| paid.decimal() != refund.amount.0) {
        warnings.add(format!("{paid} was paid for these units, but the refund is {money}."));
    }

    let page = page_of(order);
    let mut dialog =
        Dialog::new(&request, format!("Units of refund {reference}"), "Save units", &page)
            .about(format!(
                "Say which units its {money} is for. They cannot be changed afterwards, but can be \
             restocked later."
            ))
            .blocked_if(
                !order.can_name_units_of(refund),
                "No units can be added to this refund any more.",
            )
            .warn(warnings);
    for line in &lines {
        dialog = dialog.fields(line.fields()?);
    }
    let act = async {
        let lines = refund_lines::read_all(&lines)?;
        if lines.is_empty() {
            return Err(UserError::invalid("lines", "Enter the units of at least one line.").into());
        }
        listed.record(&request, lines).await?;
        let report = ActionReport::done(format!("Added the units to refund {reference}."));
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

/// The form asks how many units are back in all, and not how many more. So two admins who each
/// record the same parcel restock its units once.
pub async fn restock(request: AdminRequest) -> Reply {
    let listed = ListedRefund::find(&request).await?;
    let ListedRefund { refund, order, .. } = &listed;
    let reference = &refund.reference;
    let rows = RestockRow::all_of(refund, order);
    let page = page_of(order);
    let dialog = Dialog::new(&request, format!("Restock refund {reference}"), "Restock", &page)
        .about("Units that you add go on sale at once. No money moves.")
        .blocked_if(
            !request.is_post && !order.can_restock(refund),
            "This refund has nothing to restock.",
        )
        .warn(restock_warnings(&request, &listed, &rows))
        .warn_of_overwrites()
        .fields(rows.iter().filter(|row| row.line.holds_stock).map(|row| row.field(order)));
    let act = async {
        let mut lines = Vec::new();
        let mut added = Vec::new();
        let mut back_already = 0;
        for row in &rows {
            let restocked = row.read(&request)?;
            lines.extend(refund_lines::split(row.line, row.units.quantity, restocked));
            if restocked > row.units.restocked {
                let more = restocked - row.units.restocked;
                added.push(format!("{more} × {}", row.line.sku));
                back_already += more.min(order.unclaimed_restocks(&row.units.line_id));
            }
        }
        listed.record(&request, lines).await?;
        let added = added.join(", ");
        let mut report = ActionReport::done(match back_already {
            0 => format!("Put {added} back in stock."),
            _ => format!(
                "Counted {added} as back in stock. A failed refund had added {back_already} already."
            ),
        });
        if rows.iter().any(|row| request.input.is_changed(&row.field_name)) {
            report = report
                .if_unchanged("These units were restocked already")
                .if_unchanged_say_who_did(order.number, &[Action::RefundRestocked])
                .about_reference(reference);
        }
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

fn restock_warnings(
    request: &AdminRequest,
    listed: &ListedRefund,
    rows: &[RestockRow],
) -> Warnings {
    let as_typed = |row: &RestockRow| RefundedUnits {
        restocked: row.read(request).unwrap_or(row.units.restocked),
        ..row.units.clone()
    };
    let units = Vec::from_iter(rows.iter().map(as_typed));
    let due_again = listed.order.due_again_after(&listed.refund, &units);
    let mut warnings = Warnings::default();
    if due_again > 0 {
        warnings.add(format!(
            "This counts as a return of what was sent, so the order has {} more to ship. If the \
             units never left, go back and adjust the product's stock instead.",
            due_again.of("unit")
        ));
    }
    warnings
}

/// The refund that the parameter `refund` names, of the payment that the route names.
struct ListedRefund {
    payment: PaymentHistory,
    refund: Refund,
    order: Order,
}

impl ListedRefund {
    async fn find(request: &AdminRequest) -> Result<Self> {
        let missing = || Error::NotFound("No order has this refund.");
        let payment = refunds::find(request).await?;
        let reference = request.input.raw("refund").unwrap_or_default();
        let refund = payment.refund(reference).ok_or_else(missing)?.clone();
        let order_id = payment.order_id.ok_or_else(missing)?;
        let order = request.app.orders.get(&request.order_access(), order_id).await?;
        Ok(Self { payment, refund, order: order.ok_or_else(missing)? })
    }

    async fn record(&self, request: &AdminRequest, lines: Vec<NewRefundLine>) -> Result<()> {
        let again = NewRefund {
            payment_id: self.payment.id,
            reference: self.refund.reference.clone(),
            amount: self.refund.amount.0,
            lines,
        };
        request.app.orders.record_refund(&request.actor(), again).await.map(drop)
    }
}

/// A refund's units of one line, with the field for how many of them are back.
struct RestockRow<'a> {
    line: &'a OrderLine,
    units: RefundedUnits,
    field_name: String,
}

impl<'a> RestockRow<'a> {
    fn all_of(refund: &Refund, order: &'a Order) -> Vec<Self> {
        let row = |(index, units): (usize, RefundedUnits)| {
            let line = order.line(&units.line_id)?;
            Some(Self { line, units, field_name: format!("restocked-{index}") })
        };
        RefundedUnits::of(&refund.lines).into_iter().enumerate().filter_map(row).collect()
    }

    fn field(&self, order: &Order) -> Field {
        let RefundedUnits { quantity, restocked, .. } = self.units;
        let mut hints =
            vec![format!("In all, of the {quantity} refunded. So far it is {restocked}.")];
        hints.extend(refund_lines::earlier_restock_hint(order, self.line));
        Field::text(&self.field_name, "Units back in stock")
            .under(self.line.in_words())
            .value(restocked)
            .hint(hints.join(" "))
    }

    /// A field that was left alone keeps the stored count, which may be newer than the form.
    fn read(&self, request: &AdminRequest) -> Result<i32, UserError> {
        let RefundedUnits { quantity, restocked, .. } = self.units;
        if !request.input.is_changed(&self.field_name) {
            return Ok(restocked);
        }
        let typed = request.input.integer(&self.field_name)?;
        check_range(&self.field_name, typed, restocked..=quantity).map(|()| typed)
    }
}
