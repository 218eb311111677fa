//! A payment as Postgres records it.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::{
    common::{
        error::Result,
        ids::{OrderId, PaymentId},
    },
    infra::db::{Conn, DecimalText, Tx, prelude::*, schema::payments, statement, text_enum},
};

text_enum! {
    /// Only an order can be `Unpaid`. A payment has one of the other statuses.
    pub enum PaymentStatus { Unpaid, Paid, RefundDue, Refunded }
}

text_enum! {
    /// Why a payment was not applied to an order, and must be refunded.
    #[derive(strum::VariantArray)]
    pub enum PaymentFlag { Late, Cancelled, Second, WrongAmount, UnknownOrder }
}

impl PaymentFlag {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Late => "Came after the order expired",
            Self::Cancelled => "The order was cancelled",
            Self::Second => "The order was already paid",
            Self::WrongAmount => "Not the order's total",
            Self::UnknownOrder => "Names no order of ours",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, Queryable, Selectable)]
#[diesel(table_name = payments)]
pub struct Payment {
    pub id: PaymentId,
    pub provider: String,
    /// The provider's id for the payment.
    pub reference: String,
    /// This is `None` if the payment named no order of this shop.
    pub order_id: Option<OrderId>,
    /// The order id that the provider reported, which may be any text.
    pub claimed_order: String,
    /// A decimal in `currency`, which need not be the order's.
    pub amount: DecimalText,
    pub currency: String,
    pub status: PaymentStatus,
    /// This is `None` if the payment paid its order.
    pub flag: Option<PaymentFlag>,
    pub received_at: DateTime<Utc>,
    /// When an admin last marked the payment as refunded.
    pub marked_refunded_at: Option<DateTime<Utc>>,
    /// How much that mark says was refunded in all: whatever no dispute had taken by then.
    pub marked_amount: Option<DecimalText>,
    /// When a verdict was first overturned that had taken money by the time of that mark.
    pub mark_overturned_at: Option<DateTime<Utc>>,
}

impl Payment {
    pub async fn find(conn: &mut Conn, id: PaymentId) -> Result<Option<Self>> {
        Ok(payments::table.find(id).select(Self::as_select()).get_result(conn).await.optional()?)
    }

    /// The payments that have one of these references, with any provider.
    pub async fn by_references(mut conn: &Conn, references: Vec<String>) -> Result<Vec<Self>> {
        let rows = payments::table.filter(payments::reference.eq_any(references));
        Ok(rows.select(Self::as_select()).load(&mut conn).await?)
    }

    /// Inserts the payments when `tx` commits, and deletes the issues that were waiting for them.
    /// The caller must have checked that they are new, and must hold a lock that stops a duplicate
    /// from being inserted concurrently.
    pub fn insert_all(tx: &mut Tx, new: &[Self]) {
        if new.is_empty() {
            return;
        }
        let insert = statement(
            "WITH new AS (
                 INSERT INTO payments (id, provider, reference, order_id, claimed_order, amount,
                                       currency, status, flag, received_at)
                 SELECT * FROM unnest($ids::uuid[], $providers::text[], $references::text[],
                                      $order_ids::uuid[], $claimed_orders::text[], $amounts::text[],
                                      $currencies::text[], $statuses::text[], $flags::text[],
                                      $received_at::timestamptz[])
                 RETURNING provider, reference
             )
             DELETE FROM payment_issues AS issue USING new
             WHERE issue.payment_reference = new.reference AND issue.provider = new.provider
               AND issue.kind IN ('UNMATCHED_PAYMENT', 'UNMATCHED_REFUND', 'UNMATCHED_DISPUTE')",
        )
        .bind_each("ids", new.iter().map(|payment| payment.id))
        .bind_each("providers", new.iter().map(|payment| payment.provider.clone()))
        .bind_each("references", new.iter().map(|payment| payment.reference.clone()))
        .bind_each("order_ids", new.iter().map(|payment| payment.order_id))
        .bind_each("claimed_orders", new.iter().map(|payment| payment.claimed_order.clone()))
        .bind_each("amounts", new.iter().map(|payment| payment.amount.to_string()))
        .bind_each("currencies", new.iter().map(|payment| payment.currency.clone()))
        .bind_each("statuses", new.iter().map(|payment| <&str>::from(payment.status)))
        .bind_each("flags", new.iter().map(|payment| payment.flag.map(<&str>::from)))
        .bind_each("received_at", new.iter().map(|payment| payment.received_at));
        tx.defer(insert);
    }

    pub async fn save_status(&self, conn: &mut Conn) -> Result<()> {
        let status = (
            payments::status.eq(self.status),
            payments::marked_refunded_at.eq(self.marked_refunded_at),
            payments::marked_amount.eq(self.marked_amount),
            payments::mark_overturned_at.eq(self.mark_overturned_at),
        );
        diesel::update(payments::table.find(self.id)).set(status).execute(conn).await?;
        Ok(())
    }
}
