//! The root fields of queries and mutations, by which time and errors are counted.

use std::sync::LazyLock;

use async_graphql::{
    OutputType,
    registry::{MetaType, Registry},
};

use crate::api::graphql::{Mutation, Query};

pub struct RootField {
    /// `Query` or `Mutation`.
    pub parent: String,
    pub name: String,
}

/// The list comes from the schema, so no caller's text can become a label.
pub fn root_fields() -> &'static [RootField] {
    static ALL: LazyLock<Vec<RootField>> =
        LazyLock::new(|| fields_of::<Query>().into_iter().chain(fields_of::<Mutation>()).collect());
    &ALL
}

fn fields_of<Root: OutputType>() -> Vec<RootField> {
    let mut registry = Registry::default();
    Root::create_type_info(&mut registry);
    let parent = Root::type_name();
    let fields = registry.types.get(&*parent).and_then(MetaType::fields);
    let names = fields.into_iter().flat_map(|fields| fields.keys());
    names.map(|name| RootField { parent: parent.to_string(), name: name.clone() }).collect()
}
