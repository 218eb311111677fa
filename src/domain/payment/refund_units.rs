//! Counts a refund's units by the order's line, however its own lines split them. This module does
//! no I/O.

use super::RefundLine;
use crate::common::ids::{LineId, Sku};

/// The units of one of the order's lines that a refund is for.
#[derive(Clone)]
pub struct RefundedUnits {
    pub sku: Sku,
    pub line_id: LineId,
    pub quantity: i32,
    /// How many of them went back into stock.
    pub restocked: i32,
    /// How many of those a failed refund had put back already.
    pub restocked_earlier: i32,
}

impl RefundedUnits {
    /// Sums `lines`, in the order in which they first name each of the order's lines.
    pub fn of(lines: &[RefundLine]) -> Vec<Self> {
        let mut sums: Vec<Self> = Vec::new();
        for line in lines {
            let line_id = line.line_id();
            let restocked = if line.restocked { line.quantity } else { 0 };
            let restocked_earlier = line.restocked_earlier;
            match sums.iter_mut().find(|sum| sum.line_id == line_id) {
                Some(sum) => {
                    sum.quantity = sum.quantity.saturating_add(line.quantity);
                    sum.restocked = sum.restocked.saturating_add(restocked);
                    sum.restocked_earlier += restocked_earlier;
                }
                None => {
                    let sku = line.sku.clone();
                    sums.push(Self {
                        sku,
                        line_id,
                        quantity: line.quantity,
                        restocked,
                        restocked_earlier,
                    });
                }
            }
        }
        sums
    }

    /// Adds the restocks of a later report to a refund's `known` lines. Returns `None` if the report
    /// names other units.
    ///
    /// The higher count of restocked units stands, so reports can repeat and come in any order.
    pub fn join(known: &[RefundLine], reported: &[RefundLine]) -> Option<Vec<Self>> {
        let mut joined = Self::of(known);
        let reported = Self::of(reported);
        for units in &mut joined {
            let again = units.among(&reported).filter(|again| again.quantity == units.quantity)?;
            units.restocked = units.restocked.max(again.restocked);
        }
        (joined.len() == reported.len()).then_some(joined)
    }

    /// How many more of these units are back in stock than `earlier` says.
    pub fn restocked_since(&self, earlier: &[Self]) -> i32 {
        self.restocked - self.among(earlier).map_or(0, |earlier| earlier.restocked)
    }

    /// How many more of these units this refund has itself added to the stock than `earlier` says.
    pub fn moved_since(&self, earlier: &[Self]) -> i32 {
        let moved = |units: &Self| units.restocked - units.restocked_earlier;
        moved(self) - self.among(earlier).map_or(0, moved)
    }

    /// One line for the units that are restocked, and one for the others, where there are any.
    pub fn lines(&self) -> Vec<RefundLine> {
        let line = |quantity, restocked| {
            RefundLine::new(self.sku.clone(), self.line_id.clone(), quantity, restocked)
        };
        let mut restocked = line(self.restocked, true);
        restocked.restocked_earlier = self.restocked_earlier;
        let mut lines = vec![restocked, line(self.quantity - self.restocked, false)];
        lines.retain(|line| line.quantity > 0);
        lines
    }

    fn among<'a>(&self, others: &'a [Self]) -> Option<&'a Self> {
        others.iter().find(|other| other.line_id == self.line_id)
    }
}
