//! What the exports hold as Excel workbooks, and how those are sent.

use std::{
    collections::HashMap,
    io::{self, Cursor},
};

use calamine::{Data, Reader, Xlsx};
use zip::ZipArchive;

use super::{FORM, download, export, shop_with_orders};
use crate::{
    catalog_files::export_workbook,
    currencies::price_list,
    drops::{TestSale, draw_terms},
    orders::{mark_paid, shop_with_mugs},
    refunds::{paid_order, payment_event, post, record, restocked_mugs},
    support::*,
};

type Row = HashMap<String, Data>;

const WORKBOOK: (&str, &str) = ("format", "xlsx");

fn rows_in(file: &[u8]) -> Vec<Row> {
    let mut workbook = Xlsx::new(Cursor::new(file)).unwrap();
    let name = workbook.sheet_names().swap_remove(0);
    assert!(workbook.worksheet_formula(&name).unwrap().is_empty());
    let sheet = workbook.worksheet_range(&name).unwrap();
    let header = sheet.headers().unwrap();
    let row = |cells: &[Data]| header.iter().cloned().zip(cells.iter().cloned()).collect();
    sheet.rows().skip(1).map(row).collect()
}

async fn workbook(dashboard: &Dashboard, path: &str) -> Vec<Row> {
    let response = download(dashboard, path, &[WORKBOOK]).await;
    assert!(response.headers()["content-disposition"].to_str().unwrap().ends_with(".xlsx\""));
    rows_in(&response.bytes().await.unwrap())
}

/// Asserts that the workbook has the rows and columns of the CSV file, and the same value in each.
pub async fn assert_like_csv(dashboard: &Dashboard, path: &str) {
    let lines = export(dashboard, path, &[]).await;
    let rows = workbook(dashboard, path).await;
    assert!(!rows.is_empty() && rows.len() == lines.len(), "{path}");
    for (row, line) in rows.iter().zip(&lines) {
        assert_eq!(row.len(), line.len());
        for (column, text) in line {
            match &row[column] {
                Data::Float(number) => assert_eq!(text.parse(), Ok(*number), "{column}"),
                Data::DateTime(at) => {
                    let (year, month, day, hour, minute, second, _) = at.to_ymd_hms_milli();
                    let at =
                        format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z");
                    assert_eq!(&at, text, "{column}");
                }
                cell => {
                    assert_eq!(&cell.to_string(), text, "{column}");
                    assert!(text.is_empty() || !column.ends_with("_at"), "{column} is text");
                }
            }
        }
    }
}

#[tokio::test]
async fn each_workbook_of_orders_or_money_has_what_its_csv_file_has() {
    let (app, admin, order) = paid_order().await;
    record(&admin, &order["payments"][0], "re_1", "9.50", restocked_mugs(1)).await.accepted();
    post(&admin, &payment_event(order.id(), "second", "28.50")).await;
    let dashboard = app.dashboard().await;

    for file in ["rows=orders", "rows=lines", "rows=payments", "list=refunds-due"] {
        assert_like_csv(&dashboard, &format!("{FORM}?{file}")).await;
    }

    let line = &workbook(&dashboard, &format!("{FORM}?rows=lines")).await[0];
    let numbers = ["quantity", "unit_price", "refunded_quantity"].map(|column| &line[column]);
    assert_eq!(numbers, [&Data::Float(3.0), &Data::Float(9.5), &Data::Float(1.0)]);
    assert!(workbook(&dashboard, &format!("{FORM}?status=EXPIRED")).await.is_empty());
}

#[tokio::test]
async fn a_workbook_of_tickets_has_what_its_csv_file_has() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    sale.enter(3, 0).await;

    let path = format!("/admin/seckills/{}/tickets/export", sale.id);
    assert_like_csv(&sale.app.dashboard().await, &path).await;
}

#[tokio::test]
async fn text_stays_as_it_was_typed_and_a_cell_that_is_too_long_says_that_it_was_cut() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 2)]).await;
    let address = json!({ "name": "=1+1", "lines": ["<b>1</b> & _x0041_"], "city": "Köln",
        "postalCode": "01067", "countryCode": "DE", "phone": "0049221" });
    let note = |key: i32| json!({ "key": key.to_string(), "value": "ab\n".repeat(600) });
    let notes = Value::from_iter((0..20).map(note));
    let input = json!({ "idempotencyKey": "k", "shippingAddress": address, "attributes": notes });
    let order = customer.checkout_with(input).await.accepted()["order"].take();
    mark_paid(&admin, order.id(), "19", "12345678901234567890").await.accepted();

    let row = &workbook(&app.dashboard().await, FORM).await[0];

    for (column, text) in [
        ("number", "100001"),
        ("ship_name", "=1+1"),
        ("ship_address", "<b>1</b> & _x0041_"),
        ("ship_postal_code", "01067"),
        ("ship_phone", "0049221"),
        ("payment_references", "12345678901234567890"),
    ] {
        assert_eq!(row[column], Data::String(text.into()));
    }
    assert_eq!(row["total"], Data::Float(19.0));
    let notes = row["attributes"].to_string();
    assert!(notes.starts_with("0: ab\nab") && notes.ends_with("the CSV file has all of it]"));
    assert_eq!(notes.chars().count(), 32_767);
}

