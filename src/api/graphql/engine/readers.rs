//! Decides who may share the answer to an operation. A field is private unless it is listed here.
//! Test: `only_the_public_fields_are_shared_or_cacheable`.

use async_graphql::{
    parser::types::{Selection, SelectionSet},
    registry::Registry,
};

use crate::api::graphql::Caller;

/// Who all get the same answer, from the fewest to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readers {
    OnlyItsCaller,
    /// A customer's own buy or entry changes the answer, and they must see that at once.
    Guests,
    /// This is everybody but admins, who also see what is hidden.
    Shoppers,
}

impl Readers {
    pub fn include(self, caller: &Caller) -> bool {
        match self {
            Self::OnlyItsCaller => false,
            Self::Guests => caller.is_guest(),
            Self::Shoppers => !caller.is_admin(),
        }
    }

    /// Who may read all of a flattened selection on the type `parent`.
    pub(super) fn of(parent: &str, selections: &SelectionSet, registry: &Registry) -> Self {
        let mut readers = Self::Shoppers;
        for selection in &selections.items {
            readers = readers.min(Self::of_one(parent, &selection.node, registry));
            if readers == Self::OnlyItsCaller {
                break;
            }
        }
        readers
    }

    fn of_one(parent: &str, selection: &Selection, registry: &Registry) -> Self {
        // The schema has no unions or interfaces. So in a valid operation, the fragments that
        // flattening leaves hold only what `@skip` or `@include` has switched off.
        let Selection::Field(field) = selection else { return Self::Shoppers };
        let name = field.node.name.node.as_str();
        let within = &field.node.selection_set.node;
        let readers = Self::of_field(parent, name);
        if readers == Self::OnlyItsCaller || within.items.is_empty() {
            return readers;
        }
        let in_schema = registry.types.get(parent).and_then(|parent| parent.field_by_name(name));
        match in_schema.and_then(|field| registry.concrete_type_by_name(&field.ty)) {
            Some(ty) => readers.min(Self::of(ty.name(), within, registry)),
            None => Self::OnlyItsCaller,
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
            | ("SeckillItem", "sku" | "product" | "price" | "prices") => Self::Shoppers,

            ("Query", "seckill")
            | ("Seckill", "stock" | "draw")
            | ("SeckillStock", "id" | "state" | "items")
            | ("SeckillItemStock", "sku")
            | ("SeckillStock" | "SeckillItemStock", "total" | "available" | "held" | "sold")
            | ("SeckillStock" | "SeckillItemStock", "waitlistLength")
            | ("SeckillDraw", "entriesOpenAt" | "entriesCloseAt" | "sealSeconds" | "items")
            | ("SeckillDraw", "entryCount" | "disqualifiedCount" | "entries")
            | ("SeckillDraw", "commitment" | "seed" | "beacon" | "listHash")
            | ("SeckillDraw", "sealedAt" | "sealedLate" | "drawnAt")
            | ("SeckillDraw", "ordersStopped" | "ordersReleasedAt")
            | ("SeckillBeacon", "chainHash" | "round" | "dueAt" | "signature" | "randomness")
            | ("SeckillDrawItem", "sku" | "quantity")
            | ("SeckillDrawEntryConnection", "nodes" | "pageInfo")
            | ("SeckillDrawEntry", "entryId" | "sku" | "quantity" | "won") => Self::Guests,

            _ => Self::OnlyItsCaller,
        }
    }
}
