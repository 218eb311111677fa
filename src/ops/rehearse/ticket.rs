//! A ticket that one of the rehearsal's shoppers holds.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Rehearsal,
    api::{CallError, Caller},
};

const READ_TICKET: &str =
    "query($id: ID!) { seckillTicket(id: $id) { status order { id total { amount } } } }";

pub struct Ticket {
    pub holder: Caller,
    pub id: Value,
    /// Only a ticket for a draw has an entry.
    pub entry_id: Option<Uuid>,
}

impl Ticket {
    /// Asks the shop for the ticket's present status and its order.
    pub(super) async fn read(&self, rehearsal: &Rehearsal) -> Result<Value, CallError> {
        let variables = json!({ "id": self.id });
        rehearsal.api.call("seckillTicket", &self.holder, READ_TICKET, variables).await
    }
}
