//! Tests that the shop keeps its promises while servers and instances fail.
//!
//! `traffic` runs simulated clients against two instances, from a random seed. The clients retry
//! through `caller`, and keep every answer in a `record`. Meanwhile `runs` picks rounds of
//! overlapping faults from `fault`, and `injection` injects and heals them. Finally the checker
//! (`traffic/check.rs`) compares the record with the stored data. Each violation that it finds is
//! one of its `complaints`.
//!
//! Some faults are allowed to lose guest carts, or to leave a stale copy in the cache. `damage`
//! says exactly which data each fault could have affected, and the checker tolerates nothing else.
//! `sabotage` corrupts data on purpose, to test the checker itself.
//!
//! `cluster` carries the same traffic on a Redis Cluster, and `beacon` with a relay that goes
//! wrong. `outages` tests one outage at a time.

mod beacon;
mod caller;
mod cluster;
mod complaints;
mod damage;
mod fault;
mod injection;
mod outages;
mod record;
mod redis_link;
mod replica;
mod runs;
mod sabotage;
mod standby;
mod traffic;
