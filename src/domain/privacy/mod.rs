//! Exports or erases a customer's personal data, at an admin's request.
//!
//! Each feature knows what its own tables hold of a person. This one calls them in turn.

mod blockers;
mod erase;
mod export;
mod json_file;

use std::sync::Arc;

pub use self::blockers::Blocker;
use crate::{
    domain::{
        account::Accounts, cart::Carts, event::Events, merge::Merges, order::Orders,
        seckill::Seckills,
    },
    infra::Infra,
};

pub struct Privacy {
    pub(super) infra: Arc<Infra>,
    pub(super) accounts: Arc<Accounts>,
    pub(super) carts: Arc<Carts>,
    pub(super) events: Arc<Events>,
    pub(super) merges: Arc<Merges>,
    pub(super) orders: Arc<Orders>,
    pub(super) seckills: Arc<Seckills>,
}

impl Privacy {
    pub fn start_workers(self: &Arc<Self>) {
        self.infra.consumers.start(self, Self::clear_redis_again);
    }
}
