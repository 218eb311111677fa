//! Types that every part of the API uses.

use async_graphql::{Context, Enum, SimpleObject};

use super::{context::shop, scalars::Decimal};
use crate::{
    common::{
        error::{self, Error, Result},
        money::Amount,
    },
    infra::db::page::{DEFAULT_SIZE, MAX_SIZE, Page},
};

/// An exact amount of money.
#[derive(SimpleObject)]
pub struct Money {
    pub amount: Decimal,
    /// ISO 4217. The amount has this currency's number of decimals.
    pub currency_code: String,
}

impl Money {
    pub fn new(ctx: &Context<'_>, amount: Amount) -> Self {
        let currency = shop(ctx).currency;
        Self { amount: Decimal(currency.decimal(amount)), currency_code: currency.code.into() }
    }

    /// An amount as a payment provider reported it, which may be in another currency than the shop's.
    pub fn reported(amount: rust_decimal::Decimal, currency: &str) -> Self {
        Self { amount: Decimal(amount), currency_code: currency.into() }
    }
}

/// A refusal that the shopper or the operator can act on. Everything else is a GraphQL error whose
/// extensions.code is BAD_REQUEST, UNAUTHENTICATED, FORBIDDEN, NOT_FOUND, RATE_LIMITED, UNAVAILABLE
/// or INTERNAL.
#[derive(SimpleObject)]
pub struct UserError {
    code: UserErrorCode,
    /// Path to the argument at fault, such as ["lines", "0", "quantity"].
    field: Option<Vec<String>>,
    message: String,
    /// Set when one line is at fault; each such line gets its own error.
    sku: Option<String>,
    /// Set with INSUFFICIENT_STOCK.
    available_quantity: Option<i32>,
}

impl From<error::UserError> for UserError {
    fn from(user_error: error::UserError) -> Self {
        Self {
            code: user_error.code.into(),
            field: user_error.field.map(|path| path.split('.').map(String::from).collect()),
            message: user_error.message.to_string(),
            sku: user_error.sku,
            available_quantity: user_error.available,
        }
    }
}

/// Why a mutation was refused. More codes may be added.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "crate::common::error::UserErrorCode")]
enum UserErrorCode {
    InvalidInput,
    NotFound,
    /// The step is not possible from the present status.
    InvalidState,
    EmailTaken,
    InvalidCredentials,
    /// The cart or the order is not at `expectedVersion`.
    VersionConflict,
    /// The key was used before, with other input.
    IdempotencyKeyReused,
    LimitExceeded,
    ProductUnavailable,
    InsufficientStock,
    CartEmpty,
    /// The total is not `expectedTotal`.
    TotalChanged,
    /// A payment was recorded, but is not the order's total.
    AmountMismatch,
    NotStarted,
    Paused,
    Ended,
    AlreadyParticipated,
    SoldOut,
    /// The sale needs a pass, and this one is missing or not valid.
    NotEligible,
}

/// Splits a mutation's result into its value and its `userErrors`. Any other error stays an error.
pub fn split<T>(outcome: Result<T>) -> Result<(Option<T>, Vec<UserError>)> {
    match outcome {
        Ok(value) => Ok((Some(value), Vec::new())),
        Err(Error::User(user_errors)) => {
            Ok((None, user_errors.into_iter().map(Into::into).collect()))
        }
        Err(error) => Err(error),
    }
}

/// Does what [`split`] does, for a call that can give a value and a refusal together.
pub fn split_both<T>(
    outcome: Result<(Option<T>, Option<error::UserError>)>,
) -> Result<(Option<T>, Vec<UserError>)> {
    let (both, mut errors) = split(outcome)?;
    let (value, user_error) = both.unwrap_or_default();
    errors.extend(user_error.map(Into::into));
    Ok((value, errors))
}

/// Where a page stands in its list.
#[derive(SimpleObject)]
pub struct PageInfo {
    has_next_page: bool,
    /// Pass as `after` to get the next page.
    end_cursor: Option<String>,
}

/// Declares `$name`, the type of one page of a list. Its nodes are the GraphQL type `$node`, which
/// wraps an `$item` of the domain.
macro_rules! connection {
    ($name:ident, $node:ident, $item:ty) => {
        /// One page of a list.
        #[derive(async_graphql::SimpleObject)]
        pub struct $name {
            nodes: Vec<$node>,
            page_info: $crate::api::graphql::shared::PageInfo,
        }

        impl From<$crate::infra::db::page::Page<$item>> for $name {
            fn from(page: $crate::infra::db::page::Page<$item>) -> Self {
                Self {
                    page_info: (&page).into(),
                    nodes: page.items.into_iter().map(|item| $node(item.into())).collect(),
                }
            }
        }
    };
}
pub(super) use connection;

impl<T> From<&Page<T>> for PageInfo {
    fn from(page: &Page<T>) -> Self {
        Self { has_next_page: page.has_next, end_cursor: page.end_cursor.clone() }
    }
}

/// The complexity of a field that asks a server once for each object that it is selected on.
pub fn lookup_cost(fields_cost: usize) -> usize {
    fields_cost.saturating_add(10)
}

/// A page costs as much as all the items that it may hold.
pub fn page_cost(first: Option<i32>, item_cost: usize) -> usize {
    (first.unwrap_or(DEFAULT_SIZE).clamp(1, MAX_SIZE) as usize).saturating_mul(item_cost)
}
