//! Reads single orders for their followers. The reads are batched, so that thousands of winners who
//! reconnect together take few connections from those who pay.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{
    common::{error::Result, ids::OrderId},
    domain::order::{
        Order,
        read::{self, Loaded},
    },
    infra::{
        Infra,
        batcher::{Batch, Batcher},
    },
};

#[derive(Clone)]
pub struct OrderReads(Arc<Batcher<Reader>>);

impl OrderReads {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self(Batcher::new(&infra.tasks, Reader(infra.clone())))
    }

    pub async fn get(&self, id: OrderId) -> Result<Option<Order>> {
        let mut found = self.0.submit(Pass::AsStored, id).await?;
        if found.as_ref().is_some_and(|found| found.is_overdue) {
            found = self.0.submit(Pass::Overdue, id).await?;
        }
        Ok(found.map(|found| found.order))
    }
}

/// Reading an overdue order waits for whoever is changing it. Those reads have batches of their
/// own, so that one locked order keeps no winner from hearing of theirs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pass {
    AsStored,
    Overdue,
}

#[derive(Clone)]
struct Found {
    order: Order,
    is_overdue: bool,
}

struct Reader(Arc<Infra>);

impl Batch for Reader {
    type Key = Pass;
    type Request = OrderId;
    type Response = Option<Found>;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = Duration::from_millis(5);

    async fn run(&self, pass: Pass, ids: Vec<OrderId>) -> Result<Vec<Option<Found>>> {
        let _permit = self.0.load_limiter.acquire().await?;
        let mut conn = self.0.db.conn().await?;
        let found: Vec<_> = match pass {
            Pass::AsStored => {
                let Loaded { orders, now } = read::load(&conn, &ids).await?;
                let found = |order: Order| Found { is_overdue: order.is_overdue(now), order };
                orders.into_iter().map(found).collect()
            }
            Pass::Overdue => {
                let orders = read::load_for_reading(&mut conn, &ids).await?;
                orders.into_iter().map(|order| Found { order, is_overdue: false }).collect()
            }
        };
        let by_id: HashMap<_, _> = found.into_iter().map(|found| (found.order.id, found)).collect();
        Ok(ids.iter().map(|id| by_id.get(id).cloned()).collect())
    }
}
