//! Checks that each draw rests on the round that its times give, and that the chain has signed it.
//! SQL cannot check a signature.

use chrono::{DateTime, TimeDelta, Utc};
use diesel::sql_types::{BigInt, Integer, Jsonb, Text, Timestamptz};
use serde_json::Value;

use super::Violation;
use crate::{
    common::{drand::Chain, error::Result, ids::SaleId},
    infra::db::{Db, Json, prelude::*, schema::seckills, statement},
};

#[derive(QueryableByName)]
#[diesel(table_name = seckills)]
struct DrawRow {
    id: SaleId,
    starts_at: DateTime<Utc>,
    #[diesel(sql_type = Integer)]
    seal_seconds: i32,
    #[diesel(sql_type = Text)]
    beacon_chain: String,
    #[diesel(sql_type = BigInt)]
    beacon_round: i64,
    #[diesel(sql_type = Timestamptz)]
    beacon_due_at: DateTime<Utc>,
    beacon_signature: Option<String>,
    drawn_at: Option<DateTime<Utc>>,
    #[diesel(sql_type = Jsonb)]
    info: Json<Value>,
}

pub async fn check(db: &Db) -> Result<Vec<Violation>> {
    let draws: Vec<DrawRow> = statement(
        "SELECT id, starts_at, seal_seconds, beacon_chain, beacon_round, beacon_due_at, beacon_signature,
                drawn_at, info
         FROM seckills JOIN beacon_chains ON hash = beacon_chain ORDER BY id",
    )
    .load(&mut db.conn().await?)
    .await?;
    let violation = |draw: DrawRow| {
        let subject = format!("seckill {}", draw.id);
        Some(Violation { check: "beacon", subject, detail: draw.check().err()? })
    };
    Ok(draws.into_iter().filter_map(violation).collect())
}

impl DrawRow {
    fn check(self) -> Result<(), String> {
        let chain = serde_json::from_value::<Chain>(self.info.0)
            .ok()
            .filter(|chain| chain.hash() == self.beacon_chain)
            .ok_or("what is stored of its chain does not have the chain's hash")?;
        let round =
            chain.first_round_from(self.starts_at + TimeDelta::seconds(self.seal_seconds.into()));
        if self.beacon_round != round || self.beacon_due_at != chain.due_at(round) {
            return Err(format!(
                "its times give round {round}, which is not the one that it stores"
            ));
        }
        if self.drawn_at.is_some() {
            let signature = self.beacon_signature.unwrap_or_default();
            chain
                .verify(round, &signature)
                .map_err(|error| format!("it was not made with round {round}: {error}"))?;
        }
        Ok(())
    }
}
