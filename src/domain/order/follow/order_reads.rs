//! Reads single orders for their followers. The reads are batched, so that thousands of winners who
//! reconnect together take one connection from those who pay.

use std::{collections::HashMap, sync::Arc, time::Duration};

use crate::{
    common::{error::Result, ids::OrderId},
    domain::order::{Order, read},
    infra::{Infra, batcher::Batch},
};

pub struct OrderReads(pub Arc<Infra>);

impl Batch for OrderReads {
    type Key = ();
    type Request = OrderId;
    type Response = Option<Order>;
    const MAX_SIZE: usize = 500;
    const PAUSE: Duration = Duration::from_millis(5);

    async fn run(&self, (): (), ids: Vec<OrderId>) -> Result<Vec<Option<Order>>> {
        let _permit = self.0.load_limiter.acquire().await?;
        let mut conn = self.0.db.conn().await?;
        let orders = read::load_for_reading(&mut conn, &ids).await?;
        let by_id: HashMap<_, _> = orders.into_iter().map(|order| (order.id, order)).collect();
        Ok(ids.iter().map(|id| by_id.get(id).cloned()).collect())
    }
}
