//! Finds tickets by their keys alone, for staff, who need not know whose a ticket is.

use diesel::sql_types::{BigInt, Integer, Nullable, Text, Uuid};

use super::CustomerRow;
use crate::{
    common::{
        error::Result,
        ids::{OrderId, SaleId},
    },
    domain::seckill::ticket::{RejectionCode, TicketId, TicketKey},
    infra::db::{Conn, prelude::*, statement, text_enum},
};

text_enum! {
    /// Which table a ticket is found in. An entrant who has won is still an `Entry`, and a waiter
    /// who has been served is a `Win`.
    pub enum Record { Entry, Disqualification, Win, Waiter }
}

impl Record {
    pub fn is_entry(self) -> bool {
        matches!(self, Self::Entry | Self::Disqualification)
    }
}

#[derive(QueryableByName)]
pub struct TicketRow {
    #[diesel(sql_type = Text)]
    pub record: Record,
    #[diesel(sql_type = Uuid)]
    pub sale_id: SaleId,
    #[diesel(sql_type = Uuid)]
    pub claim_id: OrderId,
    #[diesel(sql_type = Integer)]
    pub item: i32,
    #[diesel(sql_type = Integer)]
    quantity: i32,
    #[diesel(embed)]
    pub customer: CustomerRow,
    #[diesel(sql_type = Nullable<BigInt>)]
    pub order_number: Option<i64>,
    /// This is set only for a `Waiter`.
    #[diesel(sql_type = Nullable<Text>)]
    pub rejection: Option<RejectionCode>,
    /// This is set only for a `Disqualification`.
    #[diesel(sql_type = Nullable<Text>)]
    pub reason: Option<String>,
}

impl TicketRow {
    pub fn ticket_id(&self) -> TicketId {
        TicketId {
            sale_id: self.sale_id,
            customer_id: self.customer.customer_id,
            claim_id: self.claim_id,
            item: self.item,
            units_asked: self.quantity,
            is_entry: self.record.is_entry(),
        }
    }
}

/// Returns the tickets that exist, in the order of `keys`.
///
/// A waiter with no rejection has lost their place all the same if they have joined again or won
/// since, as `waitlist::waiting` says.
pub async fn find(conn: &mut Conn, keys: &[TicketKey]) -> Result<Vec<TicketRow>> {
    let query = statement(
        "SELECT sale AS sale_id, claim AS claim_id, ticket.*, email, issuer, subject,
                (SELECT number FROM orders WHERE id = claim) AS order_number
         FROM unnest($sale_ids::uuid[], $claim_ids::uuid[]) WITH ORDINALITY AS asked (sale, claim, turn), LATERAL (
             SELECT 'ENTRY' AS record, customer_id, item, quantity, NULL::text AS rejection, NULL::text AS reason
             FROM seckill_entries WHERE (seckill_id, claim_id) = (sale, claim)
             UNION ALL
             SELECT 'DISQUALIFICATION', customer_id, item, quantity, NULL, reason
             FROM seckill_disqualifications WHERE (seckill_id, claim_id) = (sale, claim)
             UNION ALL
             SELECT 'WIN', customer_id, item, quantity, NULL, NULL
             FROM seckill_wins WHERE (seckill_id, order_id) = (sale, claim) AND NOT by_entry
             UNION ALL
             SELECT 'WAITER', customer_id, item, 1, coalesce(
                        (SELECT code FROM seckill_rejections WHERE (seckill_id, claim_id) = (sale, claim)),
                        (SELECT 'INTERRUPTED' FROM seckill_wins
                         WHERE (seckill_id, customer_id) = (sale, waiter.customer_id)),
                        (SELECT max('INTERRUPTED') FILTER (WHERE seckill_id = sale AND position > waiter.position)
                         FROM seckill_waiters WHERE customer_id = waiter.customer_id)
                    ), NULL
             FROM seckill_waiters AS waiter WHERE (seckill_id, claim_id) = (sale, claim)
               AND NOT EXISTS (SELECT FROM seckill_wins WHERE order_id = claim)
             LIMIT 1
         ) AS ticket, LATERAL (SELECT * FROM customers WHERE id = customer_id LIMIT 1) AS customer
         ORDER BY turn",
    )
    .bind_each("sale_ids", keys.iter().map(|key| key.sale_id))
    .bind_each("claim_ids", keys.iter().map(|key| key.claim_id));
    Ok(query.load(conn).await?)
}
