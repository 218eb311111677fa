//! Recording a refund and the units that it covers, and marking a payment whose refund was due as
//! refunded.

use rust_decimal::Decimal;

use super::refund_lines::{self, LineFields, paid_for_units};
use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::money::Money,
    domain::{
        audit_log::Action,
        order::NewRefund,
        payment::{DisputeStatus, PaymentHistory, PaymentStatus, RefundStatus, provider},
    },
};

pub async fn record(request: AdminRequest) -> Reply {
    let orders = &request.app.orders;
    let input = &request.input;
    let payment = find(&request).await?;
    let paid_order = match payment.order_id.filter(|_| payment.status == PaymentStatus::Paid) {
        Some(id) => orders.get(&request.order_access(), id).await?,
        None => None,
    };
    let lines = paid_order.as_ref().map_or(Vec::new(), |order| LineFields::all_of(&request, order));
    let reference = input.text("reference");
    let mut warnings = dispute_warnings(&payment);
    // The provider may have reported the refund since the form was opened. It then has its amount,
    // and only gets its units.
    let known = payment.refund(reference);
    let can_be_refunded = match &paid_order {
        Some(order) => order.can_be_refunded(),
        None => !payment.remaining().is_zero(),
    };
    let paid = paid_for_units(&lines).filter(|_| known.is_none());
    if let Some(warning) = paid.and_then(|paid| amount_warning(&request, &payment, paid)) {
        warnings.add(warning);
    }

    let back = request.back_or("/admin/orders/refunds");
    let title = match &paid_order {
        Some(order) => format!("Record a refund of order {}", order.number),
        None => "Record a refund".into(),
    };
    let mut dialog = Dialog::new(&request, title, "Record refund", back)
        .about(about(&payment))
        .blocked_if(known.is_none() && !can_be_refunded, "All of this payment has been refunded.")
        .warn(warnings)
        .field(
            Field::text("reference", "Reference")
                .hint("The bank's or provider's id for the refund.")
                .half(),
        )
        .field(amount_field(&payment, !lines.is_empty()));
    for line in &lines {
        dialog = dialog.fields(line.fields()?);
    }
    let act = async {
        let lines = refund_lines::read_all(&lines)?;
        let amount = match (input.filled("amount"), known, paid) {
            (None, Some(known), _) => known.amount.0,
            (None, None, Some(paid)) => suggested_amount(&payment, paid),
            _ => payment.padded(input.decimal("amount")?),
        };
        let refund =
            NewRefund { payment_id: payment.id, reference: reference.into(), amount, lines };
        let order = orders.record_refund(&request.actor(), refund).await?;
        let done = match known {
            Some(_) => {
                format!("Added the units to refund {reference}, of {amount} {}.", payment.currency)
            }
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

fn amount_field(payment: &PaymentHistory, has_lines: bool) -> Field {
    let field = Field::text("amount", "Amount").half();
    let left = format!("{} {} is left to refund.", payment.remaining(), payment.currency);
    if !has_lines {
        return field.hint(left);
    }
    field.optional().hint(format!("{left} Leave it empty for a suggestion from the units below."))
}

/// What the units were `paid`, unless less than that is left of the payment.
fn suggested_amount(payment: &PaymentHistory, paid: Money) -> Decimal {
    paid.decimal().min(payment.remaining())
}

/// Has the admin confirm the suggested amount, or one that is not what the units were `paid`.
fn amount_warning(request: &AdminRequest, payment: &PaymentHistory, paid: Money) -> Option<String> {
    let currency = paid.currency;
    if request.input.filled("amount").is_none() {
        let amount = suggested_amount(payment, paid);
        return Some(format!(
            "{paid} was paid for these units. The refund will be {amount} {currency}."
        ));
    }
    let amount = payment.padded(request.input.decimal("amount").ok()?);
    // An amount that cannot be recorded gets an error instead.
    let differs = amount != paid.decimal() && amount <= payment.remaining();
    differs
        .then(|| format!("{paid} was paid for these units, but the refund is {amount} {currency}."))
}

fn about(payment: &PaymentHistory) -> String {
    let is_pending = payment.refunds.iter().any(|refund| refund.status == RefundStatus::Pending);
    format!(
        "Rushcart moves no money, so first refund the payment {} {}. This cannot be undone.{}",
        payment.reference,
        way_back(payment),
        if is_pending { " Another refund of this payment is still pending." } else { "" },
    )
}

/// Ends a sentence that says how to give the money back.
fn way_back(payment: &PaymentHistory) -> String {
    match payment.provider.as_str() {
        provider::stripe::NAME => "through Stripe".into(),
        name if provider::is_placeholder(name) => "the way that it came".into(),
        name => format!("through {name}"),
    }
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

pub async fn mark_refunded(request: AdminRequest) -> Reply {
    let payment = find(&request).await?;
    let money = format!("{} {} ({})", payment.held(), payment.currency, payment.reference);
    let back = request.back_or("/admin/orders/refunds");
    let dialog = Dialog::new(&request, "Mark this payment refunded?", "Mark refunded", back)
        .about(format!("Rushcart moves no money. First give {money} back {}.", way_back(&payment)))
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

pub(super) async fn find(request: &AdminRequest) -> Result<PaymentHistory> {
    let payment = request.app.payments.get(request.id()).await?;
    payment.ok_or(Error::NotFound("There is no such payment."))
}
