//! Records in Postgres that a sale has started or has closed.
//!
//! A sale *ends* when it stops admitting buyers. It *closes* afterwards, once every queued ticket
//! is confirmed or rejected.

use crate::{
    common::{error::Result, ids::SaleId},
    domain::{
        catalog::stock::{Move, Moves},
        seckill::{
            Seckills,
            events::Milestone,
            in_postgres::{SaleSource, sales},
            sale::Sale,
        },
    },
    infra::db,
};

impl Seckills {
    /// Sends the event `seckill.started`, unless another instance has already done so.
    pub(super) async fn announce_start(&self, id: SaleId) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        let sale = sales::lock(&mut tx, id).await?;
        let now = db::now(&tx).await?;
        if let Some(sale) = sale.filter(|sale| sale.is_start_unannounced(now)) {
            self.save_progress_and_announce(&mut tx, &mut [sale], now).await?;
        }
        tx.commit().await
    }

    /// Marks the sale as closed, sends `seckill.ended`, and returns the unsold units to their
    /// products. `ended` is the sale as it was when a sync found it ready to close. Does nothing if
    /// an admin has extended it since, or if its draw or its winners' orders are still to be made.
    pub(super) async fn close(&self, ended: &Sale) -> Result<()> {
        let mut tx = self.infra.db.begin().await?;
        let Some(mut sale) = sales::lock(&mut tx, ended.id).await? else { return Ok(()) };
        let was_extended = sale.ends_at > ended.ends_at;
        let owes_winners = sale.items.iter().any(|item| item.draw.owed_to_winners > 0);
        if sale.closed
            || was_extended
            || sale.owes_draw()
            || (owes_winners && !sale.are_orders_stopped())
        {
            return Ok(());
        }
        sale.items.iter_mut().for_each(|item| item.draw.owed_to_winners = 0);
        sale.closed = true;
        let now = db::now(&tx).await?;
        self.save_and_announce(&mut tx, &mut sale, Milestone::Ended, now).await?;
        let mut unsold = Moves::default();
        for item in &sale.items {
            unsold.add(Move::Release, &item.sku, item.unordered() as i32);
        }
        self.catalog.move_stock_and_queue_refresh(&mut tx, unsold).await?;
        tx.commit().await?;
        self.sale_cache.put(&[SaleSource::entry(&sale)]).await;
        self.notify_watchers(sale.id);
        Ok(())
    }
}
