//! The arithmetic of merging two carts and of undoing a merge. It needs no I/O. This file has the
//! rules for lines, and `choices` those for the cart's currency, code and attributes.

pub mod choices;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::{
    common::{
        attribute::{self, Attribute},
        ids::{LineId, Sku},
    },
    domain::cart::{
        Contents, Line, MAX_ATTRIBUTE_BYTES, MAX_LINES, MAX_QUANTITY, next_position, units_of,
    },
    infra::db::text_enum,
};

text_enum! {
    /// What happens to a line that is in both carts.
    pub enum Strategy { Sum, Max, KeepGuest, KeepAccount }
}

/// What a merge does with one guest line. Steps are stored as JSON in the merge's row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub sku: Sku,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    pub name: String,
    /// The units in the guest's cart before the merge.
    pub guest: i32,
    /// The units in the account's cart before the merge.
    pub account: i32,
    /// The units in the account's cart after the merge.
    pub result: i32,
    /// The units that do not fit within a cart's limits, and so stay in the guest's cart.
    pub left: i32,
}

impl Step {
    pub fn line_id(&self) -> LineId {
        LineId::new(&self.sku, &self.attributes)
    }

    pub fn is_about(&self, line: &Line) -> bool {
        line.is_for(&self.sku, &self.attributes)
    }

    /// The units that leave the guest's cart.
    pub fn taken(&self) -> i32 {
        self.guest - self.left
    }
}

pub struct Merged {
    /// The account's lines after the merge.
    pub lines: Vec<Line>,
    /// One step for each guest line.
    pub steps: Vec<Step>,
}

/// Merges the guest's lines into the account's. Stock and `maxPerCustomer` play no part: a line
/// with too many units is kept whole, and checkout refuses it.
pub fn merge(account: &Contents, guest: &[Line], strategy: Strategy) -> Merged {
    let mut lines = account.lines.clone();
    let mut free_bytes = MAX_ATTRIBUTE_BYTES.saturating_sub(account.attribute_bytes());
    let mut steps = Vec::with_capacity(guest.len());
    for guest_line in guest {
        let mut step = Step {
            sku: guest_line.sku.clone(),
            attributes: guest_line.attributes.clone(),
            name: guest_line.name.clone(),
            guest: guest_line.quantity,
            account: 0,
            result: 0,
            left: guest_line.quantity,
        };
        let free_units = free_units(&lines, &guest_line.sku);
        let bytes = attribute::text_bytes(&guest_line.attributes);
        if let Some(line) = lines.iter_mut().find(|line| line.is_like(guest_line)) {
            step.account = line.quantity;
            let wanted = match strategy {
                Strategy::Sum => step.account + step.guest,
                Strategy::Max => step.account.max(step.guest),
                Strategy::KeepGuest => step.guest,
                Strategy::KeepAccount => step.account,
            };
            step.result = wanted.min(step.account + free_units);
            step.left = wanted - step.result;
            line.quantity = step.result;
        } else if lines.len() < MAX_LINES && free_units > 0 && bytes <= free_bytes {
            step.result = step.guest.min(free_units);
            step.left = step.guest - step.result;
            free_bytes -= bytes;
            let position = next_position(&lines);
            lines.push(Line { position, quantity: step.result, ..guest_line.clone() });
        }
        steps.push(step);
    }
    Merged { lines, steps }
}

/// Returns the account's lines after an undo. Each line loses the units that the merge added, or
/// regains those that the merge removed. Changes that the customer has made since the merge are
/// kept.
pub fn undo(account: &[Line], before_merge: &[Line], steps: &[Step]) -> Vec<Line> {
    let mut lines = account.to_vec();
    for step in steps.iter().filter(|step| step.result > step.account) {
        if let Some(line) = lines.iter_mut().find(|line| step.is_about(line)) {
            line.quantity -= step.result - step.account;
        }
    }
    lines.retain(|line| line.quantity > 0);
    give_back(&lines, portions(before_merge, steps, |step| step.account - step.result))
}

/// Returns the lines that have a step, each with the quantity that `units` works out from its step.
/// A line whose quantity comes to 0 or less is left out.
pub fn portions(lines: &[Line], steps: &[Step], units: fn(&Step) -> i32) -> Vec<Line> {
    let portion = |line: &Line| {
        let quantity = units(steps.iter().find(|step| step.is_about(line))?);
        (quantity > 0).then(|| Line { quantity, ..line.clone() })
    };
    lines.iter().filter_map(portion).collect()
}

/// Puts lines back into a cart, up to the most units of a SKU. The result may exceed the limits on
/// lines and on text, which is better than losing a line.
pub fn give_back(cart: &[Line], returned: Vec<Line>) -> Vec<Line> {
    let mut lines = cart.to_vec();
    for back in returned {
        let quantity = back.quantity.min(free_units(&lines, &back.sku));
        match lines.iter_mut().find(|line| line.is_like(&back)) {
            Some(line) => line.quantity += quantity,
            None if quantity > 0 => lines.push(Line { quantity, ..back }),
            None => {}
        }
    }
    lines
}

fn free_units(lines: &[Line], sku: &str) -> i32 {
    (MAX_QUANTITY - units_of(lines, sku)).max(0)
}
