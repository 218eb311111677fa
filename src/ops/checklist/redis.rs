//! Checks Redis's settings and memory, and that it allows every command that the shop sends.

use chrono::DateTime;
use redis::{Cmd, FromRedisValue, InfoDict, RedisResult, Value, from_redis_value};

use super::{Findings, clocks::Offset};
use crate::{
    common::error::Result,
    infra::redis::{Connection, info_by_node, key_prefix, used_bytes},
};

/// A drop adds carts and tickets, and rewriting the append-only file takes memory too.
const MAX_MEMORY_PERCENT: u64 = 80;
const MEGABYTE: u64 = 1024 * 1024;

/// The commands that Rushcart and its scripts send, apart from `EVALSHA` and `SCRIPT LOAD`, which
/// this check tests by using them. Each has arguments with which it works on a key that does not
/// exist, because `commands.lua` runs it.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "PING", "TIME", "MULTI", "EXEC", "PUBLISH channel 0", "SUBSCRIBE channel",
    "DEL key", "EXISTS key", "PEXPIRE key 0", "PTTL key", "UNLINK key",
    "GET key", "GETRANGE key 0 0", "INCRBY key 0", "MGET key", "SET key 0", "STRLEN key",
    "BITCOUNT key", "BITFIELD key SET i8 0 0", "BITFIELD_RO key", "GETBIT key 0", "SETBIT key 0 0",
    "HDEL key 0", "HEXISTS key 0", "HGET key 0", "HGETALL key", "HINCRBY key 0 0", "HLEN key",
    "HMGET key 0", "HSCAN key 0", "HSET key 0 0", "HSETNX key 0 0",
    "XADD key * 0 0", "XDEL key 0", "XLEN key", "XRANGE key - +",
    "ZADD key 0 0", "ZCARD key", "ZCOUNT key 0 0", "ZRANGE key 0 0", "ZRANK key 0", "ZREM key 0",
    "ZREMRANGEBYSCORE key 0 0", "ZSCORE key 0",
];

/// A field of INFO that every node must have right.
struct Requirement {
    field: &'static str,
    is_met: fn(value: &str, node: &InfoDict) -> bool,
    if_met: &'static str,
    otherwise: &'static str,
}

const REQUIREMENTS: [Requirement; 2] = [
    Requirement {
        field: "redis_version",
        is_met: |version, _| {
            version.split('.').next().and_then(|major| major.parse::<u32>().ok()) >= Some(7)
        },
        if_met: "It is version 7.0 or later.",
        otherwise: "Rushcart needs version 7.0 or later; seckills will not close on this one.",
    },
    Requirement {
        field: "maxmemory_policy",
        is_met: |policy, node| policy == "noeviction" || node.get::<u64>("maxmemory") == Some(0),
        if_met: "It evicts no keys.",
        otherwise: "Set maxmemory-policy to noeviction, or it can drop guest carts and tickets.",
    },
];

/// Runs the checks of Redis. Returns the offset of its clock, or `None` if `TIME` fails.
pub async fn check(
    findings: &mut Findings,
    redis: &Connection,
    namespace: &str,
) -> Result<Option<Offset>> {
    let nodes = check_settings(findings, ask(redis, &redis::cmd("INFO")).await)?;
    check_memory(findings, &nodes);
    check_commands(findings, redis, namespace).await?;
    let time = async {
        let (seconds, micros): (i64, i64) = ask(redis, &redis::cmd("TIME")).await?;
        let time = DateTime::from_timestamp_micros(seconds * 1_000_000 + micros);
        RedisResult::Ok(time.unwrap_or_default())
    };
    Ok(Offset::measure(time).await.ok())
}

/// Checks [`REQUIREMENTS`] against the reply to `INFO`, since hosted servers forbid `CONFIG`.
/// Returns each node's parsed reply.
pub fn check_settings(findings: &mut Findings, info: RedisResult<Value>) -> Result<Vec<InfoDict>> {
    let Some(nodes) = info_by_node(info)? else {
        let what = "the version, appendonly, maxmemory-policy or memory";
        findings.unknown(what, "the server refuses INFO.");
        return Ok(Vec::new());
    };

    for Requirement { field, is_met, if_met, otherwise } in REQUIREMENTS {
        let verdict = |node: &InfoDict| Some(is_met(&node.get::<String>(field)?, node));
        match nodes.iter().map(verdict).collect::<Option<Vec<bool>>>() {
            Some(verdicts) if verdicts.contains(&false) => findings.fix(otherwise),
            Some(_) => findings.ok(if_met),
            None => findings.unknown(field, "INFO leaves it out."),
        }
    }
    check_persistence(findings, &nodes);
    Ok(nodes)
}

