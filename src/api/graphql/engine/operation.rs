//! Makes a request ready to run, without any I/O: finds its operation, completes its variables,
//! checks its input and flattens it.

use std::{
    cell::Cell,
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use async_graphql::parser::types::{
    DocumentOperations, ExecutableDocument, OperationType, Selection,
};
use async_graphql::{Positioned, Request, registry::Registry};

use super::{
    documents::{ChosenOperation, Documents},
    flatten::Flattener,
    inputs::InputChecker,
    lane,
    rejection::Rejection,
    sharing::Sharing,
    variables,
};
use crate::infra::gate::Lane;

/// All that must be known of an operation in order to admit it.
#[derive(Clone, Copy)]
pub struct Outline {
    pub kind: OperationType,
    pub sharing: Sharing,
    /// The number of root fields. Each counts as a request, so that aliases do not get round the
    /// rate limit.
    pub(super) root_fields: u32,
    pub(super) lane: Lane,
}

/// An operation that is within the limits. The schema validates it when it runs.
pub struct Operation {
    pub outline: Outline,
    pub(super) validation: Validation,
    pub(super) request: Request,
    /// The text is here even if the request gave only the hash of a persisted query.
    pub(super) document_text: Arc<str>,
    pub(super) name: Option<String>,
}

/// Whether the schema must validate a request.
pub(super) enum Validation {
    /// `InputChecker` could not confirm that this request's input is valid. The schema must
    /// validate the request, and the result says nothing about other requests.
    Always,
    /// The input is valid, so only the operation itself needs validating, and only once. All
    /// requests for the operation share `has_passed`.
    Once { has_passed: Arc<AtomicBool> },
}

impl Validation {
    pub fn is_needed(&self) -> bool {
        match self {
            Self::Always => true,
            Self::Once { has_passed } => !has_passed.load(Relaxed),
        }
    }

    pub fn note_passed(&self) {
        if let Self::Once { has_passed } = self {
            has_passed.store(true, Relaxed);
        }
    }
}

impl Operation {
    /// `registry` holds the types of the schema that will run the request.
    pub(super) fn new(
        mut request: Request,
        documents: &Documents,
        registry: &Registry,
    ) -> Result<Self, Rejection> {
        let document = documents.find(&request)?;
        // Drop the extensions, since no limit covers their size.
        request.extensions = Default::default();
        let name = request.operation_name.take();
        let ChosenOperation { definition, facts } = document.operation(name.as_deref())?;
        let pos = definition.pos;
        let kind = definition.node.ty;

        variables::coerce(&definition.node, &mut request.variables)?;
        facts.argument_size.check(&request.variables)?;

        let inputs = InputChecker {
            registry,
            variables: &request.variables,
            unset_variable_types: variables::unset_types(&definition.node, &request.variables),
            needs_validation: Cell::new(false),
        };
        let flattener = Flattener { fragments: &document.parsed.fragments, inputs };
        let flat = flattener.operation(&definition.node, pos)?;
        let validation = if flattener.inputs.needs_validation.get() {
            Validation::Always
        } else {
            Validation::Once { has_passed: facts.has_passed_validation.clone() }
        };

        let root_names = flat.selection_set.node.items.iter().filter_map(|item| match &item.node {
            Selection::Field(field) => Some(field.node.name.node.as_str()),
            _ => None,
        });
        let root_fields = root_names.clone().count() as u32;
        let lane = lane::of(kind, root_names);
        if kind == OperationType::Subscription && root_fields != 1 {
            return Err(Rejection::at(pos, "A subscription must select exactly one field."));
        }

        let sharing = match kind {
            OperationType::Query => Sharing::of("Query", &flat.selection_set.node, registry),
            OperationType::Mutation | OperationType::Subscription => Sharing::Private,
        };
        let outline = Outline { kind, sharing, root_fields, lane };

        let operations = DocumentOperations::Single(Positioned::new(flat, pos));
        request.set_parsed_query(ExecutableDocument { operations, fragments: HashMap::new() });
        let document_text = document.text.clone();
        Ok(Self { outline, validation, request, document_text, name })
    }
}

#[cfg(test)]
mod tests {
    use async_graphql::{registry::Registry, *};

    use super::{Documents, Operation};

    #[derive(SimpleObject)]
    struct Mug {
        size: i32,
    }
    #[derive(SimpleObject)]
    struct Book {
        size: i32,
    }
    #[derive(Interface)]
    #[graphql(field(name = "size", ty = "&i32"))]
    enum Item {
        Mug(Mug),
        Book(Book),
    }
    #[derive(Union)]
    enum Hit {
        Mug(Mug),
        Book(Book),
    }
    #[derive(SimpleObject)]
    struct Query {
        items: [Item; 2],
        hit: Hit,
    }

    #[tokio::test]
    async fn a_fragment_on_a_union_or_an_interface_applies_only_to_its_own_type() {
        let items = [Mug { size: 1 }.into(), Book { size: 2 }.into()];
        let query = Query { items, hit: Book { size: 3 }.into() };
        let mut types = Registry::default();
        Query::create_type_info(&mut types);
        let text = "{ items { ...F } hit { ... on Hit { ...F } } }
            fragment F on Item { size ... on Mug { n: __typename } ... on Book { n: size } }";
        let request = Operation::new(text.into(), &Documents::new(), &types).unwrap().request;
        let response = Schema::new(query, EmptyMutation, EmptySubscription).execute(request).await;
        let items = value!([{ "size": 1, "n": "Mug" }, { "size": 2, "n": 2 }]);
        assert_eq!(response.data, value!({ "items": items, "hit": { "size": 3, "n": 3 } }));
    }
}
