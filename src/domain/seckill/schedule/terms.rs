//! What an admin decides about a sale, and the checks of it. No I/O.

use std::collections::HashSet;

use chrono::{DateTime, SecondsFormat, SubsecRound, Utc};
use rust_decimal::Decimal;
use serde::Serialize;

use super::{
    draw::Seed,
    sale::{Head, Item, Sale},
};
use crate::{
    common::{
        error::{
            Result, UserError, UserErrorCode, UserErrors, check_count, check_range, check_text,
        },
        ids::Sku,
        money::Currency,
    },
    domain::{cart::MAX_QUANTITY, catalog::stock::MAX_UNITS},
};

pub const MAX_ITEMS: usize = 50;
const MAX_NAME_CHARS: usize = 255;
const LONGEST_PAYMENT_WINDOW_SECONDS: i32 = 365 * 24 * 60 * 60;

#[derive(Serialize)]
pub struct Terms {
    pub name: Option<String>,
    pub items: Vec<ItemTerms>,
    pub visible_from: Option<DateTime<Utc>>,
    pub early_access_at: Option<DateTime<Utc>>,
    /// Makes the sale a draw.
    pub entries_open_at: Option<DateTime<Utc>>,
    pub starts_at: DateTime<Utc>,
    pub ends_at: DateTime<Utc>,
    pub pass_required: bool,
    pub per_customer_limit: i32,
    /// `None` stands for the shop's own time to pay.
    pub payment_window_seconds: Option<i32>,
}

#[derive(Serialize)]
pub struct ItemTerms {
    pub sku: String,
    #[serde(serialize_with = "as_text")]
    pub price: Decimal,
    pub quantity: i32,
}

fn as_text<S: serde::Serializer>(price: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&price.normalize())
}

impl Terms {
    /// A first-come sale that is open to everybody, for one unit each.
    pub fn new(items: Vec<ItemTerms>, starts_at: DateTime<Utc>, ends_at: DateTime<Utc>) -> Self {
        Self {
            name: None,
            items,
            visible_from: None,
            early_access_at: None,
            entries_open_at: None,
            starts_at,
            ends_at,
            pass_required: false,
            per_customer_limit: 1,
            payment_window_seconds: None,
        }
    }

    pub fn of(sale: &Sale, currency: Currency) -> Self {
        let item = |item: &Item| ItemTerms {
            sku: item.sku.to_string(),
            price: currency.decimal(item.price),
            quantity: item.total,
        };
        Self {
            name: sale.name.clone(),
            items: sale.items.iter().map(item).collect(),
            visible_from: sale.visible_from,
            early_access_at: sale.early_access_at,
            entries_open_at: sale.entries_open_at,
            starts_at: sale.starts_at,
            ends_at: sale.ends_at,
            pass_required: sale.pass_required,
            per_customer_limit: sale.per_customer_limit,
            payment_window_seconds: Some(sale.payment_window_seconds),
        }
    }

    /// Checks the terms, and returns a sale that has them and the rest of `head`. Its items have
    /// sold nothing.
    pub(super) fn apply(
        self,
        head: Head,
        currency: Currency,
        shop_window: i32,
        now: DateTime<Utc>,
    ) -> Result<Sale> {
        let mut errors = UserErrors::default();
        let items = check_items(self.items, currency, &mut errors);
        // Redis compares whole milliseconds.
        let exact = |time: DateTime<Utc>| time.trunc_subsecs(3);
        let head = Head {
            name: self.name,
            visible_from: self.visible_from.map(exact),
            early_access_at: self.early_access_at.map(exact),
            entries_open_at: self.entries_open_at.map(exact),
            starts_at: exact(self.starts_at),
            ends_at: exact(self.ends_at),
            pass_required: self.pass_required,
            per_customer_limit: self.per_customer_limit,
            payment_window_seconds: self.payment_window_seconds.unwrap_or(shop_window),
            seed: self.entries_open_at.map(|_| head.seed.clone().unwrap_or_else(Seed::random)),
            ..head
        };
        if let Some(name) = &head.name {
            errors.check(check_text("name", name, MAX_NAME_CHARS));
        }
        errors.check(check_range("perCustomerLimit", head.per_customer_limit, 1..=MAX_QUANTITY));
        errors.check(check_range(
            "paymentWindowSeconds",
            head.payment_window_seconds,
            1..=LONGEST_PAYMENT_WINDOW_SECONDS,
        ));
        check_times(&head, now, &mut errors);
        errors.finish().map(|()| Sale::new(head, items))
    }

