//! What anybody may see of a draw: enough to work out its result for themselves.

use chrono::{DateTime, Utc};
use diesel::sql_types::{self, Integer, Text};
use uuid::Uuid;

use crate::{
    common::error::{Error, Result},
    domain::seckill::{Sale, Seckills},
    infra::db::{
        page::{Page, PageRequest},
        prelude::*,
        statement,
    },
};

pub struct Draw {
    pub entries_open_at: DateTime<Utc>,
    pub entry_count: i64,
    pub commitment: String,
    /// `None` until the draw, for admins too.
    pub seed: Option<String>,
}

pub struct PublishedEntry {
    pub entry_id: Uuid,
    /// The item's position in the sale.
    pub item: i32,
    /// The units that were asked for.
    pub quantity: i32,
    pub rank: String,
    /// In the draw itself, whatever happened afterwards.
    pub won: bool,
}

impl Sale {
    /// `None` for a first-come sale.
    pub fn draw(&self) -> Option<Draw> {
        Some(Draw {
            entries_open_at: self.entries_open_at?,
            entry_count: self.items.iter().map(|item| item.entrants.count).sum(),
            commitment: self.commitment.clone()?,
            seed: self.drawn_at.and(self.seed.as_ref()).map(|seed| seed.0.clone()),
        })
    }
}

impl Seckills {
    /// In rank order. There are none until the draw, as their order would give the result away.
    pub async fn entries(
        &self,
        sale: &Sale,
        request: PageRequest<String>,
    ) -> Result<Page<PublishedEntry>> {
        let after = request.after.clone().unwrap_or_default();
        hex::decode(&after)
            .map_err(|_| Error::BadRequest("after is not a cursor of this list.".into()))?;
        let mut rows: Vec<(Uuid, i32, i32, String)> = Vec::new();
        if sale.drawn_at.is_some() {
            let _permits = self.infra.load_limiter.acquire_for_list().await?;
            rows = statement(
                "SELECT entry_id, item, quantity, encode(rank, 'hex')
                 FROM generate_series(0, ?::integer - 1) AS position, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = ? AND item = position AND rank > decode(?, 'hex')
                     ORDER BY rank LIMIT ?
                 ) AS entry ORDER BY rank LIMIT ?",
            )
            .bind_next(sale.items.len() as i32)
            .bind_next(sale.id)
            .bind_next(after)
            .bind_next(request.limit())
            .bind_next(request.limit())
            .returns::<(sql_types::Uuid, Integer, Integer, Text)>()
            .load(&mut self.infra.db.conn().await?)
            .await?;
        }
        let entry = |(entry_id, item, quantity, rank): (_, _, _, String)| {
            let won =
                sale.item(item).and_then(|item| item.entrants.units_won(&rank, quantity)).is_some();
            PublishedEntry { entry_id, item, quantity, rank, won }
        };
        request.page(rows.into_iter().map(entry).collect(), |entry| entry.rank.clone())
    }
}
