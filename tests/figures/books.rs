//! Times the books of a million orders: each filter of `allOrders`, a warehouse's count, a sale's
//! takings, and the exports.

use std::io::Cursor;
use std::time::{Duration, Instant};

use calamine::{Reader, Xlsx};
use reqwest::{Method, StatusCode};

use crate::machine::resident_mebibytes;
use crate::release::{self, RELEASE_0_2};
use crate::support::*;

const ORDERS: i32 = 1_000_000;
const TRIES: usize = 11;
const PAGE: &str = "nodes { number status paidAt total { amount } lines { sku quantity } }
    pageInfo { hasNextPage endCursor } nextUpdatedFrom";

pub async fn with_a_million_orders() {
    let app = RELEASE_0_2.stopped_shop().await;
    fill(&app).await;
    release::upgrade(&app).await;
    release::until_indexed(&app).await;
    let admin = app.admin().await;

    time_filters(&app, &admin).await;
    time_counts(&admin).await;
    let dashboard = app.dashboard().await;
    time_sale_page(&app, &dashboard).await;
    let pid = app.instance.process().pid();
    let csv = weigh_export(&dashboard, pid, "csv").await;
    assert_eq!(csv.iter().filter(|byte| **byte == b'\n').count(), ORDERS as usize + 1);
    drop(csv);
    assert_eq!(last_row_of(weigh_export(&dashboard, pid, "xlsx").await), ORDERS as u32);
    time_refusal(&app, &dashboard).await;
}

/// Loads a million orders of a thousand products into the tables of a release.
pub async fn fill(app: &TestApp) {
    run_unchecked(app, &include_str!("books.sql").replace("$1", &ORDERS.to_string())).await;
}

/// The foreign keys of loaded rows hold by construction, and checking them would take most of the
/// time.
pub async fn run_unchecked(app: &TestApp, statements: &str) {
    app.run_sql(&format!("SET session_replication_role = replica; {statements}")).await;
}

async fn time_filters(app: &TestApp, admin: &Client) {
    let of_a_sale = "SELECT number, customer_id::text, seckill_id::text FROM orders WHERE seckill_id IS NOT NULL LIMIT 1";
    let row = app.postgres().await.query_one(of_a_sale, &[]).await.unwrap();
    let (number, customer, sale): (i64, String, String) = (row.get(0), row.get(1), row.get(2));
    let ago = |hours: i64| json!(seconds_from_now(-3_600 * hours));
    for (name, filter) in [
        ("paid in the last day", format!("paidFrom: {}", ago(24))),
        ("paid until 300 days ago", format!("paidBefore: {}", ago(7_200))),
        (
            "paid in one hour long ago",
            format!("paidFrom: {}, paidBefore: {}", ago(4_001), ago(4_000)),
        ),
        ("changed in the last hour", format!("updatedFrom: {}", ago(1))),
        ("changed in the last year", format!("updatedFrom: {}", ago(8_760))),
        ("changed in no time yet", format!("updatedFrom: {}", ago(-1))),
        ("number", format!("number: \"{number}\"")),
        ("customer", format!("customerId: {customer:?}")),
        ("sale", format!("seckillId: {sale:?}")),
        ("sale, paid in the last year", format!("seckillId: {sale:?}, paidFrom: {}", ago(8_760))),
        (
            "customer, changed in the last year",
            format!("customerId: {customer:?}, updatedFrom: {}", ago(8_760)),
        ),
    ] {
        let query = format!(
            "query($after: String) {{ allOrders(first: 100, after: $after, {filter}) {{ {PAGE} }} }}"
        );
        // Each try is the next page, and after the last page the first again.
        let mut after = Value::Null;
        let next_page = async || {
            let mut info = admin.call(&query, json!({ "after": after })).await["pageInfo"].take();
            after =
                if info["hasNextPage"] == true { info["endCursor"].take() } else { Value::Null };
        };
        time(&format!("page of 100, {name}"), next_page).await;
    }
}

