//! Delivers one payment's events in every order, with repeats. `tests/shop/books/any_order.rs` does
//! the same to a whole shop.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proptest::prelude::*;
use rust_decimal::Decimal;

use super::*;
use crate::{
    domain::payment::Payment,
    infra::db::{DecimalText, Json},
};

/// The payment's amount.
const PAID: i64 = 10;

#[derive(Debug, Clone)]
enum Event {
    Payment,
    /// `amount` also serves as the refund's reference. `second` is the event's Unix time, and is
    /// `None` for an admin's report.
    Refund {
        amount: i64,
        status: RefundStatus,
        second: Option<i64>,
    },
    Dispute {
        status: DisputeStatus,
        second: i64,
    },
    /// An admin marks the payment refunded.
    Mark {
        second: i64,
    },
}

/// What a shop can see of a payment.
#[derive(Debug, PartialEq)]
struct Visible {
    status: PaymentStatus,
    refunded: Decimal,
    refunded_by_mark: Decimal,
    held: Decimal,
    has_excess: bool,
    refund_status_by_amount: BTreeMap<Decimal, RefundStatus>,
    dispute: Option<DisputeStatus>,
}

/// The last mark that found something due, as its time and amount. It is an admin's answer to what
/// they could see, so it may differ with the order of the other events.
type Mark = (Option<DateTime<Utc>>, Option<Decimal>);

fn payment(status: PaymentStatus) -> Payment {
    Payment {
        id: Default::default(),
        provider: String::new(),
        reference: String::new(),
        order_id: None,
        claimed_order: String::new(),
        amount: DecimalText(PAID.into()),
        currency: String::new(),
        status,
        flag: None,
        received_at: DateTime::UNIX_EPOCH,
        marked_refunded_at: None,
        marked_amount: None,
        mark_overturned_at: None,
    }
}

fn refund(amount: i64, status: RefundStatus, second: Option<i64>) -> Refund {
    Refund {
        id: Default::default(),
        provider: String::new(),
        reference: amount.to_string(),
        payment_reference: String::new(),
        payment_id: None,
        amount: DecimalText(amount.into()),
        currency: String::new(),
        status,
        excess: false,
        lines: Json(Vec::new()),
        reported_at: second.and_then(DateTime::from_timestamp_secs),
        issued_at: DateTime::from_timestamp_secs(second.unwrap_or_default()).unwrap(),
        created_at: DateTime::UNIX_EPOCH,
    }
}

fn dispute(status: DisputeStatus, second: i64) -> Dispute {
    Dispute {
        provider: String::new(),
        reference: String::new(),
        payment_reference: String::new(),
        payment_id: None,
        amount: DecimalText(PAID.into()),
        currency: String::new(),
        status,
        reported_at: DateTime::from_timestamp_secs(second).unwrap(),
        changed_at: DateTime::UNIX_EPOCH,
        created_at: DateTime::UNIX_EPOCH,
    }
}

/// Applies the events to a payment that starts with `status`. As in production, refunds and
/// disputes that arrive before the payment are kept, and applied when it arrives.
fn deliver(status: PaymentStatus, events: &[Event]) -> PaymentHistory {
    let mut history = PaymentHistory::from(payment(status));
    let mut has_arrived = false;
    let mut waiting_refunds = Vec::new();
    let mut waiting_disputes = Vec::new();
    for event in events {
        match *event {
            Event::Payment => has_arrived = true,
            Event::Refund { amount, status, second } => {
                refund(amount, status, second).fold_into(&mut waiting_refunds);
            }
            Event::Dispute { status, second } => {
                dispute(status, second).fold_into(&mut waiting_disputes);
            }
            Event::Mark { second } => {
                history.mark_refunded(DateTime::from_timestamp_secs(second).unwrap());
            }
        }
        if has_arrived {
            for refund in waiting_refunds.drain(..) {
                history.add_refund(refund);
            }
            for dispute in waiting_disputes.drain(..) {
                history.add_dispute(dispute);
            }
        }
    }
    history
}

fn last_mark(history: &PaymentHistory) -> Mark {
    (history.marked_refunded_at, history.marked_amount.map(|amount| amount.0))
}

fn visible(history: &PaymentHistory) -> Visible {
    let refunds = history.refunds.iter().map(|refund| (refund.amount.0, refund.status));
    Visible {
        status: history.status,
        refunded: history.refunded(),
        refunded_by_mark: history.refunded_by_mark(),
        held: history.held(),
        has_excess: history.refunds.iter().any(|refund| refund.excess),
        refund_status_by_amount: refunds.collect(),
        dispute: history.dispute_status(),
    }
}

/// Whether the events could arrive in this order. A provider's events can arrive at any time. An
/// admin's `Mark` is never delayed, so it must follow the payment, and precede every refund event
/// or mark with a later time.
fn is_possible(events: &[Event]) -> bool {
    let mut has_arrived = false;
    let mut now = 0;
    events.iter().all(|event| {
        match *event {
            Event::Payment => has_arrived = true,
            Event::Refund { second: Some(second), .. } | Event::Mark { second } => {
                now = second.max(now);
            }
            Event::Refund { second: None, .. } | Event::Dispute { .. } => {}
        }
        !matches!(*event, Event::Mark { second } if !has_arrived || second < now)
    })
}

