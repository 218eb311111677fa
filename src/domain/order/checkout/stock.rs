//! The stock for a batch of checkouts. The products are locked once for the whole batch, and each
//! checkout reserves its units from what the earlier checkouts have left.

use std::{collections::HashMap, sync::Arc};

use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors},
        ids::Sku,
        money::{Amount, Currency},
    },
    domain::{
        cart::{Contents, Line},
        catalog::{
            Catalog, ProductRow,
            stock::{self, Move, Moves},
        },
        order::OrderLine,
    },
    infra::db::{Json, Locking, Tx},
};

pub struct LockedStock {
    products: HashMap<Sku, ProductRow>,
    /// The reservations that this batch has made and not yet written.
    held: Moves,
}

impl LockedStock {
    pub async fn lock(tx: &mut Tx, skus: Vec<Sku>, locking: Locking) -> Result<Self> {
        Ok(Self { products: stock::lock_with(tx, skus, locking).await?, held: Moves::default() })
    }

    pub fn has_all_products_of(&self, cart: &Contents) -> bool {
        cart.selected().all(|line| self.products.contains_key(&line.sku))
    }

    /// Returns the cart's selected lines at current prices. Fails with an error for each line that
    /// is unavailable or short of stock. If there is none, fails if the total is not
    /// `expected_total`.
    pub fn price(
        &self,
        cart: &Contents,
        expected_total: Option<Amount>,
        currency: Currency,
    ) -> Result<Vec<OrderLine>> {
        let mut user_errors = UserErrors::default();
        let lines = Vec::from_iter(
            cart.selected().filter_map(|line| user_errors.check(self.price_line(line))),
        );
        user_errors.finish()?;
        let total = Amount::sum(lines.iter().map(OrderLine::total))?;
        if expected_total.is_some_and(|expected| expected != total) {
            let message =
                format!("The total is now {} {}.", currency.decimal(total), currency.code);
            return Err(UserErrorCode::TotalChanged.because(message).at("expectedTotal").into());
        }
        Ok(lines)
    }

    fn price_line(&self, line: &Line) -> Result<OrderLine, UserError> {
        let Line { sku, name, quantity, .. } = line;
        match self.products.get(sku).filter(|product| product.is_on_sale()) {
            None => {
                let message = format!("{name} is no longer on sale.");
                Err(UserErrorCode::ProductUnavailable.because(message).for_sku(sku))
            }
            Some(product) if product.sale_only => {
                Err(stock::seckills_only(&product.name).for_sku(sku))
            }
            Some(product) if product.available() < *quantity => {
                Err(stock::shortage(sku, &product.name, product.available()))
            }
            Some(product) => Ok(OrderLine {
                attributes: Json(line.attributes.clone()),
                ..OrderLine::new(product, *quantity, product.price)
            }),
        }
    }

    /// Reserves, in memory, the units of lines that [`Self::price`] has returned.
    pub fn hold(&mut self, lines: &[OrderLine]) {
        for line in lines {
            self.held.add(Move::Hold, &line.sku, line.quantity);
            if let Some(product) = self.products.get_mut(&line.sku) {
                product.reserved += line.quantity;
            }
        }
    }

    pub async fn write(self, tx: &mut Tx, catalog: &Arc<Catalog>) -> Result<()> {
        catalog.move_stock(tx, self.held).await.map(drop)
    }
}
