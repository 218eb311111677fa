//! What a code gives, and on which conditions. This is stored as JSON, in the code's row and in the
//! audit log, so it is a stored format.

use std::{collections::BTreeSet, fmt};

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::common::{
    error::{Result, UserError},
    ids::Sku,
    money::{Money, PriceList, Rounding},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub reduction: Reduction,
    /// What the eligible lines must add up to. If there are any, other currencies get no discount.
    #[serde(default, skip_serializing_if = "PriceList::is_empty")]
    pub minimum_subtotals: PriceList,
    /// The eligible products. With `None`, all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skus: Option<BTreeSet<Sku>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_uses: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_uses_per_customer: Option<i32>,
    pub active: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reduction {
    Percent(Percent),
    /// A fixed amount for each currency in which the code applies.
    Amounts(PriceList),
}

/// Why a code on a cart gives no discount.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    Ended,
    UsedUp,
    AlreadyUsed,
    SignInRequired,
    BelowMinimum,
    NoEligibleLines,
    WrongCurrency,
}

impl Problem {
    /// Completes a sentence that begins with the code.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Ended => "has ended",
            Self::UsedUp => "has been used up",
            Self::AlreadyUsed => "has been used by this account as often as it may be",
            Self::SignInRequired => "is only for customers who are signed in",
            Self::BelowMinimum => "needs a larger order",
            Self::NoEligibleLines => "applies to none of the selected lines",
            Self::WrongCurrency => "does not apply in this currency",
        }
    }
}

impl Terms {
    /// The terms of an active code with no conditions.
    pub fn giving(reduction: Reduction) -> Self {
        Self {
            reduction,
            minimum_subtotals: PriceList::default(),
            skus: None,
            starts_at: None,
            ends_at: None,
            max_uses: None,
            max_uses_per_customer: None,
            active: true,
        }
    }

    /// Whether shoppers may learn that the code exists.
    pub fn is_public(&self, now: DateTime<Utc>) -> bool {
        self.active && self.starts_at.is_none_or(|start| start <= now)
    }

    pub fn has_ended(&self, now: DateTime<Utc>) -> bool {
        self.ends_at.is_some_and(|end| end <= now)
    }

    pub fn covers(&self, sku: &Sku) -> bool {
        self.skus.as_ref().is_none_or(|skus| skus.contains(sku))
    }

    /// Why so many eligible `lines`, which add up to `eligible`, get no discount.
    pub fn problem_with(&self, eligible: Money, lines: usize) -> Result<Option<Problem>> {
        let minimum = self.minimum_subtotals.get(eligible.currency);
        let lacks_minimum = minimum.is_none() && !self.minimum_subtotals.is_empty();
        let lacks_amount = match &self.reduction {
            Reduction::Percent(_) => false,
            Reduction::Amounts(amounts) => amounts.get(eligible.currency).is_none(),
        };
        Ok(if lacks_minimum || lacks_amount {
            Some(Problem::WrongCurrency)
        } else if lines == 0 {
            Some(Problem::NoEligibleLines)
        } else if let Some(minimum) = minimum
            && eligible.compare(minimum)?.is_lt()
        {
            Some(Problem::BelowMinimum)
        } else {
            None
        })
    }

    /// The discount on eligible lines that add up to `eligible`. It is never more than that.
    pub fn discount_on(&self, eligible: Money) -> Result<Money> {
        let currency = eligible.currency;
        match &self.reduction {
            Reduction::Percent(percent) => percent.of(eligible),
            Reduction::Amounts(amounts) => {
                amounts.get(currency).unwrap_or(Money::zero(currency)).at_most(eligible)
            }
        }
    }
}

/// A percentage from 0 to 100, with up to four decimals.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Percent {
    millionths: u32,
}

impl Percent {
    const DECIMALS: u32 = 4;
    const WHOLE: i64 = 1_000_000;

    /// Checks the percentage in the input's `field`.
    pub fn parse(field: impl fmt::Display, percent: Decimal) -> Result<Self, UserError> {
        let mut exact = percent.normalize();
        if !(Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(&exact) {
            let rule = format!("must be from 0 to 100, not {percent}");
            return Err(UserError::breaks_rule(field, rule));
        }
        if exact.scale() > Self::DECIMALS {
            let rule = format!("must have at most {} decimals", Self::DECIMALS);
            return Err(UserError::breaks_rule(field, rule));
        }
        exact.rescale(Self::DECIMALS);
        Ok(Self { millionths: exact.mantissa() as u32 })
    }

    pub fn decimal(self) -> Decimal {
        Decimal::new(self.millionths.into(), Self::DECIMALS).normalize()
    }

    fn of(self, money: Money) -> Result<Money> {
        money.fraction(self.millionths.into(), Self::WHOLE, Rounding::HalfUp)
    }
}
