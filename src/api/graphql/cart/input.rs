//! The inputs that name a cart's lines, and the changes that they ask for.

use async_graphql::{ID, InputObject};

use super::ids;
use crate::{
    api::graphql::shared::Attribute,
    common::{
        attribute,
        error::{Result, UserError, UserErrors, check_count},
    },
    domain::cart::{CartChange, LineAddition, LineName, LineUpdate, MAX_LINES},
};

#[derive(InputObject)]
pub struct CartLineInput {
    sku: String,
    #[graphql(default = 1)]
    quantity: i32,
    /// What sets these units apart, such as a print or an engraving. Units with other attributes
    /// get a line of their own. Up to 10, with keys of 64 and values of 500 characters.
    attributes: Option<Vec<Attribute>>,
}

/// New values for one line. Give `id` or `sku`.
#[derive(InputObject)]
pub struct CartLineUpdateInput {
    id: Option<ID>,
    /// Names the SKU's line without attributes, or else its only line.
    sku: Option<String>,
    /// The new quantity. 0 removes the line.
    quantity: Option<i32>,
    selected: Option<bool>,
    /// Replaces the line's attributes, which changes its id. If another line of the SKU has these
    /// attributes, the two are joined.
    attributes: Option<Vec<Attribute>>,
}

pub fn attributes(inputs: Vec<Attribute>) -> Vec<attribute::Attribute> {
    inputs.into_iter().map(Into::into).collect()
}

pub fn additions(lines: Vec<CartLineInput>) -> CartChange {
    let addition = |line: CartLineInput| LineAddition {
        sku: line.sku,
        quantity: line.quantity,
        attributes: attributes(line.attributes.unwrap_or_default()),
    };
    CartChange::Add(lines.into_iter().map(addition).collect())
}

pub fn updates(cart_id: &str, lines: Vec<CartLineUpdateInput>) -> Result<CartChange> {
    check_count("lines", &lines, MAX_LINES)?;
    let mut user_errors = UserErrors::default();
    let lines = lines.into_iter().enumerate();
    let updates =
        lines.filter_map(|(index, line)| user_errors.check(update(cart_id, index, line))).collect();
    user_errors.finish().map(|()| CartChange::Update(updates))
}

fn update(
    cart_id: &str,
    index: usize,
    input: CartLineUpdateInput,
) -> Result<LineUpdate, UserError> {
    let id_field = format_args!("lines.{index}.id");
    let line = match (input.id, input.sku) {
        (Some(id), None) => LineName::Id(ids::line_in(&[cart_id], id_field, &id)?),
        (None, Some(sku)) => LineName::Sku(sku),
        _ => return Err(UserError::invalid(id_field, "Give either id or sku.")),
    };
    let attributes = input.attributes.map(attributes);
    Ok(LineUpdate { line, quantity: input.quantity, selected: input.selected, attributes })
}

pub fn removal(
    cart_id: &str,
    skus: Option<Vec<String>>,
    line_ids: Option<Vec<ID>>,
) -> Result<CartChange> {
    if skus.is_none() && line_ids.is_none() {
        return Err(UserError::invalid("ids", "Give ids or skus.").into());
    }
    let ids = ids::lines_in(&[cart_id], "ids", &line_ids.unwrap_or_default())?;
    Ok(CartChange::Remove { skus: skus.unwrap_or_default(), ids })
}
