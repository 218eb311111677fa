//! Making a draw: ranking its entries, and recording who has won.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{
    files::{DrawFile, FileWriter, LINES_PER_PART, PartId, read_part},
    list::{ListReader, winner_line},
    ranking,
    rules::{Entry, Placed, outcome},
    seal::stored_entries,
};
use crate::{
    common::{
        drand::Round,
        error::{Error, Result},
    },
    domain::seckill::{
        Seckills,
        events::Milestone,
        sale::{DrawTally, Sale},
    },
    infra::{db::Tx, stats::Metric},
};

/// The result of a draw for one item.
#[derive(Default, Clone)]
struct ItemResult {
    /// Every entry, in rank order.
    entry_ids: Vec<Uuid>,
    /// What the first of those entries have won.
    units_won: Vec<i32>,
}

impl Seckills {
    /// Makes the draw of a locked sale. `round` is `None` only for a draw without a beacon.
    pub(super) async fn make_draw(
        &self,
        tx: &mut Tx,
        sale: &mut Sale,
        round: Option<Round>,
        now: DateTime<Utc>,
    ) -> Result<()> {
        let entries = if round.is_some() {
            sealed_entries(tx, sale).await?
        } else {
            // Such a draw has no seal, and is for the units that its items have now.
            sale.items.iter_mut().for_each(|item| item.draw.units_drawn_for = item.total);
            stored_entries(tx, sale.id).await?.collect()
        };
        sale.beacon_signature = round.map(|round| round.signature);
        sale.drawn_at = Some(now);
        sale.orders_released_at = sale.is_active(now).then_some(now);

        let drawn = sale.clone();
        let results = tokio::task::spawn_blocking(move || rank(&drawn, entries)).await??;
        let ranker = sale.ranker_once_drawn()?;
        let sale_id = sale.id;
        for ((position, item), result) in (0..).zip(&mut sale.items).zip(&results) {
            ranking::store(tx, sale_id, position, &ranker, &result.entry_ids).await?;
            let winners = &result.entry_ids[..result.units_won.len()];
            let last_winner_rank = winners.last().map(|id| hex::encode(ranker.rank(*id)));
            item.draw = DrawTally {
                winner_count: winners.len() as i64,
                last_winner_rank: last_winner_rank.unwrap_or_default(),
                last_winner_units: result.units_won.last().copied().unwrap_or(0),
                owed_to_winners: result.units_won.iter().copied().map(i64::from).sum(),
                entrants_waiting: (result.entry_ids.len() - winners.len()) as i64,
                ..item.draw.clone()
            };
        }
        if sale.beacon().is_some() {
            write_winners(tx, sale, &results).await?;
        }
        let counter = self.infra.stats.counter(Metric::Seckill, "drawn");
        tx.after_commit(move || counter.add(1));
        self.save_and_announce(tx, sale, Milestone::Drawn, now).await
    }
}

/// Reads the entries from the published list, as a verifier does. So no row that is slipped into
/// the table of entries after the seal can win.
async fn sealed_entries(tx: &mut Tx, sale: &Sale) -> Result<Vec<Entry>> {
    let damaged = |why: String| Error::internal(format!("its sealed list is damaged: {why}"));
    let mut reader = ListReader::default();
    for number in 0.. {
        let id = PartId { sale_id: sale.id, file: DrawFile::List, number };
        let Some(bytes) = read_part(tx, id).await? else { break };
        reader.push(&bytes).map_err(|error| damaged(error.to_string()))?;
    }
    let list = reader.finish().map_err(|error| damaged(error.to_string()))?;
    if sale.list_hash.as_ref() != Some(&list.hash) {
        return Err(damaged("it does not have the hash that was published".into()));
    }
    Ok(list.entries)
}

/// Works out the result for each item of a sale that has its round.
fn rank(sale: &Sale, entries: Vec<Entry>) -> Result<Vec<ItemResult>> {
    let ranker = sale.ranker_once_drawn()?;
    let units = Vec::from_iter(sale.items.iter().map(|item| item.draw.units_drawn_for));
    let mut results = vec![ItemResult::default(); units.len()];
    for Placed { entry, units_won } in outcome(&ranker, &entries, &units) {
        let result = results.get_mut(usize::from(entry.item));
        let result =
            result.ok_or_else(|| Error::internal("an entry is for no item of its sale"))?;
        result.entry_ids.push(entry.id);
        if units_won > 0 {
            result.units_won.push(units_won);
        }
    }
    Ok(results)
}

async fn write_winners(tx: &mut Tx, sale: &Sale, results: &[ItemResult]) -> Result<()> {
    let mut file = FileWriter::new(sale.id, DrawFile::Winners);
    let mut lines = Vec::new();
    for (item, result) in sale.items.iter().zip(results) {
        for (entry_id, units) in result.entry_ids.iter().zip(&result.units_won) {
            lines.push(winner_line(*entry_id, *units, &item.sku));
            if lines.len() == LINES_PER_PART {
                file.append(tx, std::mem::take(&mut lines).concat().into_bytes()).await?;
            }
        }
    }
    file.append(tx, lines.concat().into_bytes()).await
}
