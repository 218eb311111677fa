//! What is decided about an attempt, how statistics count it, and how a refusal is put into words.

use serde::Deserialize;

use super::Attempt;
use crate::{
    common::error::{UserError, UserErrorCode},
    domain::seckill::{
        sale::{not_found, unknown_item},
        ticket::{StoredTicket, Ticket, TicketStatus},
    },
};

/// How many people can wait for the items of one sale. A draw's entrants do not count.
pub const LONGEST_WAITLIST: u32 = 100_000;
/// How many tickets a customer can take in one sale, one after another. A draw's entries do not
/// count, because withdrawing one deletes it.
pub const MOST_TICKETS: u32 = 20;

/// What `buy.lua` decides about an attempt to buy or to join the waitlist.
#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Decision {
    /// The units are taken, and the claim is queued for its order.
    Admitted {
        item: i32,
    },
    Waitlisted,
    /// The attempt is a retry of the one that got this ticket. `item_asked` is the item that the
    /// retry names, if the sale has it.
    Repeated {
        ticket: StoredTicket,
        item_asked: Option<i32>,
    },
    /// The buyer already has a ticket. `ticket` is `None` if that is an entry in a draw, or belongs
    /// to another account of the same person.
    AlreadyParticipated {
        ticket: Option<StoredTicket>,
    },
    Refused(Refusal),
}

/// Why an attempt was refused, in the cases that have no existing ticket to show.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Refusal {
    /// The sale is not visible yet. The buyer is told that it does not exist.
    Hidden,
    NotStarted,
    Paused,
    Ended,
    UnknownItem,
    /// The item has no price in the buyer's currency.
    Unpriced,
    /// The sale needs a pass, and the buyer has no valid one.
    NotEligible,
    /// Staff have disqualified an entry of this customer, or of the same person.
    Disqualified,
    LimitExceeded {
        limit: i32,
    },
    InsufficientStock {
        available: i32,
    },
    SoldOut,
    WaitlistFull,
    /// The buyer has given up or lost `MOST_TICKETS` tickets.
    TooManyTickets,
}

/// The label under which statistics count an attempt.
#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Admitted,
    Waitlisted,
    /// An entry in a draw was stored.
    Entered,
    Repeated,
    SoldOut,
    AlreadyParticipated,
    NotStarted,
    Paused,
    Ended,
    NotEligible,
    UnknownItem,
    Unpriced,
    LimitExceeded,
    InsufficientStock,
    WaitlistFull,
    Hidden,
}

impl Decision {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Admitted { .. } => Verdict::Admitted,
            Self::Waitlisted => Verdict::Waitlisted,
            Self::Repeated { .. } => Verdict::Repeated,
            Self::AlreadyParticipated { .. } => Verdict::AlreadyParticipated,
            Self::Refused(refusal) => refusal.verdict(),
        }
    }
}

impl Refusal {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Hidden => Verdict::Hidden,
            Self::NotStarted => Verdict::NotStarted,
            Self::Paused => Verdict::Paused,
            Self::Ended => Verdict::Ended,
            Self::UnknownItem => Verdict::UnknownItem,
            Self::Unpriced => Verdict::Unpriced,
            Self::NotEligible | Self::Disqualified => Verdict::NotEligible,
            Self::LimitExceeded { .. } | Self::TooManyTickets => Verdict::LimitExceeded,
            Self::InsufficientStock { .. } => Verdict::InsufficientStock,
            Self::SoldOut => Verdict::SoldOut,
            Self::WaitlistFull => Verdict::WaitlistFull,
        }
    }

    pub fn user_error(self, attempt: &Attempt) -> UserError {
        match self {
            Self::Hidden => not_found(),
            Self::NotStarted => UserErrorCode::NotStarted.because("The sale has not started."),
            Self::Paused => UserErrorCode::Paused.because("The sale is paused."),
            Self::Ended => UserErrorCode::Ended.because("The sale has ended."),
            Self::UnknownItem => unknown_item(attempt.sku.as_deref()),
            Self::Unpriced => unpriced(attempt),
            Self::NotEligible => attempt.pass.not_eligible(),
            Self::Disqualified => UserErrorCode::NotEligible
                .because("The shop has disqualified you from this sale."),
            Self::LimitExceeded { limit } => UserErrorCode::LimitExceeded
                .because(format!("Each customer may buy at most {limit}."))
                .at("quantity"),
            Self::InsufficientStock { available } => UserErrorCode::InsufficientStock
                .because(format!("Only {available} left."))
                .at("quantity")
                .with_available(available),
            Self::SoldOut => match &attempt.sku {
                Some(sku) => UserErrorCode::SoldOut.because("This item is sold out.").for_sku(sku),
                None => UserErrorCode::SoldOut.because("The sale is sold out."),
            },
            Self::WaitlistFull => UserErrorCode::LimitExceeded
                .because(format!("The waitlist already has {LONGEST_WAITLIST} people.")),
            Self::TooManyTickets => UserErrorCode::LimitExceeded.because(format!(
                "You have given up or lost {MOST_TICKETS} tickets in this sale, and can take no more."
            )),
        }
    }
}

fn unpriced(attempt: &Attempt) -> UserError {
    let code = attempt.claim.currency.map_or("this currency", |currency| currency.code);
    let message = format!("This item has no price in {code}.");
    let error = UserErrorCode::ProductUnavailable.because(message).at("currencyCode");
    match &attempt.sku {
        Some(sku) => error.for_sku(sku),
        None => error,
    }
}

/// The error for a second attempt. If `own_ticket` is `None` or rejected, the first attempt came
/// from another account of the same person.
pub fn already_participated(own_ticket: Option<&Ticket>) -> UserError {
    UserErrorCode::AlreadyParticipated.because(match own_ticket.map(|ticket| ticket.status) {
        Some(TicketStatus::Queued | TicketStatus::Confirmed) => {
            "You have already won in this sale."
        }
        Some(TicketStatus::Waitlisted) => {
            "You are already on a waitlist of this sale. Leave it first."
        }
        Some(TicketStatus::Entered) => {
            "You have already entered this draw. Withdraw first to change your entry."
        }
        Some(TicketStatus::Rejected) | None => {
            "You have already taken part in this sale with another account."
        }
    })
}

/// The error for a customer who asks to leave the waitlist after they were served.
pub fn already_admitted() -> UserError {
    UserErrorCode::InvalidState.because("You were already admitted. Cancel the order instead.")
}
