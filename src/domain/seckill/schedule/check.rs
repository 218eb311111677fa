//! Checks an admin's terms, and makes a sale of them. Nothing here does I/O.

use std::collections::HashSet;

use chrono::{DateTime, SubsecRound, Utc};

use super::{
    draw_terms::{self, DrawTerms},
    terms::{ItemTerms, Terms},
};
use crate::{
    common::{
        error::{
            Message, Result, UserError, UserErrorCode, UserErrors, check_count, check_range,
            check_text,
        },
        ids::Sku,
        money::{Currency, PriceList},
    },
    domain::{
        cart::MAX_QUANTITY,
        catalog::stock::MAX_UNITS,
        seckill::sale::{Item, Sale, SaleRow, Seed},
    },
};

pub const MAX_ITEMS: usize = 50;
const MAX_NAME_CHARS: usize = 255;
const LONGEST_PAYMENT_WINDOW_SECONDS: i32 = 365 * 24 * 60 * 60;

impl Terms {
    /// Validates these terms and builds a sale from them. Fields that are not terms are taken from
    /// `row`. The items' counters start at zero.
    pub(super) fn into_sale(
        self,
        row: SaleRow,
        currency: Currency,
        default_payment_window_seconds: i32,
        now: DateTime<Utc>,
    ) -> Result<Sale> {
        let mut errors = UserErrors::default();
        let DrawTerms { entries_close_at, seal_seconds } = DrawTerms::of(&self, &row, &mut errors);
        let items = check_items(self.items, currency, &mut errors);
        // Redis compares whole milliseconds.
        let in_millis = |time: DateTime<Utc>| time.trunc_subsecs(3);
        let is_draw = self.entries_open_at.is_some();
        let row = SaleRow {
            name: self.name,
            visible_from: self.visible_from.map(in_millis),
            early_access_at: self.early_access_at.map(in_millis),
            entries_open_at: self.entries_open_at.map(in_millis),
            entries_close_at,
            seal_seconds,
            starts_at: in_millis(self.starts_at),
            ends_at: in_millis(self.ends_at),
            pass_required: self.pass_required,
            per_customer_limit: self.per_customer_limit,
            payment_window_seconds: self
                .payment_window_seconds
                .unwrap_or(default_payment_window_seconds),
            // A draw keeps its seed through every change, since its commitment is public.
            seed: is_draw.then(|| row.seed.clone().unwrap_or_else(Seed::random)),
            ..row
        };
        if let Some(name) = &row.name {
            errors.check(check_text("name", name, MAX_NAME_CHARS));
        }
        errors.check(check_range("perCustomerLimit", row.per_customer_limit, 1..=MAX_QUANTITY));
        errors.check(check_range(
            "paymentWindowSeconds",
            row.payment_window_seconds,
            1..=LONGEST_PAYMENT_WINDOW_SECONDS,
        ));
        check_times(&row, now, &mut errors);
        errors.finish()?;
        Ok(Sale::new(row, items))
    }
}

fn check_items(wanted: Vec<ItemTerms>, currency: Currency, errors: &mut UserErrors) -> Vec<Item> {
    if wanted.is_empty() {
        errors.push(UserError::invalid("items", "A sale needs at least one item."));
    }
    if errors.check(check_count("items", &wanted, MAX_ITEMS)).is_none() {
        return Vec::new();
    }
    let mut items = Vec::new();
    let mut seen_skus = HashSet::new();
    // The limit is on the units of all items together.
    let mut units_left = MAX_UNITS;
    for (index, ItemTerms { sku, price, prices, quantity }) in wanted.into_iter().enumerate() {
        let field = |name| format!("items.{index}.{name}");
        if !seen_skus.insert(sku.clone()) {
            errors.push(
                UserError::invalid(field("sku"), "This SKU is in the list twice.").for_sku(&sku),
            );
        }
        let price = errors.check(currency.price(field("price"), price));
        let other_prices = PriceList::check(&field("prices"), &prices, Some(currency), errors);
        if errors.check(check_range(field("quantity"), quantity, 1..=units_left.max(1))).is_some() {
            units_left -= quantity;
        }
        let parsed = Sku::parse("sku", &sku).map_err(|_| unavailable(&sku).at(field("sku")));
        if let Some(sku) = errors.check(parsed)
            && let Some(price) = price
        {
            items.push(Item::new(sku, price.of(currency), other_prices, quantity));
        }
    }
    items
}

fn check_times(sale: &SaleRow, now: DateTime<Utc>, errors: &mut UserErrors) {
    if sale.ends_at <= sale.starts_at.max(now) {
        errors.push(must_be_relative_to_start("endsAt", "after", ", and in the future."));
    }
    if sale.early_access_at.is_some_and(|at| at >= sale.starts_at) {
        errors.push(must_be_relative_to_start("earlyAccessAt", "before", "."));
    }
    if sale.early_access_at.is_some() && sale.is_draw() {
        errors.push(UserError::invalid("earlyAccessAt", "A draw has no early access."));
    }
    if sale.entries_open_at.is_some_and(|at| at >= sale.starts_at) {
        let ending = ", which is when the entries are sealed.";
        errors.push(must_be_relative_to_start("entriesOpenAt", "before", ending));
    }
    errors.check(draw_terms::check_close_of_entries(sale));
    if sale.visible_from.is_some_and(|at| at > sale.opens_at()) {
        let opening = match (sale.early_access_at, sale.entries_open_at) {
            (Some(_), _) => "earlyAccessAt",
            (None, Some(_)) => "entriesOpenAt",
            (None, None) => "startsAt",
        };
        let message = Message::argument("visibleFrom")
            .then(" must be no later than ")
            .then_argument(opening)
            .then(", which is when the sale opens.");
        errors.push(UserError::invalid("visibleFrom", message));
    }
}

/// Builds an error such as "earlyAccessAt must be before startsAt."
fn must_be_relative_to_start(
    field: &str,
    before_or_after: &str,
    ending: &'static str,
) -> UserError {
    let message = Message::argument(field)
        .then(format!(" must be {before_or_after} "))
        .then_argument("startsAt")
        .then(ending);
    UserError::invalid(field, message)
}

pub fn check_unended(sale: &Sale, now: DateTime<Utc>) -> Result<(), UserError> {
    if sale.has_ended(now) {
        let message = "A sale that has ended cannot be changed.";
        return Err(UserErrorCode::InvalidState.because(message).at("id"));
    }
    Ok(())
}

pub fn unavailable(sku: &str) -> UserError {
    UserErrorCode::ProductUnavailable.because("No active product has this SKU.").for_sku(sku)
}
