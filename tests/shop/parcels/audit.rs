//! The audit's checks of parcels, and of the stored fulfillment status.

use super::{mugs, record};
use crate::{audit::complaints, refunds::paid_order, support::*};

#[tokio::test]
async fn a_unit_in_two_parcels_a_wrong_status_and_an_unreadable_parcel_are_named() {
    let (app, admin, order) = paid_order().await;
    record(&admin, order.id(), "box", mugs(3)).await.accepted();
    app.instance.terminate().await;
    app.flush_redis().await;
    let status = |status| format!("orders SET fulfillment_status = '{status}'");

    for (check, damage, repair) in [
        ("parcel", "fulfillments SET lines = lines || lines", "fulfillments SET lines = lines - 1"),
        (
            "parcel",
            r#"fulfillments SET lines = lines || '{"position": 1, "quantity": 1}'"#,
            "fulfillments SET lines = lines - 1",
        ),
        ("fulfillment-status", &status("DUE"), &status("FULFILLED")),
        (
            "fulfillment-status",
            &format!("{}, tracks_parcels = false", status("NOT_DUE")),
            &status("FULFILLED"),
        ),
        ("fulfillment-status", "orders SET due_in_doubt = true", "orders SET due_in_doubt = false"),
        (
            "fulfillment-status",
            "fulfillments SET tracking = '1'",
            "fulfillments SET tracking = '{}'",
        ),
    ] {
        app.run_sql(&format!("UPDATE {damage}")).await;
        let (checks, printed) = complaints(&app).await;
        assert_eq!(checks, check, "{damage}: {printed}");
        assert!(printed.contains(order.id()), "{damage}: {printed}");
        app.run_sql(&format!("UPDATE {repair}")).await;
    }
    assert_eq!(complaints(&app).await.0, "");
}
