//! Exports all that is stored about a person, as JSON. `docs/personal-data.md` describes the
//! format.

use serde_json::{Value, json};

use super::Privacy;
use crate::{
    common::{clock, error::Result, ids::CustomerId},
    domain::{
        account::Person,
        audit_log::{Action, Actor, NewAuditEntry, NoDetail},
        cart::{Line, customer},
        merge::Merge,
    },
};

impl Privacy {
    /// Returns the JSON text, or `None` for an unknown customer. The export is recorded in the
    /// audit log before anything is returned.
    pub async fn export(
        &self,
        actor: &Actor,
        id: CustomerId,
        with_guests: &[CustomerId],
    ) -> Result<Option<String>> {
        let mut tx = self.infra.db.begin().await?;
        // `erase` also locks the cart first, so it cannot run between the reads below.
        let cart = customer::lock_one(&mut tx, id).await?;
        let Some(person) = Person::find(&mut tx, id, with_guests).await? else { return Ok(None) };
        let ids = person.ids();
        let merges = self.merges.all_of(&mut tx, id).await?;
        let sessions = person.export_sessions(&mut tx).await?;
        let orders = self.orders.export_of(&mut tx, &ids).await?;
        let events = self.orders.export_events(&mut tx, &ids).await?;
        let guest_checkouts = self.orders.export_guest_checkouts(&mut tx, &ids).await?;
        let tickets = self.seckills.export_of(&mut tx, id).await?;
        let entry = |id: &CustomerId| NewAuditEntry { subject: id.to_string(), detail: NoDetail };
        actor.log_each(&mut tx, Action::CustomerExported, ids.iter().map(entry).collect()).await?;
        tx.commit().await?;

        let export = json!({
            "exportedAt": clock::now(),
            "customers": person.export_profiles(),
            "sessions": sessions,
            "cart": self.lines_json(&cart.lines),
            "merges": Value::from_iter(merges.iter().map(|merge| self.merge_json(merge))),
            "orders": orders,
            "events": events,
            "guestCheckouts": guest_checkouts,
            "tickets": tickets,
        });
        Ok(Some(serde_json::to_string_pretty(&export)?))
    }

    fn merge_json(&self, merge: &Merge) -> Value {
        json!({
            "id": merge.id,
            "status": merge.status,
            "guestLines": self.lines_json(&merge.guest_lines),
            "accountLines": self.lines_json(&merge.account_lines),
            "createdAt": merge.created_at,
            "appliedAt": merge.applied_at,
        })
    }

    fn lines_json(&self, lines: &[Line]) -> Value {
        let json = |line: &Line| {
            json!({
                "sku": line.sku,
                "name": line.name,
                "quantity": line.quantity,
                "unitPrice": self.orders.currency.decimal(line.price).to_string(),
                "selected": line.selected,
            })
        };
        lines.iter().map(json).collect()
    }
}
