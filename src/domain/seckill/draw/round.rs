//! The beacon's round on which a draw rests: choosing it, and asking the relays for it.
//!
//! A draw never falls back to other randomness. Whoever can silence the relays could otherwise
//! choose between two results.

use std::time::Duration;

use chrono::TimeDelta;
use tokio::time::{sleep, timeout};

use crate::{
    common::{
        clock,
        drand::{Chain, Round},
        error::{Error, Result, UserErrorCode},
        ids::SaleId,
    },
    domain::seckill::{
        Seckills,
        sale::{Beacon, SaleRow},
    },
    infra::{
        db::{Conn, Json, Tx, prelude::*, schema::beacon_chains},
        queue::QueueDepth,
        stats::Metric,
    },
};

/// A silent relay delays a seal by this long.
const PATIENCE_AT_THE_SEAL: Duration = Duration::from_secs(1);
/// A round takes a moment to reach the relays. After this long, its draw needs attention.
/// The query of `overdue_draws` repeats it.
const OVERDUE_AFTER: TimeDelta = TimeDelta::seconds(5);
const ASK_EVERY: Duration = Duration::from_millis(200);
const ASK_WHILE_OVERDUE_EVERY: Duration = Duration::from_secs(2);

impl Seckills {
    /// Sets the round that follows from a sale's times. A sale that has just become a draw takes
    /// the relays' chain, and keeps it from then on.
    pub(in crate::domain::seckill) async fn fix_round(
        &self,
        tx: &mut Tx,
        sale: &mut SaleRow,
    ) -> Result<()> {
        let Some(seal_seconds) = sale.seal_seconds else {
            sale.beacon_chain = None;
            sale.beacon_round = None;
            sale.beacon_due_at = None;
            return Ok(());
        };
        let chain = match &sale.beacon_chain {
            Some(hash) => stored_chain(tx, hash).await?,
            None => self.store_chain_of_relays(tx).await?,
        };
        let round =
            chain.first_round_from(sale.starts_at + TimeDelta::seconds(seal_seconds.into()));
        sale.beacon_chain = Some(chain.hash().to_owned());
        sale.beacon_round = Some(round);
        sale.beacon_due_at = Some(chain.due_at(round));
        Ok(())
    }

    async fn store_chain_of_relays(&self, tx: &mut Tx) -> Result<Chain> {
        let refuse =
            |why: String| Error::from(UserErrorCode::InvalidState.because(why).at("entriesOpenAt"));
        let Some(relays) = &self.infra.beacon else {
            return Err(refuse("A draw needs the setting RUSHCART_BEACON_URL.".into()));
        };
        let chain = match relays.chain().await {
            Ok(chain) => chain,
            Err(errors) if errors.is_misconfigured() => {
                return Err(refuse(format!("RUSHCART_BEACON_URL has no usable relay: {errors}.")));
            }
            Err(errors) => return Err(errors.into()),
        };
        diesel::insert_into(beacon_chains::table)
            .values((beacon_chains::hash.eq(chain.hash()), beacon_chains::info.eq(Json(&chain))))
            .on_conflict_do_nothing()
            .execute(tx)
            .await?;
        Ok(chain)
    }

    /// Asks at the seal for a round that should not exist yet. If it does, Postgres's clock is
    /// behind, and the last entries may have been made by somebody who knew their ranks.
    pub(super) async fn round_if_served_early(&self, beacon: Beacon<'_>) -> Result<Option<Round>> {
        let chain = self.chain_of(beacon).await?;
        let answer = timeout(PATIENCE_AT_THE_SEAL, self.ask_relays(&chain, beacon.round)).await;
        Ok(answer.ok().and_then(Result::ok))
    }

    /// Asks for a round that is due. If no relay gives a valid one, this returns `None` when it is
    /// time to ask again.
    pub(super) async fn round_or_pause(
        &self,
        id: SaleId,
        beacon: Beacon<'_>,
    ) -> Result<Option<Round>> {
        let chain = self.chain_of(beacon).await?;
        let reason = match self.ask_relays(&chain, beacon.round).await {
            Ok(round) => return Ok(Some(round)),
            Err(reason) => reason,
        };
        if clock::now() < beacon.due_at + OVERDUE_AFTER {
            sleep(ASK_EVERY).await;
        } else {
            self.infra.stats.counter(Metric::Seckill, "round_missing").add(1);
            self.report_missing_round(id, reason).await;
            sleep(ASK_WHILE_OVERDUE_EVERY).await;
        }
        Ok(None)
    }

    /// The sealed draws whose round should have arrived by now.
    pub async fn overdue_draws(&self) -> Result<QueueDepth> {
        let sql = "SELECT count(*), min(beacon_due_at) FROM seckills
                   WHERE NOT closed AND sealed_at IS NOT NULL AND drawn_at IS NULL
                     AND beacon_due_at < now() - interval '5 seconds'";
        QueueDepth::query(&self.infra.db, sql).await
    }

    async fn chain_of(&self, beacon: Beacon<'_>) -> Result<Chain> {
        let mut conn = self.infra.db.conn().await?;
        stored_chain(&mut conn, beacon.chain_hash).await
    }

    /// The error says why there is no round, in words for an admin.
    async fn ask_relays(&self, chain: &Chain, round: i64) -> Result<Round, String> {
        let relays = self.infra.beacon.as_ref().ok_or("RUSHCART_BEACON_URL is not set")?;
        relays.round(chain, round).await.map_err(|errors| errors.to_string())
    }
}

async fn stored_chain(conn: &mut Conn, hash: &str) -> Result<Chain> {
    let info = beacon_chains::table.find(hash).select(beacon_chains::info);
    let Json(chain) = info.get_result::<Json<Chain>>(conn).await?;
    Ok(chain)
}
