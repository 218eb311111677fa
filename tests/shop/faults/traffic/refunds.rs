//! Refunds of the orders that the shoppers paid for, and what the shop must have stored of them.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use rand::prelude::*;

use super::Traffic;
use crate::faults::record::{Currency, Order};
use crate::refunds::{dispute_event, payment_event, refund_event};
use crate::support::*;

const RECORD: &str =
    "mutation($input: RefundInput!) { refundRecord(input: $input) { userErrors { code } } }";
const READ_ORDER: &str =
    "query($id: ID!) { order(id: $id) { payments { id } lines { id sku quantity } } }";
const READ_REFUNDS: &str =
    "query($id: ID!) { order(id: $id) { refundedTotal { amount } refunds { excess } dispute } }";

const STORED_REFUNDS: &str = r#"SELECT reference, amount, lines -> 0 ->> 'sku' AS sku,
        lines @> '[{"restocked": true}]' AS is_restocked
    FROM refunds WHERE payment_id IS NOT NULL"#;

/// A refund that the shop acknowledged.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refund {
    reference: String,
    amount: String,
    /// The SKU of the one unit that an admin refunded, or `None` for a provider's refund.
    sku: Option<String>,
    is_restocked: bool,
}

/// An admin's request to refund one unit.
pub struct UnitRefund<'a> {
    pub payment_id: &'a str,
    pub currency: Currency,
    pub reference: String,
    pub sku: &'a str,
    /// The refund names its line by this id if there is one, and else by the SKU.
    pub line_id: Option<&'a str>,
    pub restocks: bool,
}

impl Traffic<'_> {
    /// Refunds units of one line, and sometimes asks for one more than the line has.
    pub(super) async fn refund_some_units(&self, order: &Order, rng: &mut StdRng) {
        let shown = self.caller.call(&self.admin, READ_ORDER, json!({ "id": order.id })).await;
        let line = shown["lines"].list().choose(rng).unwrap();
        let units = line["quantity"].int();
        for number in 1..=rng.random_range(1..=units + 1) {
            let refund = UnitRefund {
                payment_id: shown["payments"][0].id(),
                currency: order.currency,
                reference: format!("{}/{number}", order.id),
                sku: line["sku"].text(),
                line_id: Some(line.id()),
                restocks: rng.random(),
            };
            let must_be_accepted = number <= units;
            if self.refund_unit(refund, rng).await != must_be_accepted {
                self.complaints.add(format!("refund {number} of {order:?}"));
            }
        }
    }

    /// Returns whether the shop accepted the refund.
    pub(super) async fn refund_unit(&self, refund: UnitRefund<'_>, rng: &mut StdRng) -> bool {
        let UnitRefund { payment_id, currency, reference, sku, line_id, restocks } = refund;
        let named_sku = line_id.is_none().then_some(sku);
        let report = |restock: bool| {
            let line =
                json!({ "lineId": line_id, "sku": named_sku, "quantity": 1, "restock": restock });
            json!({ "input": { "paymentId": payment_id, "reference": reference, "amount": "1", "lines": [line] } })
        };
        // Some units come back only after their refund, which is then reported again.
        if restocks && rng.random() {
            self.caller.call_maybe_twice(&self.admin, RECORD, report(false), rng).await;
        }
        let payload =
            self.caller.call_maybe_twice(&self.admin, RECORD, report(restocks), rng).await;
        let is_accepted = payload.user_error_codes().is_empty();
        if is_accepted {
            self.refunds.borrow_mut().insert(Refund {
                reference,
                amount: currency.write(1),
                sku: Some(sku.into()),
                is_restocked: restocks,
            });
        }
        is_accepted
    }

    /// A provider reports a payment, its refunds and perhaps a lost dispute all at once, each twice.
    /// Sometimes it refunds more than was paid.
    pub(super) async fn pay_and_refund_by_webhook(&self, order: &mut Order, rng: &mut StdRng) {
        let total = order.units();
        let refunds_too_much = rng.random_bool(0.3);
        let amounts = if refunds_too_much { vec![1, total] } else { vec![1] };
        let refunds = Vec::from_iter(amounts.iter().enumerate().map(|(number, amount)| Refund {
            reference: format!("{}/{number}", order.id),
            amount: order.currency.write(*amount),
            sku: None,
            is_restocked: false,
        }));
        let mut events = vec![payment_event(&order.id, &order.id, &total.to_string())];
        for refund in &refunds {
            events.push(refund_event(&order.id, &refund.reference, &refund.amount));
        }
        let is_charged_back = rng.random_bool(0.3);
        if is_charged_back {
            let reference = format!("{}/dispute", order.id);
            let dispute =
                |verdict| dispute_event(&order.id, &reference, &total.to_string(), verdict);
            events.extend([dispute(None), dispute(Some("lost"))]);
        }
        for event in &mut events {
            event["data"]["currencyCode"] = order.currency.to_string().into();
        }
        events.extend_from_within(..);
        events.shuffle(rng);

        let provider = self.app.guest();
        let answers =
            join_all(events.iter().map(|event| self.caller.deliver_webhook(&provider, event)))
                .await;
        self.refunds.borrow_mut().extend(refunds);
        order.payment_count = 1;
        if answers.iter().any(|answer| answer["status"] == "PAID") {
            order.status = "PAID".into();
        }

        let shown = self.caller.call(&self.admin, READ_REFUNDS, json!({ "id": order.id })).await;
        let refunded = if order.is_paid() { amounts.iter().sum::<i64>().min(total) } else { 0 };
        let in_excess = shown["refunds"].list().iter().filter(|refund| refund["excess"] == true);
        if shown["refundedTotal"]["amount"] != order.currency.write(refunded)
            || in_excess.count() != usize::from(refunds_too_much)
            || shown["dispute"] != json!(is_charged_back.then_some("LOST"))
        {
            self.complaints.add(format!("refunds of {amounts:?} for {order:?}: {shown}"));
        }
    }

    /// Counts the units of a product that acknowledged refunds put back.
    pub(super) fn restocked_units(&self, sku: &str) -> i64 {
        let restocks = |refund: &&Refund| refund.is_restocked && refund.sku.as_deref() == Some(sku);
        self.refunds.borrow().iter().filter(restocks).count() as i64
    }

    pub(super) async fn check_refunds(&self) {
        // Every payment has arrived by now, and no report has contradicted another.
        self.expect_none("payment issues", "SELECT count(*) FROM payment_issues").await;
        let rows = self.app.postgres().await.query(STORED_REFUNDS, &[]).await.unwrap();
        let stored = BTreeSet::from_iter(rows.iter().map(|row| Refund {
            reference: row.get("reference"),
            amount: row.get("amount"),
            sku: row.get("sku"),
            is_restocked: row.get("is_restocked"),
        }));
        let acknowledged = self.refunds.borrow();
        for refund in acknowledged.difference(&stored) {
            self.complaints.add(format!("lost: {refund:?}"));
        }
        for refund in stored.difference(&acknowledged) {
            self.complaints.add(format!("never acknowledged: {refund:?}"));
        }
        println!("  checked {} refunds", acknowledged.len());
    }
}
