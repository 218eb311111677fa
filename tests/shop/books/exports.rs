//! What the CSV files hold, and how they are sent.

use super::{FORM, Row, download, export, shop_with_orders};
use crate::order_lines::{buy_prints, shop_with_hoodies, use_code};
use crate::orders::{act, mark_paid, shop_with_mugs};
use crate::refunds::{dispute_event, paid_order, payment_event, post, record, restocked_mugs};
use crate::support::*;

fn cells<'a>(row: &'a Row, columns: &str) -> Vec<&'a str> {
    columns.split(' ').map(|column| row[column].as_str()).collect()
}

#[tokio::test]
async fn both_files_of_orders_have_attributes_and_discounts_and_still_add_up() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let customer = app.customer();
    use_code(&admin, &customer).await;
    buy_prints(&customer, &[("a;=1", 1), ("", 3)]).await;
    let dashboard = app.dashboard().await;

    let orders = export(&dashboard, FORM, &[]).await;
    let lines = export(&dashboard, FORM, &[("rows", "lines")]).await;

    assert_eq!(
        cells(&orders[0], "subtotal discount total discount_code code_discount"),
        ["160.00", "-10.00", "150.00", "TEN", "-10.00"]
    );
    assert_eq!(
        orders[0]["lines"],
        "1 x Hoodie (HOOD) at 40.00 less 2.50 [Size: M, Print: a;'=1]; \
         3 x Hoodie (HOOD) at 40.00 less 7.50 [Size: M]"
    );
    let columns = "options attributes quantity subtotal discount total";
    assert_eq!(
        cells(&lines[0], columns),
        ["Size: M", "Print: a;'=1", "1", "40.00", "-2.50", "37.50"]
    );
    assert_eq!(cells(&lines[1], columns), ["Size: M", "", "3", "120.00", "-7.50", "112.50"]);
}

#[tokio::test]
async fn an_order_has_its_paid_time_adjustments_address_and_lines_with_text_as_text() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    customer.fill_cart(&[("MUG", 2)]).await;
    let address = json!({ "name": "=1+1", "lines": ["1 \"High\" St", "Flat;@2"], "city": "Köln",
        "postalCode": "01067", "countryCode": "DE", "phone": "+49 221" });
    let note = json!([{ "key": "-note", "value": "two\nlines" }]);
    let input = json!({ "idempotencyKey": "k", "shippingAddress": address, "attributes": note });
    let order = customer.checkout_with(input).await.accepted()["order"].take();
    let adjustments = r#"adjustments: [
        { label: "Post", amount: "4.90", kind: SHIPPING }, { label: "Express", amount: "1", kind: SHIPPING },
        { label: "Coupon", amount: "-2", kind: DISCOUNT }, { label: "VAT", amount: "3.66", kind: TAX, included: true }]"#;
    act(&admin, "orderAdjustmentsSet", order.id(), adjustments).await.accepted();
    mark_paid(&admin, order.id(), "22.90", "@bank").await.accepted();

    let rows = export(&app.dashboard().await, FORM, &[]).await;

    let paid_at = admin.by_id("order", order.id(), "paidAt").await["paidAt"].take();
    assert_eq!(rows[0]["paid_at"], format!("{}Z", &paid_at.text()[..19]));
    assert_eq!(
        cells(&rows[0], "subtotal shipping tax discount other total included_tax"),
        ["19.00", "5.90", "0.00", "-2.00", "0.00", "22.90", "3.66"]
    );
    assert_eq!(
        cells(
            &rows[0],
            "ship_name ship_address ship_city ship_postal_code ship_country ship_phone"
        ),
        ["'=1+1", "1 \"High\" St, Flat;'@2", "Köln", "01067", "DE", "'+49 221"]
    );
    assert_eq!(
        cells(&rows[0], "lines attributes payment_references payment_providers"),
        ["2 x Product MUG (MUG) at 9.50", "'-note: two\nlines", "'@bank", "manual"]
    );
}

