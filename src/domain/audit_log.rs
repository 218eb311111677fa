//! The audit log: every change that an admin makes, through the dashboard, the API or the command
//! line.
//!
//! The function that makes a change takes its [`Actor`], and writes the entry in the change's own
//! transaction. So there is one entry for each real change, and none for a repeat or a refusal.

mod detail;
mod form;
mod read;

use std::{fmt::Display, sync::Arc};

pub use self::{
    detail::{
        Detail, Diff, FieldDiff, ImportCounts, Loggable, NoDetail, ProductDiff, SignInRefusal,
    },
    form::SentForm,
    read::{AuditEntry, Filter, actors_matching, latest, page},
};
use crate::{
    common::{
        error::Result,
        ids::{CustomerId, SaleId},
    },
    infra::db::{
        Conn, Statement, Tx, idempotency::IdempotencyKey, prelude::*, schema::audit_log, statement,
        text_enum,
    },
};

const MAX_SUBJECT_CHARS: usize = 255;

text_enum! {
    /// The interface through which a change was made.
    #[derive(strum::VariantArray)]
    pub enum Via { Dashboard, ApiKey, CommandLine }
}

text_enum! {
    #[derive(strum::VariantArray)]
    pub enum Action {
        SignedIn, SignInFailed, SignedOut, AdminCreated, AdminRemoved, ScopesChanged, PasswordChanged,
        LoginLinked, LoginUnlinked, KeyCreated, KeyRevoked, CustomerExported, CustomerErased,
        ProductSaved, ProductDeleted, StockAdjusted, StockCounted, CatalogImported,
        DiscountCodeSaved, DiscountListUploaded, DiscountListSwitched,
        OrderExtended, OrderCancelled, OrderMarkedPaid, OrderAddressSet, OrderAdjusted,
        OrderEmailSet, OrderNoteAdded,
        PaymentBegun, PaymentAborted, StrayPaymentRecorded, PaymentRefunded, RefundRecorded,
        RefundRestocked, ParcelRecorded, PaymentIssueDismissed, OrdersExported,
        SaleCreated, SaleUpdated, SalePriceSet, SalePaused, SaleResumed, SaleEnded, SaleRestocked,
        EntriesDisqualified, TicketsExported, RehearsalStarted,
        CacheWarmed, CacheKeyEvicted, FilterRebuilt,
        MessageRetried, MessageDiscarded, WebhookRetried, WebhookDiscarded, WebhookRemoved,
        EventResent,
    }
}

impl Action {
    /// The actions whose subject is an order's number. Their detail may quote hand-typed text, such
    /// as a bank transfer's reference, and so counts as personal data.
    const ABOUT_ORDERS: [Self; 15] = [
        Self::OrderExtended,
        Self::OrderCancelled,
        Self::OrderMarkedPaid,
        Self::OrderAddressSet,
        Self::OrderAdjusted,
        Self::OrderEmailSet,
        Self::OrderNoteAdded,
        Self::PaymentBegun,
        Self::PaymentAborted,
        Self::StrayPaymentRecorded,
        Self::PaymentRefunded,
        Self::RefundRecorded,
        Self::RefundRestocked,
        Self::ParcelRecorded,
        Self::PaymentIssueDismissed,
    ];

    /// The actions whose subject is an event's id. Their detail names the event's order.
    const ABOUT_EVENTS: [Self; 3] =
        [Self::EventResent, Self::WebhookRetried, Self::WebhookDiscarded];

    /// The actions whose subject is a customer's id.
    pub const ABOUT_CUSTOMERS: [Self; 2] = [Self::CustomerExported, Self::CustomerErased];

    /// The actions whose subject is a discount code, or a list of them.
    pub const ABOUT_DISCOUNTS: [Self; 3] =
        [Self::DiscountCodeSaved, Self::DiscountListUploaded, Self::DiscountListSwitched];

    pub fn is_about_an_order(self) -> bool {
        Self::ABOUT_ORDERS.contains(&self)
    }

    /// Whether the action's detail can hold hand-typed text about a customer.
    pub fn may_quote_personal_data(self) -> bool {
        self.is_about_an_order() || self == Self::EntriesDisqualified
    }
}

/// Whoever makes a change.
#[derive(Clone)]
pub struct Actor {
    pub via: Via,
    /// An admin's email, an API key's name, or an operating system user's name, depending on `via`.
    pub name: String,
    form: Option<Arc<SentForm>>,
    call: Option<Arc<KeyedCall>>,
}

/// A call of the API that came with an idempotency key.
pub struct KeyedCall {
    pub idempotency_key: String,
    pub mutation: String,
    /// A retry must have the same arguments.
    pub arguments: serde_json::Value,
}

impl Actor {
    pub fn new(via: Via, name: String) -> Self {
        Self { via, name, form: None, call: None }
    }

    /// Attaches the dashboard form that the actor submitted. Writing an audit entry then fails if
    /// an earlier submission of that form has made a change.
    pub fn sending(self, form: Arc<SentForm>) -> Self {
        Self { form: Some(form), ..self }
    }

