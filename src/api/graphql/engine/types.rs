//! The schema's types, which a built `Schema` does not expose.

use std::sync::LazyLock;

use async_graphql::{
    OutputType, SubscriptionType,
    registry::{MetaType, Registry},
};

use crate::api::graphql::{Mutation, Query, Subscription};

pub(super) static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    Query::create_type_info(&mut registry);
    Mutation::create_type_info(&mut registry);
    Subscription::create_type_info(&mut registry);
    registry
});

pub struct RootField {
    /// `Query` or `Mutation`.
    pub parent: &'static str,
    pub name: &'static str,
}

/// The fields by which time and errors are counted. The list comes from the schema, so no caller's
/// text can become a label.
pub fn root_fields() -> impl Iterator<Item = RootField> {
    ["Query", "Mutation"].into_iter().flat_map(|parent| {
        let fields = REGISTRY.types.get(parent).and_then(MetaType::fields);
        let names = fields.into_iter().flat_map(|fields| fields.keys());
        names.map(move |name| RootField { parent, name })
    })
}
