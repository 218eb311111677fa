//! Orders and money as an accountant reads them.

mod any_order;
mod changes;
mod exports;
mod filters;
mod marks;
pub mod workbooks;

use std::collections::HashMap;

use reqwest::Method;

use crate::{orders::shop_with_mugs, support::*};

const FORM: &str = "/admin/orders/export";

type Row = HashMap<String, String>;

/// One page of `allOrders` with these arguments.
async fn page(admin: &Client, arguments: &str) -> Value {
    let selection =
        "nodes { id status version } pageInfo { hasNextPage endCursor } nextUpdatedFrom";
    admin.call(&format!("{{ allOrders({arguments}) {{ {selection} }} }}"), json!({})).await
}

/// The orders of every page, which are read one order at a time.
async fn all(admin: &Client, arguments: &str) -> Vec<Value> {
    let mut orders = Vec::new();
    let mut after = Value::Null;
    loop {
        let mut page = page(admin, &format!("first: 1, after: {after}, {arguments}")).await;
        orders.extend_from_slice(page["nodes"].list());
        if page["pageInfo"]["hasNextPage"] == false {
            return orders;
        }
        after = page["pageInfo"]["endCursor"].take();
    }
}

fn ids<'a>(orders: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    orders.into_iter().map(Json::id).collect()
}

/// Opens the export's form at `path`, and sends it with these changes.
pub async fn export(dashboard: &Dashboard, path: &str, changes: &[(&str, &str)]) -> Vec<Row> {
    let file = dashboard.fill_in(path, changes).await;
    assert!(file.status.is_success(), "{}", file.text("main"));
    csv::Reader::from_reader(file.body.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Sends the export's form at `path` with these fields, and returns as soon as the file begins.
async fn download(dashboard: &Dashboard, path: &str, fields: &[(&str, &str)]) -> reqwest::Response {
    let token = dashboard.open(path).await.attribute("[name=token]", "value");
    let fields = [fields, &[("token", token.as_str())]].concat();
    dashboard.0.execute(dashboard.0.request(Method::POST, path).form(&fields)).await.unwrap()
}

/// Starts a shop with this many paid orders, which are copies of one and so have the same times.
async fn shop_with_orders(count: usize) -> (TestApp, Dashboard) {
    let (app, _) = shop_with_mugs(&[]).await;
    app.customer().buy(&[("MUG", 1)]).await;
    app.run_sql(&format!(
        "WITH copies AS (
             INSERT INTO orders (id, customer_id, status, units, subtotal, total, shipping_address, attributes,
                                 created_at, expires_at, ended_at)
             SELECT gen_random_uuid(), customer_id, status, units, subtotal, total, shipping_address,
                    jsonb_build_array(jsonb_build_object('key', 'note', 'value', repeat('x', 2000))),
                    created_at, expires_at, ended_at
             FROM orders, generate_series(2, {count}) RETURNING id
         )
         INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount, currency, status, received_at)
         SELECT copies.id, provider, copies.id, copies.id, '', amount, currency, status, received_at FROM copies, payments"
    ))
    .await;
    let dashboard = app.dashboard().await;
    (app, dashboard)
}
