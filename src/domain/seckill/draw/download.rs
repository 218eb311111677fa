//! Sends a draw's files to a crowd, at a cost that does not grow with the crowd.
//!
//! A list of a million entries takes 50 MB, and everybody who checks the draw fetches all of it. So
//! all downloads share the parts in memory, one connection to Postgres, and one pace.

use std::{sync::Arc, time::Duration};

use diesel::sql_types::{BigInt, Integer};
use futures_util::{StreamExt, stream, stream::BoxStream};
use moka::{policy::EvictionPolicy, sync::Cache};
use tokio::time::{Instant, sleep_until};

use super::files::{DrawFile, PartId, read_part};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::SaleId,
    },
    domain::seckill::{Seckills, follow::Audience},
    infra::{
        Infra,
        db::{prelude::*, statement},
    },
};

const MOST_BYTES_KEPT: u64 = 64 << 20;
const KEPT_WHILE_IDLE: Duration = Duration::from_secs(60);
/// An instance sends no more than this, over all downloads, which leaves its time to the shop.
const BYTES_PER_SECOND: f64 = 250e6;

pub struct Download {
    pub length: i64,
    pub parts: BoxStream<'static, Result<Arc<[u8]>>>,
}

#[derive(QueryableByName)]
struct FileSize {
    #[diesel(sql_type = Integer)]
    parts: i32,
    #[diesel(sql_type = BigInt)]
    length: i64,
}

impl Seckills {
    /// Returns `None` if the sale has no such file, or not yet.
    pub async fn download(&self, sale_id: SaleId, file: DrawFile) -> Result<Option<Download>> {
        // The cached sale only rules out a file that cannot exist yet. Postgres decides the rest,
        // since whoever hears of the seal by its event may be quicker than the cache.
        let sale = self.get(Audience::Public, sale_id).await?;
        let may_exist = sale.is_some_and(|sale| {
            sale.beacon().is_some() && (sale.is_seed_public() || sale.starts_at <= clock::now())
        });
        if !may_exist {
            return Ok(None);
        }
        let FileSize { parts, length } = self.downloads.size_of(sale_id, file).await?;
        if parts == 0 {
            return Ok(None);
        }
        let downloads = self.downloads.clone();
        let parts = stream::iter(0..parts)
            .then(move |number| downloads.clone().paced_part(PartId { sale_id, file, number }));
        Ok(Some(Download { length, parts: parts.boxed() }))
    }
}

pub struct Downloads {
    infra: Arc<Infra>,
    parts: Cache<PartId, Arc<[u8]>>,
    /// Held while a part is read from Postgres.
    reading: tokio::sync::Mutex<()>,
    next_send_at: parking_lot::Mutex<Instant>,
}

impl Downloads {
    pub fn new(infra: &Arc<Infra>) -> Arc<Self> {
        let parts = Cache::builder()
            .max_capacity(MOST_BYTES_KEPT)
            .weigher(|_: &PartId, bytes: &Arc<[u8]>| bytes.len() as u32)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(KEPT_WHILE_IDLE)
            .build();
        let next_send_at = Instant::now().into();
        Arc::new(Self { infra: infra.clone(), parts, reading: ().into(), next_send_at })
    }

    async fn size_of(&self, sale_id: SaleId, file: DrawFile) -> Result<FileSize> {
        let _permits = self.infra.load_limiter.acquire_for_list().await?;
        let size = statement(
            "SELECT count(*)::integer AS parts, coalesce(sum(length(bytes)), 0) AS length
             FROM seckill_files WHERE seckill_id = $sale_id AND file = $file",
        )
        .bind("sale_id", sale_id)
        .bind("file", file.to_string());
        Ok(size.get_result(&mut self.infra.db.conn().await?).await?)
    }

    /// Returns a part when it is its turn to be sent.
    async fn paced_part(self: Arc<Self>, id: PartId) -> Result<Arc<[u8]>> {
        let bytes = self.part(id).await?;
        let send_at = {
            let mut next_send_at = self.next_send_at.lock();
            let send_at = Instant::now().max(*next_send_at);
            *next_send_at =
                send_at + Duration::from_secs_f64(bytes.len() as f64 / BYTES_PER_SECOND);
            send_at
        };
        sleep_until(send_at).await;
        Ok(bytes)
    }

    async fn part(&self, id: PartId) -> Result<Arc<[u8]>> {
        if let Some(bytes) = self.parts.get(&id) {
            return Ok(bytes);
        }
        let _reading = self.reading.lock().await;
        // The download that held the lock may have read this very part.
        if let Some(bytes) = self.parts.get(&id) {
            return Ok(bytes);
        }
        let mut conn = self.infra.db.conn().await?;
        let bytes = read_part(&mut conn, id).await?;
        let bytes = Arc::from(bytes.ok_or_else(|| Error::internal("a draw's file lacks a part"))?);
        self.parts.insert(id, Arc::clone(&bytes));
        Ok(bytes)
    }
}
