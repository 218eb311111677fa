//! Running a sale.

use super::{BackOffice, start};
use crate::support::*;

const NEW_SALE: &str = "/admin/seckills/new?sku=MUG&price=1&quantity=2";

#[tokio::test]
async fn times_are_read_in_the_named_zone_and_one_that_its_clocks_skip_is_refused() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let times = |zone, start| [("zone", zone), ("startsAt", start), ("endsAt", "2036-12-01T00:00")];

    let skipped = dashboard.fill_in(NEW_SALE, &times("Europe/Berlin", "2036-03-30T02:30")).await;
    assert_eq!(skipped.text("#about-startsAt"), "Clocks in Europe/Berlin skip this time.");

    let created = dashboard.fill_in(NEW_SALE, &times("Asia/Shanghai", "2036-11-11T20:00")).await;
    let id = created.path.rsplit('/').next().unwrap();
    assert_eq!(admin.seckill(id).await["startsAt"], "2036-11-11T12:00:00.000Z");

    let ended = dashboard.fill_in(&format!("{}/end", created.path), &[]).await;
    assert!(ended.text("h1").ends_with("called off"));
    let log = dashboard.open(&format!("/admin/audit?subject={id}&action=SALE_CREATED")).await;
    assert!(log.text(".name small").starts_with("start 2036-11-11 12:00:00 UTC; end"));
}

#[tokio::test]
async fn an_admin_pauses_resumes_restocks_and_ends_a_sale_and_sees_its_refusals() {
    let BackOffice { app, dashboard, admin } = start().await;
    let page = dashboard.fill_in(NEW_SALE, &[]).await;
    let path = &page.path;
    let id = page.path.rsplit('/').next().unwrap();
    let winner = app.customer();
    winner.order_pay_sandbox(winner.win(id).await["order"].id()).await.accepted();

    let paused = dashboard.submit(&page, "form[action$=pause]", &[]).await;
    assert_eq!(app.customer().seckill_buy(id).await.user_error_codes(), ["PAUSED"]);
    dashboard.submit(&paused, "form[action$=resume]", &[]).await;
    app.customer().win(id).await;
    assert_eq!(app.customer().seckill_buy(id).await.user_error_codes(), ["SOLD_OUT"]);
    assert!(dashboard.open(path).await.figure("Sold out in").ends_with('s'));
    dashboard.fill_in(&format!("{path}/add-stock"), &[("quantity", "3")]).await;

    let bar = ["1 sold", "1 held", "3 available", "of 5"];
    eventually_eq(async || dashboard.open(path).await.texts("#stock .key li"), bar).await;
    eventually("both refusals to be counted", async || {
        let text = dashboard.open(path).await.text("main");
        text.contains("Sold out 1") && text.contains("Paused 1")
    })
    .await;

    dashboard.fill_in(&format!("{path}/end"), &[]).await;
    eventually_eq(async || admin.stock_level("MUG").await["available"].int(), 8).await;
}

#[tokio::test]
async fn a_running_sale_is_listed_before_any_number_that_are_scheduled() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    admin.create_product("CUP", "1", 100).await;
    let running = admin.create_seckill("MUG", 1).await;
    let later = json!({ "sku": "CUP", "quantity": 1, "startsAt": seconds_from_now(1800) });
    for _ in 0..100 {
        admin.seckill_create(later.clone()).await.accepted();
    }

    let links = dashboard.open("/admin/seckills").await.attributes("main a[href*='-']", "href");
    assert_eq!(links[0], format!("/admin/seckills/{}", running.id()));
}