fn permutations(events: &[Event]) -> Vec<Vec<Event>> {
    let Some((last, rest)) = events.split_last() else { return vec![Vec::new()] };
    let with_last_anywhere = |others: Vec<Event>| {
        (0..events.len())
            .map(move |at| [&others[..at], std::slice::from_ref(last), &others[at..]].concat())
    };
    permutations(rest).into_iter().flat_map(with_last_anywhere).collect()
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    use {DisputeStatus::*, RefundStatus::*, prop::sample::select};
    let amount = || select(vec![4, 6, PAID]);
    let event = prop_oneof![
        4 => (amount(), select(vec![Pending, Succeeded, Failed]), 0..3_i64)
            .prop_map(|(amount, status, second)| Event::Refund { amount, status, second: Some(second) }),
        1 => amount().prop_map(|amount| Event::Refund { amount, status: Succeeded, second: None }),
        2 => (select(vec![Open, Won, Lost]), 0..2_i64)
            .prop_map(|(status, second)| Event::Dispute { status, second }),
        2 => (0..3_i64).prop_map(|second| Event::Mark { second }),
    ];
    prop::collection::vec(event, 1..=4).prop_map(|events| [events, vec![Event::Payment]].concat())
}

proptest! {
    #![proptest_config(crate::common::seeded())]

    #[test]
    fn one_payments_events_give_one_result_in_every_order_and_with_repeats(
        status in prop::sample::select(vec![PaymentStatus::Paid, PaymentStatus::RefundDue]),
        events in events(),
        repeats in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 0..4),
    ) {
        let mut orders = permutations(&events);
        orders.retain(|order| is_possible(order));
        let mut result_by_mark = BTreeMap::new();
        for mut order in orders {
            for (which, at) in &repeats {
                let at = at.index(order.len() + 1);
                order.insert(at, which.get(&events).clone());
                if !is_possible(&order) {
                    order.remove(at);
                }
            }
            let history = deliver(status, &order);
            let expected = result_by_mark.entry(last_mark(&history)).or_insert_with(|| visible(&history));
            prop_assert_eq!(&visible(&history), &*expected, "{:?}", order);

            let gone = history.refunded() + history.refunded_by_mark() + history.charged_back();
            prop_assert!(history.refunded() <= PAID.into());
            prop_assert_eq!(history.held(), (Decimal::from(PAID) - gone).max(Decimal::ZERO));
            let is_due = status == PaymentStatus::RefundDue && gone < PAID.into();
            prop_assert_eq!(history.status == PaymentStatus::RefundDue, is_due, "{:?}", order);
        }
    }
}

#[test]
fn a_failure_is_final_then_the_later_event_wins_and_within_a_second_success_does() {
    use RefundStatus::*;
    let report = |status, second| refund(PAID, status, second);
    for (first, next, expected) in [
        (report(Failed, Some(1)), report(Succeeded, Some(2)), Failed),
        (report(Succeeded, Some(1)), report(Pending, Some(2)), Pending),
        (report(Succeeded, Some(1)), report(Pending, Some(1)), Succeeded),
        (report(Succeeded, None), report(Pending, Some(1)), Pending),
    ] {
        let mut known = first.clone();
        known.absorb(next.clone());
        assert_eq!(known.status, expected, "{first:?}, then {next:?}");
    }
}

#[test]
fn only_a_failure_after_the_mark_undoes_it() {
    use PaymentStatus::*;
    for (failed_at, expected) in [(1, Refunded), (2, Refunded), (3, RefundDue)] {
        let failure =
            Event::Refund { amount: PAID, status: RefundStatus::Failed, second: Some(failed_at) };
        let events = [Event::Payment, Event::Mark { second: 2 }, failure];
        assert_eq!(deliver(RefundDue, &events).status, expected);
    }
}

#[test]
fn a_mark_as_old_as_its_payment_stands_until_a_refund_fails() {
    let mut history = PaymentHistory::from(payment(PaymentStatus::RefundDue));
    history.mark_refunded(history.received_at);
    history.add_refund(refund(4, RefundStatus::Pending, Some(1)));
    assert_eq!(history.status, PaymentStatus::Refunded);
    history.add_refund(refund(4, RefundStatus::Failed, Some(2)));
    assert_eq!(history.status, PaymentStatus::RefundDue);
    assert_eq!(history.held(), Decimal::from(4));
}

#[test]
fn another_refund_is_needed_once_for_each_failure_that_leaves_money_owed() {
    use RefundStatus::*;
    for events in [
        &[
            (PAID, Pending, Some(1), false),
            (PAID, Failed, Some(2), true),
            (PAID, Failed, Some(2), false),
        ][..],
        &[(PAID, Failed, Some(2), true), (PAID, Succeeded, Some(1), false)],
        &[(PAID, Succeeded, None, false), (PAID, Pending, Some(1), false)],
        &[
            (PAID, Pending, Some(2), false),
            (4, Failed, Some(1), false),
            (PAID, Failed, Some(3), true),
        ],
    ] {
        let mut history = PaymentHistory::from(payment(PaymentStatus::RefundDue));
        for &(amount, status, at, is_needed) in events {
            assert_eq!(history.add_refund(refund(amount, status, at)), is_needed, "{events:?}");
        }
    }
}

#[test]
fn a_mark_of_a_payment_that_is_not_due_cannot_hide_what_happens_next() {
    let lost = Event::Dispute { status: DisputeStatus::Lost, second: 0 };
    let overturned = Event::Dispute { status: DisputeStatus::Won, second: 2 };
    let events = [Event::Payment, lost, Event::Mark { second: 1 }, overturned];
    assert_eq!(deliver(PaymentStatus::RefundDue, &events).status, PaymentStatus::RefundDue);
}
