//! Sales that cannot write their orders or their waitlists, for a fault of the shop's such as a
//! revoked grant, and draws that cannot be made because no relay gives their round.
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
    pub lacks_round: bool,
}

#[derive(PartialEq)]
enum Cause {
    Fault,
    MissingRound,
}

impl Seckills {
    /// The sales whose work has just failed. Work is retried within 6 s, so a sale that has not
    /// failed for twice as long has recovered, and the writers need not report each success.
    pub async fn stuck(&self) -> Result<Vec<StuckSale>> {
        let stuck = statement(
            "SELECT seckill_id, coalesce(name, sku) AS title, reason, lacks_round
             FROM stuck_seckills JOIN seckills ON id = seckill_id JOIN seckill_items USING (seckill_id)
             WHERE item = 0 AND failed_at > now() - interval '12 seconds'
               AND NOT (lacks_round AND drawn_at IS NOT NULL)
             ORDER BY seckill_id",
        );
        Ok(stuck.load(&mut self.infra.db.conn().await?).await?)
    }

    /// Logs why the sale's work has failed, and records it for the dashboard.
    pub(super) async fn report_stuck(&self, id: SaleId, error: &Error) {
        tracing::error!(sale = %id, %error, "a sale cannot serve its buyers, who keep their places");
        self.record_stuck(id, error.to_string(), Cause::Fault).await;
    }

    pub(super) async fn report_missing_round(&self, id: SaleId, reason: String) {
        tracing::warn!(sale = %id, reason, "a draw waits, since no relay gives its round");
        self.record_stuck(id, reason, Cause::MissingRound).await;
    }

    async fn record_stuck(&self, id: SaleId, reason: String, cause: Cause) {
        let upsert = statement(
            "INSERT INTO stuck_seckills (seckill_id, reason, lacks_round, failed_at)
             VALUES ($id, $reason, $lacks_round, now())
             ON CONFLICT (seckill_id) DO UPDATE
             SET reason = excluded.reason, lacks_round = excluded.lacks_round, failed_at = now()",
        )
        .bind("id", id)
        .bind("reason", reason)
        .bind("lacks_round", cause == Cause::MissingRound);
        let written: Result<usize> =
            async { Ok(upsert.execute(&mut self.infra.db.conn().await?).await?) }.await;
        // The same fault may fail this write too, which must not keep the work from being retried.
        if let Err(error) = written {
            tracing::warn!(sale = %id, %error, "the dashboard cannot be told that a sale is stuck");
        }
    }
}
