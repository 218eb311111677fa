//! The text files that a draw publishes. Postgres holds each in parts, so that neither writing nor
//! sending one needs all of it in memory. A file is written in one transaction, and never changes.

use crate::{
    common::{error::Result, ids::SaleId},
    infra::db::{Conn, prelude::*, schema::seckill_files, text_enum},
};

/// This many lines take about 100 kB.
pub const LINES_PER_PART: usize = 2_000;

text_enum! {
    #[derive(Hash)]
    pub enum DrawFile {
        /// The sealed list of entries.
        List,
        /// The entries that won in the draw itself.
        Winners,
    }
}

pub struct FileWriter {
    sale_id: SaleId,
    file: DrawFile,
    next_part: i32,
}

impl FileWriter {
    pub fn new(sale_id: SaleId, file: DrawFile) -> Self {
        Self { sale_id, file, next_part: 0 }
    }

    /// A file exists once it has a part, which may be empty.
    pub async fn append(&mut self, conn: &mut Conn, bytes: Vec<u8>) -> Result<()> {
        let row = (
            seckill_files::seckill_id.eq(self.sale_id),
            seckill_files::file.eq(self.file),
            seckill_files::part.eq(self.next_part),
            seckill_files::bytes.eq(bytes),
        );
        diesel::insert_into(seckill_files::table).values(row).execute(conn).await?;
        self.next_part += 1;
        Ok(())
    }
}

/// Identifies one part of one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PartId {
    pub sale_id: SaleId,
    pub file: DrawFile,
    pub number: i32,
}

/// Returns `None` past the end of the file.
pub async fn read_part(conn: &mut Conn, id: PartId) -> Result<Option<Vec<u8>>> {
    let part = seckill_files::table.find((id.sale_id, id.file, id.number));
    Ok(part.select(seckill_files::bytes).get_result(conn).await.optional()?)
}
