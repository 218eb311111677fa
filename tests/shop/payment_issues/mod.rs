//! Money that fits nowhere is put before a person, until its cause has gone or they dismiss it.

mod on_orders;
mod unmatched;

use crate::support::*;

async fn issues(admin: &Client, dismissed: bool) -> Vec<Value> {
    let document =
        "query($dismissed: Boolean!) { paymentIssues(dismissed: $dismissed, first: 100) {
        nodes { id kind reference orderId amount { amount } } } }";
    admin.call(document, json!({ "dismissed": dismissed })).await["nodes"].list().to_vec()
}

/// The kind, reference and amount of each open issue, oldest first.
pub async fn open_issues(admin: &Client) -> Vec<String> {
    let brief = |issue: &Value| {
        [&issue["kind"], &issue["reference"], &issue["amount"]["amount"]].map(Json::text).join(" ")
    };
    issues(admin, false).await.iter().rev().map(brief).collect()
}

async fn dismiss(admin: &Client, issue: &Value) {
    admin.act_on("paymentIssueDismiss", issue.id(), "").await.accepted();
}
