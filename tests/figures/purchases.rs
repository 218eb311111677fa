//! Whole purchases of one product: add, check out, address, adjustments, begin, and pay by webhook.
//! They count until the shop has each `order.paid`.

use std::time::{Duration, Instant, SystemTime};

use futures_util::future::join_all;

use crate::deployment::{ACROSS_ZONES, conclude};
use crate::load::{CONNECTIONS, SECONDS};
use crate::outcome::Outcome;
use crate::payments::until_announced;
use crate::request::Connection;
use crate::rounds::against_the_floor;
use crate::stage::Stage;
use crate::support::*;
use crate::table;
use crate::visit::Visit;

pub async fn on_loopback() {
    measure(Stage::set_up().await).await;
}

pub async fn with_all_servers_a_zone_away() {
    let mut stage = Stage::set_up().await;
    stage.shop.move_away_from(&Server::ALL, ACROSS_ZONES).await;
    measure(stage).await;
}

async fn measure(stage: Stage) {
    let run = async |_| until_announced(&stage.shop, purchases(&stage)).await;
    against_the_floor(&stage.shop.app, &["Purchases"], run).await;
    conclude(&stage.shop.app).await;
}

/// wrk cannot do this, since each step needs the id that the checkout answered.
async fn purchases(stage: &Stage) -> Outcome {
    let purchase = table::purchase();
    let began = SystemTime::now();
    let end = Instant::now() + Duration::from_secs(SECONDS);
    let one_after_another = async |_| {
        let mut connection = Connection::open(&stage.shop.app).await;
        let mut results = Vec::new();
        while Instant::now() < end {
            let sent = Instant::now();
            let result = Visit::new(stage, &purchase).play(&purchase.steps, &mut connection).await;
            results.push((sent.elapsed(), result));
        }
        results
    };
    Outcome::of(began, join_all((0..CONNECTIONS).map(one_after_another)).await.concat())
}
