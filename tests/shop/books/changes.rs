//! Following `updatedFrom` as `docs/books.md` describes.

use super::{all, ids, page};
use crate::orders::{act, make_overdue, mark_paid, shop_with_mugs};
use crate::support::*;

/// A program that keeps up with the changes to orders.
struct Follower<'a> {
    admin: &'a Client,
    from: Value,
}

impl<'a> Follower<'a> {
    /// Returns a follower that has read every change so far.
    async fn caught_up(admin: &'a Client) -> Self {
        let mut follower = Self { admin, from: "1970-01-01T00:00:00Z".into() };
        eventually("a round without changes", async || follower.round().await.is_empty()).await;
        follower
    }

    /// Reads the orders that have changed since the last round.
    async fn round(&mut self) -> Vec<Value> {
        let arguments = format!("updatedFrom: {}", self.from);
        self.from = page(self.admin, &arguments).await["nextUpdatedFrom"].take();
        all(self.admin, &arguments).await
    }
}

#[tokio::test]
async fn each_kind_of_change_brings_its_order_back() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    customer.place_order(&[("MUG", 1)]).await;

    for (mutation, arguments) in [
        ("orderExtend", "seconds: 60"),
        (
            "orderShippingAddressSet",
            r#"address: { name: "A", lines: ["1 High St"], city: "Leeds", countryCode: "GB" }"#,
        ),
        ("orderAdjustmentsSet", r#"adjustments: [{ label: "Shipping", amount: "0.50" }]"#),
        ("orderMarkPaid", r#"amount: "10", reference: "first""#),
        ("orderMarkPaid", r#"amount: "10", reference: "second""#),
    ] {
        let mut follower = Follower::caught_up(&admin).await;
        act(&admin, mutation, order.id(), arguments).await.accepted();
        assert_eq!(ids(&follower.round().await), [order.id()], "{mutation}({arguments})");
    }
}

#[tokio::test]
async fn a_payment_that_commits_after_later_changes_were_read_is_not_missed() {
    let (app, admin) = shop_with_mugs(&[]).await;
    admin.create_product("TEA", "4", 10).await;
    let slow = app.customer().place_order(&[("MUG", 1)]).await;
    let mut follower = Follower::caught_up(&admin).await;
    let postgres = app.postgres().await;
    postgres
        .batch_execute("BEGIN; SELECT FROM products WHERE sku = 'MUG' FOR UPDATE")
        .await
        .unwrap();

    let read_meanwhile = async {
        app.until_blocked().await;
        let quick = app.customer().buy(&[("TEA", 1)]).await;
        assert_eq!(ids(&follower.round().await), [quick.id()]);
        postgres.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(mark_paid(&admin, slow.id(), "9.50", "slow"), read_meanwhile);

    let changed = follower.round().await;
    assert!(
        changed.iter().any(|order| order.id() == slow.id() && order["status"] == "PAID"),
        "{changed:?}"
    );
}

#[tokio::test]
async fn an_order_is_listed_as_expired_from_its_deadline_though_no_worker_has_come() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let older = customer.place_order(&[("MUG", 1)]).await;
    let newer = customer.place_order(&[("MUG", 1)]).await;
    let mut follower = Follower::caught_up(&admin).await;

    make_overdue(&app, older.id()).await;
    make_overdue(&app, newer.id()).await;
    let fresh = customer.place_order(&[("MUG", 1)]).await;

    let changed = follower.round().await;
    assert_eq!(ids(&changed), ids([&fresh, &newer, &older]));
    assert_eq!(changed[2]["status"], "EXPIRED");
    Follower::caught_up(&admin).await;
}

#[tokio::test]
async fn an_order_that_changes_between_two_pages_comes_in_the_next_round() {
    let (app, admin) = shop_with_mugs(&[]).await;
    let customer = app.customer();
    let older = customer.place_order(&[("MUG", 1)]).await;
    customer.place_order(&[("MUG", 1)]).await;
    let since_ever = r#"first: 1, updatedFrom: "1970-01-01T00:00:00Z""#;

    let mut first = page(&admin, since_ever).await;
    customer.order_cancel(older.id()).await.accepted();
    let second =
        page(&admin, &format!("{since_ever}, after: {}", first["pageInfo"]["endCursor"])).await;

    assert!(second["nextUpdatedFrom"].is_null());
    let mut follower = Follower { admin: &admin, from: first["nextUpdatedFrom"].take() };
    assert_eq!(follower.round().await[0].id(), older.id());
}
