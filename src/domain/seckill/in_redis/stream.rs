//! A sale's stream: the admissions and changes to the waitlist that Postgres has not recorded yet.

use chrono::DateTime;
use uuid::Uuid;

use super::SaleStore;
use crate::{
    common::error::{Error, Result},
    domain::seckill::ticket::{StreamEntry, WaitlistChange},
    infra::{queue::QueueDepth, redis::script},
};

script!(TAKE = "lua/prelude.lua", "lua/take.lua");
script!(SETTLE = "lua/prelude.lua", "lua/settle.lua");

/// In the stream, this position means that the waiter left. It must match `leave.lua`.
const POSITION_OF_LEAVER: i64 = 0;

#[derive(Clone, Copy)]
pub struct TakeLimits {
    /// The most entries that one call takes.
    pub at_once: usize,
    /// Nothing is taken while this many entries have been taken and not settled.
    pub unsettled: usize,
}

pub struct TakenEntries {
    pub epoch: Uuid,
    pub entries: Vec<StreamEntry>,
}

/// What Postgres did with an entry of the stream.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Settlement {
    /// The admission has its order.
    Confirmed,
    /// The change to the waitlist was stored.
    Recorded,
    Rejected,
}

pub struct SettledEntry<'a> {
    pub entry: &'a StreamEntry,
    pub settlement: Settlement,
}

impl SaleStore<'_> {
    /// Takes the next entries to relay. Returns `None` if there are none, or the limits allow none.
    pub async fn take(&self, limits: TakeLimits) -> Result<Option<TakenEntries>> {
        let mut take = self.call(&TAKE);
        take.arg(limits.at_once).arg(limits.unsettled);
        let reply: Option<(String, Vec<_>)> = take.invoke_async(&mut self.redis.conn()).await?;
        let Some((epoch, rows)) = reply else { return Ok(None) };
        let decode = |(id, claim, position): (String, String, Option<i64>)| {
            let waitlist = position.map(|position| match position {
                POSITION_OF_LEAVER => WaitlistChange::Left,
                position => WaitlistChange::Joined { position },
            });
            Ok(StreamEntry { id, claim: serde_json::from_str(&claim)?, waitlist })
        };
        Ok(Some(TakenEntries {
            epoch: epoch.parse().map_err(Error::internal)?,
            entries: rows.into_iter().map(decode).collect::<Result<_>>()?,
        }))
    }

    /// Removes these entries from the stream and updates their tickets. Returns how many entries
    /// are left.
    pub async fn settle(&self, epoch: Uuid, settled: &[SettledEntry<'_>]) -> Result<u64> {
        let mut settle = self.call(&SETTLE);
        settle.arg(epoch.to_string());
        for SettledEntry { entry, settlement } in settled {
            settle
                .arg(&entry.id)
                .arg(entry.claim.customer.id.to_string())
                .arg(entry.claim.id.to_string())
                .arg(<&str>::from(settlement));
        }
        Ok(settle.invoke_async(&mut self.redis.conn()).await?)
    }

    /// How many entries the stream has, and how long the oldest has waited.
    pub async fn stream_depth(&self) -> Result<QueueDepth> {
        let mut pipeline = redis::pipe();
        pipeline.cmd("XLEN").arg(&self.keys.stream);
        pipeline.cmd("XRANGE").arg(&self.keys.stream).arg(&["-", "+", "COUNT", "1"]);
        let (count, oldest): (i64, Vec<(String, redis::Value)>) =
            pipeline.query_async(&mut self.redis.conn()).await?;
        // An entry's id is its time in milliseconds, a dash, and a counter.
        let added_at_ms = oldest.first().and_then(|(id, _)| id.split_once('-')?.0.parse().ok());
        Ok(QueueDepth::since(count, added_at_ms.and_then(DateTime::from_timestamp_millis)))
    }
}