/// Checks that guest carts outlast a node. ElastiCache offers no append-only file, and replaces a
/// failed primary with a replica instead. Elsewhere a replica is not enough, since it would copy a
/// primary that has restarted empty.
fn check_persistence(findings: &mut Findings, nodes: &[InfoDict]) {
    let is_elasticache = |node: &InfoDict| {
        node.get::<String>("os").is_some_and(|os| os.starts_with("Amazon ElastiCache"))
    };
    let has_replica = |node: &InfoDict| node.get::<u32>("connected_slaves") > Some(0);
    let has_file = |node: &InfoDict| Some(node.get::<u8>("aof_enabled")? == 1);
    if !nodes.iter().any(is_elasticache) {
        match nodes.iter().map(has_file).collect::<Option<Vec<bool>>>() {
            Some(verdicts) if verdicts.contains(&false) => {
                findings.fix("With appendonly off, a restart loses recent guest carts.");
            }
            Some(_) => findings.ok("It keeps an append-only file."),
            None => findings.unknown("aof_enabled", "INFO leaves it out."),
        }
    } else if nodes.iter().all(has_replica) {
        findings.ok("It is ElastiCache, and each primary has a replica.");
    } else {
        findings.warn(
            "ElastiCache keeps no append-only file, and a primary shows no replica. Without one \
             and automatic failover, losing that node loses its guest carts.",
        );
    }
}

struct MemoryUse {
    percent: u64,
    limit_megabytes: u64,
}

impl MemoryUse {
    /// Returns `None` for a node that has no limit.
    fn of(node: &InfoDict) -> Option<Self> {
        let limit_bytes = node.get::<u64>("maxmemory").filter(|limit| *limit > 0)?;
        let percent = 100 * used_bytes(node)? / limit_bytes;
        Some(Self { percent, limit_megabytes: limit_bytes / MEGABYTE })
    }
}

fn check_memory(findings: &mut Findings, nodes: &[InfoDict]) {
    if nodes.is_empty() {
        return;
    }
    let fullest = nodes.iter().filter_map(MemoryUse::of).max_by_key(|memory| memory.percent);
    let Some(MemoryUse { percent, limit_megabytes }) = fullest else {
        findings.unknown("the free memory", "no maxmemory is set.");
        return;
    };
    let figures = format!("It uses {percent}% of its {limit_megabytes} MB.");
    if percent <= MAX_MEMORY_PERCENT {
        findings.ok(figures);
    } else {
        findings.fix(format!("{figures} Raise maxmemory, since a full Redis stops every sale."));
    }
}

/// What `commands.lua` has found.
struct Refusals {
    /// The commands that the ACL forbids, or that the server lacks.
    forbidden: Vec<String>,
    /// What failed inside a script although the ACL allows it, each with its error.
    failed: Vec<String>,
}

impl Refusals {
    fn report(self, findings: &mut Findings, namespace: &str) {
        if self.forbidden.is_empty() && self.failed.is_empty() {
            findings.ok("It takes writes, and allows every command that Rushcart needs.");
        }
        if !self.forbidden.is_empty() {
            let commands = self.forbidden.join(", ");
            findings
                .fix(format!("Allow these, on the keys and channels {namespace}:*: {commands}."));
        }
        for failure in self.failed {
            findings.fix(format!("Rushcart's scripts cannot work on this server. {failure}"));
        }
    }
}

async fn check_commands(
    findings: &mut Findings,
    redis: &Connection,
    namespace: &str,
) -> Result<()> {
    let prefix = key_prefix(namespace);
    let refused = async {
        let mut load = redis::cmd("SCRIPT");
        let hash: String = ask(redis, load.arg("LOAD").arg(include_str!("commands.lua"))).await?;
        let mut run = redis::cmd("EVALSHA");
        let key = format!("{prefix}:scratch");
        let channel = format!("{prefix}:live");
        run.arg(hash).arg(1).arg(key).arg(channel).arg(COMMANDS);
        let (forbidden, failed) = ask(redis, &run).await?;
        RedisResult::Ok(Refusals { forbidden, failed })
    };
    match refused.await {
        Ok(refusals) => refusals.report(findings, namespace),
        // A server that only speaks Redis's protocol may lack what the script relies on.
        Err(error) if error.code() == Some("ERR") => findings.unknown("the commands", error),
        Err(error) if error.code() == Some("NOPERM") => findings.fix(format!(
            "It refuses a script. Allow EVALSHA and SCRIPT LOAD, on the keys {namespace}:*. {error}"
        )),
        Err(error) if error.code().is_some() => {
            findings.fix(format!("It refuses a script that may write: {error}"));
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

async fn ask<T: FromRedisValue>(redis: &Connection, command: &Cmd) -> RedisResult<T> {
    Ok(from_redis_value(redis.clone().send(command).await?.extract_error()?)?)
}
