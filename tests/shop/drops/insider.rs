//! Somebody who can read all of Postgres, and enter as often as they like, gains nothing.

use super::*;

/// There are this many insiders, as many other entrants, and as many units.
const INSIDERS: usize = 32;
/// By chance, the insiders win 16 units. They win more than this once in 40 million draws.
const MOST_WINS_BY_CHANCE: usize = 26;

/// Enters and withdraws until the seed puts the entry in the best eighth, as it did in release 0.2.
async fn enter_until_lucky(sale: &TestSale, seed: &str) -> Entrant {
    let client = sale.app.customer();
    loop {
        let entry = sale.take_part(&client, "seckillEnter", 0).await;
        if sha256(&format!("{seed}:{}", entry["entryId"].text())).as_str() < "2" {
            return Entrant { client, entry };
        }
        sale.ask(&client, "seckillWithdraw", json!({})).await.accepted();
    }
}

/// Every row of every table, as text.
async fn all_of_postgres(app: &TestApp) -> String {
    let postgres = app.postgres().await;
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'";
    let mut text = String::new();
    for table in postgres.query(tables, &[]).await.unwrap() {
        let rows = format!("SELECT whole::text FROM {} AS whole", table.get::<_, &str>(0));
        text.extend(
            postgres.query(&rows, &[]).await.unwrap().iter().map(|row| row.get::<_, &str>(0)),
        );
    }
    text
}

#[tokio::test]
async fn an_insider_who_reads_the_seed_and_enters_again_and_again_wins_no_more_than_others() {
    let builder = TestApp::builder().without_rate_limits();
    let sale = TestSale::start_with(builder, &[INSIDERS as i64], draw_terms()).await;
    let row = sale.app.postgres().await.query_one("SELECT seed FROM seckills", &[]).await.unwrap();
    let seed: &str = row.get("seed");
    sale.enter(INSIDERS, 0).await;
    let insiders = in_parallel((0..INSIDERS).map(|_| enter_until_lucky(&sale, seed))).await;
    let known = all_of_postgres(&sale.app).await;

    sale.draw().await;

    let winners = sale.file("/winners.txt").await.text().await.unwrap();
    let has_won = |insider: &&Entrant| winners.contains(insider.entry["entryId"].text());
    let wins = insiders.iter().filter(has_won).count();
    assert_eq!(winners.lines().count(), INSIDERS);
    assert!(wins <= MOST_WINS_BY_CHANCE, "the insiders won {wins} of {INSIDERS} units");
    let beacon =
        sale.read("draw { beacon { signature randomness } }").await["draw"]["beacon"].take();
    assert!(known.contains(seed));
    assert!(
        !known.contains(beacon["signature"].text()) && !known.contains(beacon["randomness"].text())
    );
}
