//! A cart in the middle of a change, and the rules for each step of one.

use super::input::{LineAddition, LineName, LineUpdate};
use crate::{
    common::{
        attribute::{self, Attribute},
        clock,
        error::{Result, UserError, UserErrorCode, UserErrors},
        ids::Sku,
        money::{Amount, Currency},
    },
    domain::{
        cart::{
            Choices, Contents, Line, MAX_ATTRIBUTE_BYTES, MAX_LINES, MAX_QUANTITY, attribute_bytes,
            next_position, units_of,
        },
        catalog::{
            Product,
            stock::{seckills_only, shortage},
        },
    },
    infra::cache::Found,
};

pub(super) struct Draft<'a> {
    before: &'a Contents,
    products: &'a Found<Product>,
    pub lines: Vec<Line>,
    pub choices: Choices,
}

/// What an update has done that must be checked once all updates are made.
struct Updated {
    sku: Sku,
    has_more_units: bool,
    has_more_text: bool,
}

impl<'a> Draft<'a> {
    pub fn new(before: &'a Contents, products: &'a Found<Product>) -> Self {
        Self { before, products, lines: before.lines.clone(), choices: before.choices.clone() }
    }

    /// Returns the cart's next version, or `None` if nothing has changed.
    pub fn finish(self) -> Option<Contents> {
        self.before.with(self.lines, self.choices)
    }

    pub fn add_all(&mut self, additions: &[LineAddition]) -> Result<()> {
        let mut user_errors = UserErrors::default();
        for (index, addition) in additions.iter().enumerate() {
            if let Err(error) = self.add(addition) {
                user_errors.push(at_input_line(error, index));
            }
        }
        user_errors.finish()
    }

    /// The limits are checked on the result, so one call can move units from one line to another
    /// whichever it names first.
    pub fn update_all(&mut self, updates: &[LineUpdate]) -> Result<()> {
        let outcomes = Vec::from_iter(updates.iter().map(|wanted| self.update(wanted)));
        let mut user_errors = UserErrors::default();
        for (index, outcome) in outcomes.into_iter().enumerate() {
            let checked = outcome
                .and_then(|updated| updated.map_or(Ok(()), |updated| self.check_update(&updated)));
            user_errors.check(checked.map_err(|error| at_input_line(error, index)));
        }
        user_errors.finish()
    }

    pub fn remove(&mut self, skus: &[String], ids: &[String]) {
        self.lines.retain(|line| {
            let has_sku = skus.iter().any(|sku| **sku == *line.sku);
            !has_sku && (ids.is_empty() || !ids.contains(&line.id().to_string()))
        });
    }

    pub fn set_attributes(&mut self, attributes: &[Attribute]) -> Result<(), UserError> {
        self.choices.attributes = attributes.to_vec();
        self.check_room_for_text(0)
    }

    /// Setting the currency that the cart has already does not reprice it, which would hide a
    /// change of price.
    pub fn set_currency(&mut self, currency: Option<Currency>) {
        if self.choices.currency != currency {
            self.choices.currency = currency;
            (0..self.lines.len()).for_each(|index| self.refresh(index));
        }
    }

    fn add(&mut self, addition: &LineAddition) -> Result<(), UserError> {
        let LineAddition { sku, quantity, attributes } = addition;
        if *quantity < 1 {
            let message = format!("quantity must be 1 or more, not {quantity}.");
            return Err(UserErrorCode::InvalidInput.because(message).for_sku(sku));
        }
        let product = self.orderable_product(sku)?;
        self.check_units(product, quantity.saturating_add(units_of(&self.lines, sku)))?;
        let index = match self.lines.iter().position(|line| line.is_for(sku, attributes)) {
            Some(index) => index,
            None => self.open_line(product, attributes).map_err(|error| error.for_sku(sku))?,
        };
        self.lines[index].quantity += quantity;
        self.lines[index].selected = true;
        self.refresh(index);
        Ok(())
    }

    /// Appends a line that has neither units nor a price yet, and returns its index.
    fn open_line(
        &mut self,
        product: &Product,
        attributes: &[Attribute],
    ) -> Result<usize, UserError> {
        if self.lines.len() >= MAX_LINES {
            let message = format!("A cart holds at most {MAX_LINES} lines.");
            return Err(UserErrorCode::LimitExceeded.because(message).at("sku"));
        }
        if !attributes.is_empty() {
            self.check_room_for_text(attribute::text_bytes(attributes))?;
        }
        self.lines.push(Line {
            sku: product.sku.clone(),
            attributes: attributes.to_vec(),
            name: String::new(),
            price: Amount::ZERO,
            currency: None,
            quantity: 0,
            selected: true,
            position: next_position(&self.lines),
        });
        Ok(self.lines.len() - 1)
    }

