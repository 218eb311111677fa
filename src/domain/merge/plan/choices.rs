//! What a merge and an undo do with a cart's currency, discount code and attributes.

use crate::{
    common::attribute::{self, AttributeLimits},
    domain::cart::{Choices, Contents, Line, MAX_ATTRIBUTE_BYTES, attribute_bytes},
};

/// Returns the choices of `cart` once it has taken in another cart's, and has these lines.
///
/// An empty cart takes the other's currency and code. One with lines keeps its own, and takes a
/// code only if it has none. Either keeps its attributes, and gains those with other keys that fit.
pub fn merge(cart: &Contents, arriving: &Choices, merged_lines: &[Line]) -> Choices {
    let mut merged = cart.choices.clone();
    if cart.lines.is_empty() {
        merged.currency = arriving.currency;
    }
    if arriving.discount_code.is_some() && (cart.lines.is_empty() || merged.discount_code.is_none())
    {
        merged.discount_code.clone_from(&arriving.discount_code);
    }
    let mut free_bytes = MAX_ATTRIBUTE_BYTES.saturating_sub(attribute_bytes(merged_lines, &merged));
    for new in attribute::with_other_keys(&arriving.attributes, &cart.choices.attributes) {
        if merged.attributes.len() < AttributeLimits::OF_ORDER.count
            && new.text_bytes() <= free_bytes
        {
            free_bytes -= new.text_bytes();
            merged.attributes.push(new.clone());
        }
    }
    merged
}

/// Returns the account's choices after an undo. What the merge brought from the guest goes back to
/// what it was, and what the customer has chosen since then stays.
pub fn undo(now: &Choices, before_merge: &Contents, guest: &Choices) -> Choices {
    let before = &before_merge.choices;
    let after_merge = merge(before_merge, guest, &[]);
    let mut undone = now.clone();
    if now.currency == after_merge.currency {
        undone.currency = before.currency;
    }
    if now.discount_code == after_merge.discount_code {
        undone.discount_code.clone_from(&before.discount_code);
    }
    let brought = Vec::from_iter(attribute::with_other_keys(&guest.attributes, &before.attributes));
    undone.attributes.retain(|attribute| !brought.contains(&attribute));
    undone
}
