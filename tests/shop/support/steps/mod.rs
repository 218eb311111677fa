//! The GraphQL calls that many tests share, as methods of [`Client`](super::Client).
//!
//! A step that is named after a mutation returns its payload, refused or not. Follow it with
//! `.accepted()` or `.user_error_codes()`. The steps that set a scene (`create_…`, `fill_cart`,
//! `place_order`, `buy` and `win`) assert success and return what they made.
//!
//! Each constant is the selection that the steps use for its type.

mod accounts;
mod by_id;
mod carts;
mod catalog;
mod orders;
mod seckills;

pub use by_id::USER_ERRORS;
pub use carts::{CART, MERGE};
pub use orders::ORDER;
pub use seckills::TICKET;
