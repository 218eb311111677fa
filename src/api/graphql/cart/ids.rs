//! The ids of carts and of their lines.
//!
//! A line's id begins with the id of its cart or merge, so that a client's cache never mixes up
//! the lines of two. The rest is the line's `LineId`.

use std::fmt::Display;

use async_graphql::ID;

use crate::{
    common::{
        error::{Result, UserError, UserErrorCode, UserErrors, check_count},
        ids::{CustomerId, LineId},
    },
    domain::cart::MAX_LINES,
};

/// Every guest's cart has the same id, since it must not change when the token is issued.
pub const GUEST_CART: &str = "guest";

pub fn of_cart(customer_id: Option<CustomerId>) -> String {
    customer_id.map_or_else(|| GUEST_CART.into(), |id| id.to_string())
}

pub fn of_line(parent_id: impl Display, line: &LineId) -> ID {
    format!("{parent_id}:{line}").into()
}

/// Returns the text of the `LineId` in the input's `field`, which must name a line of one of these
/// carts or merges.
pub fn line_in(parent_ids: &[&str], field: impl Display, id: &str) -> Result<String, UserError> {
    match id.split_once(':') {
        Some((parent_id, line)) if parent_ids.contains(&parent_id) => Ok(line.to_owned()),
        _ => Err(UserErrorCode::NotFound
            .because("This id does not belong to a line of this cart.")
            .at(field)),
    }
}

/// Does the same as [`line_in`] for a list of ids.
pub fn lines_in(parent_ids: &[&str], field: &str, ids: &[ID]) -> Result<Vec<String>> {
    check_count(field, ids, MAX_LINES)?;
    let mut user_errors = UserErrors::default();
    let lines = Vec::from_iter(ids.iter().enumerate().filter_map(|(index, id)| {
        user_errors.check(line_in(parent_ids, format_args!("{field}.{index}"), id))
    }));
    user_errors.finish().map(|()| lines)
}
