//! What a long waitlist costs when each unit that comes back moves everybody up.

use std::time::{Duration, Instant};

use tokio::time::{interval, sleep};

use crate::machine::{redis_scripts, resident_mebibytes};
use crate::support::*;
use crate::timings;

const WAITERS: usize = 10_000;
const UNITS: i64 = 20;
const RETURN_EVERY: Duration = Duration::from_millis(500);
const BUY_EVERY: Duration = Duration::from_millis(100);

/// The sockets are read only afterwards, so that reading them delays no buy that is being timed.
pub async fn ten_thousand_follow_their_tickets() {
    let app = TestApp::builder().set("RUSHCART_IDLE_TIMEOUT", "1h").start().await;
    let admin = app.admin().await;
    let create = async |sku, units| {
        admin.create_product(sku, "10", units).await;
        admin.create_seckill(sku, units).await
    };
    let sale = create("SHOE", UNITS).await;
    let other_sale = create("MUG", 10_000).await;
    let winners = Vec::from_iter((0..UNITS).map(|_| app.customer()));
    let won = in_parallel(winners.iter().map(|winner| winner.win(sale.id()))).await;
    let buy_elsewhere = async || drop(app.customer().seckill_buy(other_sale.id()).await.accepted());
    let undisturbed = timings::meanwhile(sleep(30 * BUY_EVERY), BUY_EVERY, &buy_elsewhere).await;
    println!("a buy in another sale, with no waiters: {undisturbed}");

    let wait = async |_| {
        let waiter = app.customer();
        let joined = waiter.act_on("seckillWaitlistJoin", sale.id(), "ticket { id }").await;
        let query = "subscription($id: ID!) { seckillTicket(id: $id) { status waitlistPosition } }";
        let id = json!({ "id": joined.accepted()["ticket"].id() });
        let mut ticket = waiter.subscribe(query, id).await;
        (ticket.next().await.unwrap()["waitlistPosition"].int(), ticket)
    };
    let waiters = in_parallel((0..WAITERS).map(wait)).await;

    let give_back = async {
        let mut clock = interval(RETURN_EVERY);
        for (winner, ticket) in winners.iter().zip(&won) {
            clock.tick().await;
            winner.order_cancel(ticket["order"].id()).await.accepted();
        }
        clock.tick().await;
    };
    let began = Instant::now();
    let scripts_before = redis_scripts(&app).await;
    let buys = timings::meanwhile(give_back, BUY_EVERY, &buy_elsewhere).await;
    let rate = (redis_scripts(&app).await - scripts_before) as f64 / began.elapsed().as_secs_f64();

    let memory = resident_mebibytes(app.instance.process().pid());
    println!("the same, while units come back to {WAITERS} waiters: {buys}");
    println!("{rate:.0} Redis scripts a second, those of these buys included, and {memory} MiB");
    for (place, mut ticket) in waiters {
        let has_moved_up = |ticket: &Value| match place - UNITS {
            ..=0 => ticket["status"] == "CONFIRMED",
            place => ticket["waitlistPosition"] == place,
        };
        ticket.until(has_moved_up).await;
    }
}
