//! Running the shop for real: several instances, migrations, TLS, poolers, ACLs, overload, old
//! age and risky settings. What earlier releases stored is opened in `releases`.

mod authority;
pub mod check;
pub mod clocks;
pub mod full_queue;
mod host_list;
mod hosted;
mod https;
mod instances;
mod migrations;
mod overload;
mod pgbouncer;
mod pools;
mod redis_acl;
mod retention;
mod servers;