    /// Each term by its name in the API, and as text. It is empty for a term that is not set.
    pub(super) fn describe(&self) -> [(&'static str, String); 10] {
        let time = |at: Option<DateTime<Utc>>| {
            at.map(|at| at.to_rfc3339_opts(SecondsFormat::AutoSi, true)).unwrap_or_default()
        };
        [
            ("name", self.name.clone().unwrap_or_default()),
            ("startsAt", time(Some(self.starts_at))),
            ("endsAt", time(Some(self.ends_at))),
            ("visibleFrom", time(self.visible_from)),
            ("earlyAccessAt", time(self.early_access_at)),
            ("entriesOpenAt", time(self.entries_open_at)),
            ("passRequired", self.pass_required.to_string()),
            ("perCustomerLimit", self.per_customer_limit.to_string()),
            (
                "paymentWindowSeconds",
                self.payment_window_seconds.map(|it| it.to_string()).unwrap_or_default(),
            ),
            ("items", self.list_items()),
        ]
    }

    pub(super) fn list_items(&self) -> String {
        let line =
            |item: &ItemTerms| format!("{} of {} at {}", item.quantity, item.sku, item.price);
        Vec::from_iter(self.items.iter().map(line)).join(", ")
    }
}

fn check_items(wanted: Vec<ItemTerms>, currency: Currency, errors: &mut UserErrors) -> Vec<Item> {
    if wanted.is_empty() {
        errors.push(UserError::invalid("items", "A sale needs at least one item."));
    }
    if errors.check(check_count("items", &wanted, MAX_ITEMS)).is_none() {
        return Vec::new();
    }
    let (mut items, mut seen, mut room) = (Vec::new(), HashSet::new(), MAX_UNITS);
    for (index, ItemTerms { sku, price, quantity }) in wanted.into_iter().enumerate() {
        let field = |name| format!("items.{index}.{name}");
        if !seen.insert(sku.clone()) {
            errors.push(
                UserError::invalid(field("sku"), "This SKU is in the list twice.").for_sku(&sku),
            );
        }
        let price = errors.check(currency.price(field("price"), price));
        if errors.check(check_range(field("quantity"), quantity, 1..=room.max(1))).is_some() {
            room -= quantity;
        }
        let sku =
            errors.check(Sku::parse("sku", &sku).map_err(|_| unavailable(&sku).at(field("sku"))));
        items.extend(sku.zip(price).map(|(sku, price)| Item::new(sku, price, quantity)));
    }
    items
}

fn check_times(sale: &Head, now: DateTime<Utc>, errors: &mut UserErrors) {
    let Head { starts_at, ends_at, visible_from, early_access_at, entries_open_at, .. } = *sale;
    let rules = [
        (
            ends_at > starts_at.max(now),
            "endsAt",
            "endsAt must be after startsAt, and in the future.",
        ),
        (
            early_access_at.is_none_or(|at| at < starts_at),
            "earlyAccessAt",
            "earlyAccessAt must be before startsAt.",
        ),
        (
            early_access_at.is_none() || !sale.is_draw(),
            "earlyAccessAt",
            "A draw has no early access.",
        ),
        (
            entries_open_at.is_none_or(|at| at < starts_at),
            "entriesOpenAt",
            "entriesOpenAt must be before startsAt, which is the time of the draw.",
        ),
        (
            visible_from.is_none_or(|at| at <= sale.opens_at()),
            "visibleFrom",
            "visibleFrom must be no later than the sale opens, to passes and entries too.",
        ),
    ];
    for (_, field, message) in rules.into_iter().filter(|(holds, ..)| !holds) {
        errors.push(UserError::invalid(field, message));
    }
}

pub(super) fn unavailable(sku: &str) -> UserError {
    UserErrorCode::ProductUnavailable.because("No active product has this SKU.").for_sku(sku)
}
