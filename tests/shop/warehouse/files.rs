//! Counts that come as a file, through `rushcart import --set-stock --as-of`.

use super::{Stock, count_mugs, stock_of_mugs};
use crate::audit::assert_clean;
use crate::catalog_files::{assert_says, export, import};
use crate::orders::shop_with_mugs;
use crate::support::*;

/// Returns a catalog file with this stock of mugs, and a tea that the shop does not have yet.
fn file(stock: i64) -> String {
    format!("sku,name,price,stock\nMUG,Product MUG,9.50,{stock}\nTEA,Tea,4,25\n")
}

#[tokio::test]
async fn a_file_that_is_loaded_after_three_were_paid_for_leaves_seven_of_its_ten() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.adjust_stock_by("MUG", 40).await.accepted();
    let counted_at = app.now().await;
    app.customer().buy(&[("MUG", 3)]).await;
    let flags = ["--set-stock", "--as-of", &counted_at, "--dry-run"];

    let preview = import(&app, file(10), &flags).await.success();
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 47, reserved: 0, shortfall: 0 });
    let summary = import(&app, file(10), &flags[..3]).await.success();

    assert_says(&summary, &["MUG: stock 47 → 7", "TEA: new, Tea at 4.00, stock 25"]);
    assert_eq!(preview, summary.replace("Imported", "Dry run, nothing saved"));
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 7, reserved: 0, shortfall: 0 });
    assert_says(&import(&app, file(10), &flags[..3]).await.success(), &["2 unchanged"]);
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_file_reports_a_shortfall_and_a_later_count_and_does_not_fail() {
    let (app, admin) = shop_with_mugs(&[]).await;
    app.customer().place_order(&[("MUG", 4)]).await;
    let older = app.now().await;
    let newer = app.now().await;

    let short = import(&app, file(1), &["--set-stock", "--as-of", &newer]).await.success();
    let stale = import(&app, file(99), &["--set-stock", "--as-of", &older]).await.success();

    assert_says(&short, &["shortfall 0 → 3", "fewer units than were promised: 1."]);
    assert_says(&stale, &["a later count, and kept their stock: 2."]);
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 4, reserved: 4, shortfall: 3 });
    assert_eq!(count_mugs(&admin, 99, Some(&older)).await["applied"], false);
}

#[tokio::test]
async fn without_a_time_an_export_keeps_a_shortfall_and_new_stock_ends_it() {
    let (app, admin) = shop_with_mugs(&[]).await;
    app.customer().place_order(&[("MUG", 4)]).await;
    count_mugs(&admin, 1, None).await;

    import(&app, export(&app).await, &["--set-stock"]).await.success();
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 4, reserved: 4, shortfall: 3 });
    import(&app, file(30), &["--set-stock"]).await.success();

    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 30, reserved: 4, shortfall: 0 });
    assert_clean(&app).await;
}

#[tokio::test]
async fn a_time_that_is_unclear_or_to_come_or_of_no_use_is_refused() {
    let (app, admin) = shop_with_mugs(&[]).await;
    for (flags, cause) in [
        (&["--set-stock", "--as-of", "2026-01-01T09:00:00"][..], "a time with an offset"),
        (&["--set-stock", "--as-of", &seconds_from_now(600)], "cannot be from the future"),
        (&["--as-of", "2026-01-01T09:00:00Z"], "--set-stock"),
    ] {
        let output = import(&app, file(1), flags).await;
        assert!(!output.status.success() && output.stderr.contains(cause), "{}", output.stderr);
    }
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 10, reserved: 0, shortfall: 0 });
}

#[tokio::test]
async fn stock_that_a_file_set_outranks_an_older_count_also_if_it_was_never_counted() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let older = app.now().await;

    import(&app, file(4), &["--set-stock"]).await.success();

    assert_eq!(count_mugs(&admin, 99, Some(&older)).await["applied"], false);
    assert_eq!(stock_of_mugs(&admin).await, Stock { on_hand: 4, reserved: 0, shortfall: 0 });
    assert_eq!(app.count("SELECT count(*) FROM stock_counts WHERE sku = 'TEA'").await, 0);
    assert_clean(&app).await;
}
