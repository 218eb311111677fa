//! `seckillTickets`, which must show each ticket as its holder sees it.

use super::*;

const FIELDS: &str = "id sku entryId status quantity waitlistPosition rejectionCode order { id }";
const STATUSES: [&str; 5] = ["ENTERED", "WAITLISTED", "QUEUED", "CONFIRMED", "REJECTED"];

/// Waits until the list is these holders' tickets in this order, and then checks each filter.
async fn assert_lists(sale: &TestSale, holders: &[Entrant], statuses: &str) {
    let mut own = Vec::new();
    let statuses_of_holders = async || {
        let read = |holder: &'_ Entrant| (holder.client.clone(), holder.entry.id().to_owned());
        own.clear();
        for (client, id) in holders.iter().map(read) {
            own.push(client.by_id("seckillTicket", &id, FIELDS).await);
        }
        let mut found = Vec::from_iter(own.iter().map(|ticket| ticket["status"].text()));
        found.sort();
        found.join(" ")
    };
    eventually_eq(statuses_of_holders, statuses).await;
    eventually_eq(async || listed(&sale.admin, &sale.id, None, FIELDS).await, own.clone()).await;
    for status in STATUSES {
        let expected = Vec::from_iter(own.iter().filter(|one| one["status"] == status).cloned());
        assert_eq!(listed(&sale.admin, &sale.id, Some(status), FIELDS).await, expected, "{status}");
    }
}

async fn take_part(sale: &TestSale, mutation: &str, item: usize) -> Entrant {
    let client = sale.app.customer();
    Entrant { entry: sale.take_part(&client, mutation, item).await, client }
}

#[tokio::test]
async fn a_draws_list_follows_its_entrants_and_later_buyers_from_entry_to_the_end() {
    let sale = TestSale::start(&[1, 1], draw_terms()).await;
    let mut holders = Vec::new();
    for _ in 0..5 {
        holders.push(take_part(&sale, "seckillEnter", 0).await);
    }
    let withdrawn = take_part(&sale, "seckillEnter", 1).await;
    withdrawn.client.act_on("seckillWithdraw", &sale.id, "").await.accepted();
    sale.disqualify(&[holders[2].entry.id()], "Bot").await.accepted();
    assert_lists(&sale, &holders, "ENTERED ENTERED ENTERED ENTERED REJECTED").await;

    sale.app.run_sql("ALTER TABLE orders ADD CONSTRAINT none_yet CHECK (false)").await;
    sale.draw().await;
    assert_lists(&sale, &holders, "QUEUED REJECTED WAITLISTED WAITLISTED WAITLISTED").await;
    sale.app.run_sql("ALTER TABLE orders DROP CONSTRAINT none_yet").await;
    assert_lists(&sale, &holders, "CONFIRMED REJECTED WAITLISTED WAITLISTED WAITLISTED").await;

    let waiting = listed(&sale.admin, &sale.id, Some("WAITLISTED"), "id").await;
    let leaver = holders.iter().find(|holder| holder.entry.id() == waiting[0].id()).unwrap();
    leaver.client.act_on("seckillWaitlistLeave", &sale.id, "").await.accepted();
    holders.push(take_part(&sale, "seckillBuy", 1).await);
    holders.push(take_part(&sale, "seckillWaitlistJoin", 0).await);
    let running = "CONFIRMED CONFIRMED REJECTED REJECTED WAITLISTED WAITLISTED WAITLISTED";
    assert_lists(&sale, &holders, running).await;

    sale.manage("seckillEnd").await;
    assert_lists(&sale, &holders, &running.replace("WAITLISTED", "REJECTED")).await;
}

#[tokio::test]
async fn a_first_come_list_has_winners_waiters_and_leavers_each_once() {
    let sale = TestSale::start(&[1], json!({})).await;
    let mut holders = vec![take_part(&sale, "seckillBuy", 0).await];
    for _ in 0..4 {
        holders.push(take_part(&sale, "seckillWaitlistJoin", 0).await);
    }
    holders[2].client.act_on("seckillWaitlistLeave", &sale.id, "").await.accepted();
    assert_lists(&sale, &holders, "CONFIRMED REJECTED WAITLISTED WAITLISTED WAITLISTED").await;

    holders[0].client.order_cancel(&holders[0].order().await).await.accepted();

    assert_lists(&sale, &holders, "CONFIRMED CONFIRMED REJECTED WAITLISTED WAITLISTED").await;
    let refused = sale.disqualify(&[holders[4].entry.id()], "Bot").await;
    assert_eq!(faults(&refused), ["INVALID_STATE id"]);
}

#[tokio::test]
async fn only_a_key_with_a_scope_for_personal_data_learns_who_entered() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let ann = sale.enter_as("Ann").await;
    sale.disqualify(&[ann.entry.id()], "Ann is a bot").await.accepted();
    let fields = format!("customer {{ id subject }} disqualificationReason {DETAILS}");
    let seen_with = async |scopes| {
        listed(&sale.app.admin_with(scopes).await, &sale.id, None, &fields).await.remove(0)
    };
    let real_id = ann.client.viewer().await["id"].take();

    let mut whole = details_as_read("Ann");
    whole["customer"] = json!({ "id": real_id, "subject": "Ann" });
    whole["disqualificationReason"] = "Ann is a bot".into();
    assert_eq!(seen_with("customers").await, whole);
    let hidden = seen_with("seckills").await.to_string();
    assert!(!hidden.contains("Ann") && !hidden.contains(real_id.text()), "{hidden}");
}

#[tokio::test]
async fn a_key_without_personal_data_cannot_test_a_guess_against_a_tickets_id_but_can_use_it() {
    let mut sale = TestSale::start(&[1], draw_terms()).await;
    let (ann, bob) = (sale.enter_as("Ann").await, sale.enter_as("Bob").await);
    sale.admin = sale.app.admin_with("seckills").await;

    let anns = listed(&sale.admin, &sale.id, None, "id").await.remove(0);

    // A real id's checksum matches its customer's id, which anybody can work out from a subject.
    assert_eq!(ann.client.ticket(anns.id()).await, Value::Null);
    sale.disqualify(&[anns.id(), bob.entry.id()], "Bots").await.accepted();
    assert_eq!(ann.ticket().await["rejectionCode"], "DISQUALIFIED");
    assert_eq!(sale.counts().await, [0, 2]);
}

#[tokio::test]
async fn an_unknown_sale_and_a_bad_page_are_errors() {
    let sale = TestSale::start(&[1], draw_terms()).await;

    for (arguments, code) in [
        (r#"id: "nonsense""#.to_owned(), "NOT_FOUND"),
        (format!(r#"id: "{}", after: "nonsense""#, sale.id), "BAD_REQUEST"),
        (format!(r#"id: "{}", first: 101"#, sale.id), "BAD_REQUEST"),
    ] {
        let query = format!("{{ seckillTickets({arguments}) {{ nodes {{ id }} }} }}");
        assert_eq!(
            sale.admin.send(&query, json!({})).await.error_code(),
            Some(code),
            "{arguments}"
        );
    }
}
