//! The same work, on the dashboard.

use super::{ANN, Buyer, NOTHING, SOMEBODY, start};
use crate::support::*;

const SEARCH_FORM: &str = "form[role=search]";

#[tokio::test]
async fn a_search_keeps_every_filter_of_its_list_and_offers_to_drop_them() {
    let (app, admin) = start().await;
    let sale = admin.create_seckill("MUG", 1).await;
    let dashboard = app.dashboard().await;
    ANN.orders_as_guest(&app).await;
    let filter = format!(
        "seckill={}&code=TEN&status=PAID&by=Paid&from=2020-01-01T00:00&before=2099-01-01T00:00",
        sale.id()
    );

    let list = dashboard.open(&format!("/admin/orders/all?q=featherstone&{filter}")).await;

    let hidden = format!("{SEARCH_FORM} [type=hidden]");
    let sent = list.attributes(&hidden, "name").into_iter().zip(list.attributes(&hidden, "value"));
    let sent = Vec::from_iter(sent.map(|(name, value)| format!("{name}={value}")));
    assert_eq!(sent.join("&"), filter);
    assert_eq!(list.texts("#list tbody tr"), NOTHING);
    let everywhere = dashboard.open(&list.attribute("#everywhere", "href")).await;
    assert_eq!(everywhere.texts("#list tbody tr").len(), 1);

    let too_long = dashboard.open(&format!("/admin/orders/all?q={}", "a".repeat(256))).await;
    assert_eq!(too_long.text("#list [role=alert]"), "A search takes at most 255 characters.");
    let reader = app.dashboard_with("read").await;
    let hidden = reader.open("/admin/orders/all?q=featherstone").await;
    assert!(hidden.text("#list .empty").contains("needs the scope orders or customers"));
}

#[tokio::test]
async fn a_number_that_is_also_a_postcode_leads_on_to_its_order() {
    let (app, _) = start().await;
    let order = SOMEBODY.orders_as_guest(&app).await;
    Buyer { postcode: &order.number, ..SOMEBODY }.orders_as_guest(&app).await;
    let dashboard = app.dashboard().await;

    let both = dashboard.open(&format!("/admin/orders/all?q={}", order.number)).await;

    let one = dashboard.open(&both.attribute("#by-number", "href")).await;
    assert_eq!(one.texts("#list tbody tr").len(), 1);
    assert!(one.body.contains(&order.id));
}

#[tokio::test]
async fn a_note_is_added_once_as_text_and_a_guests_email_is_corrected() {
    let (app, _) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    let dashboard = app.dashboard().await;
    let path = format!("/admin/orders/{}", order.id);
    let page = dashboard.open(&path).await;

    let form = dashboard.open(&page.attribute("#add-note", "href")).await;
    let blank = dashboard.submit(&form, "form.dialog", &[("text", " ")]).await;
    assert_eq!(blank.text(".error"), "Note must not be blank.");
    for _ in 0..2 {
        let noted = dashboard.submit(&form, "form.dialog", &[("text", "<b>Rang</b>")]).await;
        assert_eq!(noted.texts("#notes li p"), ["<b>Rang</b>"]);
        assert!(noted.text("#notes small").starts_with(ADMIN));
    }

    let email_form = page.attribute("#email", "href");
    let refused = dashboard.fill_in(&email_form, &[("email", "ann")]).await;
    assert_eq!(refused.text(".error"), "Email must be an address such as name@example.com.");
    let saved = dashboard.fill_in(&email_form, &[("email", "ann@shop.example")]).await;
    assert_eq!(saved.text("#details .clip"), "ann@shop.example");
    assert_eq!(saved.texts("#timeline b"), ["Created", "Note added", "Email set"]);
    let log = dashboard.open(&format!("/admin/audit?subject={}", order.number)).await;
    assert!(log.text("main tbody tr").contains(&format!("from {} to ann@", ANN.email)));

    assert_eq!(app.dashboard_with("read").await.open(&path).await.texts("#notes, #email"), NOTHING);
    let accounts = ANN.orders_as(&app.customer()).await;
    let page = dashboard.open(&format!("/admin/orders/{}", accounts.id)).await;
    assert_eq!(page.texts("#email"), NOTHING);
}

#[tokio::test]
async fn an_outdated_form_does_not_silently_undo_a_colleagues_correction_of_an_email() {
    let (app, _) = start().await;
    let order = ANN.orders_as_guest(&app).await;
    let dashboard = app.dashboard().await;
    let page = dashboard.open(&format!("/admin/orders/{}", order.id)).await;
    let path = page.attribute("#email", "href");
    let outdated = dashboard.open(&path).await;
    app.dashboard_with("orders").await.fill_in(&path, &[("email", "right@shop.example")]).await;

    let untouched = dashboard.submit(&outdated, "form.dialog", &[]).await;
    let edited = dashboard.submit(&outdated, "form.dialog", &[("email", "b@shop.example")]).await;

    assert_eq!(untouched.text("#details .clip"), "right@shop.example");
    assert!(edited.text(".warnings").contains("has set Email to “right@shop.example”"));
}