#[tokio::test]
async fn refunds_show_on_their_order_and_as_negative_rows_after_the_payments() {
    let (app, admin, order) = paid_order().await;
    record(&admin, &order["payments"][0], "re_1", "9.50", restocked_mugs(1)).await.accepted();
    record(&admin, &order["payments"][0], "re_2", "1", Value::Null).await.accepted();
    let dashboard = app.dashboard().await;

    let orders = export(&dashboard, FORM, &[]).await;
    let money = export(&dashboard, FORM, &[("rows", "payments"), ("q", "100001")]).await;

    assert_eq!(
        cells(&orders[0], "total refunded refund_references"),
        ["28.50", "10.50", "re_1; re_2"]
    );
    let columns = "type amount status reference payment_reference order_number";
    assert_eq!(
        Vec::from_iter(money.iter().map(|row| cells(row, columns).join(" "))),
        [
            "payment 28.50 PAID pay pay 100001",
            "refund -9.50 SUCCEEDED re_1 pay 100001",
            "refund -1.00 SUCCEEDED re_2 pay 100001"
        ]
    );
    let of_others = export(&dashboard, FORM, &[("rows", "payments"), ("status", "EXPIRED")]).await;
    assert_eq!(of_others.len(), 0);
}

#[tokio::test]
async fn a_lost_dispute_and_a_mark_are_negative_rows_of_the_day_on_which_they_happened() {
    let (app, admin, order) = paid_order().await;
    app.customer().buy(&[("MUG", 1)]).await;
    post(&admin, &payment_event(order.id(), "second", "28.50")).await;
    post(&admin, &dispute_event("pay", "dp", "20", None)).await;
    app.run_sql(
        "UPDATE payments SET received_at = received_at - interval '1 year';
         UPDATE disputes SET created_at = now() - interval '1 year', changed_at = now() - interval '1 year'",
    )
    .await;
    post(&admin, &dispute_event("pay", "dp", "20", Some("lost"))).await;
    let second = admin.order(order.id()).await["payments"][1].take();
    act(&admin, "paymentMarkRefunded", second.id(), "").await.accepted();
    let dashboard = app.dashboard().await;
    let last_week = (chrono::Utc::now() - chrono::TimeDelta::weeks(1)).format("%FT%R").to_string();
    let file = async |bound: &str| {
        let rows =
            export(&dashboard, FORM, &[("rows", "payments"), (bound, last_week.as_str())]).await;
        Vec::from_iter(
            rows.iter().map(|row| cells(row, "type status provider amount moved").join(" ")),
        )
    };

    assert_eq!(
        file("before").await,
        [
            "payment PAID webhook 28.50 28.50",
            "payment PAID sandbox 9.50 0.00",
            "payment REFUNDED webhook 28.50 28.50",
        ]
    );
    assert_eq!(
        file("from").await,
        ["refund SUCCEEDED webhook -28.50 -28.50", "dispute LOST webhook -20.00 -20.00"]
    );
}

#[tokio::test]
async fn a_short_file_begins_as_it_did_in_the_release() {
    let app = TestApp::start().await;
    let file = app.dashboard().await.fill_in(FORM, &[]).await;
    assert!(file.body.trim_start_matches('\u{feff}').starts_with(
        "number,id,status,payment_status,created_at,expires_at,customer,items,subtotal,total,\
         currency,payment_references,seckill_id,"
    ));
}

#[tokio::test]
async fn a_file_of_many_batches_has_each_row_once_and_one_audit_entry() {
    let (app, dashboard) = shop_with_orders(700).await;

    for (file, column) in [("orders", "number"), ("payments", "order_number")] {
        let rows = export(&dashboard, FORM, &[("rows", file)]).await;
        let mut numbers =
            Vec::from_iter(rows.iter().map(|row| row[column].parse::<i32>().unwrap()));
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(100_001..=100_700));
    }

    assert_eq!(
        app.count("SELECT count(*) FROM audit_log WHERE action = 'ORDERS_EXPORTED'").await,
        2
    );
}

#[tokio::test]
async fn a_file_has_a_byte_order_mark_even_if_it_is_all_ascii_and_its_rows_are_read_once() {
    let (app, dashboard) = shop_with_orders(300).await;
    let reads = async || app.statements(r#"ORDER BY "orders"."created_at" ASC"#).await;
    let reads_before = reads().await;

    let file = download(&dashboard, FORM, &[]).await.bytes().await.unwrap();

    assert!(file.starts_with("\u{feff}number,".as_bytes()));
    assert_eq!(reads().await - reads_before, 3, "two batches, and a read that finds the end");
}

#[tokio::test]
async fn a_file_is_made_as_it_is_read_and_breaks_off_visibly_after_a_fault() {
    // The file is larger than what the sockets can hold.
    let (app, dashboard) = shop_with_orders(20_000).await;
    let response = download(&dashboard, FORM, &[]).await;
    assert!(response.status().is_success());

    app.run_sql("ALTER TABLE order_lines RENAME TO elsewhere").await;

    assert!(response.bytes().await.is_err());
}
