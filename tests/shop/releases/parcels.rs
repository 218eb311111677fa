//! An order that was paid before the upgrade may have been shipped, so nothing of it is due.

use super::{fixture::RELEASES, upgraded::Upgraded};
use crate::{
    orders::faults,
    parcels::{due, mugs, record},
    support::*,
};

#[tokio::test]
async fn an_order_paid_before_the_upgrade_is_not_due_but_takes_a_parcel_that_names_its_lines() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let admin = shop.caller("admin");
        let old = shop.id("paidOrder");
        let line = admin.by_id("order", old, "lines { id quantity }").await["lines"][0].take();
        let whole_line =
            json!({ "lines": [{ "lineId": line.id(), "quantity": line["quantity"] }] });
        assert_eq!(shop.count("SELECT count(*) FROM orders WHERE tracks_parcels").await, 0);
        assert!(due(&admin, old).await.starts_with("NOT_DUE [0"));

        let unnamed = record(&admin, old, "box", json!({})).await;
        assert_eq!(faults(&unnamed), ["INVALID_INPUT input.lines"]);
        record(&admin, old, "box", whole_line.clone()).await.accepted();
        let twice = record(&admin, old, "again", whole_line).await;
        assert_eq!(faults(&twice), ["INVALID_INPUT input.lines.0.quantity"]);
        assert!(due(&admin, old).await.starts_with("FULFILLED [0"));

        let paid_since = shop.id("annsOrder");
        shop.caller("ann").order_pay_sandbox(paid_since).await.accepted();
        record(&admin, paid_since, "box", mugs(1)).await.accepted();
        assert_eq!(due(&admin, paid_since).await, "DUE [1]");
        shop.assert_audit_is_clean().await;
    }
}
