//! Erases the tracking details of parcels, also in the kept events.

use serde_json::Value;

use crate::{
    common::{error::Result, ids::OrderId},
    domain::{event::Events, order::model::Tracking},
    infra::db::{Json, Tx, prelude::*, schema::fulfillments},
};

/// The fields of a parcel in an event that hold its [`Tracking`].
const TRACKING_FIELDS: [&str; 3] = ["carrier", "trackingNumber", "trackingUrl"];

pub async fn erase_tracking(tx: &mut Tx, events: &Events, orders: &[OrderId]) -> Result<()> {
    let of_orders = fulfillments::table.filter(fulfillments::order_id.eq_any(orders));
    let mut with_parcels: Vec<OrderId> = diesel::update(of_orders)
        .set(fulfillments::tracking.eq(Json(Tracking::default())))
        .returning(fulfillments::order_id)
        .load(tx)
        .await?;
    with_parcels.sort();
    with_parcels.dedup();
    events.rewrite(tx, &with_parcels, erase_in_event).await
}

fn erase_in_event(body: &mut Value) {
    if let Some(parcel) = body.pointer_mut("/data/fulfillment") {
        erase_in_parcel(parcel);
    }
    let of_order = body.pointer_mut("/data/order/fulfillments").and_then(Value::as_array_mut);
    of_order.into_iter().flatten().for_each(erase_in_parcel);
}

fn erase_in_parcel(parcel: &mut Value) {
    for field in TRACKING_FIELDS {
        if let Some(value) = parcel.get_mut(field) {
            *value = Value::Null;
        }
    }
}
