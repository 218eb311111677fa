//! Reads what payment providers post. An event that is not about money gives `None`.

pub mod standard;
pub mod stripe;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Dispute, IncomingPayment, Money, Refund};
use crate::common::{
    error::{Error, Result},
    money::Currency,
};

pub struct ProviderEvent {
    pub report: ProviderReport,
    /// This is false in the provider's test mode, and `None` if the provider does not say.
    pub is_live: Option<bool>,
}

pub enum ProviderReport {
    Payment(IncomingPayment),
    Charge(Charge),
    Refund(Refund),
    Dispute(Dispute),
}

/// A payment on an account that other systems may use too, so it need not be this shop's.
pub struct Charge {
    pub provider: &'static str,
    pub reference: String,
    /// The id of the payment page on which it was made.
    pub page: Option<String>,
    /// What the provider gives as the order's id, which may be anything.
    pub claimed_order: Option<String>,
    /// This is `None` while the money is still to come.
    pub received: Option<Money>,
}

impl Charge {
    /// The payment that this charge is, once `money` has arrived for it.
    pub fn payment_of(&self, money: Money) -> IncomingPayment {
        IncomingPayment {
            provider: self.provider,
            reference: self.reference.clone(),
            claimed_order: self.claimed_order.clone().unwrap_or_default(),
            money,
        }
    }
}

/// A currency that a provider names. An unknown one is still money, which is recorded as a payment
/// in the wrong currency.
struct ReportedCurrency {
    /// The code, in upper case.
    code: String,
    decimals: u32,
}

impl ReportedCurrency {
    const DECIMALS_IF_UNKNOWN: u32 = 2;

    fn parse(code: &str) -> Result<Self> {
        if !(3..=8).contains(&code.len()) || !code.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            return Err(unreadable("the currency must be a code such as USD"));
        }
        let decimals =
            code.parse().map_or(Self::DECIMALS_IF_UNKNOWN, |known: Currency| known.decimals);
        Ok(Self { code: code.to_ascii_uppercase(), decimals })
    }
}

fn read<T: DeserializeOwned>(data: &Value) -> Result<T> {
    T::deserialize(data).map_err(unreadable)
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::BadRequest(format!("The event cannot be read: {cause}."))
}
