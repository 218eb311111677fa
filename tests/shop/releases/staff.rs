//! The logins, keys, audit log and dead letters that a release stored.

use reqwest::{Method, StatusCode};
use serde::Deserialize;

use super::fixture::RELEASES;
use super::upgraded::Upgraded;
use crate::support::*;

/// An entry of the audit log, with the detail that the release's dashboard showed for it.
#[derive(Deserialize)]
struct LogEntry {
    id: i64,
    action: String,
    detail: String,
}

#[tokio::test]
async fn the_audit_log_reads_as_it_did_and_every_order_has_its_page() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let dashboard = shop.dashboard();

        for LogEntry { id, action, detail } in shop.fixture.read_json::<Vec<_>>("audit-log.json") {
            let page = dashboard.open(&format!("/admin/audit?action={action}")).await;
            let shown = page.texts(&format!("#entry-{id} .name small")).concat();
            assert_eq!(shown, Vec::from_iter(detail.split_whitespace()).join(" "), "{action}");
        }

        let list = "{ allOrders(first: 100) { nodes { id number } } }";
        for order in shop.caller("admin").call(list, json!({})).await["nodes"].list() {
            let page = dashboard.open(&format!("/admin/orders/{}", order.id())).await;
            assert!(page.text("h1").contains(order["number"].text()));
        }
        for section in ["", "/seckills", "/orders", "/orders/refunds", "/merges", "/products"] {
            assert_eq!(dashboard.open(&format!("/admin{section}")).await.status, StatusCode::OK);
        }
    }
}

#[tokio::test]
async fn logins_and_keys_keep_their_rights() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;

        let scopes = shop.dashboard().open("/admin/staff").await.texts(".staff .badges");
        if release == "0.1" {
            assert_eq!(scopes, ["every scope"; 2]);
        } else {
            assert_eq!(scopes, ["every scope", "read orders", "every scope", "read catalog"]);
        }
        let sign_in = shop.new_guest().request(Method::POST, "/admin/login");
        let sign_in = sign_in.form(&[("email", ADMIN), ("password", PASSWORD)]);
        assert_eq!(sign_in.send().await.unwrap().status(), StatusCode::SEE_OTHER);
        let revoked = shop.caller("revoked key").send("{ viewer { id } }", json!({})).await;
        assert_eq!(revoked.error_code(), Some("UNAUTHENTICATED"));

        let admin = shop.caller("admin");
        admin.create_product("NEW", "1", 1).await;
        let customer = shop.caller("applied merge").viewer().await;
        let export = admin.call("query($id: ID!) { customerExport(id: $id) }", customer.clone());
        assert!(export.await.text().contains("applied.merge@example.com"));
        admin.act_on("customerErase", customer.id(), "").await.accepted();
    }
}

#[tokio::test]
async fn a_dead_letter_can_be_retried_and_discarded() {
    for release in RELEASES {
        let shop = Upgraded::from_release(release).await;
        let dashboard = shop.dashboard();
        let with_dead_letter = async || {
            let page = dashboard.open("/admin/queues").await;
            page.texts("#set-aside li").concat().contains("version 0").then_some(page)
        };

        let stored = with_dead_letter().await.unwrap();
        dashboard.submit(&stored, "#set-aside form", &[]).await;
        let retries = dashboard.open("/admin/audit?action=MESSAGE_RETRIED").await;
        assert_eq!(retries.texts(".name").len(), 2, "the release logged one too");

        let again = eventually_some("the message to fail again", with_dead_letter).await;
        dashboard.fill_in(&again.attribute("#set-aside .cautious", "href"), &[]).await;
        assert!(with_dead_letter().await.is_none());
    }
}
