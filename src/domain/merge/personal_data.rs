//! A customer's merges, for exporting and erasing them.

use super::{Merge, Merges, offer::OfferSource};
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{Conn, Tx, prelude::*, schema::cart_merges},
};

impl Merges {
    /// Lists all of a customer's merges, oldest first.
    pub async fn all_of(&self, conn: &mut Conn, customer: CustomerId) -> Result<Vec<Merge>> {
        let theirs = cart_merges::table.filter(cart_merges::customer_id.eq(customer));
        Ok(theirs.order(cart_merges::created_at).select(Merge::as_select()).load(conn).await?)
    }

    /// Deletes a customer's merges. Returns their cache keys, to be passed to
    /// [`Self::forget_offer`] after the commit.
    pub async fn erase(&self, tx: &mut Tx, customer: CustomerId) -> Result<Vec<String>> {
        let theirs = cart_merges::table.filter(cart_merges::customer_id.eq(customer));
        let erased: Vec<Merge> =
            diesel::delete(theirs).returning(Merge::as_returning()).load(tx).await?;
        Ok(erased.iter().map(|offer| OfferSource::cache_entry(offer).key).collect())
    }

    pub async fn forget_offer(&self, key: &str) -> Result<()> {
        self.offers.evict(key).await.map(drop)
    }
}
