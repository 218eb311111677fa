//! Orders and money as an accountant reads them.

mod any_order;
mod changes;
mod exports;
mod filters;
mod marks;

use std::collections::HashMap;

use crate::support::*;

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
