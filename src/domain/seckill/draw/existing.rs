//! Who has an entry in a draw, or was disqualified from it, so that no customer and no person gets
//! a second ticket.

use std::{collections::HashMap, sync::Arc};

use diesel::sql_types::{Bool, Nullable, Text};
use uuid::Uuid;

use crate::{
    common::{
        error::Result,
        ids::{CustomerId, OrderId, SaleId},
        money::Currency,
    },
    domain::seckill::ticket::{Claim, EntryDetails, RejectionCode, Ticket, TicketId},
    infra::db::{Conn, Json, prelude::*, schema::seckill_entries, statement},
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
    details: Option<Json<EntryDetails>>,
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
        let details = self.details.as_ref().map(|details| Arc::new(details.0.clone()));
        Ticket { details, ..Ticket::entered(id, self.entry_id) }
    }
}

#[derive(QueryableByName)]
struct FoundEntry {
    #[diesel(embed)]
    entry: EntryRow,
    #[diesel(sql_type = Bool)]
    is_disqualified: bool,
    #[diesel(sql_type = Nullable<Text>)]
    currency: Option<Currency>,
}

#[derive(Clone)]
pub struct ExistingEntry {
    pub ticket: Ticket,
    pub currency: Option<Currency>,
}

/// The entries of a given set of customers, and of the people whom their passes name. An entry that
/// was rejected after the draw is left out, since its entrant may take part again.
#[derive(Default)]
pub struct ExistingEntries {
    entries: HashMap<CustomerId, ExistingEntry>,
    /// The account with which each person entered.
    people: HashMap<String, CustomerId>,
}

impl ExistingEntries {
    /// Finds the entries of these claims' customers and people.
    pub async fn among(conn: &mut Conn, sale_id: SaleId, claims: Vec<&Claim>) -> Result<Self> {
        // `LATERAL … LIMIT 1` forces one index lookup for each key. In a rush the planner's
        // statistics are out of date, and a plain join might scan all of the sale's entries.
        let rows: Vec<FoundEntry> = statement(
            "SELECT seckill_id, customer_id, claim_id, entry_id, item, quantity, person, details,
                    currency, false AS is_disqualified
             FROM (
                 SELECT entry.* FROM unnest($customer_ids::uuid[]) AS asked, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = $sale_id AND customer_id = asked LIMIT 1
                 ) AS entry
                 UNION ALL
                 SELECT entry.* FROM unnest($people::text[]) AS asked, LATERAL (
                     SELECT * FROM seckill_entries WHERE seckill_id = $sale_id AND person = asked LIMIT 1
                 ) AS entry
             ) AS found WHERE rejection IS NULL
             UNION ALL
             SELECT seckill_id, customer_id, claim_id, entry_id, item, quantity, person, NULL, NULL, true
             FROM seckill_disqualifications
             WHERE seckill_id = $sale_id AND (customer_id = ANY ((SELECT $customer_ids::uuid[])::uuid[])
                                              OR person = ANY ((SELECT $people::text[])::text[]))",
        )
        .bind("sale_id", sale_id)
        .bind_each("customer_ids", claims.iter().map(|claim| claim.customer.id))
        .bind_each("people", claims.iter().filter_map(|claim| claim.person.clone()))
        .load(conn)
        .await?;
        let mut existing = Self::default();
        for FoundEntry { entry, is_disqualified, currency } in rows {
            let mut ticket = entry.entered_ticket();
            if is_disqualified {
                ticket = ticket.into_rejected(RejectionCode::Disqualified);
            }
            existing.add(ticket, currency, entry.person);
        }
        Ok(existing)
    }

    /// Whether the claim's customer, or its person, has an entry, even a disqualified one.
    pub fn covers(&self, claim: &Claim) -> bool {
        self.tickets_behind(claim).next().is_some()
    }

    /// Whether the claim's customer, or its person, was disqualified.
    pub fn bars(&self, claim: &Claim) -> bool {
        self.tickets_behind(claim).any(Ticket::is_disqualified)
    }

    fn tickets_behind(&self, claim: &Claim) -> impl Iterator<Item = &Ticket> {
        let same_person = claim.person.as_ref().and_then(|person| self.people.get(person));
        [Some(claim.customer.id), same_person.copied()]
            .into_iter()
            .filter_map(|customer| Some(&self.of(customer?)?.ticket))
    }

    pub(super) fn of(&self, customer: CustomerId) -> Option<&ExistingEntry> {
        self.entries.get(&customer)
    }

    pub(super) fn add(
        &mut self,
        ticket: Ticket,
        currency: Option<Currency>,
        person: Option<String>,
    ) {
        self.people.extend(person.map(|person| (person, ticket.id.customer_id)));
        self.entries.insert(ticket.id.customer_id, ExistingEntry { ticket, currency });
    }
}

/// The tickets of those among these customers who were disqualified.
pub async fn disqualified_tickets(
    conn: &mut Conn,
    sale_id: SaleId,
    customers: Vec<CustomerId>,
) -> Result<Vec<Ticket>> {
    let rows: Vec<EntryRow> = statement(
        "SELECT seckill_id, customer_id, claim_id, entry_id, item, quantity, person, details
         FROM seckill_disqualifications WHERE seckill_id = $sale_id AND customer_id = ANY ($customer_ids)",
    )
    .bind("sale_id", sale_id)
    .bind("customer_ids", customers)
    .load(conn)
    .await?;
    let ticket = |row: &EntryRow| row.entered_ticket().into_rejected(RejectionCode::Disqualified);
    Ok(rows.iter().map(ticket).collect())
}
