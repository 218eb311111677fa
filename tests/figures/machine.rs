//! Reads processor time, memory and other figures of the machine and its processes.

use std::fs;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::process::Command;

use crate::support::*;

pub fn allow_many_files() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
}

pub fn open_files(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}

pub fn resident_mebibytes(pid: u32) -> u64 {
    mebibytes(pid, "VmRSS:")
}

/// Returns the most that has been resident since the process started.
pub fn peak_mebibytes(pid: u32) -> u64 {
    mebibytes(pid, "VmHWM:")
}

fn mebibytes(pid: u32, label: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

/// Counts the time in user mode and in kernel mode together.
pub fn processor_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    let ticks: u64 = fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    Duration::from_millis(10 * ticks)
}

/// Reads one figure from Redis's `INFO`.
pub async fn redis_info(app: &TestApp, name: &str) -> f64 {
    let info: redis::InfoDict =
        redis::cmd("INFO").query_async(&mut app.redis().await).await.unwrap();
    info.get(name).unwrap()
}

/// How many scripts Redis has run since it started.
pub async fn redis_scripts(app: &TestApp) -> u64 {
    let mut redis = app.redis().await;
    let stats: String =
        redis::cmd("INFO").arg("commandstats").query_async(&mut redis).await.unwrap();
    // Such a line reads `cmdstat_evalsha:calls=12,usec=345,…`.
    let calls = |line: &str| line.split(['=', ',']).nth(1).unwrap().parse::<u64>().unwrap();
    stats.lines().filter(|line| line.starts_with("cmdstat_eval")).map(calls).sum()
}

/// Measures the baseline: how many round trips that do no work cross loopback in a second.
pub async fn floor(app: &TestApp) -> f64 {
    let redis = app.url(Server::Redis);
    let mut command = Command::new("redis-benchmark");
    command.args(["-p", &redis.port().unwrap().to_string(), "-a", redis.password().unwrap()]);
    let report = output(command.args("-t get -c 64 -n 200000 --csv".split(' '))).await;
    report.lines().last().unwrap().split('"').nth(3).unwrap().parse().unwrap()
}

pub async fn output(command: &mut Command) -> String {
    let output = command.output().await.expect("scripts/bench has installed the program");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
