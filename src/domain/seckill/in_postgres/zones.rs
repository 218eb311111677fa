//! The table `seckill_zones`: the zone in which an admin typed a sale's times. No rule depends on
//! it, so it is not a part of the sale that buyers read.

use chrono_tz::Tz;

use crate::{
    common::{error::Result, ids::SaleId},
    infra::db::{Conn, Tx, prelude::*, schema::seckill_zones},
};

/// Returns `None` for a sale that has never been saved on the dashboard.
pub async fn load(conn: &mut Conn, id: SaleId) -> Result<Option<Tz>> {
    let query = seckill_zones::table.find(id).select(seckill_zones::zone);
    let mut names: Vec<String> = query.load(conn).await?;
    Ok(names.pop().and_then(|name| name.parse().ok()))
}

pub async fn save(tx: &mut Tx, id: SaleId, zone: Tz) -> Result<()> {
    let name = seckill_zones::zone.eq(zone.name());
    diesel::insert_into(seckill_zones::table)
        .values((seckill_zones::seckill_id.eq(id), name))
        .on_conflict(seckill_zones::seckill_id)
        .do_update()
        .set(name)
        .execute(tx)
        .await?;
    Ok(())
}
