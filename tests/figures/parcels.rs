//! Recording parcels, and listing the orders to ship, among a million orders.

use crate::books::{fill, run_unchecked, time};
use crate::load;
use crate::release::{self, RELEASE_0_2};
use crate::request::Request;
use crate::support::*;

const PAGE: &str = "nodes { number shippingAddress { name } lines { id sku quantityDue } }
    pageInfo { hasNextPage endCursor }";
const RECORD: &str = r#"mutation($id: ID!) { fulfillmentRecord(input: {
    orderId: $id, reference: "box", carrier: "Swiftpost", trackingNumber: "SW0042GB"
}) { order { fulfillmentStatus } userErrors { code } } }"#;
const RECORDED: &str =
    r#"{"fulfillmentRecord":{"order":{"fulfillmentStatus":"FULFILLED"},"userErrors":[]}}"#;

/// Makes the loaded orders those of a shop that records no parcels.
const ALL_DUE: &str =
    "UPDATE orders SET tracks_parcels = true, fulfillment_status = 'DUE' WHERE status = 'PAID'";

/// Ships all but one order in a hundred, so that those which are due are spread over the whole year.
const MOSTLY_SHIPPED: &str = r#"
    WITH shipped AS (
        UPDATE orders SET fulfillment_status = 'FULFILLED' WHERE status = 'PAID' AND number % 100 <> 7
        RETURNING id, ended_at
    )
    INSERT INTO fulfillments
    SELECT id, 0, 'box', '[{"position": 0, "quantity": 1}]', '{}', true, '[]', ended_at FROM shipped"#;

pub async fn among_a_million_orders() {
    let app = RELEASE_0_2.stopped_shop().await;
    fill(&app).await;
    release::upgrade(&app).await;
    release::until_indexed(&app).await;
    let admin = app.admin().await;
    let dashboard = app.dashboard().await;

    for (shop, change) in [("no parcels", ALL_DUE), ("99% shipped", MOSTLY_SHIPPED)] {
        run_unchecked(&app, change).await;
        release::settle(&app).await;
        for status in ["DUE", "FULFILLED", "NOT_DUE"] {
            time_list(&admin, shop, status).await;
        }
        let open = async || {
            assert!(!dashboard.open("/admin/orders/to-ship").await.texts(".packed").is_empty());
        };
        time(&format!("{shop}: the page To ship"), open).await;
    }
    time_recording(&app, &admin).await;
}

/// Each try is the next page, and after the last page the first again.
async fn time_list(admin: &Client, shop: &str, status: &str) {
    let query = format!(
        "query($after: String) {{ allOrders(first: 100, after: $after, fulfillmentStatus: {status}) {{ {PAGE} }} }}"
    );
    let mut after = Value::Null;
    let next_page = async || {
        let mut info = admin.call(&query, json!({ "after": after })).await["pageInfo"].take();
        after = if info["hasNextPage"] == true { info["endCursor"].take() } else { Value::Null };
    };
    time(&format!("{shop}: page of 100 that are {status}"), next_page).await;
}

async fn time_recording(app: &TestApp, admin: &Client) {
    let due = "SELECT id::text FROM orders WHERE fulfillment_status = 'DUE'";
    let rows = app.postgres().await.query(due, &[]).await.unwrap();
    let mut orders = rows.iter().map(|row| json!({ "id": row.get::<_, &str>(0) }));

    time("one parcel", async || drop(admin.call(RECORD, orders.next().unwrap()).await.accepted()))
        .await;
    let requests = Vec::from_iter(orders.map(|id| Request::new(admin, RECORD, id, &[RECORDED])));
    let outcome = load::once_within(app, &requests, 16, 300).await;

    println!("{} parcels from 16 packers: {outcome}", requests.len());
    assert_eq!(app.count("SELECT count(*) FROM orders WHERE fulfillment_status = 'DUE'").await, 0);
}