    /// Attaches the call that the actor is making, for [`Self::is_repeating`].
    pub fn making(self, call: KeyedCall) -> Self {
        Self { call: Some(Arc::new(call)), ..self }
    }

    /// Whether the actor is repeating a call that has taken effect, and so must change nothing. Ask
    /// once, before `tx` locks any row. The call counts as made if `tx` commits.
    pub async fn is_repeating(&self, tx: &mut Tx) -> Result<bool> {
        let Some(key) = self.idempotency_key()? else { return Ok(false) };
        key.check_for_repeat(tx).await
    }

    /// The key of the call that the actor is making, if that has one.
    pub fn idempotency_key(&self) -> Result<Option<IdempotencyKey>> {
        let Some(call) = &self.call else { return Ok(None) };
        let scope = [self.name.as_str(), &call.mutation];
        IdempotencyKey::new("idempotencyKey", &call.idempotency_key, scope, &call.arguments)
            .map(Some)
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
        detail: impl Loggable,
    ) -> Result<()> {
        self.log_each(conn, action, vec![NewAuditEntry { subject: subject.to_string(), detail }])
            .await
    }

    /// Writes the entries of one action on many subjects, in one statement.
    pub async fn log_each(
        &self,
        conn: &mut Conn,
        action: Action,
        entries: Vec<NewAuditEntry<impl Loggable>>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let insert = self.insertion(action, &entries)?.returns::<diesel::sql_types::BigInt>();
        let last_entry_id: i64 = insert.get_result(conn).await?;
        match &self.form {
            Some(form) => form.record(conn, last_entry_id).await,
            None => Ok(()),
        }
    }

    /// Like [`Self::log_each`], but the entries go with the deferred writes of `tx`. Those of a
    /// form are written at once, since the form's row needs their id.
    pub async fn log_each_with_commit(
        &self,
        tx: &mut Tx,
        action: Action,
        entries: Vec<NewAuditEntry<impl Loggable>>,
    ) -> Result<()> {
        if self.form.is_some() {
            return self.log_each(tx, action, entries).await;
        }
        tx.defer(self.insertion(action, &entries)?);
        Ok(())
    }

    /// The statement that writes the entries, and returns the id of the last.
    fn insertion(
        &self,
        action: Action,
        entries: &[NewAuditEntry<impl Loggable>],
    ) -> Result<Statement> {
        let details = entries.iter().map(|entry| serde_json::to_string(&entry.detail));
        Ok(statement(
            "WITH new AS (
                 INSERT INTO audit_log (via, actor, action, subject, detail)
                 SELECT $via, $actor, $action, subject, detail::jsonb
                 FROM unnest($subjects::text[], $details::text[]) AS entry (subject, detail)
                 RETURNING id
             )
             SELECT max(id) FROM new",
        )
        .bind("via", <&str>::from(self.via))
        .bind("actor", self.name.clone())
        .bind("action", <&str>::from(action))
        .bind_each("subjects", entries.iter().map(|entry| clip_subject(&entry.subject)))
        .bind("details", details.collect::<Result<Vec<_>, _>>()?))
    }
}

pub struct NewAuditEntry<D> {
    pub subject: String,
    pub detail: D,
}

/// Removes these customers' personal data from the log. Entries about their orders lose their
/// detail, and entries about the customers get `placeholder` as their subject.
pub async fn anonymize(
    conn: &mut Conn,
    customers: &[CustomerId],
    order_numbers: &[i64],
    placeholder: CustomerId,
) -> Result<()> {
    let about_their_orders = audit_log::table
        .filter(audit_log::subject.eq_any(order_numbers.iter().map(ToString::to_string)))
        .filter(audit_log::action.eq_any(Action::ABOUT_ORDERS));
    let no_detail = audit_log::detail.eq(serde_json::Value::Null);
    diesel::update(about_their_orders).set(no_detail).execute(conn).await?;

    let about_them = audit_log::table
        .filter(audit_log::subject.eq_any(customers.iter().map(ToString::to_string)));
    let about_the_placeholder = audit_log::subject.eq(placeholder.to_string());
    diesel::update(about_them).set(about_the_placeholder).execute(conn).await?;
    Ok(())
}

/// Removes a reason for disqualifying entries of this sale from the log, since it may describe a
/// customer who is being erased.
pub async fn forget_reason(conn: &mut Conn, sale: SaleId, reason: String) -> Result<()> {
    statement(
        "UPDATE audit_log SET detail = detail - 'reason'
         WHERE subject = $sale AND action = $action AND detail ->> 'reason' = $reason",
    )
    .bind("sale", sale.to_string())
    .bind("action", <&str>::from(Action::EntriesDisqualified))
    .bind("reason", reason)
    .execute(conn)
    .await?;
    Ok(())
}

/// Truncates a subject and drops its control characters, since it may be an arbitrary file name.
fn clip_subject(text: &str) -> String {
    let mut chars = text.chars().filter(|char| !char.is_control());
    let mut clipped: String = chars.by_ref().take(MAX_SUBJECT_CHARS).collect();
    clipped.extend(chars.next().map(|_| '…'));
    clipped
}
