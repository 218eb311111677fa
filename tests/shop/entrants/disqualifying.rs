//! `seckillDisqualify`, and what a disqualified entrant can no longer do.

use super::*;
use crate::audit::{assert_clean, complaints};
use crate::drops::{items, published};

fn ticket_ids(entrants: &[Entrant]) -> Vec<&str> {
    entrants.iter().map(|entrant| entrant.entry.id()).collect()
}

#[tokio::test]
async fn a_disqualified_entry_is_counted_in_public_and_takes_no_part_in_the_draw() {
    let sale = TestSale::start(&[3], draw_terms()).await;
    let entrants = sale.enter(3, 0).await;
    let (cheats, honest) = entrants.split_at(2);
    let watch = "subscription($id: ID!) { seckillTicket(id: $id) { rejectionCode } }";
    let mut watched =
        cheats[0].client.subscribe(watch, json!({ "id": cheats[0].entry.id() })).await;
    watched.next().await;

    let payload = sale.disqualify(&ticket_ids(cheats), "Same card").await.accepted();

    assert_eq!(payload["seckill"]["draw"], json!({ "entryCount": 1, "disqualifiedCount": 2 }));
    assert_eq!(sale.counts().await, [1, 2]);
    assert_eq!(watched.rest().await, [json!({ "rejectionCode": "DISQUALIFIED" })]);
    sale.draw().await;
    honest[0].order().await;
    let entries = published(&sale.admin, &sale.id).await;
    assert_eq!(
        Vec::from_iter(entries.iter().map(|one| &one["entryId"])),
        [&honest[0].entry["entryId"]]
    );
    let fields = "myTicket { status rejectionReason disqualificationReason order { id } }";
    assert_eq!(
        cheats[1].client.by_id("seckill", &sale.id, fields).await["myTicket"],
        json!({ "status": "REJECTED", "rejectionReason": "The shop has disqualified this entry.",
            "disqualificationReason": null, "order": null })
    );
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn neither_the_account_nor_its_person_takes_part_again_before_or_after_the_draw() {
    let mut terms = draw_terms();
    terms["passRequired"] = true.into();
    let sale = TestSale::start(&[5], terms).await;
    let (cheat, second_account, stranger) =
        (sale.app.customer(), sale.app.customer(), sale.app.customer());
    let attempt = async |client: &Client, mutation: &str, person: &str| {
        let pass = sale.pass(client, json!({ "person": person })).await;
        sale.ask(client, mutation, json!({ "pass": pass })).await
    };
    let is_barred_from = async |mutation| {
        for (client, person) in [(&cheat, "somebody new"), (&second_account, "cheat")] {
            let payload = attempt(client, mutation, person).await;
            assert_eq!(payload.user_error_codes(), ["NOT_ELIGIBLE"], "{mutation} as {person}");
        }
    };
    let entry = attempt(&cheat, "seckillEnter", "cheat").await.accepted()["ticket"].take();

    sale.disqualify(&[entry.id()], "Reseller").await.accepted();

    let withdrawal = cheat.act_on("seckillWithdraw", &sale.id, "ticket { rejectionCode }").await;
    assert_eq!(withdrawal.accepted()["ticket"]["rejectionCode"], "DISQUALIFIED");
    is_barred_from("seckillEnter").await;
    sale.draw().await;
    let can_buy = async || attempt(&stranger, "seckillBuy", "stranger").await["ticket"].is_object();
    eventually("the leftover units to go on sale", can_buy).await;
    is_barred_from("seckillBuy").await;
    is_barred_from("seckillWaitlistJoin").await;
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn one_bad_ticket_or_argument_disqualifies_nobody() {
    let mut sale = TestSale::start(&[1], draw_terms()).await;
    let elsewhere = sale.enter_as("Elsewhere").await;
    let mut terms = draw_terms();
    terms["items"] = items(&[1]);
    sale.id = sale.admin.seckill_create(terms).await.accepted()["seckill"].id().into();
    let (good, withdrawn) = (sale.enter_as("Good").await, sale.enter_as("Withdrawn").await);
    withdrawn.client.act_on("seckillWithdraw", &sale.id, "").await.accepted();
    let good_id = good.entry.id();

    let tickets = [good_id, elsewhere.entry.id(), withdrawn.entry.id(), "nonsense"];
    let payload = sale.disqualify(&tickets, "Bots").await;

    assert_eq!(faults(&payload), [1, 2, 3].map(|index| format!("NOT_FOUND ticketIds.{index}")));
    assert_eq!(payload["userErrors"][0]["message"], "This ticket is for another sale.");
    let blank = faults(&sale.disqualify(&[], " ").await);
    assert_eq!(blank, ["INVALID_INPUT ticketIds", "INVALID_INPUT reason"]);
    let too_much = faults(&sale.disqualify(&[good_id; 1_001], &"x".repeat(256)).await);
    assert_eq!(too_much, ["LIMIT_EXCEEDED ticketIds", "INVALID_INPUT reason"]);
    assert_eq!(sale.counts().await, [1, 0]);
    assert_eq!(good.ticket().await["status"], "ENTERED");

    sale.disqualify(&[good_id; 1_000], "Named many times").await.accepted();
    assert_eq!(sale.counts().await, [0, 1]);
}

#[tokio::test]
async fn from_the_seal_only_the_retry_of_an_earlier_call_is_accepted_even_in_a_pause() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrants = sale.enter(2, 0).await;
    let tickets = ticket_ids(&entrants);
    sale.manage("seckillPause").await;
    sale.disqualify(&tickets[..1], "First reason").await.accepted();

    sale.reach_start(600).await;

    assert_eq!(faults(&sale.disqualify(&tickets, "Too late").await), ["INVALID_STATE id"]);
    sale.disqualify(&tickets[..1], "Second reason").await.accepted();
    assert_eq!(sale.counts().await, [1, 1]);
    let rejected = listed(&sale.admin, &sale.id, Some("REJECTED"), "disqualificationReason").await;
    assert_eq!(rejected, [json!({ "disqualificationReason": "First reason" })]);
    let logged = "SELECT count(*) FROM audit_log WHERE action = 'ENTRIES_DISQUALIFIED'";
    assert_eq!(sale.app.count(logged).await, 1);
}

#[tokio::test]
async fn between_the_close_of_entries_and_the_seal_only_staff_can_change_the_list() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (honest, cheat) = (sale.enter_as("Honest").await, sale.enter_as("Cheat").await);

    sale.reach("entries_close_at").await;

    let withdrawal = cheat.client.act_on("seckillWithdraw", &sale.id, "").await;
    assert_eq!(withdrawal.user_error_codes(), ["ENDED"]);
    let other_address = sale.enter_with(&cheat.client, details_of("Elsewhere")).await;
    assert_eq!(other_address.user_error_codes(), ["ENDED"]);
    sale.disqualify(&[cheat.entry.id()], "Bot").await.accepted();
    sale.draw().await;
    let list = sale.file(".txt").await.text().await.unwrap();
    let is_listed = |entrant: &Entrant| list.contains(entrant.entry["entryId"].text());
    assert!(is_listed(&honest) && !is_listed(&cheat), "{list}");
}

