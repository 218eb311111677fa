//! Parses the webhooks of payment providers. A parser returns `None` for an event that is not about
//! a payment, a refund or a dispute.

pub mod standard;
pub mod stripe;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Dispute, IncomingPayment, Money, Refund};
use crate::common::{
    error::{Error, Result},
    money::Currency,
};

/// The provider of a payment that an admin reports.
pub const MANUAL: &str = "manual";
/// The provider of a pretend payment.
pub const SANDBOX: &str = "sandbox";
/// The provider of the payment of an order whose total is zero.
pub const FREE: &str = "free";
pub const WITHOUT_WEBHOOK: [&str; 3] = [MANUAL, SANDBOX, FREE];
/// The provider of a webhook's event that names none.
const UNNAMED: &str = "webhook";

/// Whether a provider's name only says how Rushcart heard of a payment, and not who moved its money.
pub fn is_placeholder(name: &str) -> bool {
    name == UNNAMED || WITHOUT_WEBHOOK.contains(&name)
}

pub struct ProviderEvent {
    pub report: ProviderReport,
    /// Whether the provider says that the event is from its test mode, in which no money moves.
    pub is_test: bool,
}

pub enum ProviderReport {
    /// A payment that is certainly meant for this shop, and so is always recorded.
    Payment(IncomingPayment),
    Charge(Charge),
    Refund(Refund),
    Dispute(Dispute),
}

/// A payment that may not be this shop's, because other systems can share the provider account. It
/// must be matched to an order before it is recorded as a payment.
pub struct Charge {
    pub provider: &'static str,
    pub reference: String,
    /// The id of the payment page on which it was made.
    pub page: Option<String>,
    /// The order id that the provider reports. It is unchecked, so it may be any text.
    pub claimed_order: Option<String>,
    /// The money, or `None` if it has not arrived yet.
    pub received: Option<Money>,
}

impl Charge {
    /// Converts the charge to a payment, once `money` has arrived for it.
    pub fn to_payment(&self, money: Money) -> IncomingPayment {
        IncomingPayment {
            provider: self.provider.into(),
            reference: self.reference.clone(),
            claimed_order: self.claimed_order.clone().unwrap_or_default(),
            money,
        }
    }
}

/// A currency in a provider's event. An unknown code is accepted, so that the money is still
/// recorded, as a payment in the wrong currency.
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
