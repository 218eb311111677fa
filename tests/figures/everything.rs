//! Times every case of the table with default settings, one request at a time, in a small shop and in
//! one with a million products and orders. What grows with the shop then stands out.

use std::cmp::Reverse;
use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use crate::history;
use crate::request::Connection;
use crate::size::{chosen_cases, scaled};
use crate::stage::Stage;
use crate::table::{self, Case};
use crate::timings::Timings;
use crate::visit::Visit;

const SMALL: usize = 1_000;
const LARGE: usize = 1_000_000;
const MOST_TRIES: usize = 11;
/// A case gets no further try after this long.
const TIME_FOR_A_CASE: Duration = Duration::from_millis(250);
const GAPS_SHOWN: usize = 20;

struct Row {
    name: String,
    small: Duration,
    large: Timings,
}

impl Row {
    fn growth(&self) -> f64 {
        self.large.median().div_duration_f64(self.small)
    }

    fn print(&self) {
        let Self { name, small, large } = self;
        let [small, median, worst] =
            [*small, large.median(), large.worst()].map(|time| time.as_secs_f64() * 1e3);
        println!("{name:44} {small:9.2} {median:9.2} {:7.1} {worst:9.2}", self.growth());
    }
}

pub async fn in_a_small_and_a_large_shop() {
    let mut cases = table::all();
    let names = Vec::from_iter(cases.iter().map(Case::name));
    let chosen = chosen_cases(&Vec::from_iter(names.iter().map(String::as_str)));
    cases.retain(|case| chosen.contains(&&*case.name()));
    let (alone, in_a_shop): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.stands_alone);
    let mut failed = Vec::new();
    let mut stage = Stage::set_up().await;
    stage.add(table::other_scenery()).await;

    for case in alone {
        if let Some(timings) = time(&stage, case, &mut failed).await {
            println!("{}: {timings}", case.name());
        }
    }

    history::grow(&mut stage, SMALL).await;
    let mut small = Vec::new();
    for case in &in_a_shop {
        small.push(time(&stage, case, &mut failed).await);
    }

    // The history's sales each span a thousand orders.
    history::grow(&mut stage, scaled(LARGE).next_multiple_of(SMALL).max(2 * SMALL)).await;
    print_heading("Medians in milliseconds");
    let mut rows = Vec::new();
    for (case, small) in in_a_shop.into_iter().zip(small) {
        if let (Some(small), Some(large)) = (small, time(&stage, case, &mut failed).await) {
            let row = Row { name: case.name(), small: small.median(), large };
            row.print();
            rows.push(row);
        }
    }

    print_heading("What grows most");
    rows.sort_by(|a, b| b.growth().total_cmp(&a.growth()));
    rows.iter().take(GAPS_SHOWN).for_each(Row::print);
    print_heading("What is slowest");
    rows.sort_by_key(|row| Reverse(row.large.median()));
    rows.iter().take(GAPS_SHOWN).for_each(Row::print);
    assert!(failed.is_empty(), "these cases had a wrong answer: {failed:?}");
}

fn print_heading(title: &str) {
    println!("\n{title:44} {:>9} {:>9} {:>7} {:>9}", "small", "large", "ratio", "worst");
}

/// A case that fails prints why and is noted, so that the others still run.
async fn time(stage: &Stage, case: &Case, failed: &mut Vec<String>) -> Option<Timings> {
    let timings = AssertUnwindSafe(try_a_few_times(stage, case)).catch_unwind().await.ok();
    if timings.is_none() {
        eprintln!("{} failed", case.name());
        failed.push(case.name());
    }
    timings
}

/// Each try is a new visit, with inputs of its own.
async fn try_a_few_times(stage: &Stage, case: &Case) -> Timings {
    let connection = &mut Connection::open(&stage.shop.app).await;
    let first_began = Instant::now();
    let mut times = Vec::new();
    while times.len() < MOST_TRIES && first_began.elapsed() < TIME_FOR_A_CASE {
        let mut visit = Visit::new(stage, case);
        visit.play(case.preparation(), connection).await.unwrap();
        let began = Instant::now();
        visit.take(case.measured(), connection).await.unwrap();
        times.push(began.elapsed());
    }
    times.into()
}
