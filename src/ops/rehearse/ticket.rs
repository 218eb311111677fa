//! A ticket that one of the rehearsal's shoppers holds.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Rehearsal, api::CallError};

const READ_TICKET: &str =
    "query($id: ID!) { seckillTicket(id: $id) { status order { id expiresAt total { amount } } } }";

pub struct Ticket {
    /// The number of the shopper who holds the ticket.
    pub shopper: usize,
    pub id: Value,
    /// Only a ticket for a draw has an entry.
    pub entry_id: Option<Uuid>,
}

impl Ticket {
    /// Asks the shop for the ticket's present status and its order.
    pub(super) async fn read(&self, rehearsal: &Rehearsal) -> Result<Value, CallError> {
        let variables = json!({ "id": self.id });
        let holder = &rehearsal.shoppers[self.shopper];
        rehearsal.api.call("seckillTicket", holder, READ_TICKET, variables).await
    }
}
