//! What anybody may see of a draw: enough to work out its result for themselves.

use chrono::{DateTime, Utc};
use diesel::sql_types::{self, Integer, Text};
use uuid::Uuid;

use crate::{
    common::error::{Error, Result},
    domain::seckill::{Seckills, sale::Sale},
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
    /// Nobody is shown the seed until the draw, not even an admin.
    pub seed: Option<String>,
}

pub struct PublishedEntry {
    pub entry_id: Uuid,
    /// The item's position in the sale.
    pub item: i32,
    /// The units that were asked for.
    pub quantity: i32,
    pub rank: String,
    /// Whether the entry won in the draw itself, whatever happened afterwards.
    pub won: bool,
}

#[derive(QueryableByName)]
struct RankedEntry {
    #[diesel(sql_type = sql_types::Uuid)]
    entry_id: Uuid,
    #[diesel(sql_type = Integer)]
    item: i32,
    #[diesel(sql_type = Integer)]
    quantity: i32,
    #[diesel(sql_type = Text)]
    hex_rank: String,
}

impl Sale {
    /// Returns `None` for a first-come sale.
    pub fn draw(&self) -> Option<Draw> {
        let public_seed = self.seed.as_ref().filter(|_| self.drawn_at.is_some());
        Some(Draw {
            entries_open_at: self.entries_open_at?,
            entry_count: self.items.iter().map(|item| item.draw.entry_count).sum(),
            commitment: self.commitment.clone()?,
            seed: public_seed.map(|seed| seed.0.clone()),
        })
    }
}

impl Seckills {
    /// Lists a draw's entries in rank order. There are none until the draw, as their order would give
    /// the result away.
    pub async fn entries(
        &self,
        sale: &Sale,
        request: PageRequest<String>,
    ) -> Result<Page<PublishedEntry>> {
        let after_rank = request.after.clone().unwrap_or_default();
        hex::decode(&after_rank)
            .map_err(|_| Error::BadRequest("after is not a cursor of this list.".into()))?;
        let mut rows: Vec<RankedEntry> = Vec::new();
        if sale.drawn_at.is_some() {
            let _permits = self.infra.load_limiter.acquire_for_list().await?;
            // The index is in rank order only within an item, so read a page for each item and
            // merge them.
            rows = statement(
                "SELECT entry_id, item, quantity, encode(rank, 'hex') AS hex_rank
                 FROM generate_series(0, $item_count::integer - 1) AS position, LATERAL (
                     SELECT * FROM seckill_entries
                     WHERE seckill_id = $sale_id AND item = position AND rank > decode($after_rank, 'hex')
                     ORDER BY rank LIMIT $limit
                 ) AS entry ORDER BY rank LIMIT $limit",
            )
            .bind("item_count", sale.items.len() as i32)
            .bind("sale_id", sale.id)
            .bind("after_rank", after_rank)
            .bind("limit", request.limit())
            .load(&mut self.infra.db.conn().await?)
            .await?;
        }
        let publish = |RankedEntry { entry_id, item, quantity, hex_rank: rank }| {
            let won =
                sale.item(item).is_some_and(|item| item.draw.units_won(&rank, quantity).is_some());
            PublishedEntry { entry_id, item, quantity, rank, won }
        };
        request.page(rows.into_iter().map(publish).collect(), |entry| entry.rank.clone())
    }
}
