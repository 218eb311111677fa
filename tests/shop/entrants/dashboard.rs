//! A sale's entrants on the dashboard: the list, its file, and disqualifying.

use reqwest::StatusCode;

use super::*;
use crate::books::export;

const NAMES: &str = "#list tbody td:first-child a";

fn list_of(sale: &TestSale, rest: &str) -> String {
    format!("/admin/seckills/{}/tickets{rest}", sale.id)
}

fn box_of(entrant: &Entrant) -> String {
    format!("ticket.{}", entrant.entry.id())
}

#[tokio::test]
async fn entrants_are_searched_and_filtered_and_a_winner_leads_to_their_order() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (ann, bob) = (sale.enter_as("Ann").await, sale.enter_as("<b>Bob").await);
    sale.disqualify(&[bob.entry.id()], "<i>Bot").await.accepted();
    sale.draw().await;
    let order = format!("/admin/orders/{}", ann.order().await);
    let dashboard = sale.app.dashboard().await;
    let found = async |query: &str| dashboard.open(&list_of(&sale, query)).await.texts(NAMES);

    let sale_page = dashboard.open(&format!("/admin/seckills/{}", sale.id)).await;
    let page = dashboard.open(&sale_page.attribute("#tickets", "href")).await;

    assert_eq!(page.texts(NAMES), ["Ann", "<b>Bob"]);
    assert_eq!(page.texts("#list .badge"), ["Confirmed", "Disqualified"]);
    assert_eq!(page.text("#list .reason"), "Disqualified: <i>Bot");
    assert_eq!(page.attribute("#list .lead a", "href"), order);
    assert!(page.texts("#ticked").is_empty());
    for text in ["Ann", ann.entry.id(), ann.entry["entryId"].text()] {
        assert_eq!(found(&format!("?q={text}")).await, ["Ann"], "{text}");
    }
    assert_eq!(found(&format!("?q={}", bob.entry["entryId"].text())).await, ["<b>Bob"]);
    assert_eq!(found("?status=REJECTED").await, ["<b>Bob"]);
    assert!(found("?status=REJECTED&q=Ann").await.is_empty());
    let anns_page = dashboard.open(&page.attribute(NAMES, "href")).await;
    assert_eq!(anns_page.attribute("#tickets .lead a", "href"), order);
}

#[tokio::test]
async fn the_dialog_names_whom_it_disqualifies_and_spares_whoever_is_unticked() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (ann, bob) = (sale.enter_as("Ann").await, sale.enter_as("Bob").await);
    let cy = sale.enter_as("Cy").await;
    let dashboard = sale.app.dashboard().await;
    let ticked = [&ann, &bob, &cy].map(|entrant| format!("{}=on", box_of(entrant))).join("&");
    let dialog = dashboard.open(&list_of(&sale, &format!("/disqualify?{ticked}"))).await;
    assert_eq!(dialog.texts(".tick label"), ["Ann", "Bob", "Cy"]);
    assert!(dialog.text(".tick small").ends_with("for Ann, 1 High St"));

    cy.client.act_on("seckillWithdraw", &sale.id, "").await.accepted();
    let (bobs_box, cys_box) = (box_of(&bob), box_of(&cy));
    let refused =
        dashboard.submit(&dialog, "form.dialog", &[("reason", "Bot"), (&bobs_box, "")]).await;
    assert!(refused.text(".problems").contains("withdrawn"));
    assert_eq!(sale.counts().await, [2, 0]);
    let done = dashboard.submit(&refused, "form.dialog", &[(&cys_box, "")]).await;

    assert_eq!(done.text("#notice"), "Disqualified 1 entrant.");
    assert_eq!(done.texts("#list .badge"), ["Disqualified", "Entered"]);
    let log = dashboard.open(&format!("/admin/audit?subject={}", sale.id)).await;
    assert_eq!(log.text("#list small"), "Entries: 1. Reason: Bot");
    let none_ticked = dashboard.open(&list_of(&sale, "/disqualify")).await;
    assert!(none_ticked.text("#notice").contains("Tick the entries"));
}

#[tokio::test]
async fn the_banner_does_not_count_an_entrant_whom_a_colleague_has_disqualified_meanwhile() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let ann = sale.enter_as("Ann").await;
    let bob = sale.enter_as("Bob").await;
    let dashboard = sale.app.dashboard().await;
    let ticked = format!("/disqualify?{}=on&{}=on", box_of(&ann), box_of(&bob));
    let dialog = dashboard.open(&list_of(&sale, &ticked)).await;
    sale.disqualify(&[bob.entry.id()], "Bot").await.accepted();

    let done = dashboard.submit(&dialog, "form.dialog", &[("reason", "Bot")]).await;

    assert_eq!(done.text("#notice"), "Disqualified 1 entrant.");
}

