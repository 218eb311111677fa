//! What an order's parcels and money say about sending it. The rule for one line is in `due`.

use std::collections::HashMap;

use super::{
    due::{self, LineUnits, Standing, Step},
    order::{Order, OrderLine},
    parcel::{FulfillmentStatus, Parcel},
};
use crate::domain::{
    order::lifecycle::Status,
    payment::{DisputeStatus, PaymentHistory, Refund, RefundStatus},
};

/// An order's line, with where its units stand.
pub struct LineProgress<'a> {
    pub position: usize,
    pub line: &'a OrderLine,
    pub units: LineUnits,
}

/// The units of one line that a parcel holds.
pub struct PackedLine<'a> {
    pub line: &'a OrderLine,
    pub quantity: i32,
}

/// What an order's row stores of its shipping, so that lists can be filtered by it.
pub struct ShippingSummary {
    pub status: FulfillmentStatus,
    pub due_in_doubt: bool,
}

impl Order {
    pub fn standing(&self) -> Standing {
        if self.status != Status::Paid {
            Standing::Unpaid
        } else if self.paying_payment().is_some_and(PaymentHistory::is_undone) {
            Standing::MoneyBack
        } else if self.customer.is_erased() {
            Standing::Erased
        } else if self.tracks_parcels {
            Standing::Paid
        } else {
            Standing::PaidBeforeUpgrade
        }
    }

    /// Every line, in order, with where its units stand.
    pub fn progress(&self) -> Vec<LineProgress<'_>> {
        let standing = self.standing();
        let steps = self.steps_by_line();
        let mut progress = Vec::with_capacity(self.lines.len());
        for (position, line) in self.lines.iter().enumerate() {
            let units = due::units(standing, line.quantity, &steps[position]);
            progress.push(LineProgress { position, line, units });
        }
        progress
    }

    pub fn lines_due(&self) -> Vec<LineProgress<'_>> {
        self.progress().into_iter().filter(|line| line.units.due > 0).collect()
    }

    pub fn units_due(&self) -> i32 {
        self.progress().iter().map(|line| line.units.due).sum()
    }

    pub fn can_take_a_parcel(&self) -> bool {
        self.progress().iter().any(|line| line.units.sendable > 0)
    }

    pub fn parcel(&self, reference: &str) -> Option<&Parcel> {
        self.parcels.iter().find(|parcel| parcel.reference == reference)
    }

    pub fn contents_of(&self, parcel: &Parcel) -> Vec<PackedLine<'_>> {
        let contents = parcel.lines.iter().filter_map(|packed| {
            Some(PackedLine { line: self.lines.get(packed.position)?, quantity: packed.quantity })
        });
        contents.collect()
    }

    /// The refunds that give money back for this order without saying for which units.
    pub fn refunds_without_units(&self) -> Vec<&Refund> {
        let refunds = self.paying_payment().into_iter().flat_map(|payment| &payment.refunds);
        let standing = refunds.filter(|refund| refund.status != RefundStatus::Failed);
        standing.filter(|refund| refund.lines.is_empty()).collect()
    }

    /// Tells a packer of the money that has gone back, or may, without making any unit less due.
    pub fn reasons_to_check(&self) -> Vec<String> {
        let of_refund = |Refund { reference, amount, currency, .. }: &Refund| {
            format!(
                "The refund {reference} of {amount} {currency} names no units, so less may be due."
            )
        };
        let mut reasons = Vec::from_iter(self.refunds_without_units().into_iter().map(of_refund));
        let dispute = self.paying_payment().and_then(PaymentHistory::dispute_status);
        if dispute == Some(DisputeStatus::Open) {
            reasons.push("A dispute of this order's payment is open.".into());
        }
        reasons
    }

    /// What the row must store, as worked out from the order's lines, parcels and money.
    pub fn shipping_summary(&self) -> ShippingSummary {
        let is_due = self.units_due() > 0;
        let status = if is_due {
            FulfillmentStatus::Due
        } else if self.parcels.is_empty() {
            FulfillmentStatus::NotDue
        } else {
            FulfillmentStatus::Fulfilled
        };
        ShippingSummary { status, due_in_doubt: is_due && !self.refunds_without_units().is_empty() }
    }

    /// For each line, its parcels and refunds in the order in which they named its units. The order
    /// of the refunds between two parcels makes no difference.
    fn steps_by_line(&self) -> Vec<Vec<Step>> {
        let mut steps = vec![Vec::new(); self.lines.len()];
        let mut waiting = self.refunds();
        for parcel in &self.parcels {
            let is_earlier = |refund: &mut &Refund| parcel.earlier_refunds.contains(&refund.id);
            let earlier = Vec::from_iter(waiting.extract_if(.., is_earlier));
            self.add_refunds(&mut steps, &earlier);
            for packed in parcel.lines.iter() {
                if let Some(of_line) = steps.get_mut(packed.position) {
                    of_line.push(Step::Parcel { units: packed.quantity });
                }
            }
        }
        self.add_refunds(&mut steps, &waiting);
        steps
    }

    fn add_refunds(&self, steps_by_line: &mut [Vec<Step>], refunds: &[&Refund]) {
        // A line's id is a hash, which most orders never need.
        if refunds.is_empty() {
            return;
        }
        let ids = self.lines.iter().map(OrderLine::id);
        let mut steps_by_id: HashMap<_, _> = ids.zip(steps_by_line).collect();
        for refund in refunds {
            for refunded in refund.lines.iter() {
                if let Some(of_line) = steps_by_id.get_mut(&refunded.line_id()) {
                    of_line.push(Step::Refund {
                        units: refunded.quantity,
                        restocked: refunded.restocked,
                        status: refund.status,
                    });
                }
            }
        }
    }
}
