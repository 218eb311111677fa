//! What an entry records beside its action and its subject.
//!
//! A detail is stored as JSON, and is turned into text only for display. These types are therefore
//! a stored format. Adding a variant is safe, but changing one needs a migration of existing rows.

use std::net::IpAddr;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::common::{
    attribute::Attribute,
    ids::Sku,
    money::{Amount, Currency},
};

/// A value that can be an entry's detail. Orders and sales have detail types of their own.
pub trait Loggable: Serialize + Send + Sync {}

/// The detail of an entry whose action and subject say everything. It is stored as JSON's `null`.
#[derive(Serialize)]
pub struct NoDetail;

impl Loggable for NoDetail {}

impl<D: Loggable> Loggable for Option<D> {}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Detail {
    /// A sentence, which is how an export describes its filter, and how earlier releases stored
    /// every detail.
    Text {
        text: String,
    },
    SignIn {
        from: IpAddr,
    },
    SignInRefused {
        from: IpAddr,
        reason: SignInRefusal,
    },
    ScopesGranted {
        scopes: Vec<String>,
    },
    ScopesChanged {
        old: Vec<String>,
        new: Vec<String>,
    },
    CustomerErased {
        orders_kept: usize,
    },
    ProductSaved {
        change: ProductDiff,
    },
    ProductImported {
        change: ProductDiff,
    },
    ProductDeleted {
        name: String,
    },
    StockAdjusted {
        delta: i32,
        on_hand: i32,
    },
    StockCounted {
        change: ProductDiff,
        quantity: i32,
        as_of: DateTime<Utc>,
    },
    CatalogImported(ImportCounts),
    EntriesDisqualified {
        count: usize,
        /// This is removed when one of the entrants is erased.
        reason: Option<String>,
    },
    CacheWarmed {
        products: usize,
    },
    MessageRetried {
        queue: String,
    },
    MessageDiscarded {
        queue: String,
    },
    Event {
        event_type: String,
        order_number: Option<String>,
    },
    AllEvents {
        count: usize,
    },
    Rehearsal {
        shoppers: u32,
        units: u32,
    },
}

impl Loggable for Detail {}

/// Why somebody who came back from the identity provider was not signed in.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SignInRefusal {
    /// The code could not be redeemed, or the ID token failed a check.
    InvalidAnswer,
    NoEmail,
    UnverifiedEmail,
    NotStaff,
    /// The login with this email is linked to another account at the provider.
    LinkedToAnother,
}

/// How many of a file's products an import creates, changes and leaves as they are.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ImportCounts {
    pub created: usize,
    pub changed: usize,
    pub unchanged: usize,
}

/// What an edit, an import or a count does to one product.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProductDiff {
    Created {
        sku: Sku,
        name: String,
        price: Amount,
        stock: i32,
        active: bool,
        sale_only: bool,
        /// The optional fields that the product was given.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        details: Vec<FieldDiff>,
    },
    Changed {
        sku: Sku,
        fields: Vec<FieldDiff>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FieldDiff {
    Name(Diff<String>),
    Price(Diff<Amount>),
    Stock(Diff<i32>),
    Shortfall(Diff<i32>),
    Active(Diff<bool>),
    SaleOnly(Diff<bool>),
    PriceIn { currency: Currency, diff: Diff<Option<Amount>> },
    CompareAtPrice(Diff<Option<Amount>>),
    ImageUrl(Diff<Option<String>>),
    Url(Diff<Option<String>>),
    Group(Diff<Option<String>>),
    Options(Diff<Vec<Attribute>>),
    VisibleFrom(Diff<Option<DateTime<Utc>>>),
    TracksStock(Diff<bool>),
    MaxPerCustomer(Diff<Option<i32>>),
    LimitFrom(Diff<Option<DateTime<Utc>>>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Diff<T> {
    pub old: T,
    pub new: T,
}

impl<T: PartialEq + Clone> Diff<T> {
    /// Returns `None` if the two are equal.
    pub fn between(old: &T, new: &T) -> Option<Self> {
        (old != new).then(|| Self { old: old.clone(), new: new.clone() })
    }
}
