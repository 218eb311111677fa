//! Correcting a sale: an edit changes what its form shows, and its banner says what that was.

use super::{
    BackOffice,
    sale_form::{LATER, NEW_SALE, edit_form, start, terms},
};
use crate::support::*;

const NEW_YORK: (&str, &str) = ("zone", "America/New_York");
const BERLIN: (&str, &str) = ("zone", "Europe/Berlin");
const DRAW: (&str, &str) = ("isDraw", "true");

async fn edit(dashboard: &Dashboard, sale: &Page, changes: &[(&str, &str)]) -> Page {
    dashboard.submit(&edit_form(dashboard, sale).await, "form.dialog", changes).await
}

#[tokio::test]
async fn a_sale_keeps_its_zone_and_choosing_that_again_moves_nothing() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let sale = dashboard.fill_in(NEW_SALE, &[NEW_YORK, LATER]).await;
    assert_eq!(sale.text("#local-start"), "(11 Nov 2036, 20:00 in America/New_York)");

    let form = edit_form(&dashboard, &sale).await;
    assert_eq!(form.text("#field-zone [selected]"), NEW_YORK.1);
    assert_eq!(form.attribute("#field-startsAt", "value"), LATER.1);
    let saved = edit(&dashboard, &sale, &[NEW_YORK, ("endsAt", "2036-11-11T22:00")]).await;

    assert_eq!(saved.text("#notice"), "Saved the sale of MUG: end 2036-11-11 22:00:00 EST.");
    assert_eq!(
        terms(&admin, &sale, "startsAt endsAt").await,
        json!({ "startsAt": "2036-11-12T01:00:00.000Z", "endsAt": "2036-11-12T03:00:00.000Z" })
    );
}

#[tokio::test]
async fn another_zone_moves_the_times_only_if_the_admin_asks_for_that() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let sale = dashboard.fill_in(NEW_SALE, &[NEW_YORK, LATER]).await;
    let start = async || terms(&admin, &sale, "startsAt").await["startsAt"].take();

    let asked = edit(&dashboard, &sale, &[BERLIN]).await;
    assert!(asked.text(".warnings p").ends_with("stays at what is 12 Nov 2036, 03:00 there."));
    let saved = dashboard.submit(&asked, "form.dialog", &[]).await;
    assert_eq!(saved.text("#notice"), "Saved the sale of MUG: time zone Europe/Berlin.");
    assert_eq!(start().await, "2036-11-12T01:00:00.000Z");

    edit(&dashboard, &sale, &[NEW_YORK, ("keepClockTimes", "on")]).await;
    assert_eq!(start().await, "2036-11-12T07:00:00.000Z");
}

#[tokio::test]
async fn entries_that_would_open_at_once_are_asked_about_first() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let is_asked = |page: Page| page.text(".warnings p").starts_with("Entries open at once");

    assert!(is_asked(dashboard.fill_in(NEW_SALE, &[LATER, DRAW]).await));
    let past = ("entriesOpenAt", "2020-01-01T00:00");
    assert!(is_asked(dashboard.fill_in(NEW_SALE, &[LATER, DRAW, past]).await));
    assert_eq!(admin.stock_level("MUG").await["available"], 10);

    let hidden = ("visibleFrom", "2036-11-11T18:00");
    let sale = dashboard.fill_in(NEW_SALE, &[LATER, DRAW, hidden]).await;
    assert!(is_asked(edit(&dashboard, &sale, &[("visibleFrom", "")]).await));
}

#[tokio::test]
async fn entries_that_were_given_no_time_move_with_hidden_until_and_a_typed_time_stays() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    let hidden_until = |time| ("visibleFrom", time);
    let sale = dashboard.fill_in(NEW_SALE, &[LATER, DRAW, hidden_until("2036-11-11T17:00")]).await;
    let opening = async || {
        terms(&admin, &sale, "draw { entriesOpenAt }").await["draw"]["entriesOpenAt"].take()
    };

    let moved = edit(&dashboard, &sale, &[hidden_until("2036-11-11T18:00")]).await;
    assert!(moved.text("#notice").ends_with("; entries open 2036-11-11 18:00:00 UTC."));
    assert_eq!(opening().await, "2036-11-11T18:00:00.000Z");

    edit(&dashboard, &sale, &[("entriesOpenAt", "2036-11-11T18:30")]).await;
    let refused = edit(&dashboard, &sale, &[hidden_until("2036-11-11T19:00")]).await;
    assert_eq!(
        refused.text(".error#about-visibleFrom"),
        "Hidden until must be no later than Entries open, which is when the sale opens."
    );
    assert_eq!(opening().await, "2036-11-11T18:30:00.000Z");
}

#[tokio::test]
async fn a_hidden_sale_that_is_given_no_start_starts_when_it_appears() {
    let BackOffice { app: _app, dashboard, admin } = start().await;

    let sale = dashboard.fill_in(NEW_SALE, &[("visibleFrom", "2036-11-11T18:00")]).await;

    assert_eq!(terms(&admin, &sale, "startsAt").await["startsAt"], "2036-11-11T18:00:00.000Z");
}

#[tokio::test]
async fn a_price_that_was_typed_once_for_three_sizes_is_corrected_once() {
    let BackOffice { app: _app, dashboard, admin } = start().await;
    for sku in ["JUG", "POT"] {
        admin.create_product(sku, "9.50", 10).await;
    }
    let sizes = [LATER, ("sku2", "CUP"), ("sku3", "JUG"), ("sku4", "POT"), ("price4", "3")];
    let sale = dashboard.fill_in(NEW_SALE, &sizes).await;
    let offers = |page: &Page| page.texts("#items .line .quiet");

    let saved = edit(&dashboard, &sale, &[("price", "2"), ("quantity4", "5")]).await;
    assert_eq!(offers(&saved), ["MUG · $2.00", "CUP · $2.00", "JUG · $2.00", "POT · $3.00"]);
    assert_eq!(
        saved.text("#notice"),
        "Saved the sale of MUG: MUG, CUP, JUG at $2.00; POT with 5 units."
    );

    let saved = edit(&dashboard, &sale, &[("sku", ""), ("price3", "4")]).await;
    assert_eq!(offers(&saved), ["CUP · $2.00", "JUG · $4.00", "POT · $3.00"]);
    assert_eq!(saved.text("#notice"), "Saved the sale of CUP: JUG at $4.00; MUG removed.");
}
