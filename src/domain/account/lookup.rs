//! Finds customers for staff, by id, email or JWT subject, and says what kind of customer each is.

use chrono::{DateTime, Utc};
use diesel::{
    pg::Pg,
    sql_types::{Nullable, Text},
};

use super::{Customer, email::Spellings};
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{Db, prelude::*, schema::customers},
};

/// One email can match many rows, because a guest gets a new one with each order.
const MAX_MATCHES: i64 = 100;

diesel::define_sql_function!(fn lower(text: Nullable<Text>) -> Nullable<Text>);

/// A customer's row, without the hash of their password.
#[derive(Queryable, Selectable)]
#[diesel(table_name = customers)]
pub struct Profile {
    #[diesel(embed)]
    pub customer: Customer,
    #[diesel(select_expression = customers::password_hash.is_not_null())]
    has_password: bool,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CustomerKind {
    PasswordAccount,
    /// A customer who signs in with the shop's JWT.
    ShopAccount,
    Guest,
    /// The placeholder that keeps an erased customer's orders.
    Erased,
}

/// What to search for. A customer is found if any one of the fields matches exactly.
#[derive(Default)]
pub struct Search<'a> {
    pub id: Option<CustomerId>,
    pub email: Option<&'a str>,
    pub subject: Option<&'a str>,
}

impl<'a> Search<'a> {
    /// Searches for the text of a search box, which may be an id, an email or a subject.
    pub fn any(text: &'a str) -> Self {
        Self { id: text.parse().ok(), email: Some(text), subject: Some(text) }
    }

    /// Returns accounts before guests, and within each group the newest first.
    pub async fn run(&self, db: &Db) -> Result<Vec<Profile>> {
        let found =
            self.rows().order((is_guest(), customers::created_at.desc())).limit(MAX_MATCHES);
        Ok(found.select(Profile::as_select()).load(&mut db.conn().await?).await?)
    }

    /// Returns the id of every match.
    pub async fn ids(&self, db: &Db) -> Result<Vec<CustomerId>> {
        Ok(self.rows().select(customers::id).load(&mut db.conn().await?).await?)
    }

    fn rows(&self) -> customers::BoxedQuery<'static, Pg> {
        let Spellings { typed, normal } = Spellings::of(self.email.unwrap_or_default());
        // Postgres's text cannot hold NUL, so no subject has one.
        let subject = self.subject.filter(|subject| !subject.contains('\0')).map(String::from);

        let matches = has_email(Some(typed))
            .or(has_email(Some(normal.clone())))
            .or(customers::normal_email.eq(normal))
            .or(customers::subject.eq(subject))
            .or(customers::id.eq(self.id.unwrap_or_default()));
        customers::table.filter(matches).into_boxed()
    }
}

/// The SQL condition that a row has this email, in the form that the index on emails serves.
#[diesel::dsl::auto_type]
pub(super) fn has_email(email: Option<String>) -> _ {
    let stored: lower<customers::email> = lower(customers::email);
    let wanted: lower<Option<String>> = lower(email);
    stored.eq(wanted)
}

/// The SQL condition that nobody can sign in to a row. That is also true of an erased customer's
/// placeholder, but a placeholder has no email or subject by which a search could find it.
#[diesel::dsl::auto_type]
pub(super) fn is_guest() -> _ {
    customers::password_hash.is_null().and(customers::subject.is_null())
}

impl Profile {
    pub fn kind(&self) -> CustomerKind {
        if self.has_password {
            CustomerKind::PasswordAccount
        } else if self.customer.subject.is_some() {
            CustomerKind::ShopAccount
        } else if self.customer.email.is_some() {
            CustomerKind::Guest
        } else {
            CustomerKind::Erased
        }
    }
}

impl Customer {
    /// The customer's email, or else their JWT subject, or else their id.
    pub fn label(&self) -> String {
        self.email.clone().or_else(|| self.subject.clone()).unwrap_or_else(|| self.id.to_string())
    }

    pub async fn with_ids(db: &Db, ids: Vec<CustomerId>) -> Result<Vec<Self>> {
        let found = customers::table.filter(customers::id.eq_any(ids)).select(Self::as_select());
        Ok(found.load(&mut db.conn().await?).await?)
    }
}
