//! Removes a person and keeps the books: one transaction in Postgres, and then their copies in Redis.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Privacy;
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::{CustomerId, SaleId},
    },
    domain::{
        account::{Customer, Person},
        audit_log::{self, Action, Actor},
        cart::customer as cart,
    },
    infra::queue::{DeadLetter, Message, Queue},
};

/// What Redis may still hold. It is cleared just after the commit, and again through the queue in
/// case that failed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Erased {
    customer: CustomerId,
    sessions: Vec<String>,
    offers: Vec<String>,
    sales: Vec<SaleId>,
}

impl Message for Erased {
    const QUEUE: Queue = Queue::Erasures;
}

impl Privacy {
    /// Returns the placeholder that has the person's orders now.
    pub async fn erase(&self, actor: &Actor, id: CustomerId) -> Result<CustomerId> {
        // Redis is asked first, so that no connection to Postgres waits for it.
        self.seckills.check_no_live_ticket(id).await?;
        let mut tx = self.infra.db.begin().await?;
        let person = Person::find(&mut tx, id).await?.ok_or_else(not_found)?;
        if person.customer().is_erased() {
            return Ok(id);
        }

        // Whoever holds a cart or an order may need the customer's row next, so that comes last.
        let ids = person.ids();
        cart::lock_one(&mut tx, id).await?;
        self.orders.lock_all_of(&mut tx, &ids).await?;
        if !person.lock(&mut tx).await? {
            return Err(not_found().into());
        }

        let placeholder = Customer::create_placeholder(&mut tx).await?.id;
        let sales = self.seckills.anonymize(&mut tx, id, placeholder).await?;
        let numbers = self.orders.anonymize(&mut tx, &ids, placeholder).await?;
        audit_log::anonymize(&mut tx, &ids, &numbers, placeholder).await?;
        DeadLetter::discard_mentions(&mut tx, mentions(&person)).await?;
        let offers = self.merges.erase(&mut tx, id).await?;
        cart::delete(&mut tx, id).await?;
        let sessions = person.delete(&mut tx).await?;

        let erased = Erased { customer: id, sessions, offers, sales };
        self.infra.outbox.send(&mut tx, &erased)?;
        let detail = format!("Orders kept: {}.", numbers.len());
        actor.log(&mut tx, Action::CustomerErased, placeholder, detail).await?;
        tx.commit().await?;
        if let Err(error) = self.clear_redis(&erased).await {
            tracing::warn!(%error, "Redis still has copies of an erased customer");
        }
        Ok(placeholder)
    }

    pub(super) async fn clear_redis_again(self: Arc<Self>, messages: Vec<Erased>) -> Result<()> {
        for erased in &messages {
            self.clear_redis(erased).await?;
        }
        Ok(())
    }

    async fn clear_redis(&self, erased: &Erased) -> Result<()> {
        self.accounts.announce_end(&erased.sessions).await;
        self.carts.customers.forget(erased.customer).await?;
        for key in &erased.offers {
            self.merges.forget_offer(key).await?;
        }
        for sale in &erased.sales {
            self.seckills.forget_closed(*sale).await?;
        }
        Ok(())
    }
}

/// How a message would name the person.
fn mentions(person: &Person) -> Vec<String> {
    let email =
        person.customer().email.as_deref().map(|email| serde_json::Value::from(email).to_string());
    person.ids().iter().map(ToString::to_string).chain(email).collect()
}

fn not_found() -> UserError {
    UserErrorCode::NotFound.because("There is no customer with this id.").at("id")
}
