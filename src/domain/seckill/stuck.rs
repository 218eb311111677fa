//! Sales that cannot write their orders or their waitlists, for a fault of the shop's such as a
//! revoked grant.
//!
//! Nobody is rejected for such a fault. The work stays where it is, in the sale's stream or in the
//! draw's counters, and is tried again every few seconds. This file only tells admins of it.

use diesel::sql_types::Text;

use super::Seckills;
use crate::{
    common::{
        error::{Error, Result},
        ids::SaleId,
    },
    infra::db::{prelude::*, schema::stuck_seckills, statement},
};

#[derive(QueryableByName)]
#[diesel(table_name = stuck_seckills)]
pub struct StuckSale {
    pub seckill_id: SaleId,
    /// The sale's name, or else the SKU of its first item.
    #[diesel(sql_type = Text)]
    pub title: String,
    /// The error of the last attempt.
    pub reason: String,
}

impl Seckills {
    /// The sales whose work has just failed. Work is retried within 6 s, so a sale that has not
    /// failed for twice as long has recovered, and the writers need not report each success.
    pub async fn stuck(&self) -> Result<Vec<StuckSale>> {
        let stuck = statement(
            "SELECT seckill_id, coalesce(name, sku) AS title, reason
             FROM stuck_seckills JOIN seckills ON id = seckill_id JOIN seckill_items USING (seckill_id)
             WHERE item = 0 AND failed_at > now() - interval '12 seconds' ORDER BY seckill_id",
        );
        Ok(stuck.load(&mut self.infra.db.conn().await?).await?)
    }

    /// Logs why the sale's work has failed, and records it for the dashboard.
    pub(super) async fn report_stuck(&self, id: SaleId, error: &Error) {
        tracing::error!(sale = %id, %error, "a sale cannot serve its buyers, who keep their places");
        // The same fault may fail this write too, which must not keep the work from being retried.
        if let Err(error) = self.record_stuck(id, error.to_string()).await {
            tracing::warn!(sale = %id, %error, "the dashboard cannot be told that a sale is stuck");
        }
    }

    async fn record_stuck(&self, id: SaleId, reason: String) -> Result<()> {
        statement(
            "INSERT INTO stuck_seckills (seckill_id, reason, failed_at) VALUES ($id, $reason, now())
             ON CONFLICT (seckill_id) DO UPDATE SET reason = excluded.reason, failed_at = now()",
        )
        .bind("id", id)
        .bind("reason", reason)
        .execute(&mut self.infra.db.conn().await?)
        .await?;
        Ok(())
    }
}
