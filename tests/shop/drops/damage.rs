//! What `rushcart audit` finds in a draw that somebody has tampered with.

use super::*;
use crate::audit::complaints;

#[tokio::test]
async fn the_audit_works_the_draw_out_again_and_counts_each_item() {
    let sale = TestSale::start(&[2, 2], draw_terms()).await;
    let entrants = sale.draw_among(5).await;
    entrants[1].order().await;
    assert_clean(&sale.app).await;
    sale.app.instance.terminate().await;
    sale.app.flush_redis().await;
    let postgres = sale.app.postgres().await;
    let keep = "CREATE TEMP TABLE sales AS TABLE seckills; CREATE TEMP TABLE entries AS TABLE seckill_entries;
                CREATE TEMP TABLE wins AS TABLE seckill_wins; CREATE TEMP TABLE items AS TABLE seckill_items;
                CREATE TEMP TABLE files AS TABLE seckill_files; CREATE TEMP TABLE rankings AS TABLE seckill_rankings";
    let restore = "DELETE FROM seckill_entries; INSERT INTO seckill_entries TABLE entries;
                   DELETE FROM seckill_wins; INSERT INTO seckill_wins TABLE wins;
                   DELETE FROM seckill_items; INSERT INTO seckill_items TABLE items;
                   DELETE FROM seckill_files; INSERT INTO seckill_files TABLE files;
                   DELETE FROM seckill_rankings; INSERT INTO seckill_rankings TABLE rankings;
                   UPDATE seckills SET (seed, drawn_at, seal_seconds, beacon_signature) =
                       (SELECT seed, drawn_at, seal_seconds, beacon_signature FROM sales)";
    postgres.batch_execute(keep).await.unwrap();
    let entry = |place: usize| format!("entry_id = '{}'", entrants[place].entry["entryId"].text());
    let other_signature = shared_beacon().sign(1).signature;

    for (check, damage) in [
        ("draw", "UPDATE seckills SET seed = reverse(seed)".to_owned()),
        ("draw", format!("DELETE FROM seckill_entries WHERE {}", entry(4))),
        ("seal", format!("UPDATE seckill_entries SET quantity = 2 WHERE {}", entry(4))),
        ("seal", "UPDATE seckill_files SET bytes = bytes || 'x' WHERE file = 'LIST'".to_owned()),
        ("draw", "UPDATE seckill_files SET bytes = '' WHERE file = 'WINNERS'".to_owned()),
        ("draw", "UPDATE seckill_rankings SET entry_ids[3] = entry_ids[4]".to_owned()),
        ("beacon", "UPDATE seckills SET seal_seconds = 60".to_owned()),
        ("beacon", format!("UPDATE seckills SET beacon_signature = '{other_signature}'")),
        ("draw", "UPDATE seckill_items SET winner_count = 3 WHERE item = 0".to_owned()),
        ("draw-due", "UPDATE seckills SET drawn_at = NULL".to_owned()),
        ("sale-total", "UPDATE seckill_items SET ordered = 1 WHERE item = 1".to_owned()),
        ("winner", "UPDATE seckill_wins SET item = 1".to_owned()),
    ] {
        postgres.batch_execute(&damage).await.unwrap();
        let (checks, printed) = complaints(&sale.app).await;
        assert!(checks.split(' ').any(|name| name == check), "{damage}: {printed}");
        postgres.batch_execute(restore).await.unwrap();
    }
    // Redis is empty, and so lacks the sale.
    assert_eq!(complaints(&sale.app).await.0, "sale-copy");
}

#[tokio::test]
async fn postgres_refuses_counters_that_would_sell_a_unit_twice() {
    let sale = TestSale::start(&[2, 2], draw_terms()).await;
    let postgres = sale.app.postgres().await;

    for counters in [
        "ordered = 3",
        "ordered = 1, sold = 2",
        "ordered = 1, returned = 2",
        "ordered = 1, units_drawn_for = 2, owed_to_winners = 2",
    ] {
        let update = format!("UPDATE seckill_items SET {counters} WHERE item = 1");
        let error = postgres.batch_execute(&update).await.unwrap_err();
        let constraint = error.as_db_error().unwrap().constraint();
        assert_eq!(constraint, Some("no_unit_is_sold_twice"), "{counters}");
    }
}
