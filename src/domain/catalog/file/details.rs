//! Reads the cells of a row that hold a product's optional fields.
//!
//! In Rushcart's own columns, a blank cell clears its field and a bad one is a fault. Another
//! system's export only fills in what it has: its blank cells clear nothing, and a cell that is of
//! no use here, such as a picture's bare file name, is left out with a note.

use super::{
    cell,
    column::Column,
    fault::BadCell,
    layout::{Draft, FurtherCell},
    prices::{self, Prices},
};
use crate::{
    common::{
        attribute::{Attribute, AttributeLimits},
        error::{UserError, UserErrors},
        link::check_link,
        money::{Amount, Currency},
        spreadsheet::unguard,
    },
    domain::catalog::{
        DetailsEdit, Patch,
        details::{check_group, check_limit},
        options,
    },
};

const UNUSABLE_LINK: &str = "Pictures or links that are not web addresses, and were not loaded";
const UNUSABLE: &str = "Groups, options or compare-at prices that do not fit, and were not loaded";
const OTHER_CURRENCY: &str = "Compare-at prices in another currency, which were not loaded";

#[derive(Clone, Default)]
pub(super) struct Details {
    pub compare_at_price: Patch<Amount>,
    pub edit: DetailsEdit,
}

impl Details {
    /// Reads the fields, and adds the cells that it cannot read to `bad_cells`.
    pub fn read(draft: &mut Draft, prices: &Prices, bad_cells: &mut Vec<BadCell>) -> Self {
        let mut details = Self::default();
        for cell in &draft.further {
            let column = cell.place.column;
            if column == Column::CompareAtPrice && prices.row_currency != prices.shop_currency {
                draft.notes.extend((!cell.text.is_empty()).then_some(OTHER_CURRENCY));
            } else if !cell.place.is_foreign {
                let read = details.read_cell(column, &unguard(&cell.text), prices.shop_currency);
                BadCell::note(column, read, bad_cells);
            } else if let Err(note) = details.read_foreign_cell(cell, prices.shop_currency) {
                draft.notes.push(note);
            }
        }
        details
    }

    /// Fails with the note for the summary.
    fn read_foreign_cell(
        &mut self,
        cell: &FurtherCell,
        currency: Currency,
    ) -> Result<(), &'static str> {
        let column = cell.place.column;
        let text = &*cell.text;
        match column {
            // A reduction that has ended there must end here. Its price is then blank or zero.
            Column::CompareAtPrice if !text.contains(|digit| matches!(digit, '1'..='9')) => {
                self.compare_at_price = Patch::Clear;
                Ok(())
            }
            _ if text.is_empty() => Ok(()),
            Column::ImageUrl | Column::Url => {
                self.read_cell(column, &text.replace(' ', "%20"), currency).or(Err(UNUSABLE_LINK))
            }
            _ => self.read_cell(column, text, currency).or(Err(UNUSABLE)),
        }
    }

    fn read_cell(
        &mut self,
        column: Column,
        text: &str,
        currency: Currency,
    ) -> Result<(), UserError> {
        let link = || check_link(column, text).map(|()| text.to_owned());
        let edit = &mut self.edit;
        match column {
            Column::CompareAtPrice => {
                self.compare_at_price = patch(text, || prices::amount(text, currency))?;
            }
            Column::ImageUrl => edit.image_url = patch(text, link)?,
            Column::Url => edit.url = patch(text, link)?,
            Column::Group => {
                edit.group = patch(text, || check_group(column, text).map(|()| text.to_owned()))?;
            }
            Column::Options => edit.options = patch(text, || read_options(text))?,
            Column::VisibleFrom => edit.visible_from = patch(text, || cell::time(text))?,
            Column::TracksStock => {
                edit.tracks_stock = cell::yes_or_no(text)?.map_or(Patch::Keep, Patch::Set);
            }
            Column::MaxPerCustomer => edit.max_per_customer = patch(text, || read_limit(text))?,
            Column::LimitFrom => edit.limit_from = patch(text, || cell::time(text))?,
            Column::Sku
            | Column::Name
            | Column::Price
            | Column::Stock
            | Column::Active
            | Column::PriceIn(_)
            | Column::Currency => {}
        }
        Ok(())
    }
}

fn patch<T>(
    text: &str,
    read: impl FnOnce() -> Result<T, UserError>,
) -> Result<Patch<T>, UserError> {
    if text.is_empty() { Ok(Patch::Clear) } else { read().map(Patch::Set) }
}

fn read_options(text: &str) -> Result<Vec<Attribute>, UserError> {
    let options = options::from_text(text)?;
    let mut errors = UserErrors::default();
    AttributeLimits::OF_LINE.check("options", &options, &mut errors);
    errors.into_vec().into_iter().next().map_or(Ok(options), Err)
}

fn read_limit(text: &str) -> Result<i32, UserError> {
    let units = cell::whole_number(text)?;
    check_limit(Column::MaxPerCustomer, units).map(|()| units)
}
