//! Types that every part of the API uses.

use async_graphql::{Context, Enum, InputObject, SimpleObject};

use super::{answer_size::count_list, scalars::Decimal};
use crate::{
    common::{
        attribute,
        error::{self, Error, Result},
        money::{self, PriceInput},
    },
    infra::db::page::{DEFAULT_SIZE, MAX_SIZE, Page},
};

/// An exact amount of money.
#[derive(SimpleObject)]
pub struct Money {
    pub amount: Decimal,
    /// The ISO 4217 code, such as "USD". `amount` has this currency's number of decimals.
    pub currency_code: String,
}

impl Money {
    /// An amount as a payment provider reported it, which may be in another currency than its
    /// order's.
    pub fn reported(amount: rust_decimal::Decimal, currency: &str) -> Self {
        Self { amount: Decimal(amount), currency_code: currency.into() }
    }
}

impl From<money::Money> for Money {
    fn from(money: money::Money) -> Self {
        Self { amount: Decimal(money.decimal()), currency_code: money.currency.code.into() }
    }
}

/// An amount in one currency.
#[derive(InputObject)]
pub struct MoneyInput {
    amount: Decimal,
    /// The ISO 4217 code, such as "EUR". `amount` may have at most this currency's decimals.
    currency_code: String,
}

impl From<MoneyInput> for PriceInput {
    fn from(MoneyInput { amount, currency_code }: MoneyInput) -> Self {
        Self { amount: amount.0, currency_code }
    }
}

/// The shop's own data on a cart, a line or an order, or one of a product's options.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "AttributeInput")]
pub struct Attribute {
    key: String,
    value: String,
}

impl From<Attribute> for attribute::Attribute {
    fn from(Attribute { key, value }: Attribute) -> Self {
        Self { key, value }
    }
}

impl From<attribute::Attribute> for Attribute {
    fn from(attribute::Attribute { key, value }: attribute::Attribute) -> Self {
        Self { key, value }
    }
}

impl Attribute {
    pub fn list(attributes: &[attribute::Attribute]) -> Vec<Self> {
        attributes.iter().cloned().map(Into::into).collect()
    }

    /// Returns the list of the current field, and adds it to the answer's size.
    pub async fn counted_list(
        ctx: &Context<'_>,
        attributes: &[attribute::Attribute],
    ) -> Result<Vec<Self>> {
        if !attributes.is_empty() {
            count_list(ctx, attributes.len(), attribute::text_bytes(attributes)).await?;
        }
        Ok(Self::list(attributes))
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
    /// The SKU of the line at fault, if the error is about a line. Each such line gets its own
    /// error.
    sku: Option<String>,
    /// The units that are available. Set when `code` is INSUFFICIENT_STOCK.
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
    /// The current status does not allow this mutation.
    InvalidState,
    EmailTaken,
    InvalidCredentials,
    /// The cart or the order is not at `expectedVersion`.
    VersionConflict,
    /// The `idempotencyKey` was used before, with different input.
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
    /// The sale needs a pass, and `pass` is missing or not valid.
    NotEligible,
    /// The cart's discount code has a problem. Resolve it or take the code off, and check out again.
    DiscountNotApplicable,
}

/// What a mutation's payload is built from.
pub struct PayloadParts<T> {
    /// `None` if the mutation was refused and has nothing to return.
    pub value: Option<T>,
    pub user_errors: Vec<UserError>,
}

/// Turns `Error::User` into the payload's `userErrors`. Any other error is passed on, and becomes a
/// GraphQL error.
pub fn catch_user_errors<T>(outcome: Result<T>) -> Result<PayloadParts<T>> {
    match outcome {
        Ok(value) => Ok(PayloadParts { value: Some(value), user_errors: Vec::new() }),
        Err(Error::User(user_errors)) => {
            let user_errors = user_errors.into_iter().map(Into::into).collect();
            Ok(PayloadParts { value: None, user_errors })
        }
        Err(error) => Err(error),
    }
}

/// The result of a call that can return a value and a user error together. For example,
/// `orderMarkPaid` with a wrong amount returns both the order and `AMOUNT_MISMATCH`.
pub struct PartialSuccess<T> {
    pub value: Option<T>,
    pub user_error: Option<error::UserError>,
}

/// Like [`catch_user_errors`], and also adds the error of a [`PartialSuccess`] to `userErrors`.
pub fn catch_user_errors_with_partial_success<T>(
    outcome: Result<PartialSuccess<T>>,
) -> Result<PayloadParts<T>> {
    let PayloadParts { value: success, user_errors } = catch_user_errors(outcome)?;
    Ok(match success {
        Some(PartialSuccess { value, user_error }) => {
            PayloadParts { value, user_errors: user_error.into_iter().map(Into::into).collect() }
        }
        None => PayloadParts { value: None, user_errors },
    })
}

/// Whether a list has more pages, and how to fetch the next one.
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

/// The complexity of a field that queries Postgres or Redis once for each object that it is
/// selected on.
pub fn lookup_cost(fields_cost: usize) -> usize {
    fields_cost.saturating_add(10)
}

/// The complexity of a page: the cost of one item, times the most items that the page can hold.
pub fn page_cost(first: Option<i32>, item_cost: usize) -> usize {
    (first.unwrap_or(DEFAULT_SIZE).clamp(1, MAX_SIZE) as usize).saturating_mul(item_cost)
}
