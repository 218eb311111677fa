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
    static ALL: LazyLock<Vec<RootField>> = LazyLock::new(|| {
        // The roots have most types in common, which one registry collects only once.
        let mut registry = Registry::default();
        let mut fields = fields_of::<Query>(&mut registry);
        fields.extend(fields_of::<Mutation>(&mut registry));
        fields
    });
    &ALL
}

fn fields_of<Root: OutputType>(registry: &mut Registry) -> Vec<RootField> {
    Root::create_type_info(registry);
    let parent = Root::type_name();
    let fields = registry.types.get(&*parent).and_then(MetaType::fields);
    let names = fields.into_iter().flat_map(|fields| fields.keys());
    names.map(|name| RootField { parent: parent.to_string(), name: name.clone() }).collect()
}
