//! The packers' file.

use super::record;
use crate::{
    books::{export, workbooks::assert_like_csv},
    order_lines::{buy_prints, shop_with_hoodies},
    personal_data::{ann, order_with_address},
    refunds,
    support::*,
};

#[tokio::test]
async fn the_file_has_each_line_that_is_due_with_its_address_in_both_formats() {
    let (app, admin) = shop_with_hoodies(&[]).await;
    let dashboard = app.dashboard().await;
    let prints = buy_prints(&app.customer(), &[("Ann", 1), ("Bob", 3)]).await;
    let first_of = |line: &Value| json!({ "lineId": line.id(), "quantity": 1 });
    let one_of_each = Value::from_iter(prints["lines"].list().iter().map(first_of));
    record(&admin, prints.id(), "box", json!({ "lines": one_of_each })).await.accepted();
    refunds::record(&admin, &prints["payments"][0], "vague", "5", Value::Null).await.accepted();
    let refunded = app.customer().buy(&[("MUG", 1)]).await;
    refunds::record(&admin, &refunded["payments"][0], "all", "9.50", Value::Null).await.accepted();
    app.customer().place_order(&[("MUG", 1)]).await;
    let addressed = order_with_address(&ann(&app)).await;
    admin.order_pay_sandbox(&addressed).await.accepted();
    let form_of = async |list| dashboard.open(list).await.attribute("a[href*=export]", "href");

    let form = form_of("/admin/orders/to-ship").await;
    let rows = export(&dashboard, &form, &[]).await;

    let cells = |row: usize, columns: &str| {
        Vec::from_iter(columns.split(' ').map(|column| rows[row][column].as_str()))
    };
    assert_eq!(rows.len(), 2);
    assert_eq!(
        cells(0, "quantity_due sku options attributes order_id line_id"),
        ["2", "HOOD", "Size: M", "Print: Bob", prints.id(), prints["lines"][1].id()]
    );
    assert!(rows[0]["check_first"].starts_with("The refund vague of 5.00 USD names no units"));
    assert_eq!(
        cells(1, "ship_name ship_address ship_country order_attributes check_first"),
        ["Ann Quillfeather", "9 Larkspur Row", "GB", "note: Love from Annie", ""]
    );
    assert_like_csv(&dashboard, &form).await;
    for filtered in ["/admin/orders/to-ship?doubt=1", "/admin/orders/to-ship?q=100001"] {
        assert_eq!(export(&dashboard, &form_of(filtered).await, &[]).await, rows[..1]);
    }
    let orders = export(&dashboard, "/admin/orders/export?status=PAID", &[]).await;
    let statuses = Vec::from_iter(orders.iter().map(|order| &order["fulfillment_status"]));
    assert_eq!(statuses, ["DUE", "NOT_DUE", "DUE"]);
}
