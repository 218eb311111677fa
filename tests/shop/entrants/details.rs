//! The address, attributes and currency of an entry, which its order gets.

use super::*;
use crate::audit::assert_clean;
use crate::currencies::price_list;

async fn details_on_ticket(Entrant { client, entry }: &Entrant) -> Value {
    client.by_id("seckillTicket", entry.id(), DETAILS).await
}

#[tokio::test]
async fn the_winner_and_whoever_is_served_after_them_each_get_their_own_details() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let mut entrants = Vec::new();
    for name in ["Ann", "Bob", "Cy"] {
        entrants.push((name, sale.enter_as(name).await));
    }

    sale.draw().await;

    while !entrants.is_empty() {
        let has_order = async || {
            let tickets = in_parallel(entrants.iter().map(|(_, entrant)| entrant.ticket())).await;
            tickets.iter().position(|ticket| ticket["status"] == "CONFIRMED")
        };
        let served = eventually_some("the next order", has_order).await;
        let (name, entrant) = entrants.remove(served);
        let order = entrant.order().await;
        assert_eq!(entrant.client.by_id("order", &order, DETAILS).await, details_as_read(name));
        assert_eq!(details_on_ticket(&entrant).await, details_as_read(name));
        entrant.client.order_cancel(&order).await.accepted();
    }
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn entering_again_replaces_the_details_and_keeps_the_entry() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let ann = sale.enter_as("Ann").await;
    let watch = format!("subscription($id: ID!) {{ seckillMyTicket(id: $id) {{ {DETAILS} }} }}");
    let mut other_device = ann.client.subscribe(&watch, json!({ "id": sale.id })).await;
    assert_eq!(other_device.next().await, Some(details_as_read("Ann")));

    let cleared = sale.enter_with(&ann.client, json!({})).await.accepted();
    assert_eq!(details_on_ticket(&ann).await, json!({ "shippingAddress": null, "attributes": [] }));
    let moved = sale.enter_with(&ann.client, details_of("Ann Moved")).await.accepted();

    assert_eq!([&cleared["ticket"], &moved["ticket"]], [&ann.entry; 2]);
    assert_eq!(sale.counts().await, [1, 0]);
    other_device.until(|ticket| *ticket == details_as_read("Ann Moved")).await;
    let own = ann.client.by_id("seckillTicket", ann.entry.id(), "customer { subject }").await;
    assert_eq!(own["customer"]["subject"], "Ann");
    sale.draw().await;
    let order = ann.client.by_id("order", &ann.order().await, DETAILS).await;
    assert_eq!(order, details_as_read("Ann Moved"));
}

#[tokio::test]
async fn entering_again_can_change_the_currency_alone() {
    let mut sale = TestSale::start(&[1], draw_terms()).await;
    let mut terms = draw_terms();
    let other_prices = price_list(&["90 EUR"]);
    terms["items"] =
        json!([{ "sku": size(0), "price": "100", "prices": other_prices, "quantity": 1 }]);
    sale.id = sale.admin.seckill_create(terms).await.accepted()["seckill"].id().into();
    let ann = sale.enter_as("Ann").await;
    let mut in_euros = details_of("Ann");
    in_euros["currency"] = "EUR".into();

    sale.enter_with(&ann.client, in_euros).await.accepted();

    sale.draw().await;
    let order =
        ann.client.by_id("order", &ann.order().await, "total { amount currencyCode }").await;
    assert_eq!(order["total"], json!({ "amount": "90.00", "currencyCode": "EUR" }));
}

#[tokio::test]
async fn of_many_entries_at_once_by_one_customer_one_is_stored_whole() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let client = sale.app.customer();
    let names = Vec::from_iter((0..20).map(|number| format!("Name {number}")));

    let entries = names.iter().map(|name| sale.enter_with(&client, details_of(name)));
    let mut payloads = in_parallel(entries).await;

    assert!(payloads.iter().all(|payload| *payload == payloads[0]), "{payloads:?}");
    let entry = payloads.remove(0).accepted()["ticket"].take();
    let stored = details_on_ticket(&Entrant { client, entry }).await;
    assert_eq!(stored, details_as_read(stored["shippingAddress"]["name"].text()));
    assert_eq!(sale.counts().await, [1, 0]);
}

#[tokio::test]
async fn details_that_are_bad_or_come_too_late_change_nothing() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let ann = sale.enter_as("Ann").await;
    let attribute = |key: usize| json!({ "key": key.to_string(), "value": "" });
    let mut nowhere = details_of(" ");
    nowhere["address"]["countryCode"] = "UK".into();
    nowhere["attributes"][0]["value"] = "x".repeat(501).into();
    let refusal_of = async |variables| faults(&sale.enter_with(&ann.client, variables).await);

    assert_eq!(
        refusal_of(nowhere).await,
        ["shippingAddress.name", "shippingAddress.countryCode", "attributes.0.value"]
            .map(|field| format!("INVALID_INPUT {field}"))
    );
    let too_many = json!({ "attributes": Vec::from_iter((0..11).map(attribute)) });
    assert_eq!(refusal_of(too_many).await, ["LIMIT_EXCEEDED attributes"]);
    sale.manage("seckillPause").await;
    assert_eq!(refusal_of(details_of("Paused")).await, ["PAUSED "]);
    sale.manage("seckillResume").await;
    sale.draw().await;
    assert_eq!(refusal_of(details_of("Late")).await, ["ENDED "]);

    assert_eq!(details_on_ticket(&ann).await, details_as_read("Ann"));
}

#[tokio::test]
async fn details_go_thirty_days_after_the_sale_and_the_winners_order_keeps_its_own() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let (winner, cheat) = (sale.enter_as("Ann").await, sale.enter_as("Bob").await);
    sale.disqualify(&[cheat.entry.id()], "Bot").await.accepted();
    sale.draw().await;
    let order = winner.order().await;
    let mut terms = draw_terms();
    terms["items"] = crate::drops::items(&[1]);
    let running = sale.admin.seckill_create(terms).await.accepted()["seckill"].id().to_owned();
    sale.manage("seckillEnd").await;
    eventually_eq(async || sale.app.count("SELECT count(*) FROM seckills WHERE closed").await, 1)
        .await;
    let sale = TestSale { id: running, ..sale };
    let newcomer = sale.enter_as("Cy").await;

    let age =
        "UPDATE seckills SET (entries_open_at, starts_at, ends_at) = (now() - interval '33 days',
        now() - interval '32 days', now() - interval '31 days') WHERE closed";
    sale.app.run_sql(age).await;
    sale.app.instance.restart().await;

    for entrant in [&winner, &cheat] {
        let nothing = json!({ "shippingAddress": null, "attributes": [] });
        eventually_eq(async || details_on_ticket(entrant).await, nothing).await;
    }
    assert_eq!(details_on_ticket(&newcomer).await, details_as_read("Cy"));
    assert_eq!(winner.client.by_id("order", &order, DETAILS).await, details_as_read("Ann"));
}
