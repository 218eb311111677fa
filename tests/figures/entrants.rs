//! How quickly staff list, search, disqualify and export a million entrants, each with an address.

use std::time::{Duration, Instant};

use reqwest::Method;

use crate::cases::{create_draw, sku};
use crate::machine::peak_mebibytes;
use crate::support::*;
use crate::timings::{self, Timings};

const ENTRIES: i32 = 1_000_000;
const PAGES_TO_DISQUALIFY: usize = 10;
const SAMPLES: usize = 20;

const LIST: &str = "query($id: ID!, $status: SeckillTicketStatus, $after: String) {
    seckillTickets(id: $id, status: $status, first: 100, after: $after) {
        nodes { id status customer { email } shippingAddress { name } } pageInfo { endCursor } } }";
const DISQUALIFY: &str = r#"mutation($id: ID!, $tickets: [ID!]!) {
    seckillDisqualify(id: $id, ticketIds: $tickets, reason: "Bots") { userErrors { code } } }"#;

pub async fn a_million_are_listed_searched_and_exported() {
    let app = TestApp::start().await;
    let admin = app.admin().await;
    let sale = create_draw(&admin, &[sku(0)], 10_000).await;
    fill(&app, &sale).await;
    let dashboard = app.dashboard().await;
    let list = format!("/admin/seckills/{sale}/tickets");

    disqualify_a_thousand(&admin, &sale).await;
    for (status, expected) in [(None, 100), (Some("REJECTED"), 100), (Some("CONFIRMED"), 0)] {
        let read = async |_| {
            let page = admin.call(LIST, json!({ "id": sale, "status": status })).await;
            assert_eq!(page["nodes"].list().len(), expected);
        };
        println!("a page of 100, of status {}: {}", status.unwrap_or("any"), sample(read).await);
    }
    let search = async |turn: usize| {
        let email = format!("entrant-{}@example.com", 1 + turn * 49_999);
        let page = dashboard.open(&format!("{list}?q={email}")).await;
        assert_eq!(page.texts("#list tbody tr").len(), 1);
    };
    println!("a search by email on the dashboard: {}", sample(search).await);

    let guest = app.guest();
    let read_product = async || {
        let query = "query($sku: String!) { product(sku: $sku) { sku } }";
        assert_eq!(guest.call(query, json!({ "sku": sku(0) })).await["sku"], sku(0));
    };
    let export = export(&dashboard, format!("{list}/export"));
    let reads = timings::meanwhile(export, Duration::from_millis(10), read_product).await;
    println!("product reads meanwhile: {reads}");
    println!("{} MiB at the peak", peak_mebibytes(app.instance.process().pid()));
}

async fn fill(app: &TestApp, sale: &str) {
    let postgres = app.postgres().await;
    // The foreign keys hold by construction, and checking them would take most of the time.
    postgres.batch_execute("SET session_replication_role = replica").await.unwrap();
    postgres.execute(include_str!("entrants.sql"), &[&sale, &ENTRIES]).await.unwrap();
    app.run_sql(&format!("UPDATE seckill_items SET entry_count = {ENTRIES}")).await;
    postgres.batch_execute("VACUUM ANALYZE customers, seckill_entries").await.unwrap();
}

async fn sample(step: impl AsyncFn(usize)) -> Timings {
    let mut times = Vec::new();
    for turn in 0..SAMPLES {
        let began = Instant::now();
        step(turn).await;
        times.push(began.elapsed());
    }
    times.into()
}

async fn disqualify_a_thousand(admin: &Client, sale: &str) {
    let mut tickets = Vec::new();
    let mut after = Value::Null;
    for _ in 0..PAGES_TO_DISQUALIFY {
        let mut page = admin.call(LIST, json!({ "id": sale, "after": after })).await;
        tickets.extend(page["nodes"].list().iter().map(|ticket| ticket["id"].clone()));
        after = page["pageInfo"]["endCursor"].take();
    }
    let began = Instant::now();
    admin.call(DISQUALIFY, json!({ "id": sale, "tickets": tickets })).await.accepted();
    println!("disqualifying {} of {ENTRIES}: {:.1?}", tickets.len(), began.elapsed());
}

/// Downloads the file without keeping it, and counts its rows.
async fn export(dashboard: &Dashboard, path: String) {
    let token = dashboard.open(&path).await.attribute(".dialog [name=token]", "value");
    let request = dashboard.0.request(Method::POST, &path).form(&[("token", token)]);
    let began = Instant::now();
    let mut file = dashboard.0.execute(request.timeout(Duration::from_secs(600))).await.unwrap();
    let mut lines = 0;
    while let Some(chunk) = file.chunk().await.unwrap() {
        lines += chunk.iter().filter(|byte| **byte == b'\n').count();
    }
    assert_eq!(lines, 1 + ENTRIES as usize);
    println!("exporting {ENTRIES}: {:.1?}", began.elapsed());
}
