//! A refund as Postgres records it.

use chrono::{DateTime, SubsecRound, Utc};
use diesel::AsChangeset;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::Money;
use crate::{
    common::{
        clock,
        error::{Result, UserError, UserErrorCode},
        ids::{LineId, PaymentId, RefundId, Sku, new_id},
    },
    infra::db::{Conn, DecimalText, Json, prelude::*, schema::refunds, text_enum},
};

text_enum! {
    pub enum RefundStatus { Pending, Succeeded, Failed }
}

#[derive(Debug, Clone, PartialEq, Deserialize, Queryable, Selectable, Insertable, AsChangeset)]
#[diesel(table_name = refunds, treat_none_as_default_value = false)]
pub struct Refund {
    pub id: RefundId,
    pub provider: String,
    /// The provider's id for the refund.
    pub reference: String,
    /// The provider's id for the payment that is refunded.
    pub payment_reference: String,
    /// This is `None` until that payment arrives.
    pub payment_id: Option<PaymentId>,
    pub amount: DecimalText,
    pub currency: String,
    pub status: RefundStatus,
    /// Whether the refund succeeded, but is in another currency or is larger than what remained of
    /// its payment.
    pub excess: bool,
    /// The units that the refund is for. Only an admin can give them.
    pub lines: Json<Vec<RefundLine>>,
    /// The time of the provider's event that decided the status, or `None` if only an admin has
    /// reported the refund.
    pub reported_at: Option<DateTime<Utc>>,
    /// The time of the earliest report, which comes closest to when the shop made the refund.
    pub issued_at: DateTime<Utc>,
    /// When Rushcart first heard of it.
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefundLine {
    pub sku: Sku,
    /// The id of the order's line, or `None` if that is the SKU itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    line_id: Option<LineId>,
    pub quantity: i32,
    /// Whether these units went back into the product's stock.
    pub restocked: bool,
    /// How many of the restocked units a failed refund had put back already, so that this refund
    /// moved no stock for them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub restocked_earlier: i32,
}

fn is_zero(units: &i32) -> bool {
    *units == 0
}

impl RefundLine {
    pub fn new(sku: Sku, line_id: LineId, quantity: i32, restocked: bool) -> Self {
        let line_id = Some(line_id).filter(|id| **id != *sku);
        Self { sku, line_id, quantity, restocked, restocked_earlier: 0 }
    }

    pub fn line_id(&self) -> LineId {
        self.line_id.clone().unwrap_or_else(|| LineId::new(&self.sku, &[]))
    }
}

/// A refund as a provider's event or an admin reports it. The fields are those of [`Refund`].
pub struct ReportedRefund {
    pub provider: String,
    pub reference: String,
    pub payment_reference: String,
    pub money: Money,
    pub status: RefundStatus,
    pub reported_at: Option<DateTime<Utc>>,
}

impl Refund {
    pub fn new(reported: ReportedRefund) -> Self {
        // Postgres keeps microseconds, and a time must read the same before and after saving.
        let now = clock::now().trunc_subsecs(6);
        Self {
            id: new_id(),
            provider: reported.provider,
            reference: reported.reference,
            payment_reference: reported.payment_reference,
            payment_id: None,
            amount: DecimalText(reported.money.amount),
            currency: reported.money.currency,
            status: reported.status,
            excess: false,
            lines: Json(Vec::new()),
            reported_at: reported.reported_at,
            issued_at: reported.reported_at.unwrap_or(now),
            created_at: now,
        }
    }

    /// Whether this report reuses the reference of a stored refund for another payment, or for
    /// other money without being a later word on it.
    pub async fn contradicts_stored(&self, conn: &mut Conn) -> Result<bool> {
        let same = refunds::provider.eq(&self.provider).and(refunds::reference.eq(&self.reference));
        let row = refunds::table.filter(same).select(Self::as_select());
        let stored: Option<Self> = row.get_result(conn).await.optional()?;
        Ok(stored.is_some_and(|stored| {
            let has_same_time = stored.reported_at == self.reported_at;
            let has_same_money = stored.amount == self.amount && stored.currency == self.currency;
            stored.payment_reference != self.payment_reference || (has_same_time && !has_same_money)
        }))
    }

    /// The money that has gone back, which is none unless the refund has succeeded.
    pub fn returned(&self) -> Decimal {
        let has_succeeded = self.status == RefundStatus::Succeeded;
        if has_succeeded { self.amount.0 } else { Decimal::ZERO }
    }

    /// When the refund failed, if it did. Only providers report failures, so a failed refund always
    /// has a `reported_at`.
    pub(super) fn failed_at(&self) -> Option<DateTime<Utc>> {
        self.reported_at.filter(|_| self.status == RefundStatus::Failed)
    }

    /// The refunds of this payment that arrived before the payment did, oldest first.
    pub async fn unmatched(
        conn: &mut Conn,
        provider: &str,
        payment_reference: &str,
    ) -> Result<Vec<Self>> {
        let named =
            refunds::provider.eq(provider).and(refunds::payment_reference.eq(payment_reference));
        let waiting = refunds::table.filter(named.and(refunds::payment_id.is_null()));
        Ok(waiting.order(refunds::created_at).select(Self::as_select()).load(conn).await?)
    }

    /// Inserts or updates the refund. Refuses a reference that the provider has used for a refund
    /// of another payment.
    pub async fn save(&self, conn: &mut Conn) -> Result<()> {
        let upsert = diesel::insert_into(refunds::table)
            .values(self)
            .on_conflict((refunds::provider, refunds::reference))
            .do_update()
            .set(self);
        let unless_another_refund =
            diesel::query_dsl::methods::FilterDsl::filter(upsert, refunds::id.eq(self.id));
        let saved_rows = unless_another_refund.execute(conn).await?;
        if saved_rows == 0 { Err(Self::reference_reused().into()) } else { Ok(()) }
    }

    pub fn reference_reused() -> UserError {
        let message = "A refund of another payment, amount or lines has this reference.";
        UserErrorCode::IdempotencyKeyReused.because(message).at("reference")
    }
}
