//! The rows of a sale's form that hold its items. All fifty are in the page, so it needs no script.
//! Rows are numbered from 1.
//!
//! An empty price or number of units means the one above. A stored sale is shown in the same way, so
//! a price that was typed once for several sizes is also corrected once.

use std::ops::RangeInclusive;

use crate::{
    api::admin::{input::Input, prelude::*},
    common::error::{UserError, UserErrors},
    domain::seckill::{ItemTerms, MAX_ITEMS, Terms},
};

/// The first row's fields are `sku`, `price`, `quantity` and `prices`. The next row's are `sku2`
/// and so on.
fn field_name(column: &str, row: usize) -> String {
    if row == 1 { column.into() } else { format!("{column}{row}") }
}

/// Maps an error path such as `items.2.price` to the name of its form field. Any other path is
/// already a field name, and is returned unchanged.
pub fn field_for(path: &str, row_of_each_item: &[usize]) -> String {
    let field_in_row = || {
        let (index, column) = path.strip_prefix("items.")?.split_once('.')?;
        // A fault in one of the prices, such as `prices.1.amount`, belongs to the list's field.
        let column = column.split('.').next()?;
        let row = row_of_each_item.get(index.parse::<usize>().ok()?)?;
        Some(field_name(column, *row))
    };
    field_in_row().unwrap_or_else(|| path.into())
}

/// Builds the fields of `rows`, filled in from `terms`, which is `None` for a new sale.
pub fn fields(input: &Input, terms: Option<&Terms>, rows: RangeInclusive<usize>) -> Vec<Field> {
    rows.flat_map(|row| fields_of_row(input, terms, row)).collect()
}

/// The stored item that a row stands for. In a form that has been sent, it is the one that the row
/// showed, wherever a colleague's edit has moved that since.
fn item_in_row<'a>(input: &Input, terms: Option<&'a Terms>, row: usize) -> Option<&'a ItemTerms> {
    let items = &terms?.items;
    let sku_field = field_name("sku", row);
    if input.raw(&format!("shown.{sku_field}")).is_none() {
        return items.get(row.checked_sub(1)?);
    }
    items.iter().find(|item| item.sku == input.shown(&sku_field))
}

fn fields_of_row(input: &Input, terms: Option<&Terms>, row: usize) -> [Field; 4] {
    let item = item_in_row(input, terms, row);
    let is_required = row == 1 && terms.is_none();
    let text_field = |column: &str, label: &str, value: Option<String>| {
        let label = if row == 1 { label.to_owned() } else { format!("{label} {row}") };
        Field::text(field_name(column, row), &label).value(value.unwrap_or_default())
    };
    let field = |column: &str, label: &str, value: Option<String>| {
        let field = text_field(column, label, value).third();
        if is_required { field } else { field.optional() }
    };
    let price_label = if row == 1 { "Sale price" } else { "Price" };
    let sku_hint = if row == 1 && terms.is_some() { "Clear a SKU to remove its item." } else { "" };
    let explains_empty = row == 2 || (row > 2 && item.is_some());
    let number_hint = if explains_empty { "If empty, as above." } else { "" };
    let prices_hint = match row {
        1 => "Such as 45.00 EUR, 6900 JPY. All currencies share the units.",
        2 => "If this and the price are both empty, as above.",
        _ => "",
    };
    let above = item_in_row(input, terms, row - 1);
    let ShownValues { price, prices, quantity } =
        item.map(|item| ShownValues::of(item, above)).unwrap_or_default();
    [
        field("sku", "SKU", item.map(|item| item.sku.clone())).hint(sku_hint),
        field("price", price_label, price).hint(number_hint),
        field("quantity", "Units", quantity).hint(number_hint),
        text_field("prices", "Other currencies", prices).optional().hint(prices_hint),
    ]
}

/// What a row shows of a stored item. A value is `None` if an empty field stands for it.
#[derive(Default)]
struct ShownValues {
    price: Option<String>,
    prices: Option<String>,
    quantity: Option<String>,
}

impl ShownValues {
    fn of(item: &ItemTerms, above: Option<&ItemTerms>) -> Self {
        let has_same_price = above.is_some_and(|above| above.price == item.price);
        let has_same_prices =
            has_same_price && above.is_some_and(|above| above.prices == item.prices);
        // With both fields empty, the row would also take the other currencies from above.
        let omits_price = has_same_prices || (has_same_price && !item.prices.is_empty());
        let has_same_quantity = above.is_some_and(|above| above.quantity == item.quantity);
        let prices = Vec::from_iter(item.prices.iter().map(ToString::to_string));
        Self {
            price: (!omits_price).then(|| item.price.to_string()),
            prices: (!has_same_prices).then(|| prices.join(", ")),
            quantity: (!has_same_quantity).then(|| item.quantity.to_string()),
        }
    }
}

/// The rows that hold an item, or held one when the form was opened.
pub struct ItemRows(Vec<FormRow>);

struct FormRow {
    number: usize,
    /// The SKU that the row had when the form was opened, or empty text.
    shown_sku: String,
    /// The row as the admin submitted it. If they cleared its SKU, it only passes its values down.
    typed: Option<ItemTerms>,
    /// Whether the admin changed one of this row's own fields.
    is_edited: bool,
    is_sku_changed: bool,
    // These three are also true if the value is copied from one that has changed.
    is_price_changed: bool,
    are_other_prices_changed: bool,
    is_quantity_changed: bool,
}

