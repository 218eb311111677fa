//! The harness, which runs the real binary against real servers.
//!
//! [`TestApp`] starts a shop that belongs to one test. A [`Client`] calls it as a guest, a customer or
//! an admin, with the `steps` that tests share. `stores` reaches the shop's data directly, and a
//! [`Proxy`] takes a server away from it. A typical test looks like this:
//!
//! ```ignore
//! let app = TestApp::builder().set("RUSHCART_ORDER_TTL", "1s").start().await;
//! app.admin().await.create_product("MUG", "9.50", 10).await;
//! let customer = app.customer();
//! let order = customer.place_order(&[("MUG", 2)]).await;
//! eventually_eq(async || customer.order(order.id()).await["status"].clone(), "EXPIRED").await;
//! ```

mod app;
mod beacon;
mod client;
mod dashboard;
mod instance;
mod json;
mod own_redis;
mod own_servers;
mod process;
mod proxy;
mod servers;
mod settings;
mod shop;
mod socket;
mod steps;
mod stores;
mod values;
mod wait;

pub use app::{Builder, TestApp};
pub use beacon::{BEACON_SECRET, move_start_of_draw, shared_beacon};
pub use client::{Client, Response};
pub use dashboard::{ADMIN, Dashboard, Page};
pub use instance::Instance;
pub use json::Json;
pub use own_redis::OwnRedis;
pub use own_servers::OwnServers;
pub use process::{Output, Process, free_ports, rushcart};
pub use proxy::Proxy;
pub use rushcart::{Behaviour, TestBeacon};
pub use serde_json::{Value, json};
pub use servers::Server;
pub use settings::JWT_SECRET;
pub use shop::Shop;
pub use socket::{Socket, Subscription};
pub use steps::{CART, MERGE, ORDER, TICKET, USER_ERRORS};
pub use values::{PASSWORD, aliased, jwt, numbered_skus, seconds_from_now, unique};
pub use wait::{eventually, eventually_eq, eventually_some, in_parallel, in_time};
