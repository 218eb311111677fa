//! User errors, which a shopper or an admin can act on, and the checks that most inputs share.

use std::{fmt::Display, ops::RangeInclusive};

use super::{Error, Message, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum UserErrorCode {
    InvalidInput,
    NotFound,
    InvalidState,
    EmailTaken,
    InvalidCredentials,
    VersionConflict,
    IdempotencyKeyReused,
    LimitExceeded,
    ProductUnavailable,
    InsufficientStock,
    CartEmpty,
    TotalChanged,
    AmountMismatch,
    NotStarted,
    Paused,
    Ended,
    AlreadyParticipated,
    SoldOut,
    NotEligible,
    DiscountNotApplicable,
}

impl UserErrorCode {
    pub fn because(self, message: impl Into<Message>) -> UserError {
        UserError { code: self, message: message.into(), field: None, sku: None, available: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserError {
    pub code: UserErrorCode,
    pub message: Message,
    /// The argument at fault, as a dotted path such as `lines.0.quantity`.
    pub field: Option<String>,
    pub sku: Option<String>,
    /// How many units the caller could have had, if they asked for too many.
    pub available: Option<i32>,
}

impl UserError {
    pub fn invalid(field: impl Display, message: impl Into<Message>) -> Self {
        UserErrorCode::InvalidInput.because(message).at(field)
    }

    /// Refuses an argument that breaks a `rule`, which is worded as in "must not be blank".
    pub fn breaks_rule(field: impl Display, rule: impl Display) -> Self {
        let field = field.to_string();
        let message = Message::argument(name_of(&field)).then(format!(" {rule}."));
        Self::invalid(field, message)
    }

    pub fn at(self, field: impl Display) -> Self {
        Self { field: Some(field.to_string()), ..self }
    }

    pub fn for_sku(self, sku: impl Display) -> Self {
        Self { sku: Some(sku.to_string()), ..self }
    }

    pub fn with_available(self, available: i32) -> Self {
        Self { available: Some(available), ..self }
    }
}

impl From<UserError> for Error {
    fn from(error: UserError) -> Self {
        Self::User(vec![error])
    }
}

/// Gathers every fault of an input, so that the caller can fix them all at once.
#[derive(Default)]
pub struct UserErrors(Vec<UserError>);

impl UserErrors {
    pub fn push(&mut self, error: UserError) {
        self.0.push(error);
    }

    /// Returns the checked value, or notes the error and returns `None`.
    pub fn check<T>(&mut self, result: Result<T, UserError>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn into_vec(self) -> Vec<UserError> {
        self.0
    }

    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(Error::User(self.0)) }
    }
}

/// Returns the last name in a dotted path, such as `quantity` for `lines.0.quantity`.
fn name_of(field: &str) -> &str {
    field.rsplit('.').find(|part| part.parse::<usize>().is_err()).unwrap_or(field)
}

/// Checks that `text` is one line, is not blank, and is not too long.
pub fn check_text(field: impl Display, text: &str, max_chars: usize) -> Result<(), UserError> {
    let rule = if text.trim().is_empty() {
        "must not be blank".to_owned()
    } else if text.chars().count() > max_chars {
        format!("must have at most {max_chars} characters")
    } else if text.contains(char::is_control) {
        "must not contain line breaks or other control characters".to_owned()
    } else {
        return Ok(());
    };
    Err(UserError::breaks_rule(field, rule))
}

pub fn check_range(
    field: impl Display,
    value: i32,
    range: RangeInclusive<i32>,
) -> Result<(), UserError> {
    if range.contains(&value) {
        return Ok(());
    }
    let rule = format!("must be from {} to {}, not {value}", range.start(), range.end());
    Err(UserError::breaks_rule(field, rule))
}

pub fn check_count<T>(field: &str, items: &[T], max: usize) -> Result<(), UserError> {
    if items.len() <= max {
        return Ok(());
    }
    let message = Message::argument(name_of(field))
        .then(format!(" takes at most {max} items, not {}.", items.len()));
    Err(UserErrorCode::LimitExceeded.because(message).at(field))
}
