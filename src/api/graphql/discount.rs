//! Discount codes, as admins save and read them and as a cart shows its own.

use async_graphql::{Context, Enum, InputObject, MaybeUndefined, Object, SimpleObject};

use super::{
    context::{admin, admin_with_key, shop},
    scalars::{DateTime, Decimal},
    shared::{Money, MoneyInput, PayloadParts, UserError, catch_user_errors},
};
use crate::{
    common::{error::Result, money::PriceInput},
    domain::{
        cart::CodeOnCart,
        discount::{self, CodeEdit, Existing, Reduction, TermsEdit},
    },
};

/// A new code needs `percent` or `amounts`, and never has both. An existing code keeps whatever is
/// omitted, and null takes a condition off.
#[derive(InputObject)]
struct DiscountCodeInput {
    /// Up to 64 characters. Case and outer spaces do not matter.
    code: String,
    /// From 0 to 100, with up to 4 decimals. A code of 0 only marks the order.
    percent: Option<Decimal>,
    /// What the code takes off an order, in each currency in which it applies.
    amounts: Option<Vec<MoneyInput>>,
    /// What the eligible lines must add up to. If there are any, the code applies only in these
    /// currencies.
    minimum_subtotals: MaybeUndefined<Vec<MoneyInput>>,
    /// From 1 to 1,000 eligible products. Without this list, all are eligible.
    skus: MaybeUndefined<Vec<String>>,
    starts_at: MaybeUndefined<DateTime>,
    ends_at: MaybeUndefined<DateTime>,
    /// How many unpaid and paid orders may have the code. Lowering it changes no order.
    max_uses: MaybeUndefined<i32>,
    /// The same for one customer. A code with this cap is not for guests.
    max_uses_per_customer: MaybeUndefined<i32>,
    /// False switches the code off. A new code is active.
    active: Option<bool>,
}

impl From<DiscountCodeInput> for CodeEdit {
    fn from(input: DiscountCodeInput) -> Self {
        let prices = |list: Vec<MoneyInput>| Vec::from_iter(list.into_iter().map(PriceInput::from));
        let minimums: Option<Option<_>> = input.minimum_subtotals.map_value(prices).into();
        let terms = TermsEdit {
            percent: input.percent.map(|percent| percent.0),
            amounts: input.amounts.map(prices),
            minimum_subtotals: minimums.map(Option::unwrap_or_default),
            skus: input.skus.into(),
            starts_at: input.starts_at.map_value(|at| at.0).into(),
            ends_at: input.ends_at.map_value(|at| at.0).into(),
            max_uses: input.max_uses.into(),
            max_uses_per_customer: input.max_uses_per_customer.into(),
            active: input.active,
        };
        Self { code: input.code, terms }
    }
}

/// A code that takes a percentage or an amount off a cart.
#[derive(SimpleObject)]
struct DiscountCode {
    /// In upper case.
    code: String,
    /// Null if the code gives `amounts`.
    percent: Option<Decimal>,
    /// Empty if the code gives a `percent`.
    amounts: Vec<Money>,
    minimum_subtotals: Vec<Money>,
    /// The eligible products. Null if all are.
    skus: Option<Vec<String>>,
    starts_at: Option<DateTime>,
    ends_at: Option<DateTime>,
    max_uses: Option<i32>,
    max_uses_per_customer: Option<i32>,
    active: bool,
    /// The uses by unpaid orders.
    held: i32,
    /// The uses by paid orders. A refund gives none back.
    used: i32,
}

impl From<discount::DiscountCode> for DiscountCode {
    fn from(row: discount::DiscountCode) -> Self {
        let terms = row.terms.0;
        let (percent, amounts) = match terms.reduction {
            Reduction::Percent(percent) => (Some(Decimal(percent.decimal())), Vec::new()),
            Reduction::Amounts(amounts) => (None, amounts.iter().map(Money::from).collect()),
        };
        Self {
            code: row.code,
            percent,
            amounts,
            minimum_subtotals: terms.minimum_subtotals.iter().map(Money::from).collect(),
            skus: terms.skus.map(|skus| skus.iter().map(ToString::to_string).collect()),
            starts_at: terms.starts_at.map(DateTime),
            ends_at: terms.ends_at.map(DateTime),
            max_uses: terms.max_uses,
            max_uses_per_customer: terms.max_uses_per_customer,
            active: terms.active,
            held: row.held,
            used: row.used,
        }
    }
}

#[derive(SimpleObject)]
struct DiscountCodesPayload {
    discount_codes: Vec<DiscountCode>,
    user_errors: Vec<UserError>,
}

/// The code that a shopper has put on their cart.
#[derive(SimpleObject)]
pub struct CartDiscountCode {
    code: String,
    /// Null while the code applies. A problem stops a checkout. This may lag behind other shoppers'
    /// orders; `checkout` checks the code's exact uses.
    problem: Option<DiscountProblem>,
}

impl From<&CodeOnCart> for CartDiscountCode {
    fn from(on_cart: &CodeOnCart) -> Self {
        Self { code: on_cart.code.clone(), problem: on_cart.problem.map(Into::into) }
    }
}

/// Why a cart's code gives no discount.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "discount::Problem")]
enum DiscountProblem {
    /// Its time is over, or it has been switched off.
    Ended,
    /// Orders have all of its uses. One comes back if an unpaid order ends.
    UsedUp,
    /// This customer's orders have all the uses that one customer may make.
    AlreadyUsed,
    /// It is capped per customer, and this is a guest's cart.
    SignInRequired,
    /// The eligible selected lines add up to less than its minimum.
    BelowMinimum,
    NoEligibleLines,
    /// Its amounts or its minimums lack the cart's currency.
    WrongCurrency,
}

#[derive(Default)]
pub struct DiscountQuery;

#[Object]
impl DiscountQuery {
    /// Admin only. A code with its exact uses, or null if there is no such code.
    async fn discount_code(&self, ctx: &Context<'_>, code: String) -> Option<Result<DiscountCode>> {
        let found = async {
            admin(ctx)?;
            shop(ctx).discounts.find(&code).await
        };
        Some(found.await.transpose()?.map(DiscountCode::from))
    }
}

#[derive(Default)]
pub struct DiscountMutation;

#[Object]
impl DiscountMutation {
    /// Admin only. Creates or changes up to 1,000 codes, all or none. Their uses so far are kept.
    async fn discount_codes_upsert(
        &self,
        ctx: &Context<'_>,
        codes: Vec<DiscountCodeInput>,
        #[graphql(desc = "For 24 hours, a retry with the same key changes nothing.")]
        idempotency_key: Option<String>,
    ) -> Result<DiscountCodesPayload> {
        let admin = admin_with_key(ctx, idempotency_key)?;
        let edits = codes.into_iter().map(CodeEdit::from).collect();
        let saved = shop(ctx).discounts.save(&admin, edits, Existing::Change).await;
        let PayloadParts { value: rows, user_errors } = catch_user_errors(saved)?;
        let discount_codes = rows.into_iter().flatten().map(DiscountCode::from).collect();
        Ok(DiscountCodesPayload { discount_codes, user_errors })
    }
}
