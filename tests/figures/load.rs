//! Sends a list of requests, and counts the answers that are right to the byte.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::process::Command;
use tokio::time::{Instant, interval, sleep_until};

use crate::machine::{output, processor_time, redis_info};
use crate::outcome::{Outcome, ProcessorSeconds};
use crate::request::{Connection, Request};
use crate::support::*;

pub const CONNECTIONS: usize = 64;
/// How long a run lasts, unless it is to reach the end of a list.
pub const SECONDS: u64 = 3;

/// Sends as fast as the shop answers, and starts the list again at its end.
pub async fn repeatedly(app: &TestApp, requests: &[Request]) -> Outcome {
    repeatedly_within(app, requests, CONNECTIONS, SECONDS).await
}

pub async fn repeatedly_within(
    app: &TestApp,
    requests: &[Request],
    connections: usize,
    seconds: u64,
) -> Outcome {
    wrk(app, requests, connections, seconds, "again").await
}

/// Sends as fast as the shop answers, to the end of the list.
pub async fn once(app: &TestApp, requests: &[Request]) -> Outcome {
    once_within(app, requests, CONNECTIONS, 300).await
}

/// Works like [`once`], but the rest of the list stays unsent when the time is up.
pub async fn once_within(
    app: &TestApp,
    requests: &[Request],
    connections: usize,
    seconds: u64,
) -> Outcome {
    wrk(app, requests, connections, seconds, "once").await
}

/// Works like [`once_within`], but a connection that is refused waits a second, as `Retry-After` asks.
pub async fn politely(
    app: &TestApp,
    requests: &[Request],
    connections: usize,
    seconds: u64,
) -> Outcome {
    wrk(app, requests, connections, seconds, "polite").await
}

/// Works like [`repeatedly`], on any server. Dropping the future stops the load.
pub async fn repeatedly_to(
    server: SocketAddr,
    requests: &[Request],
    connections: usize,
    seconds: u64,
) -> Outcome {
    run_wrk(server, requests, connections, seconds, "again").await
}

/// Runs wrk, and adds what its load cost the instance and Redis.
async fn wrk(
    app: &TestApp,
    requests: &[Request],
    connections: usize,
    seconds: u64,
    mode: &str,
) -> Outcome {
    let spent = async || {
        let redis = redis_info(app, "used_cpu_user").await + redis_info(app, "used_cpu_sys").await;
        let instance = processor_time(app.instance.process().pid()).as_secs_f64();
        ProcessorSeconds { instance, redis }
    };

    let before = spent().await;
    let outcome = run_wrk(app.instance.address(), requests, connections, seconds, mode).await;
    let after = spent().await;

    outcome.costing(ProcessorSeconds {
        instance: after.instance - before.instance,
        redis: after.redis - before.redis,
    })
}

async fn run_wrk(
    server: SocketAddr,
    requests: &[Request],
    connections: usize,
    seconds: u64,
    mode: &str,
) -> Outcome {
    const TIMEOUT_SECONDS: u64 = 30;
    let list = tempfile::NamedTempFile::new().unwrap();
    let entry = |one: &Request| format!("{}\t{}\t\t", one.text, one.answers.join("\t"));
    std::fs::write(&list, String::from_iter(requests.iter().map(entry))).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/figures/wrk.lua");
    let mut wrk = Command::new("wrk");
    wrk.args(
        format!(
            "-t 1 -c {connections} -d {} --timeout {TIMEOUT_SECONDS}",
            seconds + TIMEOUT_SECONDS
        )
        .split(' '),
    );
    wrk.args(["-s", script, &format!("http://{server}/"), "--"]);
    wrk.arg(list.path()).args([mode, &seconds.to_string()]);

    let report = output(wrk.kill_on_drop(true)).await;

    let mut lines = report.lines().skip_while(|line| !line.starts_with('{'));
    let outcome: Outcome = serde_json::from_str(lines.next().unwrap()).unwrap();
    lines.filter(|line| !line.is_empty()).for_each(|answer| println!("a wrong answer: {answer}"));
    outcome
}

/// Sends on a fixed schedule, which wrk cannot keep. A request's time counts from when it was due, so
/// one that has to wait for its connection is not left out.
pub async fn paced(app: &TestApp, requests: &[Request], rate: f64, count: usize) -> Outcome {
    let lead = Duration::from_millis(100);
    let first_due = Instant::now() + lead;
    let began = SystemTime::now() + lead;
    let send_share = async |first: usize| {
        let mut connection = Connection::open(app).await;
        let mut results = Vec::new();
        for index in (first..count).step_by(CONNECTIONS) {
            let due = first_due + Duration::from_secs_f64(index as f64 / rate);
            sleep_until(due).await;
            let result = connection.check(&requests[index % requests.len()]).await;
            results.push((due.elapsed(), result));
        }
        results
    };
    Outcome::of(began, join_all((0..CONNECTIONS).map(send_share)).await.concat())
}

/// Sends `rate` requests a second until `stop` or the list's end, each on a new connection. Like shoppers who
/// know nothing of each other, none waits for the one before.
pub async fn steadily(
    app: &TestApp,
    requests: &[Request],
    rate: u32,
    stop: impl Future,
) -> Outcome {
    let began = SystemTime::now();
    let mut clock = interval(Duration::from_secs(1) / rate);
    let ticks = stream::poll_fn(|context| clock.poll_tick(context).map(Some)).take_until(stop);
    let results = ticks.zip(stream::iter(requests)).map(async |(due, request)| {
        let result = Connection::open(app).await.check(request).await;
        (due.elapsed(), result)
    });
    Outcome::of(began, results.buffer_unordered(requests.len()).collect().await)
}
