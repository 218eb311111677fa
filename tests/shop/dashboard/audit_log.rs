//! The audit log has one entry for each real change, and none for a repeat or a refusal.

use reqwest::StatusCode;

use super::{BackOffice, start};
use crate::support::*;

/// A shop in which an admin has something of each kind to change.
struct Fixture {
    app: TestApp,
    admin: Client,
    dashboard: Dashboard,
    form_token: String,
    changes: Vec<Change>,
}

/// One request, as a mutation and as a dashboard form, and the action that it is logged as.
struct Change {
    action: &'static str,
    mutation: String,
    path: String,
    fields: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy, Debug)]
enum Via {
    ApiKey,
    Dashboard,
}

#[derive(Debug, PartialEq)]
enum ChangeResult {
    Accepted,
    Refused,
    Failed,
}

#[tokio::test]
async fn a_change_by_the_api_is_logged_once_however_often_it_is_sent() {
    each_change_is_logged_once(Via::ApiKey, "API_KEY").await;
}

#[tokio::test]
async fn a_change_on_the_dashboard_is_logged_once_however_often_it_is_sent() {
    each_change_is_logged_once(Via::Dashboard, "DASHBOARD").await;
}

async fn each_change_is_logged_once(via: Via, stored_as: &str) {
    let shop = Fixture::start().await;
    let mut expected = shop.entries().await;

    for change in &shop.changes {
        expected.push(format!("{stored_as} {}", change.action));
        for time in ["first", "second"] {
            let what = format!("{}, the {time} time", change.action);
            assert_eq!(shop.send(via, change).await, ChangeResult::Accepted, "{what}");
            assert_eq!(shop.entries().await, expected, "{what}");
        }
    }
}

#[tokio::test]
async fn a_refused_change_is_not_logged() {
    let shop = Fixture::start().await;
    let customer = shop.app.customer();
    let order = customer.place_order(&[("MUG", 1)]).await;
    customer.order_pay_sandbox(order.id()).await.accepted();
    let before = shop.entries().await;
    let refused = [
        Change {
            action: "STOCK_ADJUSTED",
            mutation: r#"stockAdjust(sku: "MUG", delta: -100)"#.into(),
            path: "/admin/products/stock?sku=MUG".into(),
            fields: &[("delta", "-100")],
        },
        Change::by_id("ORDER_CANCELLED", "orderCancel", "/admin/orders/{id}/cancel", order.id()),
    ];

    for change in &refused {
        for via in [Via::ApiKey, Via::Dashboard] {
            assert_eq!(
                shop.send(via, change).await,
                ChangeResult::Refused,
                "{} {via:?}",
                change.action
            );
        }
    }

    assert_eq!(shop.entries().await, before);
}

#[tokio::test]
async fn a_change_whose_entry_cannot_be_written_is_rolled_back() {
    let shop = Fixture::start().await;
    shop.app.run_sql("ALTER TABLE audit_log ADD CONSTRAINT broken CHECK (false) NOT VALID").await;
    let before = shop.state().await;

    for change in &shop.changes {
        for via in [Via::ApiKey, Via::Dashboard] {
            assert_eq!(
                shop.send(via, change).await,
                ChangeResult::Failed,
                "{} {via:?}",
                change.action
            );
            assert_eq!(shop.state().await, before, "{} {via:?}", change.action);
        }
    }

    // The failures used up no idempotency key or payment reference, so each retry takes effect.
    shop.app.run_sql("ALTER TABLE audit_log DROP CONSTRAINT broken").await;
    for change in &shop.changes {
        let before = shop.state().await;
        assert_eq!(
            shop.send(Via::ApiKey, change).await,
            ChangeResult::Accepted,
            "{}",
            change.action
        );
        assert_ne!(shop.state().await, before, "{}", change.action);
    }
}