    /// Returns `None` if the update leaves nothing to check.
    fn update(&mut self, wanted: &LineUpdate) -> Result<Option<Updated>, UserError> {
        let Some(index) = self.find(&wanted.line)? else {
            return if self.is_repeat(wanted) { Ok(None) } else { Err(absent(&wanted.line)) };
        };
        self.check_join_can_be_repeated(index, wanted)?;
        let line = &mut self.lines[index];
        let quantity = wanted.quantity.unwrap_or(line.quantity);
        if quantity < 0 {
            let message = format!("quantity must be 0 or more, not {quantity}.");
            return Err(UserErrorCode::InvalidInput.because(message).for_sku(&line.sku));
        }
        if quantity == 0 {
            self.lines.remove(index);
            return Ok(None);
        }
        let new_attributes = wanted.attributes.as_deref();
        let updated = Updated {
            sku: line.sku.clone(),
            has_more_units: quantity > line.quantity,
            has_more_text: new_attributes.is_some_and(|new| {
                attribute::text_bytes(new) > attribute::text_bytes(&line.attributes)
            }),
        };
        line.quantity = quantity;
        let index = new_attributes.map_or(index, |new| self.set_line_attributes(index, new));
        if let Some(selected) = wanted.selected {
            self.lines[index].selected = selected;
        }
        self.refresh(index);
        Ok(Some(updated))
    }

    /// After a join, a SKU names the joined line. A repeat of the update would give that the
    /// quantity which was meant for one of its parts, and so lose units.
    fn check_join_can_be_repeated(
        &self,
        index: usize,
        wanted: &LineUpdate,
    ) -> Result<(), UserError> {
        let (LineName::Sku(sku), Some(1..), Some(attributes)) =
            (&wanted.line, wanted.quantity, &wanted.attributes)
        else {
            return Ok(());
        };
        let twin = self.lines.iter().position(|line| line.is_for(sku, attributes));
        if twin.is_none_or(|twin| twin == index) {
            return Ok(());
        }
        let message = "This would join two lines. Name the line by its id, or leave quantity out.";
        Err(UserError::invalid("sku", message).for_sku(sku))
    }

    /// If another line has these attributes already, the line joins it. Returns the index of the
    /// line that has the units afterwards.
    fn set_line_attributes(&mut self, index: usize, attributes: &[Attribute]) -> usize {
        let sku = &self.lines[index].sku;
        match self.lines.iter().position(|line| line.is_for(sku, attributes)) {
            None => {
                self.lines[index].attributes = attributes.to_vec();
                index
            }
            Some(same) if same == index => index,
            Some(other) => {
                let joining = self.lines.remove(index);
                let other = if other > index { other - 1 } else { other };
                let joined = &mut self.lines[other];
                joined.quantity = joined.quantity.saturating_add(joining.quantity);
                joined.selected |= joining.selected;
                other
            }
        }
    }

    fn find(&self, name: &LineName) -> Result<Option<usize>, UserError> {
        let sku = match name {
            LineName::Id(id) => return Ok(self.lines.iter().position(|line| line.has_id(id))),
            LineName::Sku(sku) => sku.as_str(),
        };
        if let Some(plain) = self.lines.iter().position(|line| line.is_for(sku, &[])) {
            return Ok(Some(plain));
        }
        let mut of_sku = (0..self.lines.len()).filter(|index| *self.lines[*index].sku == *sku);
        let first = of_sku.next();
        if of_sku.next().is_some() {
            let message = "The cart has several lines with this SKU. Name one by its id.";
            return Err(UserError::invalid("sku", message).for_sku(sku));
        }
        Ok(first)
    }

    /// Whether the cart is as this update would have left it. An update that removes a line, or
    /// that gives it other attributes and so another id, must succeed when it is repeated.
    fn is_repeat(&self, wanted: &LineUpdate) -> bool {
        let is_result = |line: &Line| {
            let Some(attributes) = &wanted.attributes else { return false };
            wanted.line.skus().any(|sku| line.is_for(sku, attributes))
                && wanted.quantity.is_none_or(|quantity| (1..=line.quantity).contains(&quantity))
        };
        wanted.quantity == Some(0) || self.lines.iter().any(is_result)
    }

