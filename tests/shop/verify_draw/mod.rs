//! `rushcart verify-draw`. This file and `relays` check real draws, and the others use a `mock` of
//! a shop that is dishonest or in trouble.

mod mock;
mod quicknet;
mod relays;
mod sealed;
mod tampering;
mod trouble;

use crate::{
    drops::{TestSale, draw_terms, rank, size},
    support::*,
};

/// Runs the command with no settings at all.
async fn verify(url: &str, args: &[&str]) -> Output {
    Process::spawn(rushcart(&["verify-draw", "--url", url]).args(args)).output().await
}

/// Checks a sale of a test's shop, whose beacon must be named.
pub async fn verify_sale(sale: &TestSale, flags: &[&str]) -> Output {
    let beacon = shared_beacon().url();
    verify(&sale.app.instance.url(""), &[&[&sale.id, "--beacon", &beacon], flags].concat()).await
}

#[track_caller]
fn assert_fails(output: Output, fault: &str) {
    assert!(
        output.stdout.contains(fault) && !output.stdout.contains("verified"),
        "{fault}: {output:?}"
    );
    assert_eq!(output.failure(), "error: the draw failed the check\n");
}

#[tokio::test]
async fn a_real_draw_is_verified_and_an_entrant_learns_their_result() {
    let sale = TestSale::start(&[3, 2], draw_terms()).await;
    let commitment = sale.read("draw { commitment }").await["draw"]["commitment"].take();
    let mut entrants = sale.enter(120, 0).await;
    entrants.extend(sale.enter(1, 1).await);
    rank(&sale.draw().await, &mut entrants);
    let list_hash = sale.read("draw { listHash }").await["draw"]["listHash"].take();
    let report_for = async |index: usize| {
        let entry = entrants[index].entry["entryId"].text();
        let noted = ["--commitment", commitment.text(), "--list-hash", list_hash.text()];
        verify_sale(&sale, &[&noted[..], &["--entry", entry]].concat()).await.success()
    };

    let last = entrants.iter().rposition(|entrant| entrant.entry["sku"] == size(0)).unwrap();
    let winner = report_for(0).await;
    let loser = report_for(last).await;

    let words = Vec::from_iter(winner.split_whitespace()).join(" ");
    assert!(words.contains("Units Entries Winners Item 3 120 3 SHOE-0 2 1 1 SHOE-1"), "{winner}");
    assert!(
        winner.contains("The draw is verified") && winner.contains("that you noted"),
        "{winner}"
    );
    assert!(winner.contains("rank 1 of 121. It won 1 of SHOE-"), "{winner}");
    assert!(loser.contains(&format!("rank {} of 121. It did not win", last + 1)), "{loser}");
    assert!(loser.contains("number 117 on the waitlist for SHOE-0"), "{loser}");
}

#[tokio::test]
async fn a_draw_that_nobody_entered_is_verified() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    sale.draw().await;

    let url = sale.app.instance.url("/graphql");
    let report = verify(&url, &[&sale.id, "--beacon", &shared_beacon().url()]).await.success();

    assert!(report.contains("The draw is verified") && report.contains("--list-hash"), "{report}");
}

#[tokio::test]
async fn a_chain_other_than_quicknet_is_accepted_only_when_named_and_is_called_not_public() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    sale.draw_among(2).await;
    let url = sale.app.instance.url("");
    let stranger = TestBeacon::start("another chain").await.unwrap();

    let named = verify_sale(&sale, &[]).await.success();

    assert!(named.contains("Warning: The beacon is not public."), "{named}");
    assert_fails(verify(&url, &[&sale.id]).await, "name one of its relays with --beacon");
    assert_fails(verify(&url, &[&sale.id, "--beacon", &stranger.url()]).await, "not drand's");
}

#[tokio::test]
async fn a_draw_that_is_made_while_its_sale_is_paused_is_verified_and_said_to_have_no_orders() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    sale.enter(2, 0).await;
    sale.manage("seckillPause").await;
    sale.draw().await;

    let report = verify_sale(&sale, &[]).await.success();

    assert!(report.contains("The draw is verified"), "{report}");
    assert!(report.contains("its orders have stopped"), "{report}");
}

#[tokio::test]
async fn a_sale_with_no_draw_to_check_is_told_apart_from_one_that_does_not_exist() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let commitment = sale.read("draw { commitment }").await["draw"]["commitment"].take();
    let first_come = sale.admin.create_seckill(&size(0), 1).await;
    let refusal = async |id: &str| verify(&sale.app.instance.url(""), &[id]).await.failure();

    let too_early = refusal(&sale.id).await;
    sale.manage("seckillEnd").await;

    assert!(too_early.contains("not been made yet") && too_early.contains(commitment.text()));
    assert!(refusal(&sale.id).await.contains("ended before its draw"));
    assert!(refusal(first_come.id()).await.contains("has no draw"));
    assert!(refusal("no-such-sale").await.contains("no sale with this id"));
}
