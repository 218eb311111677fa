//! A draw and its relays: none, one of another chain, and one that is down, lies or runs ahead.

use std::time::Duration;

use super::*;
use crate::orders::stock;

const SETTING: &str = "RUSHCART_BEACON_URL";

pub async fn draw_with_relays(relays: &[&TestBeacon]) -> TestSale {
    let urls = Vec::from_iter(relays.iter().map(|relay| relay.url())).join(",");
    TestSale::start_with(TestApp::builder().set(SETTING, &urls), &[1], draw_terms()).await
}

/// Starts another relay of the shared chain.
pub async fn relay() -> TestBeacon {
    TestBeacon::start(BEACON_SECRET).await.unwrap()
}

#[tokio::test]
async fn without_a_relay_of_the_named_chain_no_sale_becomes_a_draw() {
    let other = TestBeacon::start("another chain").await.unwrap();
    // This relay serves its own chain under any hash.
    let impostor = axum::Router::new().fallback({
        let chain = other.chain().clone();
        async move || axum::Json(chain)
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url =
        format!("http://{}/{}", listener.local_addr().unwrap(), shared_beacon().chain().hash());
    tokio::spawn(async { axum::serve(listener, impostor).await });

    for builder in [TestApp::builder().unset(SETTING), TestApp::builder().set(SETTING, &url)] {
        let mut terms = draw_terms();
        let entries_open_at = terms["entriesOpenAt"].take();
        let sale = TestSale::start_with(builder, &[1], terms.clone()).await;
        terms["entriesOpenAt"] = entries_open_at.clone();
        terms["items"] = items(&[5]);

        let created = sale.admin.seckill_create(terms).await;
        let updated = sale.update(json!({ "entriesOpenAt": entries_open_at })).await;

        for answer in [created, updated] {
            assert_eq!(faults(&answer), ["INVALID_STATE input.entriesOpenAt"]);
            assert!(answer["userErrors"][0]["message"].text().contains(SETTING), "{answer}");
        }
        assert_eq!(sale.read("draw { commitment }").await["draw"], Value::Null);
        assert_eq!(stock(&sale.admin, "SHOE-0").await, (ON_HAND, 1));
    }
}

#[tokio::test]
async fn a_draw_without_a_valid_round_waits_and_needs_attention() {
    let relay = relay().await;
    let sale = draw_with_relays(&[&relay]).await;
    let dashboard = sale.app.dashboard().await;
    let attention = async || dashboard.open("/admin").await.texts("#attention li").concat();
    let entrant = sale.enter(1, 0).await.remove(0);
    relay.behave(Behaviour::Lying);

    // The round was due long enough ago to be overdue.
    sale.app.run_sql(&move_start_of_draw(&sale.id, "now() - interval '10 s'", 3)).await;

    sale.until_sealed().await;
    eventually("the alert", async || {
        attention().await.contains("SHOE-0 waits for its beacon's round")
    })
    .await;
    let page = dashboard.open(&format!("/admin/seckills/{}", sale.id)).await;
    assert!(page.text("#missing-round").contains("signature"), "{}", page.text("#missing-round"));
    let metrics = sale.admin.get("/metrics").await.text().await.unwrap();
    assert!(metrics.contains(r#"rushcart_queue_depth{queue="overdue-draws"} 1"#), "{metrics}");
    assert!(metrics.contains(r#"rushcart_seckill_total{event="sealed_late"} 1"#), "{metrics}");
    assert_eq!(sale.draw_field("drawnAt").await, Value::Null);
    assert_eq!(entrant.ticket().await["status"], "ENTERED");
    let buyer = sale.app.customer().seckill_buy(&sale.id).await;
    assert_eq!(buyer.user_error_codes(), ["NOT_STARTED"]);

    relay.behave(Behaviour::Honest);

    entrant.order().await;
    assert_eq!(attention().await, "");
    let beacon = sale.read("draw { beacon { round signature } }").await["draw"]["beacon"].take();
    assert_eq!(beacon["signature"], relay.sign(beacon["round"].int()).signature);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn one_honest_relay_is_enough() {
    let [silent, lying, honest] = [relay().await, relay().await, relay().await];
    silent.behave(Behaviour::Silent);
    lying.behave(Behaviour::Lying);
    let sale = draw_with_relays(&[&silent, &lying, &honest]).await;

    let entrants = sale.draw_among(2).await;

    entrants[0].order().await;
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_seal_is_late_if_a_relay_already_serves_the_round() {
    let relay = relay().await;
    let sale = draw_with_relays(&[&relay]).await;
    relay.behave(Behaviour::Early(Duration::from_secs(3_600)));

    sale.reach_start(600).await;

    sale.until_sealed().await;
    assert_eq!(sale.draw_field("sealedLate").await, true);
    let page = sale.app.dashboard().await.open(&format!("/admin/seckills/{}", sale.id)).await;
    assert!(page.text("#sealed-late").contains("clock is behind"));
}
