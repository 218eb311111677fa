//! The order's state machine: what each trigger does in each status. It does no I/O.

use crate::{
    domain::{catalog::stock::Move, payment::PaymentFlag},
    infra::db::text_enum,
};

text_enum! {
    pub enum Status { PendingPayment, Paid, Expired, Cancelled }
}

impl Status {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::PendingPayment => "unpaid",
            Self::Paid => "paid",
            Self::Expired => "expired",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Something that happens to an order, and may change its status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Deadline,
    Cancel,
    /// A new payment of the right amount. `can_retake_units` says whether the order has expired and its
    /// units can be taken from the available stock again. It is never true for a seckill's order.
    Payment {
        can_retake_units: bool,
    },
}

/// What a trigger does to an order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The order gets this status, and this stock move is applied to its units.
    Becomes(Status, Move),
    /// The order stays as it is, and the payment must be refunded.
    RefundDue(PaymentFlag),
    Unchanged,
    /// The trigger is not allowed in this status.
    Impossible,
}

pub fn effect(status: Status, trigger: Trigger) -> Effect {
    use Effect::*;
    use Status::*;
    use Trigger::*;
    match (status, trigger) {
        (PendingPayment, Payment { .. }) => Becomes(Paid, Move::SellHeld),
        (PendingPayment, Deadline) => Becomes(Expired, Move::Release),
        (PendingPayment, Cancel) => Becomes(Cancelled, Move::Release),
        (Expired, Payment { can_retake_units: true }) => Becomes(Paid, Move::SellAvailable),
        (Expired, Payment { can_retake_units: false }) => RefundDue(PaymentFlag::Late),
        (Cancelled, Payment { .. }) => RefundDue(PaymentFlag::Cancelled),
        (Paid, Payment { .. }) => RefundDue(PaymentFlag::Second),
        (Paid | Expired | Cancelled, Deadline) | (Cancelled, Cancel) => Unchanged,
        (Paid | Expired, Cancel) => Impossible,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn triggers() -> impl Strategy<Value = Vec<Trigger>> {
        let payment =
            any::<bool>().prop_map(|can_retake_units| Trigger::Payment { can_retake_units });
        prop::collection::vec(
            prop_oneof![Just(Trigger::Deadline), Just(Trigger::Cancel), payment],
            0..8,
        )
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn stock_and_money_match_the_status_whatever_happens(triggers in triggers()) {
            let mut status = Status::PendingPayment;
            let mut units_held = 1;
            let mut units_sold = 0;
            let mut payments_kept = 0;
            for trigger in triggers {
                let effect = effect(status, trigger);
                if let Effect::Becomes(next, how) = effect {
                    status = next;
                    units_held -= i32::from(matches!(how, Move::Release | Move::SellHeld));
                    units_sold += i32::from(matches!(how, Move::SellHeld | Move::SellAvailable));
                }
                let is_payment = matches!(trigger, Trigger::Payment { .. });
                if is_payment && !matches!(effect, Effect::RefundDue(_)) {
                    payments_kept += 1;
                }
                prop_assert_eq!(units_held, i32::from(status == Status::PendingPayment));
                prop_assert_eq!(units_sold, i32::from(status == Status::Paid));
                prop_assert_eq!(payments_kept, units_sold);
            }
        }
    }
}
