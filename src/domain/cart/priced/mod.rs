//! A cart at today's prices, with its discount, and with what would stop it at checkout.
//!
//! [`PricedCart::new`] is the only code that prices a cart. A read gives it what the cache holds,
//! and checkout gives it the rows that it has locked, so the two cannot disagree about the rules.

#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use super::{Cart, Carts, Contents, Line};
use crate::{
    common::{
        clock,
        error::Result,
        money::{Currency, Money},
    },
    domain::{
        catalog::Product,
        discount::{self, CachedCode, CodeOffer, Terms},
    },
    infra::cache::Found,
};

/// What has happened to a line's product since the shopper last changed the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    ProductUnavailable,
    InsufficientStock,
    PriceChanged,
}

pub struct PricedCart {
    pub lines: Vec<PricedLine>,
    /// The sum of the selected lines whose product is still on sale.
    pub subtotal: Money,
    pub discount_code: Option<CodeOnCart>,
    /// The lines' discounts add up to this.
    pub discount: Money,
    /// The subtotal less the discount.
    pub total: Money,
}

pub struct CodeOnCart {
    pub code: String,
    /// This is `None` while the code applies.
    pub problem: Option<discount::Problem>,
}

pub struct PricedLine {
    pub line: Line,
    /// The product as it is today, or `None` if it is inactive or deleted.
    pub product: Option<Arc<Product>>,
    /// The line's share of the cart's discount. Its currency is the cart's.
    pub discount: Money,
    /// The product's price in the cart's currency, if it has one.
    price_today: Option<Money>,
    /// The price when the shopper last changed the line, if that was in the cart's currency.
    price_when_added: Option<Money>,
    /// The units that the stock must cover, which include those of the SKU's other lines.
    units_of_sku: i32,
}

impl PricedCart {
    /// `products` are those that are on sale, and `code` is the cart's.
    pub fn new(
        cart: &Contents,
        default_currency: Currency,
        products: &Found<Product>,
        code: Option<CodeOffer<'_>>,
    ) -> Result<Self> {
        let currency = cart.currency(default_currency);
        let mut lines = Vec::from_iter(cart.lines.iter().map(|line| {
            let product = products.get(&*line.sku);
            PricedLine {
                line: line.clone(),
                product: product.cloned(),
                discount: Money::zero(currency),
                price_today: product.and_then(|product| product.price_in(currency)),
                price_when_added: cart.price_when_added(line).map(|price| price.of(currency)),
                units_of_sku: line.quantity,
            }
        }));
        add_up_units_by_sku(&mut lines);
        let to_order = lines.iter().filter(|priced| priced.is_in_subtotal());
        let subtotal = Money::sum(currency, to_order.map(PricedLine::total))?;

        let mut discount_code = None;
        if let Some(CodeOffer { code, terms }) = code {
            let problem = match terms {
                Ok(terms) => apply_terms(terms, &mut lines, currency)?,
                Err(problem) => Some(problem),
            };
            discount_code = Some(CodeOnCart { code: code.into(), problem });
        }
        let discount = Money::sum(currency, lines.iter().map(|priced| Ok(priced.discount)))?;
        Ok(Self { lines, subtotal, discount_code, discount, total: subtotal.minus(discount)? })
    }
}

/// A selected line must fit the stock together with its SKU's other selected lines, as at checkout.
/// A line that is not selected must fit together with all of them.
fn add_up_units_by_sku(lines: &mut [PricedLine]) {
    #[derive(Clone, Copy, Default)]
    struct Units {
        selected: i32,
        all: i32,
    }
    // Only attributes can tell two lines of one SKU apart.
    if lines.iter().all(|priced| priced.line.attributes.is_empty()) {
        return;
    }
    let mut by_sku = HashMap::<_, Units>::new();
    for PricedLine { line, .. } in &*lines {
        let units = by_sku.entry(line.sku.clone()).or_default();
        units.selected += if line.selected { line.quantity } else { 0 };
        units.all += line.quantity;
    }
    for priced in lines {
        let units = by_sku.get(&priced.line.sku).copied().unwrap_or_default();
        priced.units_of_sku = if priced.line.selected { units.selected } else { units.all };
    }
}

/// Shares the discount among the eligible lines, or returns why there is none.
fn apply_terms(
    terms: &Terms,
    lines: &mut [PricedLine],
    currency: Currency,
) -> Result<Option<discount::Problem>> {
    let mut eligible = Vec::from_iter(
        lines.iter_mut().filter(|priced| priced.is_in_subtotal() && terms.covers(&priced.line.sku)),
    );
    // Equal remainders are served in this order, so moving a line in the cart moves no cent.
    eligible
        .sort_by(|a, b| (&a.line.sku, &a.line.attributes).cmp(&(&b.line.sku, &b.line.attributes)));
    let totals = eligible.iter().map(|priced| priced.total()).collect::<Result<Vec<_>>>()?;
    let subtotal = Money::sum(currency, totals.iter().copied().map(Ok))?;
    if let Some(problem) = terms.problem_with(subtotal, totals.len())? {
        return Ok(Some(problem));
    }
    let shares = terms.discount_on(subtotal)?.shared_in_proportion(&totals)?;
    for (priced, share) in eligible.into_iter().zip(shares) {
        priced.discount = share;
    }
    Ok(None)
}

impl PricedLine {
    pub fn name(&self) -> &str {
        self.product.as_ref().map_or(&self.line.name, |product| &product.name)
    }

    pub fn price_when_added(&self) -> Money {
        self.price_when_added.unwrap_or_else(|| self.unit_price())
    }

    /// Today's price, or else the last that the line had. It is zero if the line has never had one
    /// in the cart's currency.
    pub fn unit_price(&self) -> Money {
        self.price_today.or(self.price_when_added).unwrap_or(Money::zero(self.discount.currency))
    }

    /// The price of all the line's units, before its discount.
    pub fn total(&self) -> Result<Money> {
        self.unit_price().times(self.line.quantity)
    }

    /// The product, unless it is gone, is sold only in seckills, or lacks the cart's currency.
    fn orderable_product(&self) -> Option<&Product> {
        self.product.as_deref().filter(|product| !product.sale_only && self.price_today.is_some())
    }

    fn is_in_subtotal(&self) -> bool {
        self.line.selected && self.orderable_product().is_some()
    }

    /// Why checkout would refuse the line, if it would.
    pub fn obstacle(&self) -> Option<Problem> {
        match self.orderable_product() {
            None => Some(Problem::ProductUnavailable),
            Some(product) if self.units_of_sku > product.available => {
                Some(Problem::InsufficientStock)
            }
            Some(_) => None,
        }
    }

    pub fn can_be_ordered(&self) -> bool {
        self.obstacle().is_none()
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.obstacle());
        if self.orderable_product().is_some() && self.unit_price() != self.price_when_added() {
            problems.push(Problem::PriceChanged);
        }
        problems
    }
}

impl Carts {
    pub async fn priced(&self, cart: &Cart) -> Result<PricedCart> {
        let contents = &*cart.contents;
        let currency = self.catalog.currency;
        let skus: Vec<_> = contents.lines.iter().map(|line| &*line.sku).collect();
        let products = self.catalog.products(skus).await?;
        let Some(code) = &contents.choices.discount_code else {
            return PricedCart::new(contents, currency, &products, None);
        };
        let CachedCode { found, shopper } = self.discounts.cached(code, cart.customer_id).await?;
        let offer = CodeOffer::new(code, found.as_deref(), shopper, clock::now());
        PricedCart::new(contents, currency, &products, Some(offer))
    }
}
