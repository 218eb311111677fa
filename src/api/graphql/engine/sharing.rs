//! Decides who may share the answer to an operation. A field is private unless it is listed here.
//! Test: `only_the_public_fields_are_shared_or_cacheable`.

use async_graphql::{
    parser::types::{Selection, SelectionSet},
    registry::Registry,
};

use crate::{api::graphql::Caller, infra::cache::Freshness};

/// How freely an answer may be shared, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Private,
    /// All shoppers get the same, but it must not be older than what they have read before. A
    /// verifier that has seen that a draw is made would take an empty list of entries for fraud.
    Exact,
    /// All shoppers get the same, but a customer's own buy or entry changes it.
    Live,
    /// All shoppers get the same, and it may lag for any of them.
    Catalog,
}

impl Sharing {
    /// How old an answer this caller may share, or `None` if they need their own. Admins always do,
    /// because they also see what is hidden.
    pub fn freshness_for(self, caller: &Caller) -> Option<Freshness> {
        match self {
            Self::Private => None,
            _ if caller.is_admin() => None,
            Self::Exact => Some(Freshness::Current),
            Self::Live if !caller.is_guest() => Some(Freshness::Current),
            Self::Live | Self::Catalog => Some(Freshness::Recent),
        }
    }

    /// The least of the fields in a flattened selection on the type `parent`.
    pub(super) fn of(parent: &str, selections: &SelectionSet, registry: &Registry) -> Self {
        let mut sharing = Self::Catalog;
        for selection in &selections.items {
            sharing = sharing.min(Self::of_one(parent, &selection.node, registry));
            if sharing == Self::Private {
                break;
            }
        }
        sharing
    }

    fn of_one(parent: &str, selection: &Selection, registry: &Registry) -> Self {
        // The schema has no unions or interfaces. So in a valid operation, the fragments that
        // flattening leaves hold only what `@skip` or `@include` has switched off.
        let Selection::Field(field) = selection else { return Self::Catalog };
        let name = field.node.name.node.as_str();
        let within = &field.node.selection_set.node;
        let sharing = Self::of_field(parent, name);
        if sharing == Self::Private || within.items.is_empty() {
            return sharing;
        }
        let in_schema = registry.types.get(parent).and_then(|parent| parent.field_by_name(name));
        match in_schema.and_then(|field| registry.concrete_type_by_name(&field.ty)) {
            Some(ty) => sharing.min(Self::of(ty.name(), within, registry)),
            None => Self::Private,
        }
    }

    fn of_field(parent: &str, field: &str) -> Self {
        match (parent, field) {
            (_, "__typename")
            | ("Query", "product" | "products" | "seckills")
            | ("ProductConnection" | "SeckillConnection", "nodes" | "pageInfo")
            | ("PageInfo", "hasNextPage" | "endCursor")
            | ("Money", "amount" | "currencyCode")
            | ("Attribute", "key" | "value")
            | ("Product", "id" | "sku" | "name" | "imageUrl" | "url" | "group" | "options")
            | ("Product", "price" | "prices" | "priceIn" | "compareAtPrice")
            | ("Product", "available" | "tracksStock" | "saleOnly")
            | ("Product", "visibleFrom" | "maxPerCustomer" | "limitFrom")
            | ("Seckill", "id" | "name" | "items" | "product" | "price")
            | ("Seckill", "visibleFrom" | "earlyAccessAt" | "startsAt" | "endsAt")
            | ("Seckill", "passRequired" | "perCustomerLimit" | "paymentWindowSeconds")
            | ("SeckillItem", "sku" | "product" | "price" | "prices") => Self::Catalog,

            ("Query", "seckill")
            | ("Seckill", "stock" | "draw")
            | ("SeckillStock", "id" | "state" | "items")
            | ("SeckillItemStock", "sku")
            | ("SeckillStock" | "SeckillItemStock", "total" | "available" | "held" | "sold")
            | ("SeckillStock" | "SeckillItemStock", "waitlistLength")
            | ("SeckillDraw", "entriesOpenAt" | "entriesCloseAt" | "sealSeconds" | "items")
            | ("SeckillDraw", "entryCount" | "disqualifiedCount")
            | ("SeckillDraw", "commitment" | "seed" | "beacon" | "listHash")
            | ("SeckillDraw", "sealedAt" | "sealedLate" | "drawnAt")
            | ("SeckillDraw", "ordersStopped" | "ordersReleasedAt")
            | ("SeckillBeacon", "chainHash" | "round" | "dueAt" | "signature" | "randomness")
            | ("SeckillDrawItem", "sku" | "quantity")
            | ("SeckillDrawEntryConnection", "nodes" | "pageInfo")
            | ("SeckillDrawEntry", "entryId" | "sku" | "quantity" | "won") => Self::Live,

            ("SeckillDraw", "entries") => Self::Exact,

            _ => Self::Private,
        }
    }
}