#[tokio::test]
async fn in_a_race_with_the_seal_each_entry_is_either_disqualified_or_drawn() {
    let sale = TestSale::start(&[5], draw_terms()).await;
    let entrants = sale.enter(30, 0).await;
    let disqualify_in_turn = async |entrants: &[Entrant]| {
        let mut too_late = Vec::new();
        for Entrant { entry, .. } in entrants {
            let payload = sale.disqualify(&[entry.id()], "Bot").await;
            if payload.user_error_codes() == ["INVALID_STATE"] {
                too_late.push(entry["entryId"].text().to_owned());
            }
        }
        too_late
    };

    let (first, second, _) = tokio::join!(
        disqualify_in_turn(&entrants[..15]),
        disqualify_in_turn(&entrants[15..]),
        sale.draw()
    );

    let mut too_late = [first, second].concat();
    let entries = published(&sale.admin, &sale.id).await;
    let mut drawn = Vec::from_iter(entries.iter().map(|entry| entry["entryId"].text()));
    too_late.sort();
    drawn.sort();
    assert_eq!(drawn, too_late);
    assert_eq!(sale.counts().await, [drawn.len() as i64, 30 - drawn.len() as i64]);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn the_audit_finds_a_disqualified_entrant_in_the_list_or_among_the_winners() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrants = sale.enter(2, 0).await;
    sale.disqualify(&[entrants[0].entry.id()], "Bot").await.accepted();
    sale.draw().await;
    entrants[1].order().await;
    assert_clean(&sale.app).await;
    sale.app.instance.terminate().await;
    let postgres = sale.app.postgres().await;
    postgres
        .batch_execute("CREATE TEMP TABLE kept AS TABLE seckill_disqualifications")
        .await
        .unwrap();
    let restore =
        "DELETE FROM seckill_disqualifications; INSERT INTO seckill_disqualifications TABLE kept;
                   UPDATE seckill_wins SET person = NULL";

    for (damage, finding) in [
        (
            "UPDATE seckill_disqualifications SET entry_id = (SELECT entry_id FROM seckill_entries)",
            "is in the list",
        ),
        (
            "UPDATE seckill_disqualifications SET customer_id = (SELECT customer_id FROM seckill_wins)",
            "has won",
        ),
        (
            "UPDATE seckill_disqualifications SET person = 'p'; UPDATE seckill_wins SET person = 'p'",
            "has won",
        ),
        ("DELETE FROM seckill_disqualifications", "counts 1 disqualified entries, and has 0"),
    ] {
        postgres.batch_execute(damage).await.unwrap();
        let (checks, printed) = complaints(&sale.app).await;
        assert!(checks == "disqualified" && printed.contains(finding), "{damage}: {printed}");
        postgres.batch_execute(restore).await.unwrap();
    }
}
