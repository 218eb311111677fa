//! Who has an entry in a draw, so that no customer and no person gets a second ticket.

use std::collections::{HashMap, HashSet};

use diesel::sql_types::{self, Integer, Nullable, Text};
use uuid::Uuid;

use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::seckill::{Ticket, TicketStatus, claim::Claim},
    infra::db::{Conn, prelude::*, statement},
};

/// Which of some customers and people have an entry that has not been rejected.
#[derive(Default)]
pub struct ExistingEntries {
    pub(super) tickets: HashMap<CustomerId, Ticket>,
    people: HashSet<String>,
}

impl ExistingEntries {
    pub async fn among(conn: &mut Conn, sale_id: SaleId, claims: Vec<&Claim>) -> Result<Self> {
        // Each key is looked up by itself. The table grows faster than its statistics, and a plan
        // that trusted them would scan all of the sale's entries.
        let rows: Vec<(CustomerId, OrderId, i32, i32, Uuid, Option<String>)> = statement(
            "SELECT customer_id, claim_id, item, quantity, entry_id, person FROM (
                 SELECT entry.* FROM unnest(?::uuid[]) AS asked, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = ? AND customer_id = asked LIMIT 1) AS entry
                 UNION ALL
                 SELECT entry.* FROM unnest(?::text[]) AS asked, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = ? AND person = asked LIMIT 1) AS entry
             ) AS found WHERE rejection IS NULL",
        )
        .bind_next_each(claims.iter().map(|claim| claim.customer.id))
        .bind_next(sale_id)
        .bind_next_each(claims.iter().filter_map(|claim| claim.person.clone()))
        .bind_next(sale_id)
        .returns::<(sql_types::Uuid, sql_types::Uuid, Integer, Integer, sql_types::Uuid, Nullable<Text>)>()
        .load(conn)
        .await?;
        let mut existing = Self::default();
        for (customer, claim_id, item, asked, entry_id, person) in rows {
            let unread = Ticket::unread(sale_id, customer, claim_id, item, asked);
            existing.add(
                Ticket {
                    is_entry: true,
                    entry_id: Some(entry_id),
                    status: TicketStatus::Entered,
                    ..unread
                },
                person,
            );
        }
        Ok(existing)
    }

    /// Whether the claim's customer, or its person, has an entry.
    pub fn covers(&self, claim: &Claim) -> bool {
        self.tickets.contains_key(&claim.customer.id)
            || claim.person.as_ref().is_some_and(|person| self.people.contains(person))
    }

    pub(super) fn add(&mut self, ticket: Ticket, person: Option<String>) {
        self.tickets.insert(ticket.customer_id, ticket);
        self.people.extend(person);
    }
}
