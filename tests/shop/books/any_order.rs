//! A property test: however a payment's events arrive, it ends in the state that its facts give,
//! and the file of money adds up to what the shop kept.

use std::collections::HashMap;

use rand::prelude::*;

use super::export;
use crate::{
    audit::assert_clean,
    orders::{act, shop_with_mugs},
    payment_issues::open_issues,
    refunds::stripe::{self, STRIPE},
    support::*,
};

const STORIES: u64 = 40;
const ARRIVALS_OF_EACH: u64 = 3;
const TOTAL_CENTS: i64 = 1_000;
/// The Unix time of every failure. It is in the year 2100, so it comes after an admin's mark.
const FAILURE_TIME: i64 = 4_102_444_800;

/// What really happened to one payment.
#[derive(Debug)]
struct Story {
    /// A payment that is not the order's total must be refunded.
    cents: i64,
    refunds: Vec<RefundStory>,
    disputed_cents: i64,
    /// The dispute's statuses in turn. The list is empty if there was no dispute.
    dispute: &'static [&'static str],
    is_marked: bool,
}

#[derive(Debug)]
struct RefundStory {
    cents: i64,
    statuses: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Intent,
    Begin,
    /// The refund with this index reaches the status with the index `turn`.
    Refund {
        index: usize,
        turn: usize,
    },
    Dispute {
        turn: usize,
    },
    Mark,
}

impl Story {
    fn random(rng: &mut StdRng) -> Self {
        const REFUNDS: [&[&str]; 4] =
            [&["pending"], &["succeeded"], &["pending", "succeeded"], &["succeeded", "failed"]];
        const DISPUTES: [&[&str]; 5] = [
            &[],
            &["needs_response"],
            &["needs_response", "won"],
            &["needs_response", "lost"],
            &["lost", "won"],
        ];
        let cents = *[TOTAL_CENTS, 800, 800].choose(rng).unwrap();
        let refunds = (0..rng.random_range(0..=2))
            .map(|_| RefundStory { cents: cents / 2, statuses: REFUNDS.choose(rng).unwrap() })
            .collect();
        Self {
            cents,
            refunds,
            disputed_cents: *[cents, cents / 2].choose(rng).unwrap(),
            dispute: DISPUTES.choose(rng).unwrap(),
            is_marked: cents != TOTAL_CENTS && rng.random(),
        }
    }

    /// The steps in a random order, with repeats. An admin marks only a payment that they can see.
    fn arrival(&self, rng: &mut StdRng) -> Vec<Step> {
        let mut steps = vec![Step::Intent];
        for (index, refund) in self.refunds.iter().enumerate() {
            steps.extend((0..refund.statuses.len()).map(|turn| Step::Refund { index, turn }));
        }
        steps.extend((0..self.dispute.len()).map(|turn| Step::Dispute { turn }));
        let repeats = [*steps.choose(rng).unwrap(), *steps.choose(rng).unwrap()];
        steps.extend(repeats);
        steps.push(Step::Begin);
        steps.shuffle(rng);
        if self.is_marked {
            let after = |wanted| steps.iter().position(|step| *step == wanted).unwrap() + 1;
            let recorded_from = after(Step::Intent).max(after(Step::Begin));
            steps.insert(rng.random_range(recorded_from..=steps.len()), Step::Mark);
        }
        steps
    }

    /// The cents that refunds have returned, by the latest status of each among these steps.
    fn refunded(&self, steps: &[Step]) -> i64 {
        let has_succeeded = |index: usize| {
            let statuses = self.refunds[index].statuses;
            let latest =
                (0..statuses.len()).rfind(|&turn| steps.contains(&Step::Refund { index, turn }));
            latest.is_some_and(|turn| statuses[turn] == "succeeded")
        };
        (0..self.refunds.len())
            .filter(|&index| has_succeeded(index))
            .map(|index| self.refunds[index].cents)
            .sum()
    }

    fn charged_back(&self, steps: &[Step]) -> i64 {
        let latest = (0..self.dispute.len()).rfind(|&turn| steps.contains(&Step::Dispute { turn }));
        if latest.is_some_and(|turn| self.dispute[turn] == "lost") {
            self.disputed_cents
        } else {
            0
        }
    }

