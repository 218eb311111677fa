//! Finds orders by whatever a customer can tell support.
//!
//! `exact` looks up numbers, references and whole emails in the indexes of their own tables. Names,
//! postcodes, phone numbers and parts of emails need an index of their own: `terms` says what goes
//! into it and what a search asks of it, with the help of `words` and `phone`, and `index` keeps it
//! up to date. `matches` reads it, and gives the result as a condition for lists and exports.

mod exact;
mod index;
mod matches;
mod phone;
mod terms;
mod words;

pub use self::{
    index::{forget, keep_up},
    matches::Matches,
};
use super::Orders;
use crate::{
    common::{
        error::{Error, Result},
        ids::OrderId,
    },
    domain::{account::Accounts, payment::reference},
};

/// The longest thing to search for is a reference.
const MAX_CHARS: usize = reference::MAX_CHARS;

/// What a member of staff has typed.
pub struct OrderSearch<'a> {
    text: &'a str,
    /// Without this, only numbers, ids and references are searched.
    sees_personal_data: bool,
}

impl<'a> OrderSearch<'a> {
    /// Returns `None` if the text is blank.
    pub fn new(text: &'a str, sees_personal_data: bool) -> Result<Option<Self>> {
        let text = text.trim();
        if text.chars().count() > MAX_CHARS {
            let message = format!("A search takes at most {MAX_CHARS} characters.");
            return Err(Error::BadRequest(message));
        }
        if text.contains('\0') {
            return Err(Error::BadRequest("A search must not contain a NUL character.".into()));
        }
        Ok((!text.is_empty()).then_some(Self { text, sees_personal_data }))
    }
}

impl Orders {
    pub async fn search(&self, accounts: &Accounts, search: &OrderSearch<'_>) -> Result<Matches> {
        let named = self.exact_matches(accounts, search).await?;
        let Some(query) = terms::query(search.text).filter(|_| search.sees_personal_data) else {
            return Ok(Matches::only(named));
        };
        let is_complete = index::catch_up(&self.infra.db).await?;
        let mut conn = self.infra.db.conn().await?;
        Ok(Matches { is_complete, ..Matches::find(&mut conn, named, query).await? })
    }

    /// The orders that the text names in full: by a number, an id, a reference or a tracking number,
    /// or by their customer's id, email or subject.
    pub async fn exact_matches(
        &self,
        accounts: &Accounts,
        search: &OrderSearch<'_>,
    ) -> Result<Vec<OrderId>> {
        let OrderSearch { text, sees_personal_data } = *search;
        let db = &self.infra.db;
        let mut ids = self.named_by(text).await?;
        ids.extend(exact::of_parcels(db, text, sees_personal_data).await?);
        let customers = accounts.customer_search(text, sees_personal_data);
        ids.extend(exact::of_customers(db, &customers).await?);
        Ok(ids)
    }

    /// The orders that have `text` as their number, their id or a reference of their money.
    pub async fn named_by(&self, text: &str) -> Result<Vec<OrderId>> {
        exact::named_by(&mut *self.infra.db.conn().await?, text).await
    }
}
