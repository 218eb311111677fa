//! Tests that the shop keeps its promises while servers and instances fail.
//!
//! Two instances carry seeded `traffic`. Its clients retry through the `caller`, and keep a `record`
//! of every answer. Meanwhile `runs` picks rounds of `fault`s, which `injection` strikes and heals.
//! In the end the checker compares the record with the stored data, and returns its `complaints`.
//!
//! Some faults are allowed to cost guest carts, or to leave an old copy in the cache. `damage` says
//! exactly which data each of them could have touched, and the checker excuses nothing else.
//! `sabotage` shows that the checker complains when it should.
//!
//! `cluster` carries the same traffic on a Redis Cluster, and `outages` tests one outage at a time.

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
