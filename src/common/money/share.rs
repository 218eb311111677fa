//! Shares a discount among lines, so that the shares add up to it exactly.

use std::cmp::Reverse;

use crate::common::money::{Amount, Money};

/// Shares `whole` in proportion to `weights`, whose sum must be at least as large. Each share is
/// rounded down, and the minor units that are left go to those with the largest remainders, or to
/// the earlier of two with the same. No share exceeds its weight.
pub fn by_largest_remainder(whole: Money, weights: &[Money]) -> Vec<Money> {
    let units = |money: &Money| i128::from(money.amount.0);
    let sum_of_weights = weights.iter().map(units).sum::<i128>().max(1);
    let scaled = |weight: &Money| units(&whole) * units(weight);
    let mut shares = Vec::from_iter(weights.iter().map(|weight| scaled(weight) / sum_of_weights));
    let left_over = units(&whole) - shares.iter().sum::<i128>();

    let mut by_remainder = Vec::from_iter(shares.iter_mut().zip(weights));
    by_remainder.sort_by_key(|(_, weight)| Reverse(scaled(weight) % sum_of_weights));
    for (share, _) in by_remainder.into_iter().take(left_over as usize) {
        *share += 1;
    }
    shares.into_iter().map(|share| Amount(share as i64).of(whole.currency)).collect()
}