#[tokio::test]
async fn a_workbook_of_many_batches_has_each_row_once_and_one_audit_entry() {
    let (app, dashboard) = shop_with_orders(1_500).await;

    let rows = workbook(&dashboard, FORM).await;

    let mut numbers = Vec::from_iter(rows.iter().map(|row| row["number"].to_string()));
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter((100_001..=101_500).map(|number| number.to_string())));
    let logged = "SELECT count(*) FROM audit_log WHERE action = 'ORDERS_EXPORTED'";
    assert_eq!(app.count(logged).await, 1);
}

#[tokio::test]
async fn a_long_workbook_can_filter_all_of_its_rows_and_has_room_for_longer_numbers() {
    let (app, dashboard) = shop_with_orders(1_500).await;
    app.run_sql(
        "INSERT INTO order_lines (order_id, position, sku, name, quantity, unit_price)
         SELECT id, 0, 'MUG', 'Mug', 1, 950 FROM orders ON CONFLICT DO NOTHING;
         UPDATE orders SET tracks_parcels = true, fulfillment_status = 'DUE'",
    )
    .await;

    for (path, rows, last_cell) in [
        (FORM, "orders", "AO1501"),
        (FORM, "lines", "R1501"),
        (FORM, "payments", "L1501"),
        ("/admin/orders/to-ship/export", "", "T1501"),
    ] {
        let file = download(&dashboard, path, &[WORKBOOK, ("rows", rows)]).await;
        let mut archive = ZipArchive::new(Cursor::new(file.bytes().await.unwrap())).unwrap();
        let sheet = io::read_to_string(archive.by_name("xl/worksheets/sheet1.xml").unwrap());
        let sheet = sheet.unwrap();
        assert!(sheet.contains(&format!(r#"<autoFilter ref="A1:{last_cell}"/>"#)), "{rows}");
        // That is the longest number, the filter's button, and the library's own padding.
        assert!(sheet.contains(r#"width="20.7109375""#), "{rows}");
    }
}

#[tokio::test]
async fn a_workbook_breaks_off_visibly_after_a_fault_and_its_beginning_does_not_open() {
    let (app, dashboard) = shop_with_orders(2_500).await;
    // The audit entry is written after the first rows are read, and before the last.
    app.run_sql(
        "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             UPDATE orders SET attributes = '[1]' WHERE id = (SELECT id FROM orders ORDER BY created_at DESC, id DESC LIMIT 1);
             RETURN NULL;
         END $$;
         CREATE TRIGGER spoil AFTER INSERT ON audit_log EXECUTE FUNCTION spoil()",
    )
    .await;

    let mut response = download(&dashboard, FORM, &[WORKBOOK]).await;

    assert!(response.status().is_success());
    let mut received = Vec::new();
    while let Ok(chunk) = response.chunk().await {
        received.extend(chunk.expect("the download does not end as a whole one would"));
    }
    assert!(Xlsx::new(Cursor::new(received)).is_err());
}

#[tokio::test]
async fn an_unknown_format_is_refused_beside_its_field_and_not_logged() {
    let app = TestApp::start().await;

    let form = app.dashboard().await.fill_in(FORM, &[("format", "xls")]).await;

    assert!(form.text(".error#about-format").starts_with("\"xls\" is not a choice"));
    let logged = "SELECT count(*) FROM audit_log WHERE action = 'ORDERS_EXPORTED'";
    assert_eq!(app.count(logged).await, 0);
}

#[tokio::test]
async fn the_catalogs_workbook_has_skus_as_text_and_prices_as_numbers() {
    let app = TestApp::start().await;
    let prices = price_list(&["1400 JPY", "1.234 KWD"]);
    let mug = json!({ "sku": "0042", "name": "=1+1", "price": "9.50", "prices": prices, "initialStock": 5 });
    app.admin().await.products_upsert(json!([mug])).await.accepted();

    let file = export_workbook(&app);

    let row = &rows_in(&file)[0];
    assert_eq!(
        [&row["sku"], &row["name"]],
        [&Data::String("0042".into()), &Data::String("=1+1".into())]
    );
    for (column, number) in
        [("price", 9.5), ("price_JPY", 1400.0), ("price_KWD", 1.234), ("stock", 5.0)]
    {
        assert_eq!(row[column], Data::Float(number));
    }
}
