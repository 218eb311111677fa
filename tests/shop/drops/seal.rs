//! The sealed list and the winners' file, and what can no longer change them.

use super::{
    beacon::{draw_with_relays, relay},
    *,
};

/// Longer than any test, so that the draw stays sealed and unmade.
const A_LONG_SEAL: u32 = 600;

async fn text_of(sale: &TestSale, ending: &str) -> String {
    sale.file(ending).await.error_for_status().unwrap().text().await.unwrap()
}

#[tokio::test]
async fn the_list_is_a_404_that_nobody_keeps_until_the_seal_and_then_is_kept_for_ever() {
    let sale = TestSale::start(&[2, 3], draw_terms()).await;
    let mut entrants = sale.enter(3, 0).await;
    entrants.extend(sale.enter(2, 1).await);
    let before = sale.file(".txt").await;
    assert_eq!(before.status(), 404);
    assert_eq!(before.headers()["cache-control"], "no-store");
    assert_eq!(before.headers()["access-control-allow-origin"], "*");

    sale.reach_start(A_LONG_SEAL).await;
    let hash = sale.until_sealed().await;

    let fields =
        "commitment seed sealedLate drawnAt beacon { chainHash round signature randomness }";
    let draw = sale.read(&format!("draw {{ {fields} }}")).await["draw"].take();
    let beacon = &draw["beacon"];
    let mut lines = Vec::from_iter(entrants.iter().map(|Entrant { entry, .. }| {
        format!("entry {} 1 {}\n", entry["entryId"].text(), entry["sku"].text())
    }));
    lines.sort();
    let expected = format!(
        "sale {}\ncommitment {}\nbeacon {} {}\nitem 2 SHOE-0\nitem 3 SHOE-1\n{}",
        sale.id,
        sha256(draw["seed"].text()),
        shared_beacon().chain().hash(),
        beacon["round"],
        lines.concat()
    );
    let list = sale.file(".txt").await;
    assert_eq!(list.headers()["cache-control"], "public, max-age=31536000, immutable");
    assert_eq!(list.headers()["access-control-allow-origin"], "*");
    assert_eq!(list.text().await.unwrap(), expected);
    assert_eq!(hash, sha256(&expected));
    assert_eq!(draw["sealedLate"], false);
    assert_eq!([&draw["drawnAt"], &beacon["signature"], &beacon["randomness"]], [&Value::Null; 3]);
    for ending in ["/winners.txt", "", ".csv", "x.txt"] {
        assert_eq!(sale.file(ending).await.status(), 404, "{ending}");
    }
    let buyer = sale.ask(&sale.app.customer(), "seckillBuy", json!({ "sku": size(1) })).await;
    assert_eq!(buyer.user_error_codes(), ["NOT_STARTED"]);
    assert_eq!(entrants[0].ticket().await["status"], "ENTERED");
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_crowd_that_fetches_the_list_and_polls_for_the_winners_costs_postgres_nothing() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    sale.reach_start(A_LONG_SEAL).await;
    sale.until_sealed().await;
    let list = text_of(&sale, ".txt").await;
    let reads = async || sale.app.statements("seckill_files").await;
    let reads_before = reads().await;

    let visit = async |_| {
        assert_eq!(text_of(&sale, ".txt").await, list);
        assert_eq!(sale.file("/winners.txt").await.status(), 404);
    };
    in_parallel((0..50).map(visit)).await;

    assert!(reads_before > 0);
    assert_eq!(reads().await, reads_before);
}

