//! Extending an order, cancelling it, and marking it paid.

use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::{error::UserError, time::in_words},
    domain::{
        audit_log::Action,
        order::{MAX_EXTENSION_SECONDS, Order, Status},
        payment::PaymentFlag,
    },
};

/// The path of the order's page.
pub(super) fn page_of(order: &Order) -> String {
    format!("/admin/orders/{}", order.id)
}

pub async fn extend(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let page = page_of(&order);
    let number = order.number;
    let dialog = Dialog::new(&request, format!("Extend order {number}"), "Extend", &page)
        .about(format!("Its deadline is {}.", request.time(&order.expires_at)))
        .field(Field::text("seconds", "Extra time").value("15m").hint("Such as 90s, 15m or 2h."))
        .field(Field::hidden("expectedVersion", order.version));
    let act = async {
        let seconds = request.input.seconds("seconds")?;
        if !(1..=MAX_EXTENSION_SECONDS).contains(&seconds) {
            let message = format!("Enter a time from 1 s to {}.", in_words(MAX_EXTENSION_SECONDS));
            return Err(UserError::invalid("seconds", message).into());
        }
        let expected_version = request.input.choice("expectedVersion")?;
        // The form's own id keeps it from acting twice, so it needs no key.
        request
            .app
            .orders
            .extend(&request.actor(), order.id, seconds, expected_version, None)
            .await?;
        let done = format!("Extended order {number} by {}.", in_words(seconds));
        request.report(ActionReport::done(done), &page).await
    };
    dialog.answer(act).await
}

pub async fn cancel(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let page = page_of(&order);
    let number = order.number;
    let about = format!(
        "{} can no longer pay its {}, and its stock goes back on sale. This cannot be undone.",
        request.name_of(&order.customer),
        request.money(order.money(order.total)),
    );
    let mut warnings = Warnings::default();
    if order.status == Status::PendingPayment && order.payment_attempt.is_some() {
        warnings.add("The customer has begun to pay. If that goes through, it must be refunded.");
    }
    let dialog = Dialog::new(&request, format!("Cancel order {number}?"), "Cancel order", &page)
        .about(about)
        .warn(warnings)
        .destructive();
    let act = async {
        request.app.orders.cancel(&request.order_access(), order.id).await?;
        let report = ActionReport::done(format!("Cancelled order {number}."))
            .if_unchanged(format!("Order {number} was cancelled already"))
            .if_unchanged_say_who_did(number, &[Action::OrderCancelled]);
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

pub async fn mark_paid(request: AdminRequest) -> Reply {
    let order = request.order().await?;
    let page = page_of(&order);
    let number = order.number;
    let total = order.money(order.total).decimal();
    let dialog = Dialog::new(&request, format!("Mark order {number} paid"), "Mark paid", &page)
        .about("For money that came another way, such as by bank transfer. This cannot be undone.")
        .warn(payment_warnings(&order, request.input.text("reference")))
        .field(
            Field::text("reference", "Reference")
                .hint("The bank's or provider's id for the payment."),
        )
        .field(
            Field::text("amount", "Amount").value(total).hint(format!("In {}.", order.currency)),
        );
    let act = async {
        // `orders.mark_paid` would record a wrong amount as a payment to refund. In a form it is
        // more likely a typo, so reject it here.
        if request.input.decimal("amount")? != total {
            let message = format!("The order's total is {total} {}.", order.currency);
            return Err(UserError::invalid("amount", message).into());
        }
        let id = order.id.to_string();
        let reference = request.input.text("reference");
        let marked =
            request.app.orders.mark_paid(&request.actor(), &id, total, reference.into()).await?;
        let mut payments = marked.order.iter().flat_map(|order| &order.payments);
        let payment = payments.find(|payment| payment.reference == reference);
        let report = match payment.and_then(|payment| payment.flag).map(PaymentFlag::reason) {
            None => ActionReport::done(format!(
                "Marked order {number} paid, with reference {reference}."
            )),
            Some(why) => ActionReport::done(format!(
                "Recorded {reference}, but it did not pay order {number}."
            ))
            .with_caveat(Some(format!("{why}, so it must be refunded."))),
        };
        let report = report
            .if_unchanged(format!("The payment {reference} was recorded already"))
            .if_unchanged_say_who_did(
                number,
                &[Action::OrderMarkedPaid, Action::StrayPaymentRecorded],
            )
            .about_reference(reference);
        request.report(report, &page).await
    };
    dialog.answer(act).await
}

/// Warns if the payment would not be applied to the order, and would have to be refunded. A
/// `reference` that is already recorded gets no warning, because sending it again has no effect.
fn payment_warnings(order: &Order, reference: &str) -> Warnings {
    let mut warnings = Warnings::default();
    let why = match order.status {
        _ if order.payments.iter().any(|payment| payment.reference == reference) => {
            return warnings;
        }
        Status::PendingPayment => return warnings,
        Status::Paid => "This order is paid already, so",
        Status::Cancelled => "This order was cancelled, so",
        Status::Expired if order.seckill_id.is_some() => {
            "This order has expired and its units went back to the seckill, so"
        }
        Status::Expired if order.customer.is_erased() => "This order's customer was erased, so",
        Status::Expired => "This order has expired. Unless its products are still in stock,",
    };
    warnings.add(format!("{why} the money pays nothing and becomes a refund that is due."));
    warnings
}
