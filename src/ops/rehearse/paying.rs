//! Decides which of the rehearsal's orders are paid, and pays those with the admin's key.

use serde_json::{Value, json};

use super::{Rehearsal, api::CallError};

const PAY: &str = "mutation($id: ID!, $amount: Decimal!, $reference: String!) {
    orderMarkPaid(id: $id, amount: $amount, reference: $reference) {
        order { status payments { id } } userErrors { code } } }";
const REFUND: &str = "mutation($id: ID!) { paymentMarkRefunded(id: $id) { userErrors { code } } }";

pub(super) enum OrderFate {
    Paid,
    /// The payment came after the order had expired.
    PaidLate,
    WalkedAway,
}

/// Pays an order, or leaves it unpaid. `index` counts a phase's orders from 0, and spreads the
/// plan's percentage of unpaid orders evenly among them.
pub(super) async fn pay_or_walk_away(
    rehearsal: &Rehearsal,
    index: u64,
    order: &Value,
) -> Result<OrderFate, CallError> {
    let unpaid_among_first = |orders: u64| orders * u64::from(rehearsal.plan.walk_away) / 100;
    if unpaid_among_first(index + 1) > unpaid_among_first(index) {
        return Ok(OrderFate::WalkedAway);
    }
    let reference = format!("{} {}", rehearsal.name, order["id"].as_str().unwrap_or_default());
    let payment =
        json!({ "id": order["id"], "amount": order["total"]["amount"], "reference": reference });
    let paid = rehearsal.api.call("orderMarkPaid", &rehearsal.admin, PAY, payment).await?;
    if paid["order"]["status"] == "PAID" {
        return Ok(OrderFate::Paid);
    }
    // A late payment is listed as a refund to make. No money moved, so we take it off that list.
    let payment = paid["order"]["payments"][0].clone();
    rehearsal.api.call("paymentMarkRefunded", &rehearsal.admin, REFUND, payment).await?;
    Ok(OrderFate::PaidLate)
}
