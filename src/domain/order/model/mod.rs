//! What an order is: its row, its parts and its timeline, with the checks of their shape. Nothing
//! here does I/O.

mod address;
mod adjustment;
mod due;
mod order;
mod parcel;
mod shipping;
mod timeline;

pub use self::{
    address::Address,
    adjustment::{Adjustment, AdjustmentKind, check_adjustments},
    due::Standing,
    order::{Order, OrderLine, OrderRow, PaymentAttempt},
    parcel::{FulfillmentStatus, Parcel, ParcelLine, Tracking},
    shipping::{LineProgress, PackedLine},
    timeline::{TimelineDetail, TimelineEntry, TimelineEvent, Transfer},
};
