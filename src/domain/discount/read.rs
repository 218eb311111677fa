//! What admins read of codes. It comes from Postgres, so the counts are exact.

use super::{
    Discounts,
    code::{DiscountCode, normal_code},
};
use crate::{
    common::error::Result,
    infra::db::{prelude::*, schema::discount_codes},
};

impl Discounts {
    pub async fn find(&self, text: &str) -> Result<Option<DiscountCode>> {
        let Ok(code) = normal_code("code", text) else { return Ok(None) };
        let row = discount_codes::table.find(code).select(DiscountCode::as_select());
        Ok(row.get_result(&mut self.infra.db.conn().await?).await.optional()?)
    }
}
