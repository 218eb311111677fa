//! What is left of an admin's mark when money becomes due again, and what counts on top of it.
//! `tests/clients/marks.test.js` has longer histories.

use super::export;
use crate::{
    audit::assert_clean,
    orders::{act, shop_with_mugs},
    refunds::stripe::{self, STRIPE},
    support::*,
};

/// An order whose only payment, `pi`, is 100 and must be refunded.
struct Overpaid {
    app: TestApp,
    admin: Client,
    order: Value,
}

impl Overpaid {
    async fn through_stripe() -> Self {
        let (app, admin) = shop_with_mugs(&[STRIPE]).await;
        let order = app.customer().place_order(&[("MUG", 1)]).await;
        stripe::send(&admin, &stripe::intent("pi", 10_000, Some(order.id()))).await;
        Self { app, admin, order }
    }

    async fn payment(&self) -> Value {
        self.admin.order(self.order.id()).await["payments"][0].take()
    }

    async fn mark(&self) {
        act(&self.admin, "paymentMarkRefunded", self.payment().await.id(), "").await.accepted();
    }

    async fn refund(&self, reference: &str, cents: i64, status: &str, second: i64) {
        stripe::send(&self.admin, &stripe::refund("pi", reference, cents, status, second)).await;
    }

    /// The payment's status, and then each amount that the file of money shows as gone back.
    async fn books(&self) -> String {
        let dashboard = self.app.dashboard().await;
        let rows = export(&dashboard, "/admin/orders/export", &[("rows", "payments")]).await;
        let gone =
            rows.iter().map(|row| row["moved"].as_str()).filter(|moved| moved.starts_with('-'));
        assert_clean(&self.app).await;
        format!("{} {}", rows[0]["status"], Vec::from_iter(gone).join(" "))
    }
}

fn in_a_minute() -> i64 {
    chrono::Utc::now().timestamp() + 60
}

#[tokio::test]
async fn a_mark_that_stood_for_one_whole_refund_is_undone_when_that_fails() {
    let shop = Overpaid::through_stripe().await;
    shop.refund("re", 10_000, "pending", 1).await;
    shop.mark().await;

    shop.refund("re", 10_000, "failed", in_a_minute()).await;

    assert_eq!(shop.books().await, "REFUND_DUE ");
}

#[tokio::test]
async fn a_refund_after_an_overturned_verdict_counts_on_top_of_the_mark_though_it_arrives_first() {
    for is_refund_first in [false, true] {
        let shop = Overpaid::through_stripe().await;
        let later = in_a_minute();
        stripe::send(&shop.admin, &stripe::dispute("pi", 4_000, "lost", 1)).await;
        shop.mark().await;
        let mut events = [
            stripe::dispute("pi", 4_000, "won", later),
            stripe::refund("pi", "re", 4_000, "succeeded", later + 1),
        ];
        if is_refund_first {
            events.reverse();
        }

        for event in &events {
            stripe::send(&shop.admin, event).await;
        }

        assert_eq!(shop.books().await, "REFUNDED -40.00 -60.00");
    }
}
