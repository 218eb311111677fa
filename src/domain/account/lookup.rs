//! Finds customers for staff, by id, email or JWT subject, and says what kind of customer each is.

use chrono::{DateTime, Utc};
use diesel::{
    pg::Pg,
    sql_types::{Nullable, Text},
};

use super::{Accounts, Customer, Person, email::Spellings};
use crate::{
    common::{error::Result, ids::CustomerId},
    infra::db::{Conn, Db, prelude::*, schema::customers},
};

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
    pub guests_only: bool,
}

impl<'a> Search<'a> {
    /// One email can match many rows, because a guest gets a new one with each order.
    pub const USUAL_LIMIT: i32 = 100;

    /// Searches for the text of a search box, which may be an id, an email or a subject.
    pub fn any(text: &'a str) -> Self {
        Self { id: text.parse().ok(), email: Some(text), subject: Some(text), guests_only: false }
    }

    /// Returns accounts before guests, and within each group the newest first.
    pub async fn run(&self, db: &Db, limit: i32) -> Result<Vec<Profile>> {
        let found =
            self.rows().order((is_guest(), customers::created_at.desc())).limit(limit.into());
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
        let rows = customers::table.filter(matches).into_boxed();
        if self.guests_only { rows.filter(is_guest()) } else { rows }
    }
}

impl Accounts {
    /// The search for the customers whom `text` names. Staff who may see no personal data can search
    /// only by stand-in.
    pub fn customer_search<'a>(&self, text: &'a str, sees_personal_data: bool) -> Search<'a> {
        if sees_personal_data {
            return Search::any(text);
        }
        let id = text.parse().ok().map(|stand_in| self.stand_ins.customer_behind(stand_in));
        Search { id, ..Search::default() }
    }
}

/// The SQL condition that a row has this email, in the form that the index on emails serves.
#[diesel::dsl::auto_type]
fn has_email(email: Option<String>) -> _ {
    let stored: lower<customers::email> = lower(customers::email);
    let wanted: lower<Option<String>> = lower(email);
    stored.eq(wanted)
}

/// The SQL condition that nobody can sign in to a row. That is also true of an erased customer's
/// placeholder, but a placeholder has no email or subject by which a search could find it.
#[diesel::dsl::auto_type]
fn is_guest() -> _ {
    customers::password_hash.is_null().and(customers::subject.is_null())
}

/// The other customers who have one customer's email. They may or may not be the same person.
#[derive(Default)]
pub struct Namesakes {
    pub accounts: Vec<Profile>,
    /// The newest first, and no more than one export or erasure can take.
    pub guests: Vec<Profile>,
    pub has_more_guests: bool,
}

impl Profile {
    pub async fn find(conn: &mut Conn, id: CustomerId) -> Result<Option<Self>> {
        let profile = customers::table.find(id).select(Self::as_select());
        Ok(profile.get_result(conn).await.optional()?)
    }

    pub async fn namesakes(&self, db: &Db) -> Result<Namesakes> {
        let search = Search { email: self.customer.email.as_deref(), ..Search::default() };
        // Accounts come first, so the limit leaves room for them.
        let found = search.run(db, Search::USUAL_LIMIT + Person::MAX_GUESTS as i32).await?;
        let others = found.into_iter().filter(|other| other.customer.id != self.customer.id);
        let (mut guests, accounts): (Vec<_>, _) =
            others.partition(|other| other.kind() == CustomerKind::Guest);
        let has_more_guests = guests.len() > Person::MAX_GUESTS;
        guests.truncate(Person::MAX_GUESTS);
        Ok(Namesakes { accounts, guests, has_more_guests })
    }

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
