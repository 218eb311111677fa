//! Group commit: writes that arrive together share one transaction, so a popular row is locked once
//! a batch and not once a request.
//!
//! No job may hold up or fail the others. A batch waits only briefly for a lock, and then starts
//! again without the rows that are locked. The jobs that need those rows try again in a lane of
//! their own. A batch that fails is halved until the job at fault stands alone.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use tokio::time::sleep;

use super::{
    batcher::{Batch, Batcher},
    db::{Db, Locking, Opening},
    halving::{Blame, Halving},
    tasks::Tasks,
};
use crate::common::error::{Error, Result, Server};

/// After this long, a job whose rows are still locked is answered UNAVAILABLE.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// The pause between the tries of blocked jobs, during which they hold no lock.
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// How far a batch got with one job. Nothing is written for a job that is not `Done`.
pub enum Progress<T> {
    Done(T),
    /// A row that the job needs is locked elsewhere, so the job tries again in a later batch.
    Blocked,
}

/// What a batch did with one job. An error refuses this job alone, and nothing was written for it.
pub type JobResult<T> = Result<Progress<T>>;

pub trait Job: Sized + Send + Sync + 'static {
    /// The service that holds the [`GroupCommit`].
    type Owner: Send + Sync;
    type Output: Send;

    /// Does the jobs, commits, and returns their results in order. It may be called again with
    /// the same jobs after it has failed.
    fn commit_all(
        owner: &Arc<Self::Owner>,
        opening: Opening,
        locking: Locking,
        jobs: &[Arc<Self>],
    ) -> impl Future<Output = Result<Vec<JobResult<Self::Output>>>> + Send;
}

pub struct GroupCommit<J: Job> {
    batcher: Arc<Batcher<Committer<J>>>,
}

impl<J: Job> GroupCommit<J> {
    pub fn new(db: &Db, tasks: &Tasks, owner: &Weak<J::Owner>) -> Self {
        Self { batcher: Batcher::new(tasks, Committer { db: db.clone(), owner: owner.clone() }) }
    }

    /// Runs the job together with those that are waiting, and returns once it is committed.
    pub async fn run(&self, job: impl Into<Arc<J>>) -> Result<J::Output> {
        let job = job.into();
        let began = Instant::now();
        let mut lane = Lane::FirstTries;
        while lane == Lane::FirstTries || began.elapsed() < LONGEST_WAIT {
            match self.batcher.submit(lane, job.clone()).await?? {
                Progress::Done(output) => return Ok(output),
                Progress::Blocked => lane = Lane::Retries,
            }
        }
        Err(Server::Postgres.unavailable("a row stays locked"))
    }
}

/// Each lane runs one batch at a time, so blocked jobs take one connection however many they are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane {
    FirstTries,
    Retries,
}

struct Committer<J: Job> {
    db: Db,
    owner: Weak<J::Owner>,
}

impl<J: Job> Batch for Committer<J> {
    type Key = Lane;
    type Request = Arc<J>;
    type Response = JobResult<J::Output>;
    const MAX_SIZE: usize = 256;

    async fn run(&self, lane: Lane, jobs: Vec<Arc<J>>) -> Result<Vec<Self::Response>> {
        if lane == Lane::Retries {
            sleep(RETRY_AFTER).await;
        }
        let mut results = Vec::with_capacity(jobs.len());
        let mut halving = Halving::of(&jobs);
        while let Some(part) = halving.next_part() {
            match self.commit(part).await {
                Ok(done) => results.extend(done),
                Err(error) => match halving.blame(&error) {
                    Blame::Outage | Blame::Item { .. } => {
                        results.extend(part.iter().map(|_| Err(error.clone())));
                    }
                    Blame::Undecided => {}
                },
            }
        }
        Ok(results)
    }
}

impl<J: Job> Committer<J> {
    async fn commit(&self, jobs: &[Arc<J>]) -> Result<Vec<JobResult<J::Output>>> {
        let owner = self.owner.upgrade().ok_or_else(|| Error::internal("the shop has stopped"))?;
        let commit_all = |opening, locking| J::commit_all(&owner, opening, locking, jobs);
        self.db.without_long_waits(commit_all).await
    }
}
