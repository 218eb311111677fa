//! The index follows every change, forgets the erased, and serves names that thousands share.

use super::{ANN, Buyer, NOTHING, found, start};
use crate::audit::{assert_clean, complaints};
use crate::support::*;

const QUEUED: &str = "SELECT count(*) FROM unindexed_orders";

/// Adds 12,500 cancelled orders, an hour apart. Of the latest 6,400, nineteen in twenty are for
/// Wang. The oldest 6,100 are for Oldfield.
const FILL: &str = "
    WITH new AS (
        SELECT gen_random_uuid() AS id, n, now() - n * interval '1 hour' AS at,
               CASE WHEN n > 6400 THEN 'Oldfield' WHEN n % 20 <> 3 THEN 'Wang' ELSE 'Other' END AS name
        FROM generate_series(1, 12500) AS n
    ), guests AS (
        INSERT INTO customers (id, email) SELECT id, n || '@shop.example' FROM new
    )
    INSERT INTO orders (id, number, customer_id, status, units, subtotal, total, attributes,
                        created_at, expires_at, ended_at, shipping_address)
    SELECT id, 500000 + n, id, 'CANCELLED', 1, 1, 1, '[]', at, at, at,
           jsonb_build_object('name', name, 'lines', '[]'::jsonb, 'city', '', 'countryCode', 'GB')
    FROM new";

#[tokio::test]
async fn a_new_address_a_new_email_and_a_claim_are_found_at_once_and_the_old_no_longer() {
    let (app, admin) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    assert_eq!(found(&admin, ANN.name).await, [&*order.id]);

    let set_address = "mutation($id: ID!, $address: AddressInput!) {
        orderShippingAddressSet(id: $id, address: $address) { userErrors { code } } }";
    let address = Buyer { name: "Bea Marsh", ..ANN }.address();
    admin.call(set_address, json!({ "id": order.id, "address": address })).await.accepted();
    assert_eq!(found(&admin, "marsh").await, [&*order.id]);
    assert_eq!(found(&admin, ANN.name).await, NOTHING);

    let with_email = |email: &str| {
        let in_an_hour = chrono::Utc::now().timestamp() + 3600;
        app.guest().with_bearer(&jwt(&json!({ "sub": "m", "email": email, "exp": in_an_hour })))
    };
    let claim =
        "mutation($token: String!) { orderClaim(orderToken: $token) { userErrors { code } } }";
    with_email("heron@a.example").call(claim, json!({ "token": order.token })).await.accepted();
    for text in ["heron", "quill", ANN.email] {
        assert_eq!(found(&admin, text).await, [&*order.id], "{text}");
    }

    let later = with_email("egret@a.example").place_order(&[("MUG", 1)]).await;
    assert_eq!(found(&admin, "egret").await, [later.id(), &order.id]);
    assert_eq!(found(&admin, "heron").await, NOTHING);
    assert_clean(&app).await;
}

#[tokio::test]
async fn erasing_takes_an_order_out_of_the_index_and_the_audit_notices_a_wrong_index() {
    let (app, admin) = start().await;
    let erased = ANN.orders_as_guest(&app).await;
    let kept = Buyer { email: "other@shop.example", ..ANN }.orders_as_guest(&app).await;
    assert_eq!(found(&admin, ANN.phone).await.len(), 2);

    erased.erase(&admin).await;

    assert_eq!(app.count("SELECT count(*) FROM order_search").await, 1);
    assert_eq!(found(&admin, ANN.phone).await, [&*kept.id]);
    assert_eq!(found(&admin, "quill").await, NOTHING);
    assert_eq!(found(&admin, &erased.number).await, [&*erased.id]);
    assert_clean(&app).await;

    app.run_sql(&format!("UPDATE order_search SET order_id = '{}'", erased.id)).await;
    let (checks, report) = complaints(&app).await;
    assert_eq!(checks, "search");
    assert!(report.contains(&erased.id) && report.contains(&kept.id), "{report}");
}

#[tokio::test]
async fn a_backlog_is_admitted_and_worked_off_and_common_names_page_with_other_filters() {
    let (app, admin) = start().await;
    let dashboard = app.dashboard().await;
    app.run_sql(FILL).await;
    let order = ANN.orders_as_guest(&app).await;

    let meanwhile = dashboard.open("/admin/orders/all?q=featherstone").await;
    assert_eq!(meanwhile.texts("#list tbody tr").len(), 1);
    assert!(meanwhile.text("#indexing").contains("still being indexed"));
    eventually_eq(async || app.count(QUEUED).await, 0).await;
    assert_eq!(dashboard.open("/admin/orders/all?q=wang").await.texts("#indexing"), NOTHING);

    let numbers = async |filter: &str| {
        let query = format!(
            "query($after: String) {{ allOrders(first: 2, after: $after, {filter}) {{
                nodes {{ number }} pageInfo {{ endCursor }} }} }}"
        );
        let first = admin.call(&query, json!({})).await;
        let second = admin.call(&query, json!({ "after": first["pageInfo"]["endCursor"] })).await;
        let both = first["nodes"].list().iter().chain(second["nodes"].list());
        Vec::from_iter(both.map(|order| order["number"].text())).join(" ")
    };
    let before = json!(seconds_from_now(-3_600 * 6_398 + 1_800));
    assert_eq!(numbers(r#"search: "wang""#).await, "500001 500002 500004 500005");
    assert_eq!(numbers(r#"search: "wang", status: PAID"#).await, "");
    let last = numbers(&format!(r#"search: "wang", createdBefore: {before}"#)).await;
    assert_eq!(last, "506398 506399 506400");
    assert_eq!(numbers(r#"search: "oldfield""#).await, "506401 506402 506403 506404");
    assert_eq!(found(&admin, ANN.name).await, [&*order.id]);

    let export = dashboard.fill_in("/admin/orders/export?q=wang", &[]).await;
    assert_eq!(export.body.lines().count(), 1 + 6_080);
}

#[tokio::test]
async fn a_search_is_not_exported_while_orders_wait_to_be_indexed() {
    let (app, _) = start().await;
    let dashboard = app.dashboard().await;
    let order = ANN.orders_as_guest(&app).await;
    // Whatever is indexed is queued again, so that the backlog lasts.
    let endless_backlog = "
        CREATE FUNCTION requeue() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO unindexed_orders (order_id) VALUES (OLD.order_id); RETURN NULL; END';
        CREATE TRIGGER requeue AFTER DELETE ON unindexed_orders
            FOR EACH ROW EXECUTE FUNCTION requeue();
        INSERT INTO unindexed_orders (order_id) SELECT id FROM orders, generate_series(1, 1000)";
    app.run_sql(endless_backlog).await;
    let by_name = "/admin/orders/export?q=featherstone";

    for rows in ["orders", "lines", "payments"] {
        let refused = dashboard.fill_in(by_name, &[("rows", rows)]).await;
        assert!(refused.text("form.dialog").contains("still being indexed"), "{rows}");
    }
    let to_ship = dashboard.fill_in("/admin/orders/to-ship/export?q=featherstone", &[]).await;
    assert!(to_ship.text("form.dialog").contains("still being indexed"));
    for search in ["", ANN.email] {
        let export = dashboard.fill_in(by_name, &[("q", search)]).await;
        assert!(export.body.contains(&order.id), "{search}");
    }

    app.run_sql("DROP TRIGGER requeue ON unindexed_orders").await;
    eventually_eq(async || app.count(QUEUED).await, 0).await;
    assert!(dashboard.fill_in(by_name, &[]).await.body.contains(&order.id));
}
