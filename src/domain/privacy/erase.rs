//! Erases a person, and keeps what the shop's books need.
//!
//! One transaction moves their orders and tickets to a placeholder customer and deletes the rest.
//! Their copies in Redis are cleared afterwards.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Privacy, blockers};
use crate::{
    common::{
        error::{Result, UserError, UserErrorCode},
        ids::{CustomerId, SaleId},
    },
    domain::{
        account::{Customer, Person},
        audit_log::{self, Action, Actor, Detail},
        cart::customer as cart,
    },
    infra::queue::{DeadLetter, Message, Queue},
};

/// Lists what Redis may still hold about an erased customer. That data is deleted just after the
/// commit, and again by this message's consumer in case the first attempt failed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CustomerErased {
    customer: CustomerId,
    /// The hashes of the tokens of the customer's sessions.
    sessions: Vec<String>,
    /// The cache keys of the customer's merge offers.
    offers: Vec<String>,
    /// The sales in which the customer had a ticket.
    sales: Vec<SaleId>,
}

impl Message for CustomerErased {
    const QUEUE: Queue = Queue::Erasures;
}

impl Privacy {
    /// Erases the customer and the guests in `with_guests`. Returns the id of the placeholder that
    /// now has their orders.
    pub async fn erase(
        &self,
        actor: &Actor,
        id: CustomerId,
        with_guests: &[CustomerId],
    ) -> Result<CustomerId> {
        let sales_in_redis = self.seckills.running_in_redis_with(id).await?;
        let mut tx = self.infra.db.begin().await?;
        let Some(person) = Person::find(&mut tx, id, with_guests).await? else {
            // A JWT's customer has no row until their first ticket reaches Postgres.
            blockers::check_none(&self.find_blockers(&mut tx, &[id], sales_in_redis).await?)?;
            return Err(not_found().into());
        };
        if person.customer().is_erased() {
            let has_guests = person.ids().len() > 1;
            return if has_guests { Err(not_found().into()) } else { Ok(id) };
        }

        // A transaction that has locked a cart or an order may need the customer's row next. So
        // that row is locked last here too, or the two could deadlock.
        let ids = person.ids();
        cart::lock_one(&mut tx, id).await?;
        self.orders.lock_all_of(&mut tx, &ids).await?;
        if !person.lock(&mut tx).await? {
            return Err(not_found().into());
        }
        blockers::check_none(&self.find_blockers(&mut tx, &ids, sales_in_redis).await?)?;

        // Records and messages from before a claim still name the order's guest.
        let ids = self.orders.with_claimed_guests(&mut tx, &ids).await?;
        let placeholder = Customer::create_placeholder(&mut tx).await?.id;
        let sales = self.seckills.anonymize(&mut tx, id, placeholder).await?;
        let order_numbers = self.orders.anonymize(&mut tx, &ids, placeholder).await?;
        audit_log::anonymize(&mut tx, &ids, &order_numbers, placeholder).await?;
        // A message that holds an email holds its customer's id too. The email alone may be
        // somebody else's.
        DeadLetter::discard_mentions(&mut tx, ids.iter().map(ToString::to_string).collect())
            .await?;
        let offers = self.merges.erase(&mut tx, id).await?;
        self.events.erase_cart(&mut tx, id, placeholder).await?;
        cart::delete(&mut tx, id).await?;
        let sessions = person.delete(&mut tx).await?;

        let erased = CustomerErased { customer: id, sessions, offers, sales };
        self.infra.outbox.send(&mut tx, &erased)?;
        let detail = Detail::CustomerErased { orders_kept: order_numbers.len() };
        actor.log(&mut tx, Action::CustomerErased, placeholder, detail).await?;
        tx.commit().await?;
        if let Err(error) = self.clear_redis(&erased).await {
            tracing::warn!(%error, "Redis still has copies of an erased customer");
        }
        Ok(placeholder)
    }

    pub(super) async fn clear_redis_again(
        self: Arc<Self>,
        messages: Vec<CustomerErased>,
    ) -> Result<()> {
        for erased in &messages {
            self.clear_redis(erased).await?;
        }
        Ok(())
    }

    async fn clear_redis(&self, erased: &CustomerErased) -> Result<()> {
        self.accounts.announce_ended_sessions(&erased.sessions).await;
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

fn not_found() -> UserError {
    UserErrorCode::NotFound.because("There is no customer with this id.").at("id")
}