#[tokio::test]
async fn the_clock_fixes_the_list_however_late_the_worker_is() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let mut entrants = sale.enter(3, 0).await;
    let no_seal = "ALTER TABLE seckill_files ADD CONSTRAINT fault CHECK (false) NOT VALID";
    sale.app.run_sql(no_seal).await;

    sale.reach_start(0).await;

    let entered = sale.ask(&sale.app.customer(), "seckillEnter", json!({})).await;
    let withdrawn = sale.ask(&entrants[0].client, "seckillWithdraw", json!({})).await;
    assert_eq!([entered.user_error_codes(), withdrawn.user_error_codes()], [["ENDED"]; 2]);
    let other_items = sale.update(json!({ "items": items(&[5]) })).await;
    assert_eq!(faults(&other_items), ["INVALID_STATE input.items"]);
    sale.add_stock(json!({ "quantity": 1 })).await.accepted();
    let is_due = "SELECT count(*) FROM seckills WHERE beacon_due_at < now()";
    eventually_eq(async || sale.app.count(is_due).await, 1).await;
    sale.app.run_sql("ALTER TABLE seckill_files DROP CONSTRAINT fault").await;

    rank(&sale.until_drawn().await, &mut entrants);
    assert!(text_of(&sale, ".txt").await.contains("item 1 SHOE-0\n"));
    let winner = format!("winner {} 1 SHOE-0\n", entrants[0].entry["entryId"].text());
    assert_eq!(text_of(&sale, "/winners.txt").await, winner);
    assert_eq!(sale.draw_field("sealedLate").await, true);
    // The added unit serves the waitlist.
    entrants[1].order().await;
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_shop_that_ends_a_sealed_draw_still_publishes_its_winners() {
    let relay = relay().await;
    let sale = draw_with_relays(&[&relay]).await;
    let mut entrants = sale.enter(2, 0).await;
    relay.behave(Behaviour::Lying);
    sale.reach_start(1).await;

    sale.manage("seckillEnd").await;

    sale.until_sealed().await;
    relay.behave(Behaviour::Honest);
    rank(&sale.until_drawn().await, &mut entrants);
    assert!(text_of(&sale, "/winners.txt").await.contains(entrants[0].entry["entryId"].text()));
    assert_eq!(sale.draw_field("ordersStopped").await, true);
    eventually_eq(async || crate::orders::stock(&sale.admin, "SHOE-0").await, (ON_HAND, 0)).await;
    assert_eq!(entrants[0].ticket().await["rejectionCode"], "ENDED");
    assert_eq!(sale.app.count("SELECT count(*) FROM orders").await, 0);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_list_that_is_changed_after_the_seal_is_not_drawn() {
    let relay = relay().await;
    let sale = draw_with_relays(&[&relay]).await;
    let dashboard = sale.app.dashboard().await;
    let attention = async || dashboard.open("/admin").await.texts("#attention li").concat();
    sale.enter(2, 0).await;
    relay.behave(Behaviour::Lying);
    sale.reach_start(1).await;
    sale.until_sealed().await;

    let add_entry = r"UPDATE seckill_files
        SET bytes = bytes || E'entry ffffffff-ffff-4fff-bfff-ffffffffffff 1 SHOE-0\n'::bytea";
    sale.app.run_sql(add_entry).await;
    relay.behave(Behaviour::Honest);

    eventually("the alert", async || attention().await.contains("its sealed list is damaged"))
        .await;
    assert_eq!(sale.draw_field("drawnAt").await, Value::Null);
}

#[tokio::test]
async fn a_draw_that_nobody_entered_has_no_winners_and_sells_first_come() {
    let sale = TestSale::start(&[1], draw_terms()).await;

    sale.draw().await;

    assert_eq!(text_of(&sale, "/winners.txt").await, "");
    eventually_eq(async || sale.read("stock { state }").await["stock"]["state"].take(), "LIVE")
        .await;
    sale.app.customer().win(&sale.id).await;
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_list_of_many_parts_reaches_a_crowd_whole_and_its_waiters_know_their_places() {
    const OTHERS: i32 = 4_500;
    let sale = TestSale::start(&[150], draw_terms()).await;
    let readers = sale.enter(10, 0).await;
    let fill = include_str!("../../figures/draw.sql");
    sale.app.postgres().await.execute(fill, &[&sale.id, &OTHERS]).await.unwrap();
    sale.app
        .run_sql(&format!("UPDATE seckill_items SET entry_count = entry_count + {OTHERS}"))
        .await;

    let seed_and_randomness = sale.draw().await;

    let lists = in_parallel((0..20).map(|_| text_of(&sale, ".txt"))).await;
    let hash = sale.until_sealed().await;
    assert!(lists.iter().all(|list| sha256(list) == hash));
    let mut ids = Vec::from_iter(
        lists[0].lines().filter_map(|line| line.strip_prefix("entry ")?.split(' ').next()),
    );
    assert!(ids.is_sorted() && ids.len() == OTHERS as usize + readers.len());
    ids.sort_by_cached_key(|id| sha256(&format!("{seed_and_randomness}:{id}")));
    let winners = String::from_iter(ids[..150].iter().map(|id| format!("winner {id} 1 SHOE-0\n")));
    assert_eq!(text_of(&sale, "/winners.txt").await, winners);
    for reader in &readers {
        let place = ids.iter().position(|id| reader.entry["entryId"] == *id).unwrap();
        let position = place.checked_sub(150).map(|waiters_ahead| waiters_ahead + 1);
        assert_eq!(reader.ticket().await["waitlistPosition"], json!(position));
    }
    eventually_eq(async || sale.app.count("SELECT count(*) FROM orders").await, 150).await;

    // More waiters leave in a row than one query looks at.
    let leave = format!(
        "UPDATE seckills SET version = version + 1;
         UPDATE seckill_entries SET rejection = 'WITHDRAWN' WHERE entry_id = ANY ('{{{}}}');
         UPDATE seckill_items SET entrants_waiting = entrants_waiting - 300",
        ids[150..450].join(",")
    );
    sale.app.run_sql(&leave).await;
    sale.add_stock(json!({ "quantity": 1 })).await.accepted();
    let next_is_served = format!(
        "SELECT count(*) FROM seckill_entries JOIN orders ON id = claim_id WHERE entry_id = '{}'",
        ids[450]
    );
    eventually_eq(async || sale.app.count(&next_is_served).await, 1).await;
    assert_clean(&sale.app).await;
}
