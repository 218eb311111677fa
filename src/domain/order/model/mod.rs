//! What an order is: its row, its parts and its timeline, with the checks of their shape. Nothing
//! here does I/O.

mod address;
mod adjustment;
mod order;
mod timeline;

pub use self::{
    address::Address,
    adjustment::{Adjustment, AdjustmentKind, check_adjustments},
    order::{Order, OrderLine, OrderRow, PaymentAttempt},
    timeline::{TimelineDetail, TimelineEntry, TimelineEvent, Transfer},
};
