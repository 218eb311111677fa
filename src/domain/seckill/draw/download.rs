//! Sends a draw's files to a crowd, at a cost that does not grow with the crowd.
//!
//! A list of a million entries takes 50 MB, and everybody who checks the draw fetches all of it. So
//! all downloads share the parts in memory, one connection to Postgres, and one pace.

use std::{sync::Arc, time::Duration};

use diesel::sql_types::{BigInt, Integer};
use futures_util::{StreamExt, stream, stream::BoxStream};
use moka::sync::Cache;
use tokio::time::{Instant, sleep_until};

use super::files::{DrawFile, PartId, read_part};
use crate::{
    common::{
        clock,
        error::{Error, Result},
        ids::SaleId,
    },
    domain::seckill::{Seckills, follow::Audience, sale::SaleRow},
    infra::{
        Infra,
        batcher::{Batch, Batcher},
        db::{prelude::*, statement},
    },
};

const MOST_BYTES_KEPT: u64 = 64 << 20;
const MOST_SIZES_KEPT: u64 = 1_000;
const KEPT_WHILE_IDLE: Duration = Duration::from_secs(60);
/// An instance sends no more than this, over all downloads, which leaves its time to the shop.
const BYTES_PER_SECOND: f64 = 250e6;

pub struct Download {
    pub length: i64,
    pub parts: BoxStream<'static, Result<Arc<[u8]>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FileId {
    sale_id: SaleId,
    file: DrawFile,
}

/// A file that does not exist has no parts.
#[derive(Clone, Copy, QueryableByName)]
struct FileSize {
    #[diesel(sql_type = Integer)]
    parts: i32,
    #[diesel(sql_type = BigInt)]
    length: i64,
}

impl SaleRow {
    fn may_have_published(&self, file: DrawFile) -> bool {
        let Some(beacon) = self.beacon().filter(|_| !self.was_called_off()) else { return false };
        match file {
            DrawFile::List => self.sealed_at.is_some() || self.starts_at <= clock::now(),
            DrawFile::Winners => self.drawn_at.is_some() || beacon.due_at <= clock::now(),
        }
    }
}

impl Seckills {
    /// Returns `None` if the sale has no such file, or not yet.
    pub async fn download(&self, sale_id: SaleId, file: DrawFile) -> Result<Option<Download>> {
        // The cached sale only rules out a file that cannot exist yet. Postgres decides the rest,
        // since whoever hears of the seal by its event may be quicker than the cache.
        let sale = self.get(Audience::Public, sale_id).await?;
        if !sale.is_some_and(|sale| sale.may_have_published(file)) {
            return Ok(None);
        }
        let FileSize { parts, length } = self.downloads.size_of(FileId { sale_id, file }).await?;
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
    sizes: Cache<FileId, FileSize>,
    size_reads: Arc<Batcher<SizeReads>>,
    parts: Cache<PartId, Arc<[u8]>>,
    /// Held while a part is read from Postgres.
    reading: tokio::sync::Mutex<()>,
    next_send_at: parking_lot::Mutex<Instant>,
}

impl Downloads {
    pub fn new(infra: &Arc<Infra>) -> Arc<Self> {
        // The default policy keeps what it has of a list that does not fit. Evicting the least
        // recently used part would always drop the one that the next download needs.
        let parts = Cache::builder()
            .max_capacity(MOST_BYTES_KEPT)
            .weigher(|_: &PartId, bytes: &Arc<[u8]>| bytes.len() as u32)
            .time_to_idle(KEPT_WHILE_IDLE)
            .build();
        Arc::new(Self {
            infra: infra.clone(),
            sizes: Cache::new(MOST_SIZES_KEPT),
            size_reads: Batcher::new(&infra.tasks, SizeReads(infra.clone())),
            parts,
            reading: ().into(),
            next_send_at: Instant::now().into(),
        })
    }

    async fn size_of(&self, id: FileId) -> Result<FileSize> {
        if let Some(size) = self.sizes.get(&id) {
            return Ok(size);
        }
        let size = self.size_reads.submit(id, ()).await?;
        if size.parts > 0 {
            self.sizes.insert(id, size);
        }
        Ok(size)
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

/// Looks a file up once for all who are asking for it.
struct SizeReads(Arc<Infra>);

impl Batch for SizeReads {
    type Key = FileId;
    type Request = ();
    type Response = FileSize;
    const MAX_SIZE: usize = usize::MAX;
    const PAUSE: Duration = Duration::from_millis(50);

    async fn run(&self, id: FileId, askers: Vec<()>) -> Result<Vec<FileSize>> {
        let _permit = self.0.load_limiter.acquire().await?;
        let size: FileSize = statement(
            "SELECT count(*)::integer AS parts, coalesce(sum(length(bytes)), 0) AS length
             FROM seckill_files WHERE seckill_id = $sale_id AND file = $file",
        )
        .bind("sale_id", id.sale_id)
        .bind("file", id.file.to_string())
        .get_result(&mut self.0.db.conn().await?)
        .await?;
        Ok(vec![size; askers.len()])
    }
}
