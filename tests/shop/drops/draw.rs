//! The draw itself: its published rule, its timing, and faults around it.

use super::*;

#[tokio::test]
async fn the_result_is_the_one_that_anybody_can_work_out_from_the_seed_and_the_round() {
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

    rank(&sale.draw().await, &mut entrants);

    assert_eq!(commitment, sha256(sale.draw_field("seed").await.text()));
    assert_eq!(sale.draw_field("ordersReleasedAt").await, sale.draw_field("drawnAt").await);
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
    assert_eq!(published(&sale.app.customer(), &sale.id).await, expected);
    eventually_eq(async || sale.each_item("available").await, left).await;
    eventually_eq(async || sale.each_item("waitlistLength").await, waiters).await;

    sale.add_stock(json!({ "sku": size(0), "quantity": 2 })).await.accepted();
    let drawn_for = sale.read("draw { items { quantity } }").await["draw"]["items"].take();
    assert_eq!(drawn_for, json!(units.map(|quantity| json!({ "quantity": quantity }))));
    assert_clean(&sale.app).await;
    assert_eq!(
        published(&sale.app.customer(), &sale.id).await,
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

    sale.app.run_sql(&move_start_of_draw(&sale.id, "now() + '2 s'", 1)).await;

    assert_eq!(
        updates.rest().await.pop().unwrap(),
        json!({ "id": entrant.entry.id(), "status": "CONFIRMED" })
    );
    let on_time =
        "SELECT count(*) FROM seckills WHERE sealed_at >= starts_at AND drawn_at >= beacon_due_at";
    assert_eq!(sale.app.count(on_time).await, 1);
}

#[tokio::test]
async fn a_paused_sale_is_sealed_and_drawn_on_time_and_serves_its_winners_when_it_is_resumed() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrant = sale.enter(1, 0).await.remove(0);
    let latecomer = async |mutation| sale.ask(&sale.app.customer(), mutation, json!({})).await;
    sale.manage("seckillPause").await;
    assert_eq!(latecomer("seckillEnter").await.user_error_codes(), ["PAUSED"]);

    sale.reach_start(1).await;

    assert_eq!(latecomer("seckillEnter").await.user_error_codes(), ["ENDED"]);
    assert_eq!(
        sale.ask(&entrant.client, "seckillWithdraw", json!({})).await.user_error_codes(),
        ["ENDED"]
    );
    sale.until_drawn().await;
    assert_clean(&sale.app).await;
    assert_eq!(entrant.ticket().await["status"], "QUEUED");
    assert_eq!(sale.draw_field("ordersStopped").await, true);
    assert_eq!(sale.draw_field("ordersReleasedAt").await, Value::Null);
    sale.manage("seckillResume").await;
    assert_eq!(sale.draw_field("ordersStopped").await, false);
    let released_at = sale.draw_field("ordersReleasedAt").await;
    assert!(released_at.text() > sale.draw_field("drawnAt").await.text());
    assert_ne!(latecomer("seckillBuy").await.user_error_codes(), [""; 0]);
    entrant.order().await;
    sale.manage("seckillPause").await;
    sale.manage("seckillResume").await;
    assert_eq!(sale.draw_field("ordersReleasedAt").await, released_at);
}

#[tokio::test]
async fn a_sale_that_is_ended_first_has_no_draw() {
    let sale = TestSale::start(&[1], draw_terms()).await;
    let entrant = sale.enter(1, 0).await.remove(0);

    sale.manage("seckillEnd").await;

    assert_eq!(entrant.ticket().await["rejectionCode"], "ENDED");
    eventually_eq(async || crate::orders::stock(&sale.admin, "SHOE-0").await, (ON_HAND, 0)).await;
    sale.reach_start(1).await;
    sale.app.run_sql("UPDATE seckills SET ends_at = starts_at").await;
    assert_eq!(sale.file(".txt").await.status(), 404);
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

    // These locks stop the seal, the draw and the winners' orders, each before it commits.
    for table in ["seckill_files", "seckill_rankings", "seckill_wins"] {
        postgres.batch_execute(&format!("BEGIN; LOCK {table}")).await.unwrap();
        if table == "seckill_files" {
            sale.reach_start(1).await;
        } else {
            sale.app.instance.restart().await;
        }
        sale.app.until_blocked().await;
        sale.app.instance.kill().await;
        postgres.batch_execute("COMMIT").await.unwrap();
    }
    let (_second, ()) = tokio::join!(sale.app.start_instance(), sale.app.instance.restart());

    rank(&sale.until_drawn().await, &mut entrants);
    in_parallel(entrants[..3].iter().map(Entrant::order)).await;
    assert_clean(&sale.app).await;
    assert_eq!(sale.app.count("SELECT count(*) FROM orders").await, 3);
}