impl Change {
    /// Describes a change whose only argument is an id, which replaces `{id}` in `path`.
    fn by_id(action: &'static str, mutation: &str, path: &str, id: &str) -> Self {
        let mutation = format!(r#"{mutation}(id: "{id}")"#);
        Self { action, mutation, path: path.replace("{id}", id), fields: &[] }
    }
}

impl Fixture {
    async fn start() -> Self {
        let BackOffice { app, dashboard, admin } = start().await;
        let customer = app.customer();
        let to_cancel = customer.place_order(&[("MUG", 1)]).await;
        let to_pay = customer.place_order(&[("MUG", 1)]).await;
        let to_refund = customer.place_order(&[("MUG", 1)]).await;
        customer.order_cancel(to_refund.id()).await.accepted();
        let paid = customer.act_on("orderPaySandbox", to_refund.id(), "order { payments { id } }");
        let payment = paid.await["order"]["payments"][0].take();
        let sale = admin.create_seckill("MUG", 2).await;
        let cancel = to_cancel.id();
        let pay = to_pay.id();
        let payment = payment.id();
        let sale = sale.id();

        let changes = vec![
            Change {
                action: "STOCK_ADJUSTED",
                mutation: r#"stockAdjust(sku: "MUG", delta: 5, idempotencyKey: "key")"#.into(),
                path: "/admin/products/stock?sku=MUG".into(),
                fields: &[("delta", "5"), ("idempotencyKey", "key")],
            },
            Change {
                action: "PRODUCT_SAVED",
                mutation: r#"productsUpsert(products: [{ sku: "MUG", name: "Cup", price: "8" }])"#
                    .into(),
                path: "/admin/products/edit?sku=MUG".into(),
                fields: &[("name", "Cup"), ("price", "8")],
            },
            Change {
                action: "ORDER_MARKED_PAID",
                mutation: format!(r#"orderMarkPaid(id: "{pay}", amount: "9.50", reference: "R")"#),
                path: format!("/admin/orders/{pay}/mark-paid"),
                fields: &[("amount", "9.50"), ("reference", "R")],
            },
            Change::by_id("ORDER_CANCELLED", "orderCancel", "/admin/orders/{id}/cancel", cancel),
            Change::by_id(
                "PAYMENT_REFUNDED",
                "paymentMarkRefunded",
                "/admin/orders/refunds/{id}",
                payment,
            ),
            Change::by_id("SALE_PAUSED", "seckillPause", "/admin/seckills/{id}/pause", sale),
            Change::by_id("SALE_ENDED", "seckillEnd", "/admin/seckills/{id}/end", sale),
        ];
        let form_token =
            dashboard.open("/admin/staff/own-password").await.attribute("[name=token]", "value");
        Self { app, admin, dashboard, form_token, changes }
    }

    async fn send(&self, via: Via, change: &Change) -> ChangeResult {
        match via {
            Via::ApiKey => {
                let document = format!("mutation {{ {} {{ {USER_ERRORS} }} }}", change.mutation);
                let response = self.admin.send(&document, json!({})).await;
                if response.error_code() == Some("INTERNAL") {
                    return ChangeResult::Failed;
                }
                let accepted = response.field()["userErrors"].list().is_empty();
                if accepted { ChangeResult::Accepted } else { ChangeResult::Refused }
            }
            Via::Dashboard => {
                let fields = [change.fields, &[("token", self.form_token.as_str())]].concat();
                let page = self.dashboard.post(&change.path, &fields).await;
                match page.status {
                    // A button has no form to come back to, so its failure is a notice.
                    StatusCode::OK if !page.texts("#notice.bad").is_empty() => ChangeResult::Failed,
                    StatusCode::OK => ChangeResult::Accepted,
                    StatusCode::UNPROCESSABLE_ENTITY => ChangeResult::Refused,
                    StatusCode::INTERNAL_SERVER_ERROR => ChangeResult::Failed,
                    other => panic!("{} answered {other}", change.path),
                }
            }
        }
    }

    /// Returns the way in and the action of each entry, oldest first.
    async fn entries(&self) -> Vec<String> {
        self.texts("SELECT via || ' ' || action FROM audit_log ORDER BY id").await
    }

    /// Returns every row that the changes write to.
    async fn state(&self) -> Vec<String> {
        self.texts(
            "SELECT (sku, name, price, on_hand, reserved)::text FROM products
             UNION ALL SELECT (id, status)::text FROM orders
             UNION ALL SELECT (order_id, event)::text FROM order_timeline
             UNION ALL SELECT (reference, status)::text FROM payments
             UNION ALL SELECT (id, paused, stopped, ends_at)::text FROM seckills
             ORDER BY 1",
        )
        .await
    }

    async fn texts(&self, query: &str) -> Vec<String> {
        let rows = self.app.postgres().await.query(query, &[]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }
}
