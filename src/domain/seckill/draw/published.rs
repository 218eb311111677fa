//! What anybody may see of a draw: enough to work out its result for themselves.

use chrono::{DateTime, Utc};
use diesel::sql_types::Text;
use uuid::Uuid;

use super::ranking;
use crate::{
    common::error::{Error, Result},
    domain::seckill::{Seckills, sale::Sale},
    infra::db::{
        page::{Page, PageRequest},
        prelude::*,
        schema::seckill_entries,
        statement,
    },
};

pub struct Draw {
    pub entries_open_at: DateTime<Utc>,
    pub entry_count: i64,
    pub commitment: String,
    /// Nobody is shown the seed until the seal, not even an admin.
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
#[diesel(table_name = seckill_entries)]
struct ListedEntry {
    entry_id: Uuid,
    item: i32,
    quantity: i32,
    #[diesel(sql_type = Text)]
    rank: String,
}

impl Sale {
    /// Returns `None` for a first-come sale.
    pub fn draw(&self) -> Option<Draw> {
        Some(Draw {
            entries_open_at: self.entries_open_at?,
            entry_count: self.items.iter().map(|item| item.draw.entry_count).sum(),
            commitment: self.commitment.clone()?,
            seed: self.public_seed().map(|seed| seed.0.clone()),
        })
    }
}

impl Seckills {
    /// Lists a draw's entries in rank order. There are none until the draw.
    pub async fn entries(
        &self,
        sale: &Sale,
        request: PageRequest<String>,
    ) -> Result<Page<PublishedEntry>> {
        let after_rank = request.after.clone().unwrap_or_default();
        hex::decode(&after_rank)
            .map_err(|_| Error::BadRequest("after is not a cursor of this list.".into()))?;
        let mut rows: Vec<ListedEntry> = Vec::new();
        if sale.drawn_at.is_some() {
            let _permits = self.infra.load_limiter.acquire_for_list().await?;
            let mut conn = self.infra.db.conn().await?;
            let items = Vec::from_iter(0..sale.items.len() as i32);
            let ranked =
                ranking::after(&mut conn, sale, items, &after_rank, request.limit() as usize)
                    .await?;
            rows = statement(
                "SELECT entry_id, item, quantity, rank
                 FROM unnest($entry_ids::uuid[], $ranks::text[]) WITH ORDINALITY AS ranked (id, rank, place),
                      LATERAL (SELECT * FROM seckill_entries WHERE entry_id = ranked.id LIMIT 1) AS entry
                 ORDER BY place",
            )
            .bind_each("entry_ids", ranked.iter().map(|entry| entry.entry_id))
            .bind_each("ranks", ranked.iter().map(|entry| entry.rank.clone()))
            .load(&mut conn)
            .await?;
        }
        let publish = |ListedEntry { entry_id, item, quantity, rank }| {
            let won =
                sale.item(item).is_some_and(|item| item.draw.units_won(&rank, quantity).is_some());
            PublishedEntry { entry_id, item, quantity, rank, won }
        };
        request.page(rows.into_iter().map(publish).collect(), |entry| entry.rank.clone())
    }
}
