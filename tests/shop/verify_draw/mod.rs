//! `rushcart verify-draw`. This file checks real draws, and the others use a `mock` of a shop that
//! is dishonest or in trouble.

mod mock;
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

#[tokio::test]
async fn a_real_draw_of_several_pages_is_verified_and_an_entrant_learns_their_result() {
    let sale = TestSale::start(&[3, 2], draw_terms()).await;
    let url = sale.app.instance.url("");
    let commitment = sale.read("draw { commitment }").await["draw"]["commitment"].take();
    let mut entrants = sale.enter(120, 0).await;
    entrants.extend(sale.enter(1, 1).await);
    rank(&sale.draw().await, &mut entrants);
    let report_for = async |index: usize| {
        let entry = entrants[index].entry["entryId"].text();
        verify(&url, &[&sale.id, "--commitment", commitment.text(), "--entry", entry])
            .await
            .success()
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

    let report = verify(&sale.app.instance.url("/graphql"), &[&sale.id]).await.success();

    assert!(report.contains("The draw is verified") && report.contains("--commitment"), "{report}");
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
