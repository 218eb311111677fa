//! The checklist for the day before a drop, behind `rushcart check`.
//!
//! Nothing here changes the shop. That is why it takes bare connections and not a `Shop`, whose
//! start would migrate the database and declare queues.

pub mod beacon;
pub mod clocks;
pub mod postgres;
pub mod rabbitmq;
pub mod redis;
pub mod shop;

use std::{fmt, time::Duration};

/// How long the checks of one server may take together.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Level {
    #[strum(to_string = "ok")]
    Ok,
    /// The server would not answer the question.
    #[strum(to_string = "unknown")]
    Unknown,
    /// The finding is intended in some shops, but a mistake in most.
    #[strum(to_string = "warning")]
    Warning,
    /// The finding must be fixed before the drop.
    #[strum(to_string = "FIX")]
    Fix,
}

pub struct Finding {
    pub level: Level,
    pub text: String,
}

/// One section of the checklist, such as that for Redis.
#[derive(Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Runs checks, and returns their value. If they fail or hang, that becomes a finding too, and
    /// the earlier ones are kept.
    pub async fn run<T>(
        &mut self,
        checks: impl AsyncFnOnce(&mut Self) -> anyhow::Result<T>,
    ) -> Option<T> {
        let outcome = tokio::time::timeout(TIMEOUT, checks(self)).await;
        match outcome {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => self.fix(format!("{error:#}")),
            Err(_) => self.fix("No answer came in time."),
        }
        None
    }

    pub fn ok(&mut self, text: impl Into<String>) {
        self.add(Level::Ok, text);
    }

    /// Notes that `subject`, such as "the free memory", could not be checked.
    pub fn unknown(&mut self, subject: &str, reason: impl fmt::Display) {
        self.add(Level::Unknown, format!("Could not check {subject}: {reason}"));
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.add(Level::Warning, text);
    }

    /// Records a problem that must be fixed.
    pub fn fix(&mut self, text: impl Into<String>) {
        self.add(Level::Fix, text);
    }

    fn add(&mut self, level: Level, text: impl Into<String>) {
        self.0.push(Finding { level, text: text.into() });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }

    pub fn count(&self, level: Level) -> usize {
        self.iter().filter(|finding| finding.level == level).count()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|Finding { level, text }| writeln!(f, "  {level:<7}  {text}"))
    }
}