async fn time_counts(admin: &Client) {
    let skus = numbered_skus(1_000);
    let mut quantity = 1_000;
    for (age, seconds) in [("a day", 86_400), ("an hour", 3_600)] {
        let count = async || {
            quantity += 1;
            let counts = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), quantity)));
            let set = admin.stock_set(&counts, Some(&seconds_from_now(-seconds))).await.accepted();
            assert!(set["results"].list().iter().all(|result| result["applied"] == true));
        };
        time(&format!("stockSet of 1,000 SKUs, counted {age} ago"), count).await;
    }
}

pub async fn time(what: &str, mut work: impl AsyncFnMut()) {
    let mut times = Vec::new();
    for _ in 0..TRIES {
        let began = Instant::now();
        work().await;
        times.push(began.elapsed());
    }
    times.sort();
    println!("{what}: median {:.0?}, worst {:.0?}", times[TRIES / 2], times[TRIES - 1]);
}

/// The first view of a sale's page works out its report, and those that follow at once reuse it.
async fn time_sale_page(app: &TestApp, dashboard: &Dashboard) {
    let sale = "00000000-0000-0000-0000-000000000000";
    let grow = format!(
        "UPDATE orders SET seckill_id = '{sale}'
         WHERE id IN (SELECT id FROM orders WHERE seckill_id IS NULL ORDER BY id LIMIT 99000);
         ANALYZE orders"
    );
    run_unchecked(app, &grow).await;
    let view = async || {
        let page = dashboard.open(&format!("/admin/seckills/{sale}")).await;
        assert_eq!(page.texts("#takings tbody tr").len(), 1);
    };
    time("page of a sale with 100,000 orders, with its takings", view).await;
}

async fn begin_export(dashboard: &Dashboard, fields: &[(&str, &str)]) -> reqwest::Response {
    let path = "/admin/orders/export";
    let token = dashboard.open(path).await.attribute("[name=token]", "value");
    let fields = [fields, &[("token", token.as_str())]].concat();
    let request = dashboard.0.request(Method::POST, path).form(&fields);
    dashboard.0.execute(request.timeout(Duration::from_secs(1_800))).await.unwrap()
}

/// Downloads all orders, and returns the file.
async fn weigh_export(dashboard: &Dashboard, pid: u32, format: &str) -> Vec<u8> {
    let began = Instant::now();
    let before = resident_mebibytes(pid);
    let mut response = begin_export(dashboard, &[("format", format)]).await;
    let waited = began.elapsed();
    let mut file = Vec::new();
    let mut peak = before;
    while let Some(chunk) = response.chunk().await.unwrap() {
        file.extend_from_slice(&chunk);
        peak = peak.max(resident_mebibytes(pid));
    }
    let size = file.len() >> 20;
    let took = began.elapsed();
    let added = peak - before;
    println!(
        "export of {ORDERS} orders as {format}: {size} MiB in {took:.0?}, beginning after {waited:.0?}, \
         adding {added} MiB to the instance's {before}"
    );
    file
}

/// The header is row 0.
fn last_row_of(file: Vec<u8>) -> u32 {
    let mut workbook = Xlsx::new(Cursor::new(file)).unwrap();
    let name = workbook.sheet_names().swap_remove(0);
    let mut cells = workbook.worksheet_cells_reader(&name).unwrap();
    let mut last_row = 0;
    while let Some(cell) = cells.next_cell().unwrap() {
        last_row = cell.get_position().0;
    }
    last_row
}

/// Adds lines until there is one more than a sheet holds, and asks for their workbook.
async fn time_refusal(app: &TestApp, dashboard: &Dashboard) {
    let more = 1_048_576 - ORDERS;
    let second_lines = format!(
        "INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
         SELECT order_id, 1, sku, name, 1, 0 FROM order_lines LIMIT {more}"
    );
    run_unchecked(app, &second_lines).await;
    let began = Instant::now();
    let response = begin_export(dashboard, &[("rows", "lines"), ("format", "xlsx")]).await;
    assert_eq!(response.status(), StatusCode::UNPROCESSABLE_ENTITY);
    assert!(response.text().await.unwrap().contains("at most 1,048,575 rows"));
    println!("refusal of a workbook with one row too many: {:.0?}", began.elapsed());
}
