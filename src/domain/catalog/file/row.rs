//! Checks the cells of one row, and turns them into an edit of a product.

use rust_decimal::RoundingStrategy;

use super::{cell, column::Column, columns::Columns, fault::line_fault, layout::Draft};
use crate::{
    common::{
        error::UserError,
        ids::Sku,
        money::{Amount, Currency},
        spreadsheet,
    },
    domain::catalog::{
        DetailsEdit, Patch, ProductRow,
        edit::{CheckedEdit, check_name},
    },
};

const ROUNDED: &str = "Prices that were rounded to the currency's decimals";

/// A row without faults. A field is `None` if the file does not give it, and the product then keeps
/// its value.
pub(super) struct Row {
    pub line: u64,
    pub sku: Sku,
    pub name: Option<String>,
    pub price: Option<Amount>,
    pub currency: Currency,
    pub stock: Option<i32>,
    pub active: Option<bool>,
}

/// A cell that could not be read.
pub(super) struct BadCell {
    pub column: Column,
    pub error: UserError,
}

impl Row {
    /// Reads a row, or returns all of its bad cells. The caller reads `sku`, since it must also be
    /// unique in the file.
    pub fn read(
        line: u64,
        sku: Result<Sku, UserError>,
        draft: &mut Draft,
        columns: &Columns,
        currency: Currency,
    ) -> Result<Self, Vec<BadCell>> {
        let name = columns.has(Column::Name).then(|| read_name(&draft.name)).transpose();
        let price =
            columns.has(Column::Price).then(|| read_price(draft, columns, currency)).transpose();
        let stock = cell::stock(draft.stock, draft.price);
        let active =
            if columns.has(Column::Active) { cell::active(draft.active) } else { Ok(None) };
        match (sku, name, price, stock, active) {
            (Ok(sku), Ok(name), Ok(price), Ok(stock), Ok(active)) => {
                Ok(Self { line, sku, name, price, currency, stock, active })
            }
            (sku, name, price, stock, active) => {
                let bad =
                    |column, error: Option<UserError>| Some(BadCell { column, error: error? });
                let bad_cells = [
                    bad(Column::Sku, sku.err()),
                    bad(Column::Name, name.err()),
                    bad(Column::Price, price.err()),
                    bad(Column::Stock, stock.err()),
                    bad(Column::Active, active.err()),
                ];
                Err(bad_cells.into_iter().flatten().collect())
            }
        }
    }

    /// Returns the edit that this row makes, with the `existing` product's name and price where the
    /// file has none. Fails if the product is new and the file lacks either.
    pub fn edit(&self, existing: Option<&ProductRow>) -> Result<CheckedEdit, UserError> {
        let name = self.name.as_ref().or(existing.map(|old| &old.name));
        let price = self.price.or(existing.map(|old| old.price));
        let lacking = match (name, price) {
            (Some(name), Some(price)) => {
                return Ok(CheckedEdit {
                    sku: self.sku.clone(),
                    name: name.clone(),
                    price: price.of(self.currency),
                    other_prices: Patch::Keep,
                    compare_at_price: Patch::Keep,
                    details: DetailsEdit::default(),
                    initial_stock: self.stock,
                    active: self.active,
                    sale_only: None,
                });
            }
            (Some(_), None) => "price",
            (None, Some(_)) => "name",
            (None, None) => "name or price",
        };
        let message = format!(
            "{:?} is not in the catalog, and the file has no column named {lacking} to create it.",
            &*self.sku
        );
        Err(line_fault(self.line, message).for_sku(&self.sku))
    }
}

fn read_name(cell: &str) -> Result<String, UserError> {
    let name = cell::name(&spreadsheet::unguard(cell));
    check_name("name", &name).map(|()| name)
}

fn read_price(
    draft: &mut Draft,
    columns: &Columns,
    currency: Currency,
) -> Result<Amount, UserError> {
    let mut price = cell::price(draft.price, currency)?;
    let may_round = columns.layout.is_some_and(|layout| layout.rounds_prices);
    if may_round && price.normalize().scale() > currency.decimals {
        price =
            price.round_dp_with_strategy(currency.decimals, RoundingStrategy::MidpointAwayFromZero);
        draft.notes.push(ROUNDED);
    }
    currency.price("price", price)
}
