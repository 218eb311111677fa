//! Recording a refund and the units that it covers, and marking a payment whose refund was due as
//! refunded.

use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::error::{UserError, check_range},
    domain::{
        audit_log::Action,
        order::{NewRefund, NewRefundLine, OrderLine},
        payment::{DisputeStatus, PaymentHistory, PaymentStatus, RefundStatus},
    },
};

/// An order's line, with the form's two fields for it.
struct LineFields<'a> {
    line: &'a OrderLine,
    refundable_units: i32,
    /// The name of the form field for the number of units to refund.
    refunded_field: String,
    /// The name of the form field for how many of the refunded units go back into stock.
    restocked_field: String,
}

pub async fn record(request: AdminRequest) -> Reply {
    let orders = &request.app.orders;
    let input = &request.input;
    let payment = find(&request).await?;
    let paid_order = match payment.order_id.filter(|_| payment.status == PaymentStatus::Paid) {
        Some(id) => orders.get(&request.order_access(), id).await?,
        None => None,
    };
    let lines = Vec::from_iter(paid_order.iter().flat_map(|order| {
        let numbered = order.lines.iter().enumerate();
        numbered.map(|(index, line)| LineFields {
            line,
            refundable_units: order.refundable_units(&line.sku),
            refunded_field: format!("refunded-{index}"),
            restocked_field: format!("restocked-{index}"),
        })
    }));

    let back = request.back_or("/admin/orders/refunds");
    let left = format!("{} {} is left to refund.", payment.remaining(), payment.currency);
    let mut dialog = Dialog::new(&request, "Record a refund", "Record refund", back)
        .about(about(&payment))
        .warn(dispute_warnings(&payment))
        .field(
            Field::text("reference", "Reference").hint("The provider's id for the refund.").half(),
        )
        .field(Field::text("amount", "Amount").hint(left).half());
    for LineFields { line, refundable_units, refunded_field, restocked_field } in &lines {
        if *refundable_units > 0 || input.filled(refunded_field).is_some() {
            let refunded = Field::text(refunded_field, "Units refunded");
            let restocked = Field::text(restocked_field, "Of those, back in stock");
            let up_to = format!("{}: up to {refundable_units}.", line.name);
            dialog = dialog
                .field(refunded.hint(up_to).optional().half())
                .field(restocked.hint(&line.name).optional().half());
        }
    }
    let act = async {
        let reference = input.text("reference");
        let amount = input.decimal("amount")?;
        let lines = read_lines(&request, &lines)?;
        let refund =
            NewRefund { payment_id: payment.id, reference: reference.into(), amount, lines };
        let order = orders.record_refund(&request.actor(), refund).await?;
        let done = match payment.refund(reference) {
            Some(_) => format!("Added the units to refund {reference}."),
            None => format!("Recorded refund {reference}, of {amount} {}.", payment.currency),
        };
        let number = order.map(|order| order.number.to_string()).unwrap_or_default();
        let report = ActionReport::done(done)
            .if_unchanged(format!("Refund {reference} was recorded already"))
            .if_unchanged_say_who_did(number, &[Action::RefundRecorded])
            .about_reference(reference);
        request.report(report, back).await
    };
    dialog.answer(act).await
}

fn about(payment: &PaymentHistory) -> String {
    let is_pending = payment.refunds.iter().any(|refund| refund.status == RefundStatus::Pending);
    format!(
        "Rushcart moves no money, so first refund {} with its provider. To add units to a \
         refund that is listed already, enter its reference and amount. This cannot be undone.{}",
        payment.reference,
        if is_pending { " Another refund of this payment is still pending." } else { "" },
    )
}

/// Names each dispute of the payment, since a refund beside one can pay the customer twice.
fn dispute_warnings(payment: &PaymentHistory) -> Warnings {
    let mut warnings = Warnings::default();
    for dispute in &payment.disputes {
        let outcome = match dispute.status {
            DisputeStatus::Open => "is open. If it is lost, a refund pays the customer twice",
            DisputeStatus::Lost => "was lost, so the customer has that money already",
            DisputeStatus::Won => "was won, so the shop has kept that money",
        };
        let money = format!("{} {}", dispute.amount, dispute.currency);
        warnings.add(format!("The dispute {} of {money} {outcome}.", dispute.reference));
    }
    warnings
}

/// Builds the refund's lines from the form. Each order line gives up to two: one for the units that
/// are restocked, and one for those that are not.
fn read_lines(request: &AdminRequest, lines: &[LineFields]) -> Result<Vec<NewRefundLine>> {
    let units =
        |name: &str| request.input.filled(name).map_or(Ok(0), |_| request.input.integer(name));
    let mut read = Vec::new();
    for fields in lines {
        let refunded = units(&fields.refunded_field)?;
        let restocked = units(&fields.restocked_field)?;
        check_range(&fields.refunded_field, refunded, 0..=fields.line.quantity)?;
        if !(0..=refunded).contains(&restocked) {
            let message = "Only units that are refunded can go back in stock.";
            return Err(UserError::invalid(&fields.restocked_field, message).into());
        }
        let sku = fields.line.sku.to_string();
        read.push(NewRefundLine { sku: sku.clone(), quantity: restocked, restock: true });
        read.push(NewRefundLine { sku, quantity: refunded - restocked, restock: false });
    }
    read.retain(|line| line.quantity > 0);
    Ok(read)
}

pub async fn mark_refunded(request: AdminRequest) -> Reply {
    let payment = find(&request).await?;
    let money = format!("{} {} ({})", payment.held(), payment.currency, payment.reference);
    let back = request.back_or("/admin/orders/refunds");
    let dialog = Dialog::new(&request, "Mark this payment refunded?", "Mark refunded", back)
        .about(format!(
            "Rushcart moves no money. First give {money} back through {}.",
            payment.provider
        ))
        .warn(dispute_warnings(&payment));
    let act = async {
        let order = request.app.orders.mark_refunded(&request.actor(), payment.id).await?;
        let number = order.map(|order| order.number.to_string()).unwrap_or_default();
        let report = ActionReport::done(format!("Marked {money} refunded."))
            .if_unchanged(format!("The payment {} was refunded already", payment.reference))
            .if_unchanged_say_who_did(number, &[Action::PaymentRefunded])
            .about_reference(&payment.reference);
        request.report(report, back).await
    };
    dialog.answer(act).await
}

async fn find(request: &AdminRequest) -> Result<PaymentHistory> {
    let payment = request.app.payments.get(request.id()).await?;
    payment.ok_or(Error::NotFound("There is no such payment."))
}
