//! A parcel that the shop has sent. The API and the database call it a fulfillment.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        error::{UserErrors, check_text},
        ids::{OrderId, RefundId},
        link::check_web_address,
    },
    infra::db::{Json, JsonSubquery, text_enum},
};

const MAX_TRACKING_CHARS: usize = 255;

text_enum! {
    pub enum FulfillmentStatus { NotDue, Due, Fulfilled }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Parcel {
    pub order_id: OrderId,
    /// The parcel's place among those of its order, from 0.
    pub position: i32,
    /// The shop's own id for the parcel, which is unique in its order.
    pub reference: String,
    /// Each line is listed once, in the order's own order.
    pub lines: Json<Vec<ParcelLine>>,
    pub tracking: Json<Tracking>,
    /// Whether the parcel held all that was due. A call that names no lines can repeat only such a
    /// parcel.
    pub took_all_due: bool,
    /// The refunds that had named their units by then. Times cannot tell this, because a refund may
    /// get its units long after it was recorded.
    pub earlier_refunds: Json<Vec<RefundId>>,
    pub created_at: DateTime<Utc>,
}

impl Parcel {
    /// In a query of `orders`, the list of each order's parcels, oldest first.
    pub const OF_ORDER: JsonSubquery = JsonSubquery(&["to_json(ARRAY (
        SELECT fulfillments FROM fulfillments WHERE order_id = orders.id ORDER BY position))"]);

    pub fn units(&self) -> i32 {
        self.lines.iter().map(|line| line.quantity).sum()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ParcelLine {
    /// The place of the order's line, from 0. Unlike the line's id, it outlasts an erasure.
    pub position: usize,
    pub quantity: i32,
}

/// How to follow a parcel. It is personal data, since a carrier's page shows where the parcel went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracking {
    pub carrier: Option<String>,
    pub number: Option<String>,
    pub url: Option<String>,
}

impl Tracking {
    pub fn text_bytes(&self) -> usize {
        [&self.carrier, &self.number, &self.url].into_iter().flatten().map(String::len).sum()
    }

    /// Drops the blank fields, and validates the rest.
    pub fn normalize(&mut self, user_errors: &mut UserErrors) {
        for text in [&mut self.carrier, &mut self.number, &mut self.url] {
            text.take_if(|text| text.trim().is_empty());
        }
        if let Some(carrier) = &self.carrier {
            user_errors.check(check_text("carrier", carrier, MAX_TRACKING_CHARS));
        }
        if let Some(number) = &self.number {
            user_errors.check(check_text("trackingNumber", number, MAX_TRACKING_CHARS));
        }
        if let Some(url) = &self.url {
            user_errors.check(check_web_address("trackingUrl", url));
        }
    }
}
