//! A Bloom filter of SKUs in Redis, which keeps lookups of made-up ones away from Postgres.
//!
//! The filter must never hide a product. So Postgres holds a number, the catalog's generation,
//! which grows whenever SKUs are added, and the filter records the generation that it covers. A
//! filter that is missing or behind lets every SKU through until it is rebuilt.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::TryStreamExt;
use parking_lot::Mutex;

use crate::{
    common::{digest, error::Result},
    infra::{
        Infra,
        db::{
            Tx,
            prelude::*,
            schema::{catalog_generation, products},
            statement,
        },
        redis::script,
        stats::Metric,
    },
};

script!(BLOOM = "bloom.lua");

pub const CHECK_EVERY: Duration = Duration::from_secs(1);
/// How long a reading of Postgres's generation is used. After that the filter is bypassed, because
/// a new product must be visible within two seconds.
const MAX_READING_AGE: Duration = Duration::from_secs(2);

// The header and the number of probes must match `bloom.lua`.
const HEADER_BYTES: usize = 16;
const GET_GENERATION: [&str; 3] = ["GET", "i64", "0"];
const GET_SKU_COUNT: [&str; 3] = ["GET", "i64", "64"];
const PROBES: u64 = 7;
/// A full filter lets about 0.07% of unknown SKUs through. A new one is half full.
const BYTES_PER_SKU: usize = 2;
const MIN_CAPACITY: usize = 1_024;
/// Adding more SKUs than this in one script would stall Redis, so a rebuild covers them instead.
const MAX_ADDED_AT_ONCE: usize = 2_000;

pub struct Bloom {
    infra: Arc<Infra>,
    key: String,
    generation: Mutex<Option<GenerationReading>>,
}

/// The generation that Postgres had at some moment.
#[derive(Clone, Copy)]
struct GenerationReading {
    generation: i64,
    read_at: Instant,
}

#[derive(PartialEq)]
pub enum FilterCheck {
    /// Redis had no filter, and this instance has built one.
    WasMissing,
    /// Redis had a filter, or it could not be built just now.
    NothingToReport,
}

/// What the filter in Redis holds, for the dashboard.
pub struct FilterState {
    pub skus: i64,
    /// The filter is rebuilt when it holds more SKUs than this.
    pub capacity: i64,
    pub bits: i64,
    pub bits_set: i64,
}

impl Bloom {
    pub fn new(infra: &Arc<Infra>) -> Self {
        Self { infra: infra.clone(), key: infra.redis.key("bloom"), generation: Mutex::default() }
    }

    /// Keeps the SKUs that may exist. That is all of them if the filter cannot be trusted or
    /// reached.
    pub async fn filter(&self, skus: Vec<String>) -> Vec<String> {
        let reading =
            self.generation.lock().filter(|reading| reading.read_at.elapsed() < MAX_READING_AGE);
        let Some(reading) = reading else { return skus };
        let mut test = BLOOM.key(&self.key);
        test.arg("test").arg(reading.generation).arg(script_arguments(&skus));
        let answers = test.invoke_async::<Option<Vec<bool>>>(&mut self.infra.redis.conn()).await;
        let Ok(Some(answers)) = answers else { return skus };
        let answered = skus.into_iter().zip(answers);
        let passed: Vec<_> =
            answered.filter_map(|(sku, may_exist)| may_exist.then_some(sku)).collect();
        self.infra.stats.counter(Metric::Bloom, "passed").add(passed.len() as u64);
        passed
    }

    /// Locks and returns the catalog's generation. A transaction that may add SKUs takes this lock
    /// before any other, which also keeps a rebuild from missing those SKUs.
    pub async fn lock_generation(&self, tx: &mut Tx) -> Result<i64> {
        let generation = catalog_generation::table.select(catalog_generation::generation);
        Ok(generation.for_update().get_result(tx).await?)
    }

    /// Raises the generation and adds new SKUs to the filter. Both happen before the SKUs commit,
    /// so that the filter never rejects a committed product.
    pub async fn add(
        self: &Arc<Self>,
        tx: &mut Tx,
        old_generation: i64,
        skus: &[String],
    ) -> Result<()> {
        if skus.is_empty() {
            return Ok(());
        }
        let new_generation: i64 = statement(
            "UPDATE catalog_generation SET generation = nextval('catalog_generations') RETURNING generation",
        )
        .returns::<diesel::sql_types::BigInt>()
        .get_result(tx)
        .await?;
        if skus.len() <= MAX_ADDED_AT_ONCE {
            let mut add = BLOOM.key(&self.key);
            add.arg("add").arg(old_generation).arg(new_generation).arg(script_arguments(skus));
            // If this fails, the filter stays a generation behind and is ignored until it is
            // rebuilt.
            add.invoke_async::<()>(&mut self.infra.redis.conn()).await.ok();
        }
        let bloom = self.clone();
        tx.after_commit(move || bloom.note_generation(new_generation, Instant::now()));
        Ok(())
    }

