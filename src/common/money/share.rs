//! Parts of an amount that is not negative. These are the only calculations that round.

use std::cmp::Reverse;

use super::Money;
use crate::common::error::Result;

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    HalfUp,
}

impl Money {
    /// This amount times `numerator / denominator`, in whole minor units.
    pub fn fraction(self, numerator: i64, denominator: i64, rounding: Rounding) -> Result<Self> {
        let denominator = i128::from(denominator);
        let bias = match rounding {
            Rounding::Down => 0,
            Rounding::HalfUp => denominator / 2,
        };
        let scaled = i128::from(self.amount.0) * i128::from(numerator) + bias;
        self.with_units(scaled.checked_div(denominator).and_then(|units| units.try_into().ok()))
    }

    /// Shares this amount in proportion to `weights`, whose sum must be at least as large. Each
    /// share is rounded down, and the minor units that are left go to those with the largest
    /// remainders, or to the earlier of two with the same. So the shares add up to the amount
    /// exactly, and none exceeds its weight.
    pub fn shared_in_proportion(self, weights: &[Self]) -> Result<Vec<Self>> {
        let sum_of_weights = Self::sum(self.currency, weights.iter().copied().map(Ok))?;
        let sum_of_weights = i128::from(sum_of_weights.amount.0).max(1);
        let whole = i128::from(self.amount.0);
        let scaled = |weight: &Self| whole * i128::from(weight.amount.0);
        let mut shares =
            Vec::from_iter(weights.iter().map(|weight| scaled(weight) / sum_of_weights));
        let left_over = whole - shares.iter().sum::<i128>();

        let mut by_remainder = Vec::from_iter(shares.iter_mut().zip(weights));
        by_remainder.sort_by_key(|(_, weight)| Reverse(scaled(weight) % sum_of_weights));
        for (share, _) in by_remainder.into_iter().take(left_over as usize) {
            *share += 1;
        }
        shares.into_iter().map(|share| self.with_units(share.try_into().ok())).collect()
    }
}
