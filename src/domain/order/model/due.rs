//! How many units of a line are still to be sent. [`units`] is the whole rule.

use crate::domain::payment::RefundStatus;

/// What the order as a whole says about sending its units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    Unpaid,
    Paid,
    /// The order was paid before parcels could be recorded, so any of it may have been sent.
    PaidBeforeUpgrade,
    /// All of its money is back or on its way back, or a dispute of it is lost.
    MoneyBack,
    /// Its customer is erased, and its address with them.
    Erased,
}

/// Something that happened to some units of a line.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    Parcel { units: i32 },
    Refund { units: i32, restocked: bool, status: RefundStatus },
}

/// Where the units of a line stand.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LineUnits {
    /// The units in parcels, including those that have come back since.
    pub sent: i32,
    /// The units that the shop must still send.
    pub due: i32,
    /// The units that a new parcel may hold. They are those that are due, unless the order was paid
    /// before the upgrade.
    pub sendable: i32,
}

/// Works out where the `quantity` units of a line stand after these steps, oldest first.
pub fn units(standing: Standing, quantity: i32, steps: &[Step]) -> LineUnits {
    let mut sent = 0;
    let mut unsent = quantity;
    // These units were sent, and no refund has named them.
    let mut kept = 0;
    for step in steps {
        match *step {
            Step::Parcel { units } => {
                sent += units;
                kept += units;
                unsent -= units.min(unsent);
            }
            Step::Refund { status: RefundStatus::Failed, .. } => {}
            Step::Refund { units, restocked: true, .. } => take(units, &mut kept, &mut unsent),
            Step::Refund { units, restocked: false, .. } => take(units, &mut unsent, &mut kept),
        }
    }
    match standing {
        Standing::Paid => LineUnits { sent, due: unsent, sendable: unsent },
        Standing::PaidBeforeUpgrade => LineUnits { sent, due: 0, sendable: unsent },
        Standing::Unpaid | Standing::MoneyBack | Standing::Erased => {
            LineUnits { sent, due: 0, sendable: 0 }
        }
    }
}

/// Takes `units` from `first`, and what that lacks from `second`.
fn take(units: i32, first: &mut i32, second: &mut i32) {
    let from_first = units.min(*first);
    *first -= from_first;
    *second -= (units - from_first).min(*second);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The model follows each unit by itself.
    #[derive(Clone, Copy, PartialEq)]
    enum Unit {
        OnShelf,
        WithCustomer,
        Refunded,
    }

    fn count(line: &[Unit], wanted: Unit) -> i32 {
        line.iter().filter(|unit| **unit == wanted).count() as i32
    }

    /// Returns false if the shop would refuse the step for lack of units.
    fn apply(line: &mut Vec<Unit>, step: Step) -> bool {
        use Unit::*;
        let (units, sources, becomes) = match step {
            Step::Parcel { units } => (units, vec![OnShelf], WithCustomer),
            Step::Refund { status: RefundStatus::Failed, .. } => return true,
            Step::Refund { units, restocked: true, .. } => {
                (units, vec![WithCustomer, OnShelf], Refunded)
            }
            Step::Refund { units, .. } => (units, vec![OnShelf, WithCustomer], Refunded),
        };
        let mut changed = line.clone();
        for _ in 0..units {
            let find = |source| changed.iter().position(|unit| unit == source);
            let Some(index) = sources.iter().find_map(find) else { return false };
            changed[index] = becomes;
        }
        *line = changed;
        true
    }

    /// A line after the steps that a shop would accept.
    struct History {
        line: Vec<Unit>,
        steps: Vec<Step>,
    }

    fn history(quantity: i32, mut steps: Vec<Step>) -> History {
        let mut line = vec![Unit::OnShelf; quantity as usize];
        steps.retain(|step| apply(&mut line, *step));
        History { line, steps }
    }

    fn any_steps() -> impl Strategy<Value = Vec<Step>> {
        use RefundStatus::*;
        let parcel = (1..4).prop_map(|units| Step::Parcel { units });
        let status = prop::sample::select(vec![Pending, Succeeded, Failed]);
        let refund = (1..4, any::<bool>(), status)
            .prop_map(|(units, restocked, status)| Step::Refund { units, restocked, status });
        prop::collection::vec(prop_oneof![parcel, refund], 0..8)
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn the_units_on_the_shelf_are_due_if_the_order_stands(quantity in 1..16, steps in any_steps()) {
            let History { line, steps } = history(quantity, steps);
            let on_shelf = count(&line, Unit::OnShelf);
            let sent = units(Standing::Paid, quantity, &steps).sent;
            prop_assert!(sent >= count(&line, Unit::WithCustomer) && sent + on_shelf <= quantity);

            for (standing, due, sendable) in [
                (Standing::Paid, on_shelf, on_shelf),
                (Standing::PaidBeforeUpgrade, 0, on_shelf),
                (Standing::Unpaid, 0, 0),
                (Standing::MoneyBack, 0, 0),
                (Standing::Erased, 0, 0),
            ] {
                prop_assert_eq!(units(standing, quantity, &steps), LineUnits { sent, due, sendable });
            }
        }

        #[test]
        fn a_refund_that_fails_later_makes_at_most_its_own_units_due(
            quantity in 1..16,
            steps in any_steps(),
        ) {
            let steps = history(quantity, steps).steps;
            let before = units(Standing::Paid, quantity, &steps);
            for (index, step) in steps.iter().enumerate() {
                let Step::Refund { units: named, restocked, .. } = *step else { continue };
                let mut failed = steps.clone();
                failed[index] = Step::Refund { units: named, restocked, status: RefundStatus::Failed };

                let after = units(Standing::Paid, quantity, &failed);

                prop_assert!((before.due..=before.due + named).contains(&after.due));
                prop_assert!(after.sent + after.due <= quantity);
            }
        }
    }
}
