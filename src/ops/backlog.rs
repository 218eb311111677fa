//! Measures the backlogs: how much work waits in each queue and table, over all instances.

use std::time::Duration;

use futures_util::future::join_all;
use strum::VariantArray;

use super::instances::Instance;
use crate::{
    common::error::{Result, Server},
    domain::shop::Shop,
    infra::queue::{Queue, QueueDepth},
};

/// Work that has waited this long needs attention, as it normally waits for well under a second.
pub const TOO_OLD: Duration = Duration::from_secs(30);

/// A place where work waits.
#[derive(Clone, Copy, PartialEq)]
pub enum BacklogKind {
    Outbox,
    SeckillStreams,
    Queue(Queue),
    Webhook,
}

impl BacklogKind {
    /// The name that the metrics and the dashboard use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Outbox => "outbox",
            Self::SeckillStreams => "seckill-streams",
            Self::Queue(queue) => queue.name(),
            Self::Webhook => "webhook",
        }
    }

    /// What waits here, in the dashboard's words.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Outbox => "Committed messages on their way to RabbitMQ",
            Self::SeckillStreams => "Admitted buyers who have no order yet",
            Self::Queue(Queue::SeckillOrders) => "Batches of admitted buyers, to be given orders",
            Self::Queue(Queue::Merges) => "Cart merges to apply or undo",
            Self::Queue(Queue::CartChanges) => "Checks that a cached cart is up to date",
            Self::Queue(Queue::CatalogChanges) => "Checks that a cached product is up to date",
            Self::Queue(Queue::OrderChanges) => "Notifications for countdowns and cached stock",
            Self::Queue(Queue::GuestCheckouts) => {
                "Checks that a guest's cart has lost what was ordered"
            }
            Self::Queue(Queue::Erasures) => "Checks that an erased customer has left Redis",
            Self::Webhook => "Events for the shop's webhook",
        }
    }

    /// The server that holds the waiting work.
    pub fn server(self) -> Server {
        match self {
            Self::Outbox | Self::Webhook => Server::Postgres,
            Self::SeckillStreams => Server::Redis,
            Self::Queue(_) => Server::RabbitMq,
        }
    }

    async fn measure(self, shop: &Shop, instances: &[Instance]) -> Result<QueueDepth> {
        match self {
            Self::Outbox => QueueDepth::in_outbox(&shop.db).await,
            Self::SeckillStreams => shop.seckills.queued_tickets().await,
            Self::Webhook => shop.events.undelivered().await,
            Self::Queue(queue) => {
                // RabbitMQ counts only the messages that no consumer has taken. Each instance
                // reports those that it is working on.
                let ready = QueueDepth::since(shop.broker.depth(queue).await?.into(), None);
                let running = instances.iter().filter(|instance| !instance.is_silent());
                let in_flight = running
                    .filter_map(|instance| instance.report.in_flight.get(queue.name()).copied());
                Ok(in_flight.chain([ready]).sum())
            }
        }
    }
}

pub struct Backlog {
    pub kind: BacklogKind,
    pub waiting: Result<QueueDepth>,
}

/// Measures every backlog at once. The servers in `down` are not asked, and a server that does not
/// answer fails only the backlogs that it holds.
pub async fn survey(shop: &Shop, instances: &[Instance], down: &[Server]) -> Vec<Backlog> {
    let mut kinds = vec![BacklogKind::Outbox, BacklogKind::SeckillStreams];
    kinds.extend(Queue::VARIANTS.iter().copied().map(BacklogKind::Queue));
    kinds.push(BacklogKind::Webhook);
    let backlogs = kinds.into_iter().map(|kind| async move {
        let answer = if down.contains(&kind.server()) {
            None
        } else {
            tokio::time::timeout(shop.timeout, kind.measure(shop, instances)).await.ok()
        };
        Backlog {
            kind,
            waiting: answer.unwrap_or_else(|| Err(kind.server().unavailable("no answer"))),
        }
    });
    join_all(backlogs).await
}
