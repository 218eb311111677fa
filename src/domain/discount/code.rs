//! A discount code with its uses so far, and whether a shopper may make one more.

use std::fmt::Display;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::terms::{Problem, Terms};
use crate::{
    common::error::{UserError, check_text},
    infra::db::{Json, prelude::*, schema::discount_codes},
};

const MAX_CODE_CHARS: usize = 64;

/// Returns a code in the form in which it is stored and compared: in upper case, without outer
/// spaces, and with each accented letter in one piece.
pub fn normal_code(field: impl Display, text: &str) -> Result<String, UserError> {
    let code = text.trim().to_uppercase();
    let code = if code.is_ascii() { code } else { code.nfc().collect() };
    check_text(field, &code, MAX_CODE_CHARS)?;
    Ok(code)
}

#[derive(Debug, Clone, Serialize, Deserialize, Queryable, QueryableByName, Selectable)]
#[diesel(table_name = discount_codes)]
pub struct DiscountCode {
    pub code: String,
    pub terms: Json<Terms>,
    /// The name of the uploaded list that the code came in.
    pub list: Option<String>,
    /// The uses by unpaid orders.
    pub held: i32,
    /// The uses by paid orders, refunded or not.
    pub used: i32,
    /// This grows with every change, and keeps an older cache entry from replacing a newer one.
    pub version: i64,
}

/// Whoever wants to use a code.
#[derive(Clone, Copy)]
pub enum Shopper {
    Guest,
    /// `uses` counts their unpaid and paid orders with the code.
    Customer {
        uses: i64,
    },
}

/// The code on a cart, as far as it can be judged without the cart's lines.
pub struct CodeOffer<'a> {
    pub code: &'a str,
    /// What the code gives, or why this shopper cannot use it now.
    pub terms: Result<&'a Terms, Problem>,
}

impl<'a> CodeOffer<'a> {
    /// `found` is the code's row, which only a restored backup can lack.
    pub fn new(
        code: &'a str,
        found: Option<&'a DiscountCode>,
        shopper: Shopper,
        now: DateTime<Utc>,
    ) -> Self {
        let terms = match found {
            Some(found) if found.terms.is_public(now) && !found.terms.has_ended(now) => {
                found.check_caps(shopper).map(|()| &*found.terms)
            }
            _ => Err(Problem::Ended),
        };
        Self { code, terms }
    }
}

impl DiscountCode {
    pub fn is_used_up(&self) -> bool {
        self.terms.max_uses.is_some_and(|most| self.held + self.used >= most)
    }

    pub(super) fn is_capped_per_customer(&self) -> bool {
        self.terms.max_uses_per_customer.is_some()
    }

    /// Checks that one more use by this shopper would pass neither of the code's caps.
    pub(super) fn check_caps(&self, shopper: Shopper) -> Result<(), Problem> {
        if self.is_used_up() {
            return Err(Problem::UsedUp);
        }
        match (self.terms.max_uses_per_customer, shopper) {
            (Some(_), Shopper::Guest) => Err(Problem::SignInRequired),
            (Some(most), Shopper::Customer { uses }) if uses >= i64::from(most) => {
                Err(Problem::AlreadyUsed)
            }
            _ => Ok(()),
        }
    }
}
