//! Taking a merge back.

use chrono::{DateTime, Utc};

use super::{TwoCarts, with_products};
use crate::support::*;

#[tokio::test]
async fn undo_keeps_later_changes_recreates_the_guest_cart_and_counts_as_a_decline() {
    let app = with_products(TestApp::start().await).await;
    let carts = TwoCarts::new(&app, &[("A", 2)], &[("A", 3), ("B", 4)]).await;
    let merge = carts.accept(&carts.start().await, "").await;
    carts.customer.fill_cart(&[("A", 1), ("C", 1)]).await;
    let lower = r#"cartLinesUpdate(lines: [{ sku: "B", quantity: 1 }])"#;
    carts.customer.change_cart(lower).await.accepted();
    app.flush_redis().await;

    assert_eq!(carts.undo(&merge).await["undoableUntil"], Value::Null);
    carts.assert_hold(&[("A", 3), ("C", 1)], &[("A", 3), ("B", 4)]).await;

    assert_eq!(carts.start().await, Value::Null);
    carts.guest.fill_cart(&[("C", 1)]).await;
    assert_eq!(carts.start().await["status"], "OFFERED");
}

#[tokio::test]
async fn undo_is_listed_until_a_day_has_passed_or_a_merged_sku_is_ordered() {
    let app = with_products(TestApp::start().await).await;
    let merged = async || {
        let carts = TwoCarts::new(&app, &[("A", 1)], &[("B", 1)]).await;
        let merge = carts.finish("cartMergeStart(mode: AUTO)").await;
        (carts, merge)
    };
    let undoable_until = async |carts: &TwoCarts<'_>, merge: &Value| {
        carts.customer.by_id("cartMerge", merge.id(), "undoableUntil").await["undoableUntil"].take()
    };

    let listed = async |carts: &TwoCarts<'_>| {
        // The customer asks from another device, which has no guest token.
        let elsewhere = carts.customer.with_guest_token("");
        let merges = elsewhere.call("{ undoableCartMerges { id } }", json!({})).await;
        Vec::from_iter(merges.list().iter().map(|merge| merge.id().to_owned()))
    };

    let (carts, merge) = merged().await;
    carts.guest.fill_cart(&[("C", 1)]).await;
    let carts = TwoCarts {
        customer: carts.customer.with_guest_token(&carts.guest.guest_token().unwrap()),
        ..carts
    };
    let later = carts.finish("cartMergeStart(mode: AUTO)").await;
    assert_eq!(listed(&carts).await, [later.id(), merge.id()]);
    carts.undo(&later).await;
    assert_eq!(listed(&carts).await, [merge.id()]);
    let until: DateTime<Utc> = merge["undoableUntil"].text().parse().unwrap();
    assert_eq!((until - Utc::now()).num_hours(), 23);
    app.run_sql("UPDATE cart_merges SET applied_at = applied_at - interval '24 hours'").await;
    assert!(listed(&carts).await.is_empty());
    assert_eq!(undoable_until(&carts, &merge).await, Value::Null);
    carts.assert_refuses("cartMergeUndo", &merge, "INVALID_STATE").await;

    let (carts, merge) = merged().await;
    let leave_b = r#"cartLinesUpdate(lines: [{ sku: "B", selected: false }])"#;
    carts.customer.change_cart(leave_b).await.accepted();
    carts.customer.checkout().await.accepted();
    assert_eq!(undoable_until(&carts, &merge).await, merge["undoableUntil"]);
    assert_eq!(listed(&carts).await, [merge.id()]);
    carts.customer.place_order(&[("B", 1)]).await;
    assert!(listed(&carts).await.is_empty());
    assert_eq!(undoable_until(&carts, &merge).await, Value::Null);
    carts.assert_refuses("cartMergeUndo", &merge, "INVALID_STATE").await;
    carts.assert_hold(&[], &[]).await;
}

#[tokio::test]
async fn aliases_share_the_read_of_a_deadline_and_lines_count_towards_the_size_of_an_answer() {
    let app = TestApp::start().await;
    let skus = numbered_skus(250);
    app.admin().await.create_products(&skus).await;
    let lines = Vec::from_iter(skus.iter().map(|sku| (sku.as_str(), 1)));
    let carts = TwoCarts::new(&app, &lines[..1], &lines).await;
    carts.finish("cartMergeStart(mode: AUTO)").await;
    let ask = async |selection: String| {
        carts.customer.send(&format!("{{ undoableCartMerges {selection} }}"), json!({})).await
    };

    let before = app.statements("SELECT DISTINCT \"order_lines\"").await;
    assert_eq!(ask(aliased(vec!["undoableUntil".into(); 50])).await.error_code(), None);
    assert_eq!(app.statements("SELECT DISTINCT \"order_lines\"").await - before, 2);

    let long_names = "UPDATE cart_merges SET steps = (
        SELECT jsonb_agg(step || jsonb_build_object('name', repeat('名', 255)))
        FROM jsonb_array_elements(steps) AS step)";
    app.run_sql(long_names).await;
    assert_eq!(ask("{ lines { sku name } }".into()).await.error_code(), None);
    let names = format!("{{ lines {} }}", aliased(vec!["name".into(); 39]));
    assert_eq!(ask(names).await.error_code(), Some("BAD_REQUEST"));
}
