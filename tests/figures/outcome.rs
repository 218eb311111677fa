//! What a run of load measured.

use std::fmt::{self, Display};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Deserialize;

/// How long one request took, and its answer if that was wrong.
pub type Timed = (Duration, Result<(), String>);

/// The processor time that the instance and Redis have used.
pub struct ProcessorSeconds {
    pub instance: f64,
    pub redis: f64,
}

/// `wrk.lua` prints these fields as JSON.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub right: usize,
    pub wrong: usize,
    /// Requests without an answer count as wrong too.
    pub unanswered: usize,
    /// When the run began, in seconds since 1970.
    began: f64,
    pub seconds: f64,
    /// This percentile and the next three are in milliseconds.
    p50: f64,
    p95: f64,
    p99: f64,
    worst: f64,
    /// This and the next are the processor time for each right answer.
    instance_micros: f64,
    redis_micros: f64,
}

impl Outcome {
    /// Sums up a run that ends now. Prints one of its wrong answers, if it had any.
    pub fn of(began: SystemTime, mut results: Vec<Timed>) -> Self {
        results.sort();
        let wrong = Vec::from_iter(results.iter().filter_map(|(_, result)| result.as_ref().err()));
        if let Some(answer) = wrong.first() {
            println!("a wrong answer: {answer}");
        }
        let count = results.len();
        let [p50, p95, p99, worst] = [count / 2, count * 95 / 100, count * 99 / 100, count - 1]
            .map(|index| results[index].0.as_secs_f64() * 1e3);
        let right = count - wrong.len();
        let wrong = wrong.len();
        let began = unix_seconds(began);
        Self { right, wrong, began, p50, p95, p99, worst, ..Self::default() }
            .ending_at(SystemTime::now())
    }

    pub fn rate(&self) -> f64 {
        self.right as f64 / self.seconds
    }

    /// Counts the run as if it had lasted until this time.
    pub fn ending_at(self, end: SystemTime) -> Self {
        Self { seconds: unix_seconds(end) - self.began, ..self }
    }

    /// Adds the processor time that the whole run took.
    pub fn costing(self, ProcessorSeconds { instance, redis }: ProcessorSeconds) -> Self {
        let each = |seconds: f64| seconds * 1e6 / self.right as f64;
        Self { instance_micros: each(instance), redis_micros: each(redis), ..self }
    }

    pub fn median(runs: Vec<Self>) -> Self {
        Self::median_by(runs, Self::rate)
    }

    pub fn median_by_p99(runs: Vec<Self>) -> Self {
        Self::median_by(runs, |run| run.p99)
    }

    /// The result counts the wrong answers of all runs, so that none is hidden.
    fn median_by(mut runs: Vec<Self>, key: impl Fn(&Self) -> f64) -> Self {
        runs.sort_by(|a, b| key(a).total_cmp(&key(b)));
        Self { wrong: runs.iter().map(|run| run.wrong).sum(), ..runs[runs.len() / 2] }
    }

    /// Reports a run without its rate, for one whose rate was chosen and not measured.
    pub fn waits(&self) -> String {
        let Self { right, wrong, p50, p95, worst, .. } = self;
        let all = right + wrong;
        format!("{wrong} of {all} refused; p50 {p50:.1} ms, p95 {p95:.1} ms, worst {worst:.1} ms")
    }
}

impl Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { wrong, p50, p99, instance_micros, redis_micros, .. } = self;
        write!(out, "{:6.0}/s, p50 {p50:5.1} ms, p99 {p99:5.1} ms, {wrong} wrong", self.rate())?;
        if *instance_micros > 0.0 {
            write!(out, ", {instance_micros:.0} µs in Rushcart and {redis_micros:.0} in Redis")?;
        }
        Ok(())
    }
}

fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}
