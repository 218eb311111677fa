//! The top rates of the table's cases that a whole crowd does at once, with default settings.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;

use crate::deployment::{ACROSS_ZONES, conclude, drop_backlog};
use crate::history;
use crate::load::{self, CONNECTIONS, SECONDS};
use crate::outcome::Outcome;
use crate::request::{Connection, Request};
use crate::rounds::against_the_floor;
use crate::size::{chosen_cases, scaled};
use crate::stage::Stage;
use crate::support::*;
use crate::table::{self, Action, Case, Operation};
use crate::visit::Visit;

/// These are measured at both distances.
const CHANGES: [&str; 5] = [
    "orderShippingAddressSet",
    "orderAdjustmentsSet",
    "orderPaymentBegin",
    "orderCancel",
    "orderMarkPaid",
];
const NEAR: [&str; 4] = ["product:guest", "product:customer", "order", "checkout:guest"];
const DISTANT: [&str; 10] = [
    "seckill:guest",
    "seckill:customer",
    "seckill:ticket",
    "seckills:guest",
    "seckills:customer",
    "products:guest",
    "products:customer",
    "products:popular-guest",
    "products:popular-customer",
    "orders",
];

const CATALOG: usize = 10_000;
pub const READING_CONNECTIONS: usize = 256;
/// There are so many that none of them reaches their rate limit.
pub const READERS: usize = 1_000;
/// Each makes their change once.
const WRITERS: usize = 4_000;
/// After this long, no shared answer is older than the last change.
const SHARED_FOR: Duration = Duration::from_secs(1);

pub async fn on_loopback() {
    measure(&Stage::set_up().await, &NEAR).await;
}

pub async fn with_postgres_a_zone_away() {
    let mut stage = Stage::set_up().await;
    history::import_catalog(&stage.shop.app, CATALOG).await;
    stage.shop.app.run_sql("ANALYZE products, product_search").await;
    stage.shop.move_away_from(&[Server::Postgres], ACROSS_ZONES).await;
    measure(&stage, &DISTANT).await;
}

async fn measure(stage: &Stage, besides_changes: &[&str]) {
    let app = &stage.shop.app;
    let names = chosen_cases(&[besides_changes, &CHANGES].concat());
    let cases =
        HashMap::<_, _>::from_iter(table::all().into_iter().map(|case| (case.name(), case)));

    // One case's preparation can change another's answer, so all are prepared before any is asked.
    let mut readers = Vec::new();
    for name in names.iter().filter(|name| is_read(&cases[**name])) {
        readers.push((*name, prepared(stage, &cases[*name], READERS).await));
    }
    tokio::time::sleep(SHARED_FOR).await;
    let mut reads = HashMap::new();
    for (name, visits) in readers {
        reads.insert(name, reads_with_answers(stage, &cases[name], visits).await);
    }

    // All rounds of reads come first, because the changes move stock that some of them show.
    let (read_names, change_names): (Vec<&str>, Vec<&str>) =
        names.iter().partition(|name| reads.contains_key(*name));
    let read = async |name: &str| {
        load::repeatedly_within(app, &reads[name], READING_CONNECTIONS, SECONDS).await
    };
    against_the_floor(app, &read_names, read).await;
    against_the_floor(app, &change_names, async |name| change(stage, &cases[name]).await).await;
    conclude(app).await;
}

fn is_read(case: &Case) -> bool {
    matches!(&case.measured().action, Action::Graphql(call) if call.operation == Operation::Query)
}

/// Returns visits that have done all but the measured step.
async fn prepared<'a>(stage: &'a Stage, case: &Case, count: usize) -> Vec<Visit<'a>> {
    let visits = Vec::from_iter((0..count).map(|_| Visit::new(stage, case)));
    let visits = for_each(stage, visits, async |visit, connection| {
        visit.play(case.preparation(), connection).await.unwrap();
    })
    .await;
    settle(&stage.shop.app).await;
    visits
}

/// wrk compares bytes, so each read is first sent once, and its answer checked as the table says.
async fn reads_with_answers(stage: &Stage, case: &Case, visits: Vec<Visit<'_>>) -> Vec<Request> {
    let step = case.measured();
    // Readers who have done nothing before get the same answer to the same question.
    let question = |visit: &Visit| match case.preparation() {
        [] => visit.request(step).body().to_owned(),
        _ => visit.request(step).text,
    };
    let askers = HashMap::<_, _>::from_iter(visits.iter().map(|visit| (question(visit), visit)));
    let askers = Vec::from_iter(askers.into_values().map(|visit| (visit.clone(), String::new())));
    let answered = for_each(stage, askers, async |(visit, answer), connection| {
        *answer = visit.take(step, connection).await.unwrap();
    })
    .await;
    let answers = answered.into_iter().map(|(visit, answer)| (question(&visit), answer));
    let answers = HashMap::<_, _>::from_iter(answers);
    let read = |visit| Visit::request(visit, step).answered_by(answers[&question(visit)].clone());
    visits.iter().map(read).collect()
}

/// The first visitor's answer is checked as the table says, and all others must equal it.
async fn change(stage: &Stage, case: &Case) -> Outcome {
    let app = &stage.shop.app;
    let step = case.measured();
    let mut visits = prepared(stage, case, scaled(WRITERS)).await;
    let mut first = visits.pop().unwrap();
    let answer = first.take(step, &mut Connection::open(app).await).await.unwrap();
    let request = |visit: &Visit| visit.request(step).answered_by(answer.clone());
    let requests = Vec::from_iter(visits.iter().map(request));

    let outcome = load::once_within(app, &requests, CONNECTIONS, SECONDS).await;

    settle(app).await;
    outcome
}

/// Does the work for each item, over many connections.
async fn for_each<T>(
    stage: &Stage,
    mut items: Vec<T>,
    work: impl AsyncFn(&mut T, &mut Connection),
) -> Vec<T> {
    let share = items.len().div_ceil(2 * CONNECTIONS);
    let shares = items.chunks_mut(share).map(async |items| {
        let mut connection = Connection::open(&stage.shop.app).await;
        for item in items {
            work(item, &mut connection).await;
        }
    });
    join_all(shares).await;
    items
}

/// Ends the work that earlier requests have left behind.
async fn settle(app: &TestApp) {
    eventually_eq(async || app.count("SELECT count(*) FROM outbox").await, 0).await;
    drop_backlog(app).await;
}
