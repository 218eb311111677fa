//! What Postgres holds of sales: the sales and their items, their winners and their waitlists. The
//! queries of a draw's entries are in `draw`.

mod cache;
pub mod entry_details;
pub mod sales;
pub mod tickets;
pub mod waitlist;
pub mod wins;
pub mod zones;

use diesel::sql_types::{Integer, Nullable, Text, Uuid};

pub use self::cache::SaleSource;
use super::ticket::Claim;
use crate::{
    common::{
        ids::{CustomerId, OrderId},
        money::Currency,
    },
    domain::account::Customer,
    infra::db::prelude::*,
};

/// The claim of a waiter or an entrant, joined with its customer's row.
#[derive(QueryableByName)]
pub struct ClaimRow {
    #[diesel(sql_type = Uuid)]
    claim_id: OrderId,
    #[diesel(sql_type = Integer)]
    item: i32,
    #[diesel(sql_type = Integer)]
    quantity: i32,
    #[diesel(sql_type = Nullable<Text>)]
    person: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    currency: Option<Currency>,
    #[diesel(embed)]
    customer: CustomerRow,
}

impl From<ClaimRow> for Claim {
    fn from(row: ClaimRow) -> Self {
        let ClaimRow { claim_id, item, quantity, person, currency, customer } = row;
        let customer = customer.into();
        Self { id: claim_id, customer, quantity, key_hash: None, person, currency, item }
    }
}

/// A customer, as they are joined to a ticket's row.
#[derive(QueryableByName)]
pub struct CustomerRow {
    #[diesel(sql_type = Uuid)]
    pub customer_id: CustomerId,
    #[diesel(sql_type = Nullable<Text>)]
    email: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    issuer: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    subject: Option<String>,
}

impl From<CustomerRow> for Customer {
    fn from(CustomerRow { customer_id, email, issuer, subject }: CustomerRow) -> Self {
        Self { id: customer_id, email, issuer, subject }
    }
}
