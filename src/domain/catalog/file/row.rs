//! Checks the cells of one row, and turns them into an edit of a product.

use super::{
    cell,
    column::Column,
    columns::Columns,
    details::Details,
    fault::{BadCell, line_fault},
    layout::Draft,
    prices::{Currencies, Prices},
};
use crate::{
    common::{error::UserError, ids::Sku, spreadsheet},
    domain::catalog::{
        Patch, ProductRow,
        edit::{CheckedEdit, check_name},
    },
};

/// A row without faults. A field is `None` if the file does not give it, and the product then keeps
/// its value.
pub(super) struct Row {
    pub line: u64,
    pub sku: Sku,
    name: Option<String>,
    prices: Prices,
    pub stock: Option<i32>,
    active: Option<bool>,
    /// This is boxed because it is most of a row's size, and a file may have a million rows without.
    details: Option<Box<Details>>,
}

impl Row {
    /// Reads a row, or returns all of its bad cells. The caller reads `sku`, since it must also be
    /// unique in the file.
    pub fn read(
        line: u64,
        sku: Result<Sku, UserError>,
        draft: &mut Draft,
        columns: &Columns,
        currencies: Currencies,
    ) -> Result<Self, Vec<BadCell>> {
        let mut bad_cells = Vec::new();
        let bad = &mut bad_cells;
        let sku = BadCell::note(Column::Sku, sku, bad);
        let name = columns.has(Column::Name).then(|| read_name(&draft.name)).transpose();
        let name = BadCell::note(Column::Name, name, bad).flatten();
        let prices = Prices::read(draft, columns, currencies, bad);
        let stock =
            BadCell::note(Column::Stock, cell::stock(&draft.stock, draft.price), bad).flatten();
        let active =
            if columns.has(Column::Active) { cell::yes_or_no(draft.active) } else { Ok(None) };
        let active = BadCell::note(Column::Active, active, bad).flatten();
        let details =
            (!draft.further.is_empty()).then(|| Box::new(Details::read(draft, &prices, bad)));
        match sku {
            Some(sku) if bad_cells.is_empty() => {
                Ok(Self { line, sku, name, prices, stock, active, details })
            }
            _ => Err(bad_cells),
        }
    }

    /// Whether the product tracks its stock, if the file says.
    pub fn tracks_stock(&self) -> Option<bool> {
        self.details.as_ref()?.edit.tracks_stock.value().copied()
    }

    /// Returns the edit that this row makes, with the `existing` product's name and price where the
    /// file has none. Fails if the product is new and the file lacks either.
    pub fn edit(&self, existing: Option<&ProductRow>) -> Result<CheckedEdit, UserError> {
        let name = self.name.as_ref().or(existing.map(|old| &old.name));
        let price = self.prices.default.or(existing.map(|old| old.price));
        let Prices { shop_currency, row_currency, .. } = self.prices;
        let lacking = match (name, price) {
            (Some(name), Some(price)) => {
                let old_prices = existing.map(|old| &old.other_prices.0);
                let other_prices =
                    self.prices.others_beside(old_prices).map_err(|why| self.fault(&why))?;
                let Details { compare_at_price, edit } =
                    self.details.as_deref().cloned().unwrap_or_default();
                return Ok(CheckedEdit {
                    sku: self.sku.clone(),
                    name: name.clone(),
                    price: price.of(shop_currency),
                    other_prices: Patch::Set(other_prices),
                    compare_at_price,
                    initial_stock: self.stock,
                    active: self.active,
                    sale_only: None,
                    details: edit,
                });
            }
            (_, None) if row_currency != shop_currency => {
                return Err(self.fault(&format!(
                    "is not in the catalog. Its price is in {row_currency}, and a new product \
                     needs one in {shop_currency}, the shop's currency"
                )));
            }
            (Some(_), None) => "price",
            (None, Some(_)) => "name",
            (None, None) => "name or price",
        };
        Err(self.fault(&format!(
            "is not in the catalog, and the file has no column named {lacking} to create it"
        )))
    }

    /// A fault of the whole row. `predicate` goes on from the SKU, as in "is not in the catalog".
    fn fault(&self, predicate: &str) -> UserError {
        line_fault(self.line, format_args!("{:?} {predicate}.", &*self.sku)).for_sku(&self.sku)
    }
}

fn read_name(cell: &str) -> Result<String, UserError> {
    let name = cell::name(&spreadsheet::unguard(cell));
    check_name("name", &name).map(|()| name)
}
