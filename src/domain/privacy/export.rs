//! Exports all that is stored about a person, as JSON. `docs/personal-data.md` describes the
//! format.

use serde_json::{Value, json};

use super::{Privacy, json_file::JsonFile};
use crate::{
    common::{clock, error::Result, ids::CustomerId},
    domain::{
        account::Person,
        audit_log::{Action, Actor, NewAuditEntry, NoDetail},
        cart::{Choices, Line, customer},
        merge::Merge,
    },
};

/// Orders are read this many at a time, so that only their text adds up in memory.
const ORDERS_AT_ONCE: usize = 200;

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

        let mut file = JsonFile::new();
        file.field("exportedAt", &json!(clock::now()))?;
        file.field("customers", &person.export_profiles())?;
        file.field("sessions", &person.export_sessions(&mut tx).await?)?;
        file.field("cart", &self.lines_json(&cart.lines))?;
        file.field("cartChoices", &self.choices_json(&cart.choices))?;
        let mut merges = file.list("merges");
        for merge in self.merges.all_of(&mut tx, id).await? {
            merges.push(&self.merge_json(&merge))?;
        }
        merges.end();
        let order_ids = self.orders.ids_of(&mut tx, &ids).await?;
        let mut orders = file.list("orders");
        for batch in order_ids.chunks(ORDERS_AT_ONCE) {
            for order in self.orders.export_of(&mut tx, batch).await? {
                orders.push(&order)?;
            }
        }
        orders.end();
        let mut events = file.list("events");
        for batch in order_ids.chunks(ORDERS_AT_ONCE) {
            for event in self.orders.export_events(&mut tx, batch).await? {
                events.push(&event)?;
            }
        }
        for event in self.events.bodies_about_cart(&mut tx, id).await? {
            events.push(&event)?;
        }
        events.end();
        file.field("guestCheckouts", &self.orders.export_guest_checkouts(&mut tx, &ids).await?)?;
        file.field("tickets", &self.seckills.export_of(&mut tx, id).await?)?;

        let entry = |id: &CustomerId| NewAuditEntry { subject: id.to_string(), detail: NoDetail };
        actor.log_each(&mut tx, Action::CustomerExported, ids.iter().map(entry).collect()).await?;
        tx.commit().await?;
        Ok(Some(file.finish()))
    }

    fn merge_json(&self, merge: &Merge) -> Value {
        json!({
            "id": merge.id,
            "status": merge.status,
            "guestLines": self.lines_json(&merge.guest_lines),
            "accountLines": self.lines_json(&merge.account_lines),
            "guestChoices": self.choices_json(&merge.guest_choices),
            "accountChoices": self.choices_json(&merge.account_choices),
            "createdAt": merge.created_at,
            "appliedAt": merge.applied_at,
        })
    }

    fn choices_json(&self, choices: &Choices) -> Value {
        json!({
            "attributes": choices.attributes,
            "currencyCode": choices.currency.unwrap_or(self.orders.currency),
            "discountCode": choices.discount_code,
        })
    }

    fn lines_json(&self, lines: &[Line]) -> Value {
        let json = |line: &Line| {
            let currency = line.currency.unwrap_or(self.orders.currency);
            json!({
                "sku": line.sku,
                "attributes": line.attributes,
                "name": line.name,
                "quantity": line.quantity,
                "unitPrice": currency.decimal(line.price).to_string(),
                "currencyCode": currency,
                "selected": line.selected,
            })
        };
        lines.iter().map(json).collect()
    }
}
