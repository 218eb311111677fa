//! A cart at today's prices, with what would stop each line at checkout.

use std::sync::Arc;

use super::{Cart, Carts, Line};
use crate::{
    common::{error::Result, money::Amount},
    domain::catalog::Product,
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
    pub subtotal: Amount,
}

pub struct PricedLine {
    pub line: Line,
    /// The product as it is today, or `None` if it is inactive or deleted.
    pub product: Option<Arc<Product>>,
}

impl PricedLine {
    pub fn name(&self) -> &str {
        self.product.as_ref().map_or(&self.line.name, |product| &product.name)
    }

    pub fn unit_price(&self) -> Amount {
        self.product.as_ref().map_or(self.line.price, |product| product.price)
    }

    pub fn total(&self) -> Result<Amount> {
        self.unit_price().times(self.line.quantity)
    }

    /// The product, unless it is gone or is sold only in seckills.
    fn orderable_product(&self) -> Option<&Product> {
        self.product.as_deref().filter(|product| !product.sale_only)
    }

    pub fn problems(&self) -> Vec<Problem> {
        let Some(product) = self.orderable_product() else {
            return vec![Problem::ProductUnavailable];
        };
        let mut problems = Vec::new();
        if self.line.quantity > product.available {
            problems.push(Problem::InsufficientStock);
        }
        if self.line.price != product.price {
            problems.push(Problem::PriceChanged);
        }
        problems
    }
}

impl Carts {
    pub async fn priced(&self, cart: &Cart) -> Result<PricedCart> {
        let lines = &cart.contents.lines;
        let skus: Vec<_> = lines.iter().map(|line| &*line.sku).collect();
        let mut products = self.catalog.products(skus).await?;
        let priced =
            |line: &Line| PricedLine { product: products.remove(&*line.sku), line: line.clone() };
        let lines: Vec<_> = lines.iter().map(priced).collect();
        let to_order = lines
            .iter()
            .filter(|priced| priced.line.selected && priced.orderable_product().is_some());
        let subtotal = Amount::sum(to_order.map(PricedLine::total))?;
        Ok(PricedCart { lines, subtotal })
    }
}
