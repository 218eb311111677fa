//! Compares cache entries with Postgres, to repair those whose write-through was lost and to report
//! wrong ones to `rushcart audit`.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use super::{Cache, KeyVersion, Source};
use crate::common::error::Result;

impl<S: Source> Cache<S> {
    /// Loads each key again whose entry is missing, or is older than the given version.
    pub async fn catch_up(&self, wanted: Vec<KeyVersion>) -> Result<()> {
        let keys = Vec::from_iter(wanted.iter().map(|wanted| wanted.key.clone()));
        let stored = self.read::<IgnoredAny>(&keys).await?;
        let mut behind = Vec::new();
        for (wanted, stored) in wanted.into_iter().zip(stored) {
            if stored.is_none_or(|stored| stored.version < wanted.version) {
                behind.push(wanted.key);
            }
        }
        self.counters.repaired.add(behind.len() as u64);
        self.refresh(&behind).await
    }

    /// Finds the entries whose value differs from Postgres's. A missing entry is not wrong.
    pub async fn find_wrong(&self, keys: &[String]) -> Result<Vec<KeyVersion>> {
        let mut stored_by_key = HashMap::new();
        for (key, stored) in keys.iter().zip(self.read::<S::Value>(keys).await?) {
            if let Some(stored) = stored {
                stored_by_key.insert(key.clone(), stored);
            }
        }
        let stored_keys = Vec::from_iter(stored_by_key.keys().cloned());
        let loaded = S::load(&mut *self.backend.db.conn().await?, &stored_keys).await?;
        let mut true_values: HashMap<_, _> =
            loaded.into_iter().map(|entry| (entry.key, entry.value)).collect();

        let mut wrong = Vec::new();
        for (key, stored) in stored_by_key {
            let true_value = true_values.remove(&key).flatten();
            if serde_json::to_value(stored.value)? != serde_json::to_value(true_value)? {
                wrong.push(KeyVersion { key, version: stored.version });
            }
        }
        Ok(wrong)
    }
}
