//! Refunds of the orders that the shoppers paid for, and what the shop must have stored of them.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use rand::prelude::*;

use super::Traffic;
use crate::faults::record::{Lines, Order};
use crate::refunds::{payment_event, refund_event};
use crate::support::*;

const STORED: &str =
    "SELECT reference, amount, lines -> 0 ->> 'sku', lines @> '[{\"restocked\": true}]'
    FROM refunds WHERE payment_id IS NOT NULL";
const RECORD: &str =
    "mutation($input: RefundInput!) { refundRecord(input: $input) { userErrors { code } } }";

/// An acknowledged refund. An admin's is for one unit, at a price of 1.00. A provider's has no SKU.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refund {
    reference: String,
    amount: String,
    sku: Option<String>,
    restocked: bool,
}

impl Traffic<'_> {
    /// Refunds units of one line, and sometimes asks for one more than the line has.
    pub async fn refund(&self, order: &Order, rng: &mut StdRng) {
        let payments = "query($id: ID!) { order(id: $id) { payments { id } } }";
        let payments = self.caller.insist(&self.admin, payments, json!({ "id": order.id })).await;
        let (sku, units) = order.lines.iter().choose(rng).unwrap();
        for nth in 1..=rng.random_range(1..=units + 1) {
            let (payment, reference) =
                (payments["payments"][0].id(), format!("{}/{nth}", order.id));
            if self.refund_unit(payment, reference, sku, rng.random(), rng).await != (nth <= *units)
            {
                self.caller.complain(format!("refund {nth} of {order:?}"));
            }
        }
    }

    /// Returns whether the shop took it.
    pub async fn refund_unit(
        &self,
        payment: &str,
        reference: String,
        sku: &str,
        restocked: bool,
        rng: &mut StdRng,
    ) -> bool {
        let input = json!({
            "paymentId": payment, "reference": reference, "amount": "1",
            "lines": [{ "sku": sku, "quantity": 1, "restock": restocked }],
        });
        let answer = self.send(&self.admin, rng, RECORD, json!({ "input": input })).await;
        let is_taken = answer.user_error_codes().is_empty();
        if is_taken {
            let refund =
                Refund { reference, amount: "1.00".into(), sku: Some(sku.into()), restocked };
            self.refunds.borrow_mut().insert(refund);
        }
        is_taken
    }

    /// A provider reports a payment and its refunds all at once, each twice. Sometimes it refunds
    /// more than was paid. Returns whether the payment paid the order.
    pub async fn pay_and_refund_by_webhook(&self, order: &Order, rng: &mut StdRng) -> bool {
        let (total, overdoes_it) = (order.lines.values().sum::<i64>(), rng.random_bool(0.3));
        let amounts = if overdoes_it { vec![1, total] } else { vec![1] };
        let refunds = Vec::from_iter(amounts.iter().enumerate().map(|(nth, amount)| Refund {
            reference: format!("{}/{nth}", order.id),
            amount: format!("{amount}.00"),
            sku: None,
            restocked: false,
        }));
        let mut events = vec![payment_event(&order.id, &order.id, &total.to_string())];
        events
            .extend(refunds.iter().map(|one| refund_event(&order.id, &one.reference, &one.amount)));
        events.extend_from_within(..);
        events.shuffle(rng);

        let provider = self.app.guest();
        let answers =
            join_all(events.iter().map(|event| self.caller.deliver(&provider, event))).await;
        self.refunds.borrow_mut().extend(refunds);

        let is_paid = answers.iter().any(|answer| answer["status"] == "PAID");
        let query =
            "query($id: ID!) { order(id: $id) { refundedTotal { amount } refunds { excess } } }";
        let shown = self.caller.insist(&self.admin, query, json!({ "id": order.id })).await;
        let refunded = if is_paid { amounts.iter().sum::<i64>().min(total) } else { 0 };
        let in_excess = shown["refunds"].list().iter().filter(|one| one["excess"] == true).count();
        if shown["refundedTotal"]["amount"] != format!("{refunded}.00")
            || in_excess != usize::from(overdoes_it)
        {
            self.caller.complain(format!("refunds of {amounts:?} for {order:?}: {shown}"));
        }
        is_paid
    }

    /// The units that acknowledged refunds put back.
    pub fn restocked(&self) -> Lines {
        let mut units = Lines::new();
        for refund in self.refunds.borrow().iter().filter(|refund| refund.restocked) {
            *units.entry(refund.sku.clone().unwrap()).or_default() += 1;
        }
        units
    }

    pub async fn check_refunds(&self) -> Vec<String> {
        let rows = self.app.postgres().await.query(STORED, &[]).await.unwrap();
        let stored = BTreeSet::from_iter(rows.iter().map(|row| Refund {
            reference: row.get(0),
            amount: row.get(1),
            sku: row.get(2),
            restocked: row.get(3),
        }));
        let told = self.refunds.borrow();
        println!("  checked {} refunds", told.len());
        let lost = told.difference(&stored).map(|refund| format!("lost: {refund:?}"));
        lost.chain(stored.difference(&told).map(|refund| format!("never acknowledged: {refund:?}")))
            .collect()
    }
}
