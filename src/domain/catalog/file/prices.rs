//! Reads a row's prices: that of the `price` column, and those of columns such as `price_EUR`.

use rust_decimal::RoundingStrategy;

use super::{cell, column::Column, columns::Columns, fault::BadCell, layout::Draft};
use crate::common::{
    error::UserError,
    money::{Amount, Currency, MAX_OTHER_CURRENCIES, PriceList},
};

const ROUNDED: &str = "Prices that were rounded to the currency's decimals";

#[derive(Clone, Copy)]
pub struct Currencies {
    pub shop: Currency,
    /// The currency of the `price` column, if the user has named one.
    pub of_price_column: Option<Currency>,
}

pub(super) struct Prices {
    pub shop_currency: Currency,
    /// The currency that the row's `price` cell is in.
    pub row_currency: Currency,
    /// The price in the shop's currency, if the row has one.
    pub default: Option<Amount>,
    others: Vec<OtherPrice>,
}

struct OtherPrice {
    currency: Currency,
    /// A blank cell says that the product is not sold in this currency.
    amount: Option<Amount>,
}

impl Prices {
    /// Reads the prices, and adds the cells that it cannot read to `bad_cells`.
    pub fn read(
        draft: &mut Draft,
        columns: &Columns,
        currencies: Currencies,
        bad_cells: &mut Vec<BadCell>,
    ) -> Self {
        let shop = currencies.shop;
        let mut prices =
            Self { shop_currency: shop, row_currency: shop, default: None, others: Vec::new() };
        if columns.has(Column::Price) {
            let currency = row_currency(draft, currencies);
            if let Some(currency) = BadCell::note(Column::Currency, currency, bad_cells) {
                prices.row_currency = currency;
                let read = read_price(draft, columns, currency);
                let added = read.and_then(|amount| prices.add(currency, Some(amount)));
                BadCell::note(Column::Price, added, bad_cells);
            }
        }
        for cell in &draft.further {
            if let Column::PriceIn(currency) = cell.place.column {
                let read = (!cell.text.is_empty()).then(|| amount(&cell.text, currency));
                let added = read.transpose().and_then(|amount| prices.add(currency, amount));
                BadCell::note(cell.place.column, added, bad_cells);
            }
        }
        prices
    }

    fn add(&mut self, currency: Currency, amount: Option<Amount>) -> Result<(), UserError> {
        let is_default = currency == self.shop_currency;
        let other = self.others.iter().find(|other| other.currency == currency);
        let known = if is_default { self.default } else { other.and_then(|other| other.amount) };
        match known {
            Some(known) if amount.is_some_and(|amount| amount != known) => {
                let message = format!("The price column says {}.", known.of(currency));
                return Err(UserError::invalid("price", message));
            }
            Some(_) => {}
            None if is_default => self.default = amount,
            None => self.others.push(OtherPrice { currency, amount }),
        }
        Ok(())
    }

    /// Returns a product's prices in other currencies after this row. Those in currencies that the
    /// row says nothing about stay.
    pub fn others_beside(&self, old: Option<&PriceList>) -> Result<PriceList, String> {
        let is_in_row = |currency| self.others.iter().any(|other| other.currency == currency);
        let old = old.into_iter().flat_map(|old| old.iter());
        let kept = old.filter(|price| !is_in_row(price.currency));
        let new = self.others.iter().filter_map(|other| Some(other.amount?.of(other.currency)));
        let list = PriceList::from_iter(kept.chain(new));
        if list.iter().count() > MAX_OTHER_CURRENCIES {
            return Err(format!(
                "would have prices in over {MAX_OTHER_CURRENCIES} other currencies"
            ));
        }
        Ok(list)
    }
}

/// Reads an amount of this currency, which must not have too many decimals.
pub(super) fn amount(cell: &str, currency: Currency) -> Result<Amount, UserError> {
    currency.price("price", cell::price(cell, currency)?)
}

fn row_currency(draft: &Draft, currencies: Currencies) -> Result<Currency, UserError> {
    let usual = currencies.of_price_column.unwrap_or(currencies.shop);
    let code = draft.further(Column::Currency).unwrap_or_default();
    if code.is_empty() || code == usual.symbol() {
        return Ok(usual);
    }
    let currency = Currency::parse("currency", code)?;
    if currencies.of_price_column.is_some() && currency != usual {
        let message = format!("The prices were to be in {usual}, but this one is in {currency}.");
        return Err(UserError::invalid("currency", message));
    }
    Ok(currency)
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
