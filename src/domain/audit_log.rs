//! Who did what and when: every change that an admin makes, by whichever way in.
//!
//! The function that makes a change takes its [`Actor`], and writes the entry in the change's own
//! transaction. So there is one entry for each real change, and none for a repeat or a refusal.

mod form;
mod read;

use std::{fmt::Display, sync::Arc};

pub use self::{
    form::SentForm,
    read::{Entry, Filter, latest, page},
};
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{Conn, prelude::*, statement, text_enum},
};

const MAX_SUBJECT_CHARS: usize = 255;
const MAX_DETAIL_CHARS: usize = 500;

text_enum! {
    #[derive(strum::VariantArray)]
    pub enum Via { Dashboard, ApiKey, CommandLine }
}

text_enum! {
    #[derive(strum::VariantArray)]
    pub enum Action {
        SignedIn, SignInFailed, SignedOut, AdminCreated, AdminRemoved, ScopesChanged, PasswordChanged,
        KeyCreated, KeyRevoked, CustomerExported, CustomerErased,
        ProductSaved, ProductDeleted, StockAdjusted, StockCounted, CatalogImported,
        OrderExtended, OrderCancelled, OrderMarkedPaid, OrderAddressSet, OrderAdjusted,
        PaymentBegun, PaymentAborted, StrayPaymentRecorded, PaymentRefunded, RefundRecorded,
        OrdersExported,
        SaleCreated, SaleUpdated, SalePriceSet, SalePaused, SaleResumed, SaleEnded, SaleRestocked,
        RehearsalStarted,
        CacheWarmed, CacheKeyEvicted, FilterRebuilt,
        MessageRetried, MessageDiscarded, WebhookRetried, WebhookDiscarded,
    }
}

impl Action {
    /// Their subject is an order's number. Their detail may quote what somebody typed, such as a
    /// bank transfer's reference, and so counts as personal data.
    const ABOUT_ORDERS: [Self; 10] = [
        Self::OrderExtended,
        Self::OrderCancelled,
        Self::OrderMarkedPaid,
        Self::OrderAddressSet,
        Self::OrderAdjusted,
        Self::PaymentBegun,
        Self::PaymentAborted,
        Self::StrayPaymentRecorded,
        Self::PaymentRefunded,
        Self::RefundRecorded,
    ];

    pub fn is_about_an_order(self) -> bool {
        Self::ABOUT_ORDERS.contains(&self)
    }
}

#[derive(Clone)]
pub struct Actor {
    pub via: Via,
    /// An admin's email, a key's name, or a user of the machine.
    pub name: String,
    form: Option<Arc<SentForm>>,
}

impl Actor {
    pub fn new(via: Via, name: String) -> Self {
        Self { via, name, form: None }
    }

    /// The same actor, whose change is refused if this form has made one before.
    pub fn sending(self, form: Arc<SentForm>) -> Self {
        Self { form: Some(form), ..self }
    }

    pub fn at_command_line() -> Self {
        let uid = nix::unistd::getuid();
        let user = nix::unistd::User::from_uid(uid).ok().flatten();
        Self::new(Via::CommandLine, user.map_or_else(|| uid.to_string(), |user| user.name))
    }

    pub async fn log(
        &self,
        conn: &mut Conn,
        action: Action,
        subject: impl Display,
        detail: impl Display,
    ) -> Result<()> {
        self.log_each(conn, action, vec![(subject.to_string(), detail.to_string())]).await
    }

    /// Writes one entry for each subject and its detail.
    pub async fn log_each(
        &self,
        conn: &mut Conn,
        action: Action,
        entries: Vec<(String, String)>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let last: i64 = statement(
            "WITH new AS (
                 INSERT INTO audit_log (via, actor, action, subject, detail)
                 SELECT ?, ?, ?, * FROM unnest(?::text[], ?::text[]) RETURNING id
             )
             SELECT max(id) FROM new",
        )
        .bind_next(<&str>::from(self.via))
        .bind_next(self.name.clone())
        .bind_next(<&str>::from(action))
        .bind_next_each(entries.iter().map(|(subject, _)| clip(subject, MAX_SUBJECT_CHARS)))
        .bind_next_each(entries.iter().map(|(_, detail)| clip(detail, MAX_DETAIL_CHARS)))
        .returns::<diesel::sql_types::BigInt>()
        .get_result(conn)
        .await?;
        match &self.form {
            Some(form) => form.record(conn, last).await,
            None => Ok(()),
        }
    }
}

/// Keeps who did what and when to these customers and their orders, and nothing of the person.
pub async fn anonymize(
    conn: &mut Conn,
    customers: &[CustomerId],
    order_numbers: &[i64],
    placeholder: CustomerId,
) -> Result<()> {
    statement("UPDATE audit_log SET detail = '' WHERE subject = ANY (?) AND action = ANY (?)")
        .bind_next_each(order_numbers.iter().map(ToString::to_string))
        .bind_next_each(Action::ABOUT_ORDERS.map(<&str>::from))
        .execute(conn)
        .await?;
    statement("UPDATE audit_log SET subject = ? WHERE subject = ANY (?)")
        .bind_next(placeholder.to_string())
        .bind_next_each(customers.iter().map(ToString::to_string))
        .execute(conn)
        .await?;
    Ok(())
}

fn clip(text: &str, max_chars: usize) -> String {
    let mut chars = text.chars().filter(|char| !char.is_control());
    let mut clipped: String = chars.by_ref().take(max_chars).collect();
    clipped.extend(chars.next().map(|_| '…'));
    clipped
}
