//! Discount codes.
//!
//! A code (`code`) has `terms`. Admins give those (`input`) for a few codes at a time (`save`), or
//! for a `file` of single-use ones (`list`), and `read` their uses. Carts know codes only through
//! the cache (`cached`). A capped code in a rush is the same problem as stock, so orders lock its
//! row, and hold, release and pay its `uses`. A cap per customer is checked under the same lock
//! (`customer_uses`).
//!
//! What a code takes off each line is part of pricing a cart, in `cart::priced`.

mod cached;
mod code;
mod customer_uses;
mod detail;
mod file;
mod input;
mod list;
mod read;
mod save;
mod terms;
pub mod uses;

use std::sync::Arc;

#[cfg(test)]
pub use self::terms::Percent;
pub use self::{
    cached::CachedCode,
    code::{CodeOffer, DiscountCode, Shopper, normal_code},
    customer_uses::CodeUser,
    detail::DiscountDetail,
    file::CodeFile,
    input::TermsEdit,
    list::CodeList,
    read::{Among, OrderSums, OrdersOf},
    save::{CodeEdit, Existing},
    terms::{Problem, Reduction, Terms},
};
use self::{cached::CodeSource, customer_uses::UsesSource};
use crate::infra::{Infra, cache::Cache};

pub struct Discounts {
    infra: Arc<Infra>,
    codes: Arc<Cache<CodeSource>>,
    customer_uses: Arc<Cache<UsesSource>>,
}

impl Discounts {
    pub fn new(infra: &Arc<Infra>) -> Arc<Self> {
        Arc::new(Self {
            infra: infra.clone(),
            codes: Cache::new(&infra.caches, CodeSource),
            customer_uses: Cache::new(&infra.caches, UsesSource),
        })
    }
}
