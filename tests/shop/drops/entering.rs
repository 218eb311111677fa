//! Entering a draw, and withdrawing.

use std::{cell::Cell, collections::BTreeSet};

use super::*;

const ENTRIES: &str = "draw { entries(first: 100) { nodes { entryId } } }";

#[tokio::test]
async fn a_customer_has_one_entry_and_nobody_can_buy_or_foresee_the_result() {
    let sale = TestSale::start(&[1, 1], draw_terms()).await;
    let customer = sale.app.customer();
    let enter = async |arguments| sale.ask(&customer, "seckillEnter", arguments).await;
    assert_eq!(faults(&enter(json!({})).await), ["INVALID_INPUT sku"]);
    assert_eq!(
        faults(&enter(json!({ "sku": size(0), "quantity": 2 })).await),
        ["LIMIT_EXCEEDED quantity"]
    );

    let entries = in_parallel((0..10).map(|_| sale.take_part(&customer, "seckillEnter", 0))).await;

    let entry = &entries[0];
    assert_eq!(entry["status"], "ENTERED");
    assert!(entries.iter().all(|again| again == entry));
    let other_size = enter(json!({ "sku": size(1) })).await;
    assert_eq!(other_size.user_error_codes(), ["ALREADY_PARTICIPATED"]);
    assert_eq!(&other_size["ticket"], entry);
    let mine = customer.by_id("seckill", &sale.id, &format!("myTicket {{ {FULL_TICKET} }}")).await;
    assert_eq!(&mine["myTicket"], entry);
    assert_eq!(full_ticket(&sale.app.customer(), entry).await, Value::Null);
    for mutation in ["seckillBuy", "seckillWaitlistJoin"] {
        let answer = sale.ask(&sale.app.customer(), mutation, json!({ "sku": size(0) })).await;
        assert_eq!(answer.user_error_codes(), ["NOT_STARTED"]);
    }
    let secrets = "draw { entryCount seed items { sku } entries { nodes { entryId } } }";
    let nothing = json!({ "entryCount": 1, "seed": null, "items": [], "entries": { "nodes": [] } });
    assert_eq!(sale.admin.by_id("seckill", &sale.id, secrets).await["draw"], nothing);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn a_withdrawn_entry_is_in_no_draw_and_its_customer_may_enter_again() {
    let sale = TestSale::start(&[1, 1], draw_terms()).await;
    let customer = sale.app.customer();
    let withdraw = async || sale.ask(&customer, "seckillWithdraw", json!({})).await;
    let first = sale.take_part(&customer, "seckillEnter", 0).await;

    assert_eq!(withdraw().await.accepted()["ticket"]["rejectionCode"], "WITHDRAWN");

    assert_eq!(withdraw().await.accepted()["ticket"], Value::Null);
    assert_eq!(sale.read("draw { entryCount }").await["draw"]["entryCount"], 0);
    let second = sale.take_part(&customer, "seckillEnter", 1).await;
    sale.draw().await;
    assert_eq!(
        sale.read(ENTRIES).await["draw"]["entries"]["nodes"],
        json!([{ "entryId": second["entryId"] }])
    );
    assert_eq!(customer.settled_ticket(second.id()).await["status"], "CONFIRMED");
    assert_eq!(full_ticket(&customer, &first).await["rejectionCode"], "WITHDRAWN");
    assert_eq!(withdraw().await.user_error_codes(), ["ENDED"]);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn entries_are_taken_only_between_their_opening_and_the_draw() {
    let mut terms = draw_terms();
    terms["entriesOpenAt"] = seconds_from_now(600).into();
    let sale = TestSale::start(&[1], terms).await;
    let enter = async || sale.ask(&sale.app.customer(), "seckillEnter", json!({})).await;
    let commitment = sale.read("draw { commitment }").await;

    assert_eq!(enter().await.user_error_codes(), ["NOT_STARTED"]);
    sale.update(json!({ "entriesOpenAt": seconds_from_now(-1) })).await.accepted();
    enter().await.accepted();
    assert_eq!(sale.read("draw { commitment }").await, commitment);
    let put_off = sale.update(json!({ "startsAt": seconds_from_now(4000) })).await;
    assert_eq!(faults(&put_off), ["INVALID_STATE input.startsAt"]);
    sale.draw().await;
    assert_eq!(enter().await.user_error_codes(), ["ENDED"]);
}

#[tokio::test]
async fn every_entry_that_is_acknowledged_around_the_instant_of_the_draw_is_in_it_and_no_other() {
    let sale = TestSale::start(&[3], draw_terms()).await;
    let second = sale.app.start_instance().await;
    let entered = Cell::new(0);
    let enter_until_closed = async |instance| {
        let mut acknowledged = Vec::new();
        loop {
            let answer =
                sale.ask(&sale.app.customer().on(instance), "seckillEnter", json!({})).await;
            if answer.user_error_codes() == ["ENDED"] {
                return acknowledged;
            }
            acknowledged.push(answer.accepted()["ticket"]["entryId"].text().to_owned());
            entered.set(entered.get() + 1);
        }
    };
    let crowd =
        in_parallel([&sale.app.instance, &second].repeat(4).into_iter().map(enter_until_closed));
    let draw = async {
        eventually("some entries", async || entered.get() > 30).await;
        sale.draw().await
    };

    let (acknowledged, _) = tokio::join!(crowd, draw);

    let published = published(&sale.app.guest(), &sale.id).await;
    let ids = BTreeSet::from_iter(published.iter().map(|entry| entry["entryId"].text().to_owned()));
    assert_eq!(ids, BTreeSet::from_iter(acknowledged.concat()));
    assert_eq!(published.len(), entered.get());
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn entries_that_arrive_together_share_a_commit() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let postgres = sale.app.postgres().await;
    postgres.batch_execute("BEGIN; SELECT FROM seckills FOR UPDATE").await.unwrap();
    let let_them_in = async {
        sale.app.until_blocked().await;
        postgres.batch_execute("COMMIT").await.unwrap();
    };

    tokio::join!(sale.enter(100, 0), let_them_in);

    let commits = sale.app.count("SELECT count(DISTINCT xmin::text) FROM seckill_entries").await;
    assert!(commits < 50, "{commits} commits for 100 entries");
}

#[tokio::test]
async fn withdrawals_that_wait_for_the_sale_share_a_commit_and_hold_up_no_read() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrants = sale.enter(45, 0).await;
    let postgres = sale.app.postgres().await;
    let version = async || sale.app.count("SELECT version FROM seckills").await;
    let all_at_once = async |mutation, leavers: &[Entrant]| {
        let before = version().await;
        postgres.batch_execute("BEGIN; SELECT FROM seckills FOR UPDATE").await.unwrap();
        let leave = leavers.iter().map(|leaver| sale.ask(&leaver.client, mutation, json!({})));
        let read_and_let_go = async {
            sale.app.until_blocked().await;
            for leaver in leavers {
                assert_ne!(leaver.ticket().await["status"], "REJECTED");
            }
            postgres.batch_execute("COMMIT").await.unwrap();
        };
        let (answers, ()) = tokio::join!(in_parallel(leave), read_and_let_go);
        for answer in answers {
            assert_eq!(answer.accepted()["ticket"]["rejectionCode"], "WITHDRAWN");
        }
        let commits = version().await - before;
        assert!(commits < 10, "{commits} commits for {mutation}");
    };

    let mut stayers = entrants;
    all_at_once("seckillWithdraw", &stayers.split_off(25)).await;
    rank(&sale.draw().await, &mut stayers);
    stayers[0].order().await;
    all_at_once("seckillWaitlistLeave", &stayers[1..21]).await;

    assert_eq!(sale.read("draw { entryCount }").await["draw"]["entryCount"], 25);
    assert_eq!(stayers[24].ticket().await["waitlistPosition"], 4);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn redis_holds_the_commitment_and_not_the_seed_until_the_seal() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    sale.enter(2, 0).await;
    let commitment = sale.read("draw { commitment }").await["draw"]["commitment"].take();
    let read_all = "local values = {}
        for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
            local kind = redis.call('TYPE', key).ok
            local value = kind == 'string' and redis.call('GET', key)
                or kind == 'hash' and table.concat(redis.call('HGETALL', key))
                or redis.call('DUMP', key)
            values[#values + 1] = value
        end
        return table.concat(values)";
    let mut eval = redis::cmd("EVAL");
    eval.arg(read_all).arg(0).arg(format!("{}:*", sale.app.namespace));

    let values: Vec<u8> = eval.query_async(&mut sale.app.redis().await).await.unwrap();

    let values = String::from_utf8_lossy(&values);
    sale.draw().await;
    let seed = sale.draw_field("seed").await.text().to_owned();
    assert_eq!(commitment, sha256(&seed));
    assert!(values.contains(commitment.text()) && !values.contains(&seed));
}
