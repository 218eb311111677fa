//! A draw's page, before the draw and after it.

use crate::{
    drops::{TestSale, draw_terms, size},
    support::*,
};

#[tokio::test]
async fn a_draw_shows_its_entries_and_then_its_result_but_never_its_seed_beforehand() {
    let release = TestSale::start(&[2], draw_terms()).await;
    let dashboard = release.app.dashboard().await;
    let id = &release.id;
    let path = format!("/admin/seckills/{id}");
    let sku = size(0);
    release.enter(5, 0).await;

    let before = eventually_some("the chart to show the entries", async || {
        Some(dashboard.open(&path).await).filter(|page| !page.texts("#entries .area").is_empty())
    })
    .await;
    assert_eq!(before.texts("#demand tbody td:not(.gauge)"), [&sku, "2", "5", "2.5"]);
    assert!(before.texts("#ranking").is_empty());
    let form = dashboard.open(&format!("{path}/edit")).await;

    release.draw().await;

    let after = dashboard.open(&path).await;
    let fields =
        "commitment seed listHash beacon { round randomness } entries { nodes { entryId } }";
    let draw = release.read(&format!("draw {{ {fields} }}")).await["draw"].take();
    let seed = draw["seed"].text();
    assert!(!before.body.contains(seed) && !form.body.contains(seed));
    assert_eq!(before.text("#commitment"), draw["commitment"].text());
    assert_eq!(after.text("#seed"), seed);
    assert_eq!(after.text("#list-hash"), draw["listHash"].text());
    assert_eq!(after.attribute("#list", "href"), format!("/draws/{id}.txt"));
    assert_eq!(after.text("#randomness"), draw["beacon"]["randomness"].text());
    assert!(after.text("#round").starts_with(&format!("{}, due at", draw["beacon"]["round"])));
    assert_eq!(after.texts("#demand tbody td"), [&sku, "2", "5", "2", "3"]);
    let ranked = draw["entries"]["nodes"].list().iter().map(|entry| entry["entryId"].text());
    assert_eq!(after.texts("#ranking .quiet code"), Vec::from_iter(ranked));
    assert_eq!(after.texts("#ranking .badge"), ["Won", "Won", "Waitlist", "Waitlist", "Waitlist"]);
    // A shop with secure cookies is behind a proxy that ends TLS.
    let url = format!("https://{}", release.app.instance.address());
    assert_eq!(
        after.text("#verify"),
        format!("rushcart verify-draw --url {url} --beacon RELAY_URL {id}")
    );
}

#[tokio::test]
async fn the_chart_counts_a_withdrawal_so_that_it_agrees_with_the_tile() {
    let release = TestSale::start(&[1], draw_terms()).await;
    let dashboard = release.app.dashboard().await;
    let path = format!("/admin/seckills/{}", release.id);
    let entrants = release.enter(3, 0).await;

    entrants[0].client.act_on("seckillWithdraw", &release.id, "").await.accepted();

    let legend = async || dashboard.open(&path).await.text("#entries .legend");
    eventually_eq(legend, "Entered 3 Withdrew 1").await;
    let page = dashboard.open(&path).await;
    assert_eq!(page.figure("Entries"), "2");
    assert!(page.text("#figures").contains(" 3 in the last"), "a withdrawal is no attempt");
}

#[tokio::test]
async fn the_ranking_says_what_became_of_each_entry_and_leads_to_its_order() {
    let release = TestSale::start(&[1], draw_terms()).await;
    let dashboard = release.app.dashboard().await;
    let path = format!("/admin/seckills/{}", release.id);
    let ranked = release.draw_among(3).await;
    let first = ranked[0].order().await;
    ranked[0].client.order_cancel(&first).await.accepted();
    let has_order = async || ranked[1].ticket().await["status"] == "CONFIRMED";
    eventually("the first waiter to be served", has_order).await;

    let page = dashboard.open(&path).await;

    assert_eq!(page.texts("#ranking .badge"), ["Won", "Served later", "Waitlist"]);
    let orders = [first, ranked[1].order().await].map(|id| format!("/admin/orders/{id}"));
    assert_eq!(page.attributes("#ranking .lead a", "href"), orders);

    release.manage("seckillEnd").await;
    assert_eq!(dashboard.open(&path).await.texts("#ranking .badge")[2], "Ended");
}
