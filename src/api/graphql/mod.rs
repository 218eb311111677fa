//! The GraphQL API. Resolvers translate, call the shop, and translate back.
//!
//! Doc comments on the types in here are the descriptions in `schema.graphql`. A nullable field
//! returns `Option<Result<T>>`, so that its error nulls the field and not its parent.

// The future of every mutation is as large as that of the largest, so a large call must be boxed.
#![warn(clippy::large_futures)]

mod account;
mod address;
mod answer_size;
mod cache_reads;
mod caller;
mod cart;
mod catalog;
mod context;
mod discount;
pub mod engine;
mod event;
mod following;
mod merge;
mod order;
mod payment;
mod payment_issue;
mod privacy;
mod scalars;
mod seckill;
mod shared;
mod stock;

use async_graphql::{MergedObject, MergedSubscription, Object, SDLExportOptions, Schema};

pub use self::caller::{Caller, CookieChanges, Credentials, SessionCookie};
use self::scalars::DateTime;
use crate::common::clock;

/// A paginated list returns 20 items by default, and 100 at most.
#[derive(MergedObject, Default)]
pub struct Query(
    ClockQuery,
    catalog::CatalogQuery,
    stock::StockQuery,
    discount::DiscountQuery,
    cart::CartQuery,
    account::AccountQuery,
    merge::MergeQuery,
    order::OrderQuery,
    order::OrderListQuery,
    payment::PaymentQuery,
    payment_issue::PaymentIssueQuery,
    seckill::SeckillQuery,
    seckill::EntrantsQuery,
    event::EventQuery,
    privacy::PrivacyQuery,
);

/// A refused mutation reports why in `userErrors`, and changes nothing. After an UNAVAILABLE error
/// the outcome is unknown, and a retry with the same idempotency key is safe.
#[derive(MergedObject, Default)]
pub struct Mutation(
    account::AccountMutation,
    cart::CartMutation,
    merge::MergeMutation,
    order::OrderMutation,
    order::PricingMutation,
    order::FulfillmentMutation,
    order::SupportMutation,
    payment::PaymentMutation,
    payment_issue::PaymentIssueMutation,
    seckill::SeckillMutation,
    seckill::SeckillAdminMutation,
    seckill::EntrantsMutation,
    catalog::CatalogMutation,
    stock::StockMutation,
    discount::DiscountMutation,
    event::EventMutation,
    privacy::PrivacyMutation,
);

/// Every subscription sends the present state first, then changes.
#[derive(MergedSubscription, Default)]
pub struct Subscription(
    cart::CartSubscription,
    order::OrderSubscription,
    seckill::SeckillSubscription,
);

#[derive(Default)]
struct ClockQuery;

#[Object]
impl ClockQuery {
    /// The server's current time. Use it to correct a client's clock before counting down to a
    /// sale.
    async fn server_time(&self) -> DateTime {
        clock::now().into()
    }
}

/// The text of `schema.graphql`.
pub fn sdl() -> String {
    let options =
        SDLExportOptions::new().prefer_single_line_descriptions().use_space_ident().indent_width(2);
    let schema = Schema::new(Query::default(), Mutation::default(), Subscription::default());
    schema.sdl_with_options(options)
}
