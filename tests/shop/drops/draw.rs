//! The draw itself: its published rule, its timing, and faults around it.

use super::*;

#[tokio::test]
async fn the_result_is_the_one_that_anybody_can_work_out_from_the_seed() {
    let mut terms = draw_terms();
    terms["perCustomerLimit"] = 3.into();
    let units = [7, 4, 40];
    let sale = TestSale::start(&units, terms).await;
    let commitment = sale.read("draw { commitment }").await["draw"]["commitment"].take();
    let enter = async |turn: usize| {
        let client = sale.app.customer();
        let wish = json!({ "sku": size(turn % 3), "quantity": 2 + turn % 2 });
        Entrant {
            entry: sale.ask(&client, "seckillEnter", wish).await.accepted()["ticket"].take(),
            client,
        }
    };
    let mut entrants = in_parallel((0..30).map(enter)).await;

    let seed = sale.draw().await;

    assert_eq!(commitment, sha256(&seed));
    rank(&seed, &mut entrants);
    let mut left = units;
    let mut waiters = [0; 3];
    let mut expected = Vec::new();
    for entrant @ Entrant { entry, .. } in &entrants {
        let number = (0..3).find(|number| entry["sku"] == size(*number)).unwrap();
        let won = entry["quantity"].int().min(left[number]);
        left[number] -= won;
        if won > 0 {
            let order = entrant.client.order(&entrant.order().await).await;
            assert_eq!(order.quantities(), [(entry["sku"].text(), won)]);
        } else {
            waiters[number] += 1;
            assert_eq!(entrant.ticket().await["waitlistPosition"], waiters[number]);
        }
        assert_eq!(entrant.ticket().await["quantity"], won.max(1));
        expected.push(json!({
            "entryId": entry["entryId"],
            "sku": entry["sku"],
            "quantity": entry["quantity"],
            "won": won > 0,
        }));
    }
    assert_eq!(published(&sale.app.guest(), &sale.id).await, expected);
    eventually_eq(async || sale.each_item("available").await, left).await;
    eventually_eq(async || sale.each_item("waitlistLength").await, waiters).await;

    sale.add_stock(json!({ "sku": size(0), "quantity": 2 })).await.accepted();
    let drawn_for = sale.read("draw { items { quantity } }").await["draw"]["items"].take();
    assert_eq!(drawn_for, json!(units.map(|quantity| json!({ "quantity": quantity }))));
    assert_clean(&sale.app).await;
    assert_eq!(
        published(&sale.app.guest(), &sale.id).await,
        expected,
        "later wins do not change the record"
    );
}

#[tokio::test]
async fn the_clock_makes_the_draw_and_an_entrant_hears_of_it() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrant = sale.enter(1, 0).await.remove(0);
    let watch = "subscription($id: ID!) { seckillTicket(id: $id) { id status } }";
    let mut updates = entrant.client.subscribe(watch, json!({ "id": entrant.entry.id() })).await;
    assert_eq!(updates.next().await.unwrap()["status"], "ENTERED");

    let soon = "UPDATE seckills SET starts_at = date_trunc('second', now()) + '3 s', version = version + 1";
    sale.app.run_sql(soon).await;

    assert_eq!(
        updates.rest().await.pop().unwrap(),
        json!({ "id": entrant.entry.id(), "status": "CONFIRMED" })
    );
    assert_eq!(
        sale.app.count("SELECT count(*) FROM seckills WHERE drawn_at >= starts_at").await,
        1
    );
}

#[tokio::test]
async fn a_paused_sale_closes_its_entries_on_time_and_draws_when_it_is_resumed() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrant = sale.enter(1, 0).await.remove(0);
    let latecomer = async |mutation| sale.ask(&sale.app.customer(), mutation, json!({})).await;
    sale.manage("seckillPause").await;
    assert_eq!(latecomer("seckillEnter").await.user_error_codes(), ["PAUSED"]);

    sale.reach("starts_at").await;

    assert_eq!(latecomer("seckillEnter").await.user_error_codes(), ["ENDED"]);
    assert_eq!(
        sale.ask(&entrant.client, "seckillWithdraw", json!({})).await.user_error_codes(),
        ["ENDED"]
    );
    assert_clean(&sale.app).await;
    assert_eq!(entrant.ticket().await["status"], "ENTERED");
    sale.manage("seckillResume").await;
    assert_ne!(latecomer("seckillBuy").await.user_error_codes(), [""; 0]);
    entrant.order().await;
}

#[tokio::test]
async fn a_sale_that_is_ended_first_has_no_draw() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrant = sale.enter(1, 0).await.remove(0);

    sale.manage("seckillEnd").await;

    assert_eq!(entrant.ticket().await["rejectionCode"], "ENDED");
    sale.reach("starts_at").await;
    eventually_eq(async || crate::orders::stock(&sale.admin, "SHOE-0").await, (ON_HAND, 0)).await;
    assert_eq!(sale.read("draw { seed }").await["draw"]["seed"], Value::Null);
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn entries_and_the_draw_need_neither_redis_nor_rabbitmq() {
    let builder = TestApp::builder().proxy(Server::Redis).proxy(Server::RabbitMq);
    let sale = TestSale::start_with(builder, &[2], draw_terms()).await;
    let mut entrants = sale.enter(3, 0).await;
    sale.app.proxy(Server::Redis).cut();
    sale.app.proxy(Server::RabbitMq).cut();
    sale.app.flush_redis().await;

    entrants.extend(sale.enter(3, 0).await);
    rank(&sale.draw().await, &mut entrants);

    entrants[0].order().await;
    entrants[1].order().await;
    assert_eq!(entrants[2].ticket().await["waitlistPosition"], 1);
    sale.app.proxy(Server::Redis).restore();
    sale.app.proxy(Server::RabbitMq).restore();
    assert_clean(&sale.app).await;
}

#[tokio::test]
async fn an_instance_that_dies_in_the_middle_of_a_draw_changes_nothing_about_it() {
    let sale = TestSale::start(&[3], draw_terms()).await;
    let mut entrants = sale.enter(8, 0).await;
    let postgres = sale.app.postgres().await;

    // The first lock stops the draw before it commits, and the second its winners' orders.
    for table in ["seckill_entries", "seckill_wins"] {
        postgres.batch_execute(&format!("BEGIN; LOCK {table}")).await.unwrap();
        if table == "seckill_entries" {
            sale.reach("starts_at").await;
        } else {
            sale.app.instance.restart().await;
        }
        sale.app.until_blocked().await;
        sale.app.instance.kill().await;
        postgres.batch_execute("COMMIT").await.unwrap();
    }
    let (_second, ()) = tokio::join!(sale.app.start_instance(), sale.app.instance.restart());

    rank(&sale.seed().await, &mut entrants);
    in_parallel(entrants[..3].iter().map(Entrant::order)).await;
    assert_clean(&sale.app).await;
    assert_eq!(sale.app.count("SELECT count(*) FROM orders").await, 3);
}
