//! A dispute, in which a cardholder asks their bank for a payment back, as Postgres records it.

use chrono::{DateTime, Utc};
use diesel::AsChangeset;
use serde::Deserialize;

use crate::{
    common::{error::Result, ids::PaymentId},
    infra::db::{Conn, DecimalText, prelude::*, schema::disputes, text_enum},
};

text_enum! {
    /// The statuses are ordered from the least to the most in need of the shop's attention.
    #[derive(PartialOrd, Ord)]
    pub enum DisputeStatus { Won, Lost, Open }
}

#[derive(Debug, Clone, PartialEq, Deserialize, Queryable, Selectable, Insertable, AsChangeset)]
#[diesel(table_name = disputes, primary_key(provider, reference))]
#[diesel(treat_none_as_default_value = false)]
pub struct Dispute {
    pub provider: String,
    /// The provider's id for the dispute.
    pub reference: String,
    /// The provider's id for the payment that is disputed.
    pub payment_reference: String,
    /// This is `None` until that payment arrives.
    pub payment_id: Option<PaymentId>,
    pub amount: DecimalText,
    pub currency: String,
    pub status: DisputeStatus,
    /// The time of the provider's event that decided the status.
    pub reported_at: DateTime<Utc>,
    pub created_at: DateTime<Utc>,
}

impl Dispute {
    /// The disputes of this payment that arrived before the payment did, oldest first.
    pub async fn unmatched(
        conn: &mut Conn,
        provider: &str,
        payment_reference: &str,
    ) -> Result<Vec<Self>> {
        let named =
            disputes::provider.eq(provider).and(disputes::payment_reference.eq(payment_reference));
        let waiting = disputes::table.filter(named.and(disputes::payment_id.is_null()));
        Ok(waiting.order(disputes::created_at).select(Self::as_select()).load(conn).await?)
    }

    pub async fn save(&self, conn: &mut Conn) -> Result<()> {
        let insert = diesel::insert_into(disputes::table).values(self);
        let key = (disputes::provider, disputes::reference);
        insert.on_conflict(key).do_update().set(self).execute(conn).await?;
        Ok(())
    }
}