    /// An admin who marks a payment has given back whatever was due as far as they could see, and
    /// the refunds that are reported are a part of that, unless they fail afterwards. `marks` has
    /// the refunds that are made after a mark.
    fn kept(&self, steps: &[Step]) -> i64 {
        let marked = steps.iter().position(|step| *step == Step::Mark).map_or(0, |at| {
            let seen = &steps[..at];
            let not_charged_back = self.cents - self.charged_back(seen);
            // Failures share one time, so a mark that follows one of them follows all.
            let undone = if self.failed(seen) == 0 { self.failed(steps) } else { 0 };
            if not_charged_back > self.refunded(seen) { not_charged_back - undone } else { 0 }
        });
        self.cents - self.charged_back(steps) - self.refunded(steps).max(marked)
    }

    /// The cents of the refunds that have failed among these steps.
    fn failed(&self, steps: &[Step]) -> i64 {
        let cents_if_failed = |(index, refund): (usize, &RefundStory)| {
            let turn = refund.statuses.iter().position(|status| *status == "failed")?;
            steps.contains(&Step::Refund { index, turn }).then_some(refund.cents)
        };
        self.refunds.iter().enumerate().filter_map(cents_if_failed).sum()
    }

    fn status(&self, steps: &[Step]) -> &'static str {
        match self.cents {
            TOTAL_CENTS => "PAID",
            _ if self.kept(steps) > 0 => "REFUND_DUE",
            _ => "REFUNDED",
        }
    }

    async fn take(&self, step: Step, admin: &Client, order: &str) {
        let payment = format!("pi_{order}");
        let event = match step {
            Step::Intent => stripe::intent(&payment, self.cents, None),
            Step::Refund { index, turn } => {
                let RefundStory { cents, statuses } = self.refunds[index];
                let reference = format!("re_{index}_{order}");
                let second = if statuses[turn] == "failed" { FAILURE_TIME } else { turn as i64 };
                stripe::refund(&payment, &reference, cents, statuses[turn], second)
            }
            Step::Dispute { turn } => {
                stripe::dispute(&payment, self.disputed_cents, self.dispute[turn], turn as i64)
            }
            Step::Begin => {
                let input = format!("input: {{ reference: {payment:?}, requireAddress: false }}");
                act(admin, "orderPaymentBegin", order, &input).await.accepted();
                return;
            }
            Step::Mark => {
                let recorded = admin.order(order).await["payments"][0].take();
                act(admin, "paymentMarkRefunded", recorded.id(), "").await.accepted();
                return;
            }
        };
        stripe::send(admin, &event).await;
    }
}

/// One story, told to the shop in one order.
struct Telling {
    story: Story,
    steps: Vec<Step>,
    order: Value,
}

#[tokio::test]
async fn a_payments_events_give_its_facts_in_every_order_and_the_file_adds_up_to_what_was_kept() {
    let (app, admin) = shop_with_mugs(&[STRIPE]).await;
    admin.create_product("CUP", "10", 1_000).await;
    let tell = async |number: u64| {
        let story = Story::random(&mut StdRng::seed_from_u64(number / ARRIVALS_OF_EACH));
        let steps = story.arrival(&mut StdRng::seed_from_u64(number));
        let placed = app.customer().place_order(&[("CUP", 1)]).await;
        for step in &steps {
            story.take(*step, &admin, placed.id()).await;
        }
        Telling { story, steps, order: admin.order(placed.id()).await }
    };

    let tellings = in_parallel((0..STORIES * ARRIVALS_OF_EACH).map(tell)).await;

    let rows =
        export(&app.dashboard().await, "/admin/orders/export", &[("rows", "payments")]).await;
    let mut moved_by_order = HashMap::<&str, i64>::new();
    for row in &rows {
        let cents: i64 = row["moved"].replace('.', "").parse().unwrap();
        *moved_by_order.entry(row["order_id"].as_str()).or_default() += cents;
    }
    assert_eq!(moved_by_order.len(), tellings.len());
    for Telling { story, steps, order } in &tellings {
        assert_eq!(order["payments"].list().len(), 1, "{story:?} {steps:?}");
        assert_eq!(order["payments"][0]["status"], story.status(steps), "{story:?} {steps:?}");
        assert_eq!(moved_by_order[order.id()], story.kept(steps), "{story:?} {steps:?}");
    }
    assert!(rows.iter().any(|row| row["type"] == "dispute"), "no story has a lost dispute");
    assert!(rows.iter().any(|row| row["reference"].is_empty()), "no story has a mark");
    let open = open_issues(&admin).await;
    assert!(open.iter().all(|issue| issue.starts_with("FAILED_REFUND")), "{open:?}");
    assert_clean(&app).await;
}
