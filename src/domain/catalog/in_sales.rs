//! Refuses the changes to a product that its seckills could not bear: hiding it for longer than
//! the sale is hidden, and no longer tracking its stock.
//!
//! A sale checks the same rules when it is scheduled. Both sides hold the product's lock while they
//! check, so whichever comes second sees what the first has done.

use chrono::{DateTime, Utc};
use diesel::sql_types::{Bool, Nullable, Text, Timestamptz};

use super::ProductRow;
use crate::{
    common::{
        error::{Message, Result, UserError, UserErrorCode},
        ids::Sku,
        time::in_utc,
    },
    infra::db::{Conn, prelude::*, statement},
};

/// A product's place in a sale that still has units of it.
#[derive(QueryableByName)]
struct SaleItem {
    #[diesel(sql_type = Text)]
    sku: Sku,
    /// The sale's name, or its id if it has none.
    #[diesel(sql_type = Text)]
    sale: String,
    #[diesel(sql_type = Nullable<Timestamptz>)]
    visible_from: Option<DateTime<Utc>>,
    #[diesel(sql_type = Bool)]
    has_ended: bool,
}

/// Returns a user error for each of these changed products that conflicts with a sale. It has the
/// SKU, and the field's name without a path. The result is exact only if `conn` has locked them.
pub(super) async fn conflicts(conn: &mut Conn, products: &[ProductRow]) -> Result<Vec<UserError>> {
    if products.is_empty() {
        return Ok(Vec::new());
    }
    let items: Vec<SaleItem> = statement(
        "SELECT sku, coalesce(name, id::text) AS sale, visible_from,
                stopped OR ends_at <= now() AS has_ended
         FROM seckills JOIN seckill_items ON seckill_id = id
         WHERE NOT closed AND sku = ANY ($skus) ORDER BY sku, id",
    )
    .bind_each("skus", products.iter().map(|product| product.sku.clone()))
    .load(conn)
    .await?;
    let conflict = |item: &SaleItem| {
        let product = products.iter().find(|product| product.sku == item.sku)?;
        Some(item.conflict_with(product)?.for_sku(&item.sku))
    };
    Ok(items.iter().filter_map(conflict).collect())
}

impl SaleItem {
    fn conflict_with(&self, product: &ProductRow) -> Option<UserError> {
        let sale = &self.sale;
        if !product.tracks_stock {
            let message = format!(
                "The seckill {sale:?} has units of this product, so its stock must be tracked \
                 until that sale is over."
            );
            return Some(UserErrorCode::InvalidState.because(message).at("tracksStock"));
        }
        // A sale that has ended must not keep its product from being hidden for the next drop.
        if self.has_ended || !product.appears_after(self.visible_from) {
            return None;
        }
        let when = self.visible_from.map_or("already".into(), |at| format!("from {}", in_utc(at)));
        let message = Message::argument("visibleFrom").then(format!(
            " would hide this product while its seckill {sale:?} is shown, which is {when}. \
             Hide the sale for as long first."
        ));
        Some(UserErrorCode::InvalidState.because(message).at("visibleFrom"))
    }
}
