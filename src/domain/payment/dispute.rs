//! A dispute, in which a cardholder asks their bank for a payment back, as Postgres records it.

use chrono::{DateTime, SubsecRound, Utc};
use diesel::AsChangeset;
use serde::Deserialize;

use super::Money;
use crate::{
    common::{clock, error::Result, ids::PaymentId},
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
    /// When Rushcart heard of the present status.
    pub changed_at: DateTime<Utc>,
    pub created_at: DateTime<Utc>,
}

/// A dispute as a provider's event reports it. The fields are those of [`Dispute`].
pub struct ReportedDispute {
    pub provider: String,
    pub reference: String,
    pub payment_reference: String,
    pub money: Money,
    pub status: DisputeStatus,
    pub reported_at: DateTime<Utc>,
}

impl Dispute {
    pub fn new(reported: ReportedDispute) -> Self {
        // Postgres keeps microseconds, and a time must read the same before and after saving.
        let now = clock::now().trunc_subsecs(6);
        Self {
            provider: reported.provider,
            reference: reported.reference,
            payment_reference: reported.payment_reference,
            payment_id: None,
            amount: DecimalText(reported.money.amount),
            currency: reported.money.currency,
            status: reported.status,
            reported_at: reported.reported_at.trunc_subsecs(6),
            changed_at: now,
            created_at: now,
        }
    }

    /// Whether this report reuses the reference of a stored dispute for another payment, or for
    /// other money without being a later word on it.
    pub async fn contradicts_stored(&self, conn: &mut Conn) -> Result<bool> {
        let row = disputes::table.find((&self.provider, &self.reference));
        let stored: Option<Self> =
            row.select(Self::as_select()).get_result(conn).await.optional()?;
        Ok(stored.is_some_and(|stored| {
            let has_same_rank =
                stored.reported_at == self.reported_at && stored.status == self.status;
            let has_same_money = stored.amount == self.amount && stored.currency == self.currency;
            stored.payment_reference != self.payment_reference || (has_same_rank && !has_same_money)
        }))
    }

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