    /// Reads Postgres's generation, and rebuilds a filter that is missing, behind or overfull.
    pub async fn check(&self) -> Result<FilterCheck> {
        let asked_at = Instant::now();
        let generation = catalog_generation::table.select(catalog_generation::generation);
        let generation = generation.get_result(&mut self.infra.db.conn().await?).await?;
        self.note_generation(generation, asked_at);

        let mut ask = redis::pipe();
        ask.strlen(&self.key);
        ask.cmd("BITFIELD_RO").arg(&self.key).arg(&GET_GENERATION).arg(&GET_SKU_COUNT);
        let (length_bytes, (covered_generation, sku_count)): (usize, (i64, usize)) =
            ask.query_async(&mut self.infra.redis.conn()).await?;
        let capacity = length_bytes.saturating_sub(HEADER_BYTES) / BYTES_PER_SKU;
        if covered_generation < generation || sku_count > capacity {
            let is_rebuilt = self.rebuild().await?;
            if is_rebuilt && length_bytes == 0 {
                return Ok(FilterCheck::WasMissing);
            }
        }
        Ok(FilterCheck::NothingToReport)
    }

    /// Swaps in a fresh filter, which also forgets deleted products. Returns false, and does
    /// nothing, while the catalog is being changed or another instance is rebuilding.
    pub async fn rebuild(&self) -> Result<bool> {
        let mut tx = self.infra.db.begin().await?;
        let generation = catalog_generation::table.select(catalog_generation::generation);
        let generation =
            generation.for_update().skip_locked().get_result::<i64>(&mut tx).await.optional()?;
        let Some(generation) = generation else { return Ok(false) };

        let skus = products::table.filter(products::deleted.eq(false)).select(products::sku);
        let hashes: Vec<_> = diesel_async::RunQueryDsl::load_stream::<String>(skus, &mut tx)
            .await?
            .map_ok(|sku| SkuHash::of(&sku))
            .try_collect()
            .await?;
        let filter = tokio::task::spawn_blocking(move || build(generation, &hashes)).await?;
        redis::Cmd::set(&self.key, filter).exec_async(&mut self.infra.redis.conn()).await?;
        tx.commit().await?;
        self.infra.stats.counter(Metric::Bloom, "rebuilt").add(1);
        Ok(true)
    }

    pub async fn state(&self) -> Result<Option<FilterState>> {
        let mut ask = redis::pipe();
        ask.strlen(&self.key).cmd("BITCOUNT").arg(&self.key).arg(HEADER_BYTES).arg(-1);
        ask.cmd("BITFIELD_RO").arg(&self.key).arg(&GET_SKU_COUNT);
        let (length_bytes, bits_set, (skus,)): (i64, i64, (i64,)) =
            ask.query_async(&mut self.infra.redis.conn()).await?;
        let bytes = length_bytes - HEADER_BYTES as i64;
        let capacity = bytes / BYTES_PER_SKU as i64;
        Ok((bytes > 0).then_some(FilterState { skus, capacity, bits: 8 * bytes, bits_set }))
    }

    fn note_generation(&self, generation: i64, read_at: Instant) {
        let mut known = self.generation.lock();
        if known.is_none_or(|known| known.read_at < read_at) {
            *known = Some(GenerationReading { generation, read_at });
        }
    }
}

/// A SKU's bits are at `start + probe * step`, for each probe. Both numbers have 32 bits, so that
/// the script's arithmetic stays exact in a double.
struct SkuHash {
    start: u32,
    step: u32,
}

impl SkuHash {
    fn of(sku: &str) -> Self {
        let [a, b, c, d, e, f, g, h, ..] = digest::bytes(&[sku.as_bytes()]);
        // The step is odd so that it is never 0, which would put every probe on one bit.
        Self { start: u32::from_be_bytes([a, b, c, d]), step: u32::from_be_bytes([e, f, g, h]) | 1 }
    }
}

/// The start and the step of each SKU's hash, as `bloom.lua` takes them.
fn script_arguments(skus: &[String]) -> Vec<u32> {
    let mut arguments = Vec::with_capacity(2 * skus.len());
    for sku in skus {
        let SkuHash { start, step } = SkuHash::of(sku);
        arguments.extend([start, step]);
    }
    arguments
}

/// Lays a new filter out as `bloom.lua` reads it, with room for twice as many SKUs.
fn build(generation: i64, hashes: &[SkuHash]) -> Vec<u8> {
    let capacity = (2 * hashes.len()).max(MIN_CAPACITY);
    let mut bits = vec![0_u8; capacity * BYTES_PER_SKU];
    let bit_count = 8 * bits.len() as u64;
    for hash in hashes {
        for probe in 0..PROBES {
            let position = (u64::from(hash.start) + probe * u64::from(hash.step)) % bit_count;
            if let Some(byte) = bits.get_mut((position / 8) as usize) {
                // Redis numbers the bits of a byte from the highest.
                *byte |= 0x80 >> (position % 8);
            }
        }
    }
    let sku_count = hashes.len() as u64;
    [&generation.to_be_bytes(), &sku_count.to_be_bytes(), bits.as_slice()].concat()
}