#[tokio::test]
async fn the_file_has_the_filtered_tickets_with_text_as_text() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (ann, bob) = (sale.enter_as("Ann").await, sale.enter_as("=Bob").await);
    sale.disqualify(&[bob.entry.id()], "@bot").await.accepted();
    sale.draw().await;
    let order = ann.order().await;
    let dashboard = sale.app.dashboard().await;

    let all = export(&dashboard, &list_of(&sale, "/export"), &[]).await;
    let rejected = export(&dashboard, &list_of(&sale, "/export?status=REJECTED"), &[]).await;

    assert_eq!(
        ["ticket_id", "status", "sku", "order_id", "attributes"].map(|column| &all[0][column]),
        [ann.entry.id(), "CONFIRMED", "SHOE-0", order.as_str(), "card: card of Ann"]
    );
    assert_eq!(all[1..], rejected);
    assert_eq!(
        ["rejection_code", "disqualification_reason", "ship_name"].map(|column| &all[1][column]),
        ["DISQUALIFIED", "'@bot", "'=Bob"]
    );
    let logged = "SELECT count(*) FROM audit_log WHERE action = 'TICKETS_EXPORTED'";
    assert_eq!(sale.app.count(logged).await, 2);
}

#[tokio::test]
async fn a_file_of_several_batches_has_each_entrant_once() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let fill = "WITH new AS (
            INSERT INTO customers (id, issuer, subject)
            SELECT gen_random_uuid(), '', n FROM generate_series(1, 2001) AS n RETURNING id
        )
        INSERT INTO seckill_entries (seckill_id, customer_id, claim_id, entry_id, item, quantity)
        SELECT seckills.id, new.id, gen_random_uuid(), gen_random_uuid(), 0, 1 FROM new, seckills";
    sale.app.run_sql(fill).await;

    let rows = export(&sale.app.dashboard().await, &list_of(&sale, "/export"), &[]).await;

    let mut subjects =
        Vec::from_iter(rows.iter().map(|row| row["subject"].parse::<i32>().unwrap()));
    subjects.sort();
    assert_eq!(subjects, Vec::from_iter(1..=2001));
}

#[tokio::test]
async fn a_login_without_personal_data_can_disqualify_but_learns_nobodys_name() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (ann, other) = (sale.enter_as("Annabel").await, sale.enter_as("Annabel 2").await);
    sale.disqualify(&[other.entry.id()], "Annabel's second account").await.accepted();
    let real_id = ann.client.viewer().await["id"].take();
    let dashboard = sale.app.dashboard_with("seckills").await;

    let list = dashboard.open(&list_of(&sale, "")).await;
    let dialog = dashboard.open(&list.attribute("#list [data-dialog]", "href")).await;
    let customer = dashboard.open(&list.attribute(NAMES, "href")).await;
    let log = dashboard.open("/admin/audit").await;

    for page in [&list, &dialog, &customer, &log] {
        assert_eq!(page.status, StatusCode::OK, "{}", page.path);
        for secret in ["Annabel", real_id.text(), ann.entry.id()] {
            assert!(!page.body.contains(secret), "{secret} is on {}", page.path);
        }
    }
    assert!(dashboard.open(&list_of(&sale, "?q=Annabel")).await.texts(NAMES).is_empty());
    assert_eq!(dashboard.open(&list_of(&sale, "/export")).await.status, StatusCode::FORBIDDEN);
    dashboard.submit(&dialog, "form.dialog", &[("reason", "Bot")]).await;
    assert_eq!(sale.counts().await, [0, 2]);
}

#[tokio::test]
async fn nobody_is_disqualified_from_a_draw_whose_ranks_follow_from_its_seed_alone() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let ann = sale.enter_as("Ann").await;
    let as_released = "UPDATE seckills SET version = version + 1,
        (seal_seconds, beacon_chain, beacon_round, beacon_due_at) = (NULL, NULL, NULL, NULL)";
    sale.app.run_sql(as_released).await;

    let refused = sale.disqualify(&[ann.entry.id()], "Ranks first").await;

    assert_eq!(faults(&refused), ["INVALID_STATE id"]);
    let list = sale.app.dashboard().await.open(&list_of(&sale, "")).await;
    assert_eq!(list.texts("#list .badge"), ["Entered"]);
    assert!(list.texts("#ticked, #list [data-dialog]").is_empty());
}