    /// Lowering a quantity is always allowed, even for a product that is no longer on sale.
    fn check_update(&self, updated: &Updated) -> Result<(), UserError> {
        let Updated { sku, has_more_units, has_more_text } = updated;
        let units = units_of(&self.lines, sku);
        if *has_more_units && units > units_of(&self.before.lines, sku) {
            self.check_units(self.orderable_product(sku)?, units)?;
        }
        if *has_more_text {
            self.check_room_for_text(0).map_err(|error| error.for_sku(sku))?;
        }
        Ok(())
    }

    /// Gives a line its product's present name and price, as far as the product still has them.
    fn refresh(&mut self, index: usize) {
        let Some(product) = self.products.get(&*self.lines[index].sku) else { return };
        let price = self.price_of(product);
        let line = &mut self.lines[index];
        line.name.clone_from(&product.name);
        if let Some(price) = price {
            line.price = price;
            line.currency = self.choices.currency;
        }
    }

    fn price_of(&self, product: &Product) -> Option<Amount> {
        let price = product.price_in(self.choices.currency.unwrap_or(product.currency))?;
        Some(price.amount)
    }

    fn orderable_product(&self, sku: &str) -> Result<&'a Product, UserError> {
        let unavailable =
            |why: String| UserErrorCode::ProductUnavailable.because(why).at("sku").for_sku(sku);
        let products: &'a Found<Product> = self.products;
        let product =
            products.get(sku).ok_or_else(|| unavailable("This product is not on sale.".into()))?;
        if product.sale_only {
            return Err(seckills_only(&product.name).at("sku").for_sku(sku));
        }
        if let Some(currency) = self.choices.currency.filter(|_| self.price_of(product).is_none()) {
            return Err(unavailable(format!("{} is not sold in {currency}.", product.name)));
        }
        Ok(product)
    }

    /// Checks that the cart may hold this many units of the product, over all of its lines.
    fn check_units(&self, product: &Product, units: i32) -> Result<(), UserError> {
        // If the stock is lower still than a limit, the shopper must hear of the stock.
        self.check_limits(product, units.min(product.available))?;
        if units > MAX_QUANTITY {
            let message = format!("A cart holds at most {MAX_QUANTITY} units of one product.");
            return Err(UserErrorCode::LimitExceeded.because(message).for_sku(&product.sku));
        }
        if units > product.available {
            return Err(shortage(&product.sku, &product.name, product.available));
        }
        Ok(())
    }

    /// Checks the `maxPerCustomer` of the product and of the others of its group in this cart.
    /// Earlier orders are left to checkout.
    fn check_limits(&self, product: &Product, units: i32) -> Result<(), UserError> {
        let now = clock::now();
        let mut limits = Vec::from_iter(product.limit(now));
        if limits.is_empty() && product.group.is_none() {
            return Ok(());
        }
        let mut wanted = vec![product.units(units)];
        for line in self.lines.iter().filter(|line| line.sku != product.sku) {
            if let Some(other) = self.products.get(&*line.sku)
                && other.group.is_some()
                && other.group == product.group
            {
                wanted.push(other.units(line.quantity));
                limits.extend(other.limit(now));
            }
        }
        limits.iter().try_for_each(|limit| limit.check(&wanted, &[]))
    }

    /// An undo can leave a cart with too much text, and such a cart may still shrink.
    fn check_room_for_text(&self, more_bytes: usize) -> Result<(), UserError> {
        let bytes = attribute_bytes(&self.lines, &self.choices) + more_bytes;
        if bytes <= MAX_ATTRIBUTE_BYTES.max(self.before.attribute_bytes()) {
            return Ok(());
        }
        let message = format!(
            "A cart's attributes hold at most {MAX_ATTRIBUTE_BYTES} bytes of text in all, not {bytes}."
        );
        Err(UserErrorCode::LimitExceeded.because(message).at("attributes"))
    }
}

fn absent(name: &LineName) -> UserError {
    let not_found = |message| UserErrorCode::NotFound.because(message);
    match name {
        LineName::Id(_) => not_found("The cart has no line with this id.").at("id"),
        LineName::Sku(sku) => {
            not_found("The cart has no line with this SKU.").at("sku").for_sku(sku)
        }
    }
}

/// Points an error at one line of the input. An error that names no field is about the quantity.
fn at_input_line(error: UserError, index: usize) -> UserError {
    let field = format!("lines.{index}.{}", error.field.as_deref().unwrap_or("quantity"));
    error.at(field)
}
