//! Walks a document as if its fragments were written out, and stops at the first limit. It also
//! reports the missing and unused fragments and variables that flattening would hide.
//!
//! async-graphql expands fragments before it counts, and thirty that each spread the next twice
//! come to a billion fields. Test: `short_requests_that_would_exhaust_the_server_are_refused`.

use std::collections::{HashMap, HashSet};

use async_graphql::parser::types::{
    ExecutableDocument, Field, FragmentDefinition, OperationDefinition, Selection, SelectionSet,
};
use async_graphql::{Name, Pos, Positioned};

use super::{
    MAX_ALIASES, MAX_FIELD_DEPTH, MAX_INTROSPECTION_LISTS, MAX_NESTING, MAX_SELECTIONS,
    arguments::ArgumentSize,
};
use crate::api::graphql::engine::rejection::Rejection;

/// Checks every operation of a document, and gives the size of each one's arguments by its name.
pub fn check_document(
    document: &ExecutableDocument,
) -> Result<HashMap<Option<Name>, ArgumentSize>, Rejection> {
    let mut walk = Walk {
        fragments: &document.fragments,
        used_fragments: HashSet::new(),
        enclosing_fragments: Vec::new(),
        selections_in_document: 0,
        aliases_in_operation: 0,
        operation_arguments: ArgumentSize::default(),
    };
    let mut sizes = HashMap::new();
    for (name, operation) in document.operations.iter() {
        sizes.insert(name.cloned(), walk.operation(&operation.node)?);
    }
    for (name, fragment) in &document.fragments {
        let is_used = walk.used_fragments.contains(name);
        ensure(is_used, fragment.pos, || format!("The fragment {name} is never used."))?;
    }
    Ok(sizes)
}

struct Walk<'a> {
    fragments: &'a HashMap<Name, Positioned<FragmentDefinition>>,
    used_fragments: HashSet<&'a Name>,
    /// The fragments that the walk is inside.
    enclosing_fragments: Vec<&'a Name>,
    selections_in_document: usize,
    aliases_in_operation: usize,
    operation_arguments: ArgumentSize,
}

/// How deeply the walk's current position is nested, by each of the three limited measures.
#[derive(Clone, Copy, Default)]
struct Depth {
    selection_sets: usize,
    fields: usize,
    introspection_lists: usize,
}

impl<'a> Walk<'a> {
    fn operation(&mut self, operation: &'a OperationDefinition) -> Result<ArgumentSize, Rejection> {
        self.aliases_in_operation = 0;
        for directive in &operation.directives {
            self.operation_arguments.add(&directive.node.arguments)?;
        }
        self.selection_set(&operation.selection_set.node, Depth::default())?;
        let arguments = std::mem::take(&mut self.operation_arguments);
        check_variables(operation, &arguments)?;
        Ok(arguments)
    }

    fn selection_set(&mut self, set: &'a SelectionSet, mut depth: Depth) -> Result<(), Rejection> {
        depth.selection_sets += 1;
        for Positioned { pos, node: selection } in &set.items {
            ensure(depth.selection_sets <= MAX_NESTING, *pos, || {
                format!("The document nests fields and fragments more than {MAX_NESTING} deep.")
            })?;
            self.selections_in_document += 1 + selection.directives().len();
            ensure(self.selections_in_document <= MAX_SELECTIONS, *pos, || {
                format!(
                    "With its fragments expanded, the document has over {MAX_SELECTIONS} selections."
                )
            })?;
            for directive in selection.directives() {
                self.operation_arguments.add(&directive.node.arguments)?;
            }
            match selection {
                Selection::Field(field) => self.field(&field.node, *pos, depth)?,
                Selection::InlineFragment(inline) => {
                    self.selection_set(&inline.node.selection_set.node, depth)?
                }
                Selection::FragmentSpread(spread) => {
                    self.spread(&spread.node.fragment_name.node, *pos, depth)?
                }
            }
        }
        Ok(())
    }

    fn field(&mut self, field: &'a Field, pos: Pos, mut depth: Depth) -> Result<(), Rejection> {
        depth.fields += 1;
        ensure(depth.fields <= MAX_FIELD_DEPTH, pos, || {
            format!("Fields are nested more than {MAX_FIELD_DEPTH} deep.")
        })?;
        if let "fields" | "inputFields" | "interfaces" | "possibleTypes" = field.name.node.as_str()
        {
            depth.introspection_lists += 1;
            ensure(depth.introspection_lists <= MAX_INTROSPECTION_LISTS, pos, || {
                format!(
                    "Introspection nests lists of fields more than {MAX_INTROSPECTION_LISTS} deep."
                )
            })?;
        }
        if field.alias.is_some() {
            self.aliases_in_operation += 1;
            ensure(self.aliases_in_operation <= MAX_ALIASES, pos, || {
                format!("The operation has more than {MAX_ALIASES} aliases.")
            })?;
        }
        self.operation_arguments.add(&field.arguments)?;
        self.selection_set(&field.selection_set.node, depth)
    }

    fn spread(&mut self, name: &'a Name, pos: Pos, depth: Depth) -> Result<(), Rejection> {
        let Some(fragment) = self.fragments.get(name) else {
            return Err(Rejection::at(pos, format!("There is no fragment named {name}.")));
        };
        ensure(!self.enclosing_fragments.contains(&name), pos, || {
            format!("The fragment {name} spreads itself.")
        })?;
        ensure(fragment.node.directives.is_empty(), fragment.pos, || {
            format!("The definition of the fragment {name} cannot have a directive.")
        })?;
        self.used_fragments.insert(name);
        self.enclosing_fragments.push(name);
        self.selection_set(&fragment.node.selection_set.node, depth)?;
        self.enclosing_fragments.pop();
        Ok(())
    }
}

/// Insists that an operation declares exactly the variables that its arguments use, each once.
fn check_variables(
    operation: &OperationDefinition,
    arguments: &ArgumentSize,
) -> Result<(), Rejection> {
    let mut unused = HashMap::new();
    for Positioned { pos, node: variable } in &operation.variable_definitions {
        let name = &variable.name.node;
        let is_new = unused.insert(name, *pos).is_none();
        ensure(is_new, *pos, || format!("The variable ${name} is declared twice."))?;
    }
    for (name, uses) in &arguments.variable_uses {
        let is_declared = unused.remove(name).is_some();
        ensure(is_declared, uses.first_at, || format!("The variable ${name} is not declared."))?;
    }
    match unused.into_iter().next() {
        Some((name, pos)) => {
            Err(Rejection::at(pos, format!("The variable ${name} is never used.")))
        }
        None => Ok(()),
    }
}

fn ensure(holds: bool, pos: Pos, message: impl FnOnce() -> String) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(Rejection::at(pos, message())) }
}
