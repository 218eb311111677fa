//! A payment as Postgres records it.

use std::{collections::HashSet, fmt};

use chrono::{DateTime, Utc};

use crate::{
    common::{
        error::Result,
        ids::{OrderId, PaymentId},
    },
    infra::db::{Conn, DecimalText, Tx, prelude::*, schema::payments, statement, text_enum},
};

text_enum! {
    pub enum PaymentStatus { Unpaid, Paid, RefundDue, Refunded }
}

text_enum! {
    /// Why a payment paid nothing.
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

#[derive(Debug, Clone, Queryable, Selectable, Insertable)]
#[diesel(table_name = payments, treat_none_as_default_value = false)]
pub struct Payment {
    pub id: PaymentId,
    pub provider: String,
    pub reference: String,
    pub order_id: Option<OrderId>,
    /// What the provider gave as the order's id.
    pub claimed_order: String,
    /// A decimal in `currency`, which need not be the shop's.
    pub amount: DecimalText,
    pub currency: String,
    pub status: PaymentStatus,
    pub flag: Option<PaymentFlag>,
    pub received_at: DateTime<Utc>,
    /// When an admin last said that it had been given back.
    pub marked_refunded_at: Option<DateTime<Utc>>,
}

/// A payment as an order's timeline and the audit log show it.
impl fmt::Display for Payment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}, {}", self.amount, self.currency, self.reference)
    }
}

impl Payment {
    pub async fn find(conn: &mut Conn, id: PaymentId) -> Result<Option<Self>> {
        Ok(payments::table.find(id).select(Self::as_select()).get_result(conn).await.optional()?)
    }

    pub async fn by_reference(
        conn: &mut Conn,
        provider: &str,
        reference: &str,
    ) -> Result<Option<Self>> {
        let same = payments::provider.eq(provider).and(payments::reference.eq(reference));
        Ok(payments::table
            .filter(same)
            .select(Self::as_select())
            .get_result(conn)
            .await
            .optional()?)
    }

    /// Stores the payment, unless its provider has sent this reference before. Then it returns
    /// that first record.
    pub async fn insert_once(&self, conn: &mut Conn) -> Result<Option<Self>> {
        let insert = diesel::insert_into(payments::table).values(self);
        let insert = insert.on_conflict((payments::provider, payments::reference)).do_nothing();
        if insert.execute(conn).await? > 0 {
            return Ok(None);
        }
        Self::by_reference(conn, &self.provider, &self.reference).await
    }

    /// Stores payments that have paid their orders, and whose references are locked and new.
    pub fn insert_paid(tx: &mut Tx, paid: &[&Self]) {
        let insert = statement(
            "INSERT INTO payments (status, id, provider, reference, order_id, claimed_order, amount,
                                   currency, received_at)
             SELECT 'PAID', * FROM unnest(?::uuid[], ?::text[], ?::text[], ?::uuid[], ?::text[],
                                          ?::text[], ?::text[], ?::timestamptz[])",
        )
        .bind_next_each(paid.iter().map(|payment| payment.id))
        .bind_next_each(paid.iter().map(|payment| payment.provider.clone()))
        .bind_next_each(paid.iter().map(|payment| payment.reference.clone()))
        .bind_next_each(paid.iter().map(|payment| payment.order_id))
        .bind_next_each(paid.iter().map(|payment| payment.claimed_order.clone()))
        .bind_next_each(paid.iter().map(|payment| payment.amount.to_string()))
        .bind_next_each(paid.iter().map(|payment| payment.currency.clone()))
        .bind_next_each(paid.iter().map(|payment| payment.received_at));
        tx.defer(insert);
    }

    pub async fn save_status(&self, conn: &mut Conn) -> Result<()> {
        let status = (
            payments::status.eq(self.status),
            payments::marked_refunded_at.eq(self.marked_refunded_at),
        );
        diesel::update(payments::table.find(self.id)).set(status).execute(conn).await?;
        Ok(())
    }
}

/// Makes all events about one payment take turns, also before the payment has a row to lock.
/// Take it before the lock on the payment's order.
pub async fn lock_reference(tx: &mut Tx, provider: &str, reference: &str) -> Result<()> {
    tx.lock_name(reference_lock(provider, reference)).await
}

/// The name of that lock.
pub fn reference_lock(provider: &str, reference: &str) -> String {
    format!("payment {provider} {reference}")
}

/// Those of these references that a payment, a refund or a dispute has named, with any provider.
pub async fn known_references(mut conn: &Conn, references: Vec<String>) -> Result<HashSet<String>> {
    let known = statement(
        "SELECT asked FROM unnest(?::text[]) AS asked, LATERAL (
             SELECT FROM payments WHERE reference = asked
             UNION ALL SELECT FROM refunds WHERE payment_reference = asked AND payment_id IS NULL
             UNION ALL SELECT FROM disputes WHERE payment_reference = asked AND payment_id IS NULL
             LIMIT 1
         ) AS known",
    )
    .bind_next(references)
    .returns::<diesel::sql_types::Text>()
    .load::<String>(&mut conn);
    Ok(HashSet::from_iter(known.await?))
}
