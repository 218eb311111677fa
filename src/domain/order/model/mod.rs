pub(super) mod address;
pub(super) mod adjustment;
pub(super) mod order;

pub use self::order::{Head, Order, OrderLine};
