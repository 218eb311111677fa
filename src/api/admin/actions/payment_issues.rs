//! Assigning an unmatched payment to an order, and dismissing issues.

use crate::{
    api::admin::{prelude::*, warnings::Warnings},
    common::{error::UserError, time::Timestamp},
    domain::{
        order::{Order, Status},
        payment::{IssueKind, PaymentIssue},
    },
};

const LIST: &str = "/admin/orders/issues";

pub async fn assign(request: AdminRequest) -> Reply {
    let issue = find(&request).await?;
    let money = money_of(&issue);
    let typed = request.input.filled("orderId");
    let order = match typed {
        Some(text) => find_order(&request, text).await?,
        None => None,
    };
    let back = request.back_or(LIST);
    let dialog = Dialog::new(&request, "Assign this payment", "Assign", back)
        .about(format!("Records {money} as this shop's money. This cannot be undone."))
        .warn(assignment_warnings(&issue, order.as_ref()))
        .field(
            Field::text("orderId", "Order number")
                .hint("Leave it empty if the payment is for no order, and must be refunded.")
                .optional(),
        );
    let act = async {
        if typed.is_some() && order.is_none() {
            return Err(UserError::invalid("orderId", "There is no order with this number.").into());
        }
        let order_id = order.as_ref().map(|order| order.id);
        let assigned =
            request.app.orders.assign_payment(&request.actor(), &issue.reference, order_id).await?;
        let paid_order = assigned.filter(|order| {
            order.paying_payment().is_some_and(|payment| payment.reference == issue.reference)
        });
        let report = match paid_order {
            Some(order) => ActionReport::done(format!("Paid order {} with {money}.", order.number)),
            None => ActionReport::done(format!("Recorded {money}."))
                .with_caveat(Some("It paid no order, so it must be refunded.")),
        };
        request.report(report.if_unchanged(format!("{money} was assigned already")), back).await
    };
    dialog.answer(act).await
}

async fn find_order(request: &AdminRequest, text: &str) -> Result<Option<Order>> {
    let orders = &request.app.orders;
    match orders.named_by(text).await?.as_slice() {
        [only] => orders.get(&request.order_access(), *only).await,
        _ => Ok(None),
    }
}

/// Warns if the payment may not pay the order, since the number is then likely to be mistyped.
fn assignment_warnings(issue: &PaymentIssue, order: Option<&Order>) -> Warnings {
    let mut warnings = Warnings::default();
    let Some(order) = order else { return warnings };
    let number = order.number;
    let total = order.money(order.total);
    if issue.amount.0 != total.decimal() || issue.currency != total.currency.code {
        warnings.add(format!(
            "The total of order {number} is {total}, so the money becomes a refund that is due."
        ));
    } else if order.status != Status::PendingPayment {
        let status = order.status.in_words();
        warnings.add(format!(
            "Order {number} is {status}, so the money may become a refund that is due."
        ));
    }
    warnings
}

pub async fn dismiss(request: AdminRequest) -> Reply {
    let issue = find(&request).await?;
    let money = money_of(&issue);
    let back = request.back_or(LIST);
    let dialog = Dialog::new(&request, "Dismiss this issue?", "Dismiss", back).about(format!(
        "{money}. {}. {}",
        issue.kind.reason(),
        when_to_dismiss(issue.kind)
    ));
    let act = async {
        request.app.payments.dismiss_issue(&request.actor(), issue.id).await?;
        let report = ActionReport::done(format!("Dismissed the issue with {money}."))
            .if_unchanged(format!("The issue with {money} was dismissed already"));
        request.report(report, back).await
    };
    dialog.answer(act).await
}

fn when_to_dismiss(kind: IssueKind) -> &'static str {
    match kind {
        IssueKind::UnmatchedPayment | IssueKind::UnmatchedRefund | IssueKind::UnmatchedDispute => {
            "Dismiss it if the money is another system's. It is then deleted after 30 days."
        }
        IssueKind::ConflictingPayment
        | IssueKind::ConflictingRefund
        | IssueKind::ConflictingDispute => {
            "It is not in the books. If the money did move, first record it under another reference."
        }
        IssueKind::FailedRefund => {
            "A new refund takes it off the list by itself. Dismiss it if the customer is owed nothing."
        }
        IssueKind::StaleAdjustments => "Dismiss it once you have checked what was charged.",
    }
}

pub async fn dismiss_unmatched(request: AdminRequest) -> Reply {
    // The form carries the time at which it opened, so that it dismisses only what it has counted.
    let opened_at: Option<Timestamp> = request.input.choice("before")?;
    let before = opened_at.map_or(request.now, |time| time.0);
    let count = request.app.payments.count_unmatched(before).await?;
    let about = format!(
        "This dismisses {} with payments, refunds and disputes that match nothing in this shop. \
         Do so only if all that money is another system's. It is then deleted after 30 days.",
        count.of("issue")
    );
    let dialog = Dialog::new(&request, "Dismiss all unmatched money?", "Dismiss all", LIST)
        .about(about)
        .destructive()
        .field(Field::hidden("before", before.to_rfc3339()));
    let act = async {
        let count = request.app.payments.dismiss_unmatched(&request.actor(), before).await?;
        request.report(ActionReport::done(format!("Dismissed {}.", count.of("issue"))), LIST).await
    };
    dialog.answer(act).await
}

fn money_of(issue: &PaymentIssue) -> String {
    format!("{} {} ({})", issue.amount, issue.currency, issue.reference)
}

async fn find(request: &AdminRequest) -> Result<PaymentIssue> {
    let issue = request.app.payments.issue(request.id()).await?;
    issue.ok_or(Error::NotFound("There is no such issue. It may have been resolved."))
}
