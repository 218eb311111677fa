//! Who has an entry in a draw, so that no customer and no person gets a second ticket.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
    },
    domain::seckill::ticket::{Claim, Ticket, TicketId},
    infra::db::{Conn, prelude::*, schema::seckill_entries, statement},
};

/// The columns of `seckill_entries` that identify an entry's ticket.
#[derive(QueryableByName)]
#[diesel(table_name = seckill_entries)]
pub struct EntryRow {
    seckill_id: SaleId,
    customer_id: CustomerId,
    claim_id: OrderId,
    entry_id: Uuid,
    item: i32,
    quantity: i32,
    person: Option<String>,
}

impl EntryRow {
    /// The entry's ticket as it was before the draw.
    pub fn entered_ticket(&self) -> Ticket {
        let id = TicketId {
            sale_id: self.seckill_id,
            customer_id: self.customer_id,
            claim_id: self.claim_id,
            item: self.item,
            units_asked: self.quantity,
            is_entry: true,
        };
        Ticket::entered(id, self.entry_id)
    }
}

/// The unrejected entries of a given set of customers, and of the people whom their passes name.
#[derive(Default)]
pub struct ExistingEntries {
    tickets: HashMap<CustomerId, Ticket>,
    people: HashSet<String>,
}

impl ExistingEntries {
    /// Finds the entries of these claims' customers and people.
    pub async fn among(conn: &mut Conn, sale_id: SaleId, claims: Vec<&Claim>) -> Result<Self> {
        // `LATERAL … LIMIT 1` forces one index lookup for each key. In a rush the planner's
        // statistics are out of date, and a plain join might scan all of the sale's entries.
        let rows: Vec<EntryRow> = statement(
            "SELECT seckill_id, customer_id, claim_id, entry_id, item, quantity, person FROM (
                 SELECT entry.* FROM unnest($customer_ids::uuid[]) AS asked, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = $sale_id AND customer_id = asked LIMIT 1
                 ) AS entry
                 UNION ALL
                 SELECT entry.* FROM unnest($people::text[]) AS asked, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = $sale_id AND person = asked LIMIT 1
                 ) AS entry
             ) AS found WHERE rejection IS NULL",
        )
        .bind("sale_id", sale_id)
        .bind_each("customer_ids", claims.iter().map(|claim| claim.customer.id))
        .bind_each("people", claims.iter().filter_map(|claim| claim.person.clone()))
        .load(conn)
        .await?;
        let mut existing = Self::default();
        for row in rows {
            existing.add(row.entered_ticket(), row.person);
        }
        Ok(existing)
    }

    /// Whether the claim's customer, or its person, has an entry.
    pub fn covers(&self, claim: &Claim) -> bool {
        self.tickets.contains_key(&claim.customer.id)
            || claim.person.as_ref().is_some_and(|person| self.people.contains(person))
    }

    pub(super) fn ticket_of(&self, customer: CustomerId) -> Option<&Ticket> {
        self.tickets.get(&customer)
    }

    pub(super) fn add(&mut self, ticket: Ticket, person: Option<String>) {
        self.tickets.insert(ticket.id.customer_id, ticket);
        self.people.extend(person);
    }
}
