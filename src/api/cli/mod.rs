//! The commands that work on a shop without serving it, and the parsing and logging that all
//! commands share. `app` lists the commands, and opens the shop for those that need it.

pub mod admin;
pub mod audit;
pub mod beacon;
pub mod catalog;
mod database;
pub mod dev_settings;
pub mod key;
pub mod logging;
pub mod parse;
pub mod rehearse;
pub mod servers;
pub mod signal;
pub mod verify_draw;

use std::sync::Arc;

pub use self::database::{CONNECT_TIMEOUT, Database, PrivateCa};
use crate::domain::shop::Shop;

/// A future that connects to the servers and returns the shop. A command awaits it only after
/// validating its own arguments.
pub trait OpenShop: Future<Output = anyhow::Result<Arc<Shop>>> {}

impl<F: Future<Output = anyhow::Result<Arc<Shop>>>> OpenShop for F {}
