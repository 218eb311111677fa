//! Customers' carts that have been left alone.
//!
//! A worker marks each with what it is worth (`sweep`), and tells the shop of it if the shop has
//! asked for `cart.abandoned` (`event`). The dashboard adds the marks up (`overview`). Any change to
//! a cart clears its mark.

mod event;
mod overview;
mod sweep;

use std::{sync::Arc, time::Duration};

pub use self::overview::{IdleCart, IdleTotal, SHOWN_DAYS};
use super::Carts;
use crate::{domain::event::Events, infra::Infra};

/// How long a cart must be left to count as idle, in a shop that wants no `cart.abandoned`.
const DEFAULT_IDLE_AFTER: Duration = Duration::from_secs(60 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct IdleCarts {
    infra: Arc<Infra>,
    carts: Arc<Carts>,
    events: Arc<Events>,
    /// This is `None` unless the shop wants `cart.abandoned`.
    abandoned_after: Option<Duration>,
}

impl IdleCarts {
    pub fn new(
        infra: &Arc<Infra>,
        carts: &Arc<Carts>,
        events: &Arc<Events>,
        abandoned_after: Option<Duration>,
    ) -> Arc<Self> {
        Arc::new(Self {
            infra: infra.clone(),
            carts: carts.clone(),
            events: events.clone(),
            abandoned_after,
        })
    }

    pub fn start_workers(self: &Arc<Self>) {
        let pause = LONGEST_PAUSE.min(self.idle_after() / 4);
        self.infra.tasks.every("idle carts", pause, self, Self::sweep);
    }

    pub fn idle_after(&self) -> Duration {
        self.abandoned_after.unwrap_or(DEFAULT_IDLE_AFTER)
    }

    pub fn sends_events(&self) -> bool {
        self.abandoned_after.is_some()
    }
}
