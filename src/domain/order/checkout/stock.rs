//! The stock for a batch of checkouts. The products are locked once for the whole batch, and each
//! checkout reserves its units from what the earlier checkouts have left.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::input::Expected;
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors},
        ids::Sku,
        money::Currency,
    },
    domain::{
        cart::{CodeOnCart, Contents, PricedCart, PricedLine, Problem},
        catalog::{
            Catalog, Product, ProductRow,
            stock::{self, Move, Moves},
        },
        discount::CodeOffer,
        order::OrderLine,
    },
    infra::{
        cache::Found,
        db::{Json, Locking, Tx},
    },
};

pub struct LockedStock {
    rows: HashMap<Sku, ProductRow>,
    /// Those of `rows` that shoppers can see, with the units that the checkouts so far have left.
    products: Found<Product>,
    /// The reservations that this batch has made and not yet written.
    held: Moves,
}

impl LockedStock {
    pub async fn lock(tx: &mut Tx, skus: Vec<Sku>, locking: Locking) -> Result<Self> {
        let rows = stock::lock_with(tx, skus, locking).await?;
        let shown = rows.values().filter(|row| row.is_on_sale());
        let products = shown.map(|row| (row.sku.to_string(), Arc::new(row.product()))).collect();
        Ok(Self { rows, products, held: Moves::default() })
    }

    pub fn rows(&self) -> &HashMap<Sku, ProductRow> {
        &self.rows
    }

    pub fn has_all_products_of(&self, cart: &Contents) -> bool {
        cart.selected().all(|line| self.rows.contains_key(&line.sku))
    }

    /// Returns the cart's selected lines at current prices. Fails with an error for each product
    /// that is unavailable or short of stock. If there is none, fails if the cart's code does not
    /// apply, and then if the total is not the one expected.
    pub fn price(
        &self,
        cart: &Contents,
        default_currency: Currency,
        code: Option<CodeOffer<'_>>,
        expected: Expected,
    ) -> Result<Vec<OrderLine>> {
        let mut priced = PricedCart::new(cart, default_currency, &self.products, code)?;
        priced.lines.retain(|priced| priced.line.selected);
        let mut user_errors = UserErrors::default();
        let mut refused_skus = HashSet::new();
        for line in priced.lines.iter().filter(|line| !line.can_be_ordered()) {
            if refused_skus.insert(&line.line.sku) {
                user_errors.push(refusal_of(line, priced.total.currency));
            }
        }
        user_errors.finish()?;
        if let Some(CodeOnCart { code, problem: Some(problem) }) = &priced.discount_code {
            let message = format!("The code {code} {}.", problem.in_words());
            return Err(UserErrorCode::DiscountNotApplicable.because(message).into());
        }
        expected.check(priced.total)?;
        Ok(priced.lines.into_iter().filter_map(|line| self.order_line(line)).collect())
    }

    /// Every line that can be ordered has a row.
    fn order_line(&self, priced: PricedLine) -> Option<OrderLine> {
        let product = self.rows.get(&priced.line.sku)?;
        let plain = OrderLine::new(product, priced.line.quantity, priced.unit_price().amount);
        let attributes = Json(priced.line.attributes);
        Some(OrderLine { attributes, discount: priced.discount.amount, ..plain })
    }

    /// Reserves, in memory, the units of lines that [`Self::price`] has returned.
    pub fn hold(&mut self, lines: &[OrderLine]) {
        for line in lines.iter().filter(|line| line.holds_stock) {
            self.held.add(Move::Hold, &line.sku, line.quantity);
            if let Some(product) = self.products.get_mut(&*line.sku) {
                Arc::make_mut(product).available -= line.quantity;
            }
        }
    }

    pub fn write(self, tx: &mut Tx, catalog: &Arc<Catalog>) {
        catalog.move_stock(tx, self.held);
    }
}

/// Says why a line cannot be ordered.
fn refusal_of(priced: &PricedLine, currency: Currency) -> UserError {
    let sku = &priced.line.sku;
    let name = priced.name();
    let unavailable = |message: String| UserErrorCode::ProductUnavailable.because(message);
    let refusal = match &priced.product {
        None => unavailable(format!("{name} is no longer on sale.")),
        Some(product) if priced.obstacle() == Some(Problem::InsufficientStock) => {
            stock::shortage(sku, name, product.available)
        }
        Some(product) if product.sale_only => stock::seckills_only(name),
        Some(_) => unavailable(format!("{name} is not sold in {currency}.")),
    };
    refusal.for_sku(sku)
}
