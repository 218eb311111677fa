//! Limits on attempts, such as guesses at a password, which count only if the shop could answer.

use std::{hash::BuildHasher, net::IpAddr, time::Instant};

use super::{Limit, RateLimits, Who, network_of};
use crate::common::error::{ErrorCode, Result};

impl RateLimits {
    /// Counts a use and then runs `attempt`, so that parallel attempts cannot pass the limit. If
    /// the attempt fails with `UNAVAILABLE`, the use is given back, since its caller is told to try
    /// again. So such a failure must reveal nothing of whether a guess was right.
    pub async fn attempt<T>(
        &self,
        limit: Limit,
        address: IpAddr,
        person: &str,
        attempt: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.count(limit, address, Some(person)).await?;
        let outcome = attempt.await;
        if self.enabled && outcome.as_ref().is_err_and(|it| it.code() == ErrorCode::Unavailable) {
            self.give_back(limit, network_of(address), person).await;
        }
        outcome
    }

    async fn give_back(&self, limit: Limit, network: IpAddr, person: &str) {
        let counted = [
            limit.per_person_and_address.map(|_| Who::PersonOnNetwork(person, network)),
            limit.per_person.map(|_| Who::Person(person)),
            Some(Who::Network(network)),
        ];
        for who in counted.into_iter().flatten() {
            self.give_back_one(limit, who).await;
        }
    }

    async fn give_back_one(&self, limit: Limit, who: Who<'_>) {
        let window_key = self.hasher.hash_one((limit.name, who));
        self.windows.lock(window_key).get(window_key, Instant::now()).give_back(limit.weight);
        // Without Redis, this instance's own count decides, and that has been corrected.
        self.report(limit, who, -i64::from(limit.weight)).await.ok();
    }
}
