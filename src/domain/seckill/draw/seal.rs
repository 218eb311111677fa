//! Sealing a draw: writing its entries down as the list that anybody can download and hash.
//!
//! Whatever changes the entries holds the sale's row lock, and reads Postgres's clock afterwards.
//! The seal takes the same lock after `starts_at`, so it sees every entry that there will ever be.

use chrono::{DateTime, Utc};
use diesel::sql_types::Binary;
use uuid::Uuid;

use super::{
    files::{DrawFile, FileWriter, LINES_PER_PART},
    list::{Header, ListItem, ListWriter},
    rules::Entry,
};
use crate::{
    common::{
        drand::Round,
        error::{Error, Result},
        ids::SaleId,
    },
    domain::seckill::{Seckills, events::Milestone, sale::Sale},
    infra::{
        db::{self, Tx, prelude::*, statement},
        stats::Metric,
    },
};

impl Sale {
    /// Notes how many units the draw is for, if its start has passed and that is still to be done.
    /// Whatever adds stock calls this first, because the worker that seals the list may be late.
    pub(in crate::domain::seckill) fn fix_units_of_draw(&mut self, now: DateTime<Utc>) {
        if self.owes_draw() && self.starts_at <= now {
            for item in self.items.iter_mut().filter(|item| item.draw.units_drawn_for == 0) {
                item.draw.units_drawn_for = item.total;
            }
        }
    }

    fn list_header(&self) -> Option<Header> {
        let beacon = self.beacon()?;
        let mut items = Vec::new();
        for item in &self.items {
            items.push(ListItem { sku: item.sku.to_string(), quantity: item.draw.units_drawn_for });
        }
        Some(Header {
            sale_id: self.id.to_string(),
            commitment: self.commitment.clone()?,
            chain_hash: beacon.chain_hash.to_owned(),
            round: beacon.round,
            items,
        })
    }
}

impl Seckills {
    /// Seals a locked sale whose start has passed. `early_round` is its round, if a relay already
    /// serves that.
    pub(super) async fn seal(
        &self,
        tx: &mut Tx,
        sale: &mut Sale,
        early_round: Option<Round>,
    ) -> Result<()> {
        sale.fix_units_of_draw(sale.starts_at);
        sale.list_hash = Some(write_list(tx, sale).await?);
        // A long list takes a while, and what counts is when people can see its hash.
        let now = db::now(tx).await?;
        let is_round_due = sale.beacon().is_some_and(|beacon| beacon.due_at <= now);
        sale.sealed_at = Some(now);
        sale.sealed_late = is_round_due || early_round.is_some();
        if sale.sealed_late {
            tracing::warn!(sale = %sale.id, "a draw was sealed only after its round was known");
        }
        let event = if sale.sealed_late { "sealed_late" } else { "sealed" };
        let counter = self.infra.stats.counter(Metric::Seckill, event);
        tx.after_commit(move || counter.add(1));
        self.save_and_announce(tx, sale, Milestone::Sealed, now).await
    }
}

/// Stores the list, and returns its hash.
async fn write_list(tx: &mut Tx, sale: &Sale) -> Result<String> {
    let header = sale.list_header().ok_or_else(|| Error::internal("a draw has no beacon"))?;
    let mut list = ListWriter::new(&header);
    let mut file = FileWriter::new(sale.id, DrawFile::List);
    let mut lines = 0;
    for entry in stored_entries(tx, sale.id).await? {
        list.entry(entry.id, entry.quantity, entry.item.into());
        lines += 1;
        if lines % LINES_PER_PART == 0 {
            file.append(tx, list.take()).await?;
        }
    }
    let finished = list.finish();
    file.append(tx, finished.rest).await?;
    Ok(finished.hash)
}

/// A sale's entries, in the order of their ids.
///
/// A million rows would take seconds to send and to decode. So Postgres packs them into 256 values,
/// by the first byte of the id, and each value is unpacked and sorted when its turn comes.
pub(super) async fn stored_entries(
    tx: &mut Tx,
    sale_id: SaleId,
) -> Result<impl Iterator<Item = Entry> + Send + use<>> {
    // The table's statistics may know nothing of this sale. The planner would then expect a few
    // entries, and fetch a million of them one by one, in an index's order.
    statement("SET LOCAL enable_indexscan = off").execute(tx).await?;
    statement("SET LOCAL work_mem = '128MB'").execute(tx).await?;
    let groups: Vec<Vec<u8>> = statement(
        "SELECT string_agg(uuid_send(entry_id) || int4send(quantity) || int2send(item::smallint), '')
         FROM seckill_entries WHERE seckill_id = $sale_id
         GROUP BY get_byte(uuid_send(entry_id), 0) ORDER BY get_byte(uuid_send(entry_id), 0)",
    )
    .bind("sale_id", sale_id)
    .returns::<Binary>()
    .load(tx)
    .await?;
    statement("RESET enable_indexscan").execute(tx).await?;
    Ok(groups.into_iter().flat_map(unpack_and_sort))
}

fn unpack_and_sort(group: Vec<u8>) -> Vec<Entry> {
    let mut rest = group.as_slice();
    let mut entries = Vec::from_iter(std::iter::from_fn(|| {
        let id = Uuid::from_bytes(take(&mut rest)?);
        let quantity = i32::from_be_bytes(take(&mut rest)?);
        let item = u16::from_be_bytes(take(&mut rest)?);
        Some(Entry { id, quantity, item })
    }));
    entries.sort_unstable_by_key(|entry| entry.id);
    entries
}

fn take<const LENGTH: usize>(bytes: &mut &[u8]) -> Option<[u8; LENGTH]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}