impl FormRow {
    /// Reads row `number`. An empty price or quantity is copied from the row `above`. The prices in
    /// other currencies are copied only along with the price, since they must match it.
    fn read(input: &Input, number: usize, above: Option<&Self>, errors: &mut UserErrors) -> Self {
        let sku_field = field_name("sku", number);
        let price_field = field_name("price", number);
        let prices_field = field_name("prices", number);
        let quantity_field = field_name("quantity", number);
        let is_empty = |name: &str| input.filled(name).is_none();
        let price_source = above.filter(|_| is_empty(&price_field));
        let prices_source = price_source.filter(|_| is_empty(&prices_field));
        let quantity_source = above.filter(|_| is_empty(&quantity_field));

        let shown_sku = input.shown(&sku_field).to_owned();
        let has_values = above.is_some() || !(is_empty(&price_field) || is_empty(&quantity_field));
        let is_in_use = !is_empty(&sku_field) || (!shown_sku.is_empty() && has_values);
        let typed = is_in_use.then(|| ItemTerms {
            sku: input.text(&sku_field).into(),
            price: match price_source.and_then(|row| row.typed.as_ref()) {
                Some(above) => above.price,
                None => errors.check(input.decimal(&price_field)).unwrap_or_default(),
            },
            prices: match prices_source.and_then(|row| row.typed.as_ref()) {
                Some(above) => above.prices.clone(),
                None => errors.check(input.prices(&prices_field)).unwrap_or_default(),
            },
            quantity: match quantity_source.and_then(|row| row.typed.as_ref()) {
                Some(above) => above.quantity,
                None => errors.check(input.integer(&quantity_field)).unwrap_or_default(),
            },
        });
        let fields = [&sku_field, &price_field, &prices_field, &quantity_field];
        Self {
            number,
            shown_sku,
            typed,
            is_edited: fields.iter().any(|name| input.is_changed(name)),
            is_sku_changed: input.is_changed(&sku_field),
            is_price_changed: input.is_changed(&price_field)
                || price_source.is_some_and(|row| row.is_price_changed),
            are_other_prices_changed: input.is_changed(&prices_field)
                || prices_source.is_some_and(|row| {
                    row.are_other_prices_changed || input.is_changed(&price_field)
                }),
            is_quantity_changed: input.is_changed(&quantity_field)
                || quantity_source.is_some_and(|row| row.is_quantity_changed),
        }
    }

    /// Applies the fields that the admin changed to the `stored` item. If the sale has no such
    /// item, the row is added only if the admin edited it, so that an item which another admin
    /// removed stays removed.
    fn into_item(self, stored: Option<ItemTerms>) -> Option<ItemTerms> {
        let typed = self.typed.filter(|typed| !typed.sku.is_empty())?;
        match stored {
            Some(stored) => Some(ItemTerms {
                sku: typed.sku,
                price: if self.is_price_changed { typed.price } else { stored.price },
                prices: if self.are_other_prices_changed { typed.prices } else { stored.prices },
                quantity: if self.is_quantity_changed { typed.quantity } else { stored.quantity },
            }),
            None => self.is_edited.then_some(typed),
        }
    }
}

impl ItemRows {
    pub fn read(input: &Input, errors: &mut UserErrors) -> Self {
        let mut rows: Vec<FormRow> = Vec::new();
        for number in 1..=MAX_ITEMS {
            let above = rows.iter().rfind(|row| row.typed.is_some());
            let row = FormRow::read(input, number, above, errors);
            if row.typed.is_some() || !row.shown_sku.is_empty() {
                rows.push(row);
            } else if row.is_edited {
                let message = "Enter a SKU, or clear this row.";
                errors.push(UserError::invalid(field_name("sku", number), message));
            }
        }
        Self(rows)
    }

    /// The items whose SKU or prices the admin has changed.
    pub fn repriced(&self) -> impl Iterator<Item = &ItemTerms> {
        let changed = self.0.iter().filter(|row| {
            row.is_sku_changed || row.is_price_changed || row.are_other_prices_changed
        });
        changed.filter_map(|row| row.typed.as_ref()).filter(|item| !item.sku.is_empty())
    }

    /// Applies the admin's changes to `items`, which another admin may have edited since the form
    /// was opened. Returns the row number of each resulting item. Items that the form never showed
    /// go last, and have no row number.
    pub fn apply(self, items: &mut Vec<ItemTerms>) -> Vec<usize> {
        let mut not_in_form = std::mem::take(items);
        let mut row_of_each_item = Vec::new();
        for row in self.0 {
            let number = row.number;
            let position = not_in_form.iter().position(|item| item.sku == row.shown_sku);
            let stored = position.map(|position| not_in_form.remove(position));
            if let Some(item) = row.into_item(stored) {
                items.push(item);
                row_of_each_item.push(number);
            }
        }
        // If the form is submitted twice, the items that it added the first time are already
        // stored. Do not add them again.
        not_in_form.retain(|other| items.iter().all(|item| item.sku != other.sku));
        items.append(&mut not_in_form);
        row_of_each_item
    }
}
