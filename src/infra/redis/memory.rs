//! Measures Redis's memory use. Hosted servers may refuse `INFO`, and then a write that fails with
//! `OOM` is the only sign that Redis is full.

use std::time::Duration;

use redis::{InfoDict, RedisResult, Value, from_redis_value};

use super::Redis;
use crate::common::error::{Error, Result, Server};

/// How long Redis counts as full after it has refused a write. A write that succeeds proves little:
/// a full Redis takes one whenever a key has expired, and in a cluster only one shard may be full.
const FULL_FOR: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default)]
pub struct Memory {
    /// The `maxmemory` of all primaries. One without a limit counts with its machine's memory.
    pub capacity_bytes: u64,
    /// The share in use on the fullest primary. One that evicts keys never fills, and counts as 0.
    pub share_used: f64,
}

impl Redis {
    /// Succeeds if Redis answers and accepts writes. The test write changes nothing, since `SET …
    /// XX` sets only a key that exists, and the probe key never does.
    pub async fn check_writable(&self) -> Result<()> {
        let mut write = redis::cmd("SET");
        write.arg(self.key("probe")).arg("").arg("XX");
        // On a cluster the `SET` reaches only one shard, whereas `PING` goes to every primary.
        self.ping().await?;
        let written = write.exec_async(&mut self.conn()).await;
        if self.is_full() {
            return Err(Server::Redis.unavailable("it is out of memory"));
        }
        Ok(written?)
    }

    /// Whether Redis has just refused a write for lack of memory.
    pub fn is_full(&self) -> bool {
        self.last_full_at.lock().is_some_and(|at| at.elapsed() < FULL_FOR)
    }

    /// Asks how full Redis is. Gives `None` if the server will not say.
    pub async fn memory(&self) -> Result<Option<Memory>> {
        let reply = redis::cmd("INFO").arg("memory").query_async(&mut self.conn()).await;
        let Some(nodes) = info_by_node(reply)? else { return Ok(None) };
        let mut all = Memory::default();
        for info in nodes {
            let Some(node) = Memory::of_node(&info) else { return Ok(None) };
            all.capacity_bytes += node.capacity_bytes;
            all.share_used = all.share_used.max(node.share_used);
        }
        Ok(Some(all))
    }
}

/// What each primary said to INFO, or `None` if the server refuses that command.
pub fn info_by_node(reply: RedisResult<Value>) -> Result<Option<Vec<InfoDict>>> {
    let replies = match reply {
        Ok(Value::Map(by_node)) => by_node.into_iter().map(|(_, reply)| reply).collect(),
        Ok(reply) => vec![reply],
        // An ACL answers NOPERM, and a server on which the command was renamed answers ERR.
        Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let nodes = replies.into_iter().map(from_redis_value::<InfoDict>);
    nodes.collect::<Result<_, _>>().map(Some).map_err(Error::internal)
}

/// The memory that counts against a node's limit, which leaves out its buffers for replicas and for
/// the append-only file.
pub fn used_bytes(info: &InfoDict) -> Option<u64> {
    let buffers = info.get("mem_not_counted_for_evict").unwrap_or(0);
    Some(info.get::<u64>("used_memory")?.saturating_sub(buffers))
}

impl Memory {
    fn of_node(info: &InfoDict) -> Option<Self> {
        let bytes = |name: &str| info.get::<u64>(name).filter(|bytes| *bytes > 0);
        let capacity_bytes = bytes("maxmemory").or(bytes("total_system_memory"))?;
        let used = used_bytes(info)?;
        let evicts =
            info.get::<String>("maxmemory_policy").is_some_and(|policy| policy != "noeviction");
        let share_used = if evicts { 0.0 } else { used as f64 / capacity_bytes as f64 };
        Some(Self { capacity_bytes, share_used })
    }
}
