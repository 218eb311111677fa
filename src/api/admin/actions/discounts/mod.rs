//! The forms for discount codes. A code or a list's name may hold any character, so it travels in
//! the query string.

pub mod code;
pub mod list;
mod terms;

const DISCOUNTS_PAGE: &str = "/admin/discounts";
