//! Rewrites an operation so that each response key is one field, as the specification collects
//! them.
//!
//! async-graphql runs every occurrence, so a mutation that two fragments select would write twice,
//! and it ignores fragments at the root of a subscription.
//!
//! The schema validates the rewritten operation and never sees the original. So nothing that could
//! be invalid is dropped: directives and skipped selections are kept in inline fragments, where
//! validation still sees them.
//!
//! Test: `a_mutation_field_runs_once_for_each_response_key`.

use std::{collections::HashMap, iter};

use async_graphql::indexmap::{IndexMap, map::Entry};
use async_graphql::parser::types::{
    Directive, Field, FragmentDefinition, InlineFragment, OperationDefinition, OperationType,
    Selection, SelectionSet, TypeCondition, VariableDefinition,
};
use async_graphql::registry::MetaType;
use async_graphql::{Name, Pos, Positioned, Value};
use async_graphql_value::Value as Input;

use super::{inputs::InputChecker, rejection::Rejection, variables::without_omitted};

/// Flattens one operation for one request, and passes each field's arguments to `inputs` to be
/// checked. The operation must have passed the limits, which bound the recursion here.
pub struct Flattener<'a> {
    pub fragments: &'a HashMap<Name, Positioned<FragmentDefinition>>,
    pub inputs: InputChecker<'a>,
}

/// What one object of the response is made from.
#[derive(Default)]
struct Collected<'a> {
    /// The object's type. `None` within introspection, and under an unknown field or type name,
    /// which validation will refuse.
    ty: Option<&'a MetaType>,
    /// The fields, by their response keys.
    fields: IndexMap<&'a Name, MergedField<'a>>,
    /// The inline fragments that remain: those that depend on which member of a union or interface
    /// the object is, and those kept only so that validation sees a directive or a skipped
    /// selection.
    fragments: Vec<Positioned<Selection>>,
}

/// All occurrences of one response key.
struct MergedField<'a> {
    first: &'a Positioned<Field>,
    /// What each further occurrence selects. Most fields have none.
    repeats: Vec<&'a SelectionSet>,
}

/// A fragment, whether it is named or inline.
struct Fragment<'a> {
    type_condition: Option<&'a Positioned<TypeCondition>>,
    selection_set: &'a SelectionSet,
}

/// The directives on one selection, and what they decide for this request.
struct Directives {
    all: Vec<Positioned<Directive>>,
    skip_selection: bool,
}

impl<'a> Flattener<'a> {
    pub fn operation(
        &self,
        operation: &'a OperationDefinition,
        pos: Pos,
    ) -> Result<OperationDefinition, Rejection> {
        let InputChecker { registry, variables, .. } = self.inputs;
        let root_type = registry.types.get(match operation.ty {
            OperationType::Query => "Query",
            OperationType::Mutation => "Mutation",
            OperationType::Subscription => "Subscription",
        });
        // `variables::coerce` has already copied the defaults into the variables, which are
        // validated where they are used. So the definitions no longer need them.
        let declared = operation.variable_definitions.iter();
        let given = declared.filter(|variable| variables.contains_key(&variable.node.name.node));
        let no_default = |variable| VariableDefinition { default_value: None, ..variable };
        Ok(OperationDefinition {
            ty: operation.ty,
            variable_definitions: given.map(|variable| variable.clone().map(no_default)).collect(),
            directives: operation.directives.clone(),
            selection_set: self.flatten(root_type, [&operation.selection_set.node], pos)?,
        })
    }

    /// Merges the selection sets of one object of type `ty` into one.
    fn flatten(
        &self,
        ty: Option<&'a MetaType>,
        selection_sets: impl IntoIterator<Item = &'a SelectionSet>,
        pos: Pos,
    ) -> Result<Positioned<SelectionSet>, Rejection> {
        let mut collected = Collected { ty, ..Collected::default() };
        for set in selection_sets {
            collected.fields.reserve(set.items.len());
            for selection in &set.items {
                self.collect(selection, &mut collected)?;
            }
        }
        let mut items = Vec::with_capacity(collected.fields.len() + collected.fragments.len());
        for merged in collected.fields.into_values() {
            items.push(self.flatten_field(ty, merged)?);
        }
        items.extend(collected.fragments);
        Ok(Positioned::new(SelectionSet { items }, pos))
    }

    fn collect(
        &self,
        selection: &'a Positioned<Selection>,
        into: &mut Collected<'a>,
    ) -> Result<(), Rejection> {
        let directives = self.read_directives(&selection.node);
        let fragment = match &selection.node {
            Selection::Field(field) => {
                return self.collect_field(field, directives, selection.pos, into);
            }
            Selection::InlineFragment(inline) => Fragment {
                type_condition: inline.node.type_condition.as_ref(),
                selection_set: &inline.node.selection_set.node,
            },
            Selection::FragmentSpread(spread) => {
                // The limits have refused any document that spreads an unknown fragment.
                let name = &spread.node.fragment_name.node;
                let Some(named) = self.fragments.get(name) else { return Ok(()) };
                Fragment {
                    type_condition: Some(&named.node.type_condition),
                    selection_set: &named.node.selection_set.node,
                }
            }
        };
        self.collect_fragment(fragment, directives, selection.pos, into)
    }

    fn collect_field(
        &self,
        field: &'a Positioned<Field>,
        directives: Directives,
        pos: Pos,
        into: &mut Collected<'a>,
    ) -> Result<(), Rejection> {
        let mut kept = Positioned::new(SelectionSet::default(), pos);
        if directives.skip_selection {
            let alone = MergedField { first: field, repeats: Vec::new() };
            kept.node.items.push(self.flatten_field(into.ty, alone)?);
        } else {
            into.merge(field)?;
        }
        if !directives.all.is_empty() {
            into.keep_fragment(None, directives, kept);
        }
        Ok(())
    }

    fn collect_fragment(
        &self,
        fragment: Fragment<'a>,
        directives: Directives,
        pos: Pos,
        into: &mut Collected<'a>,
    ) -> Result<(), Rejection> {
        let Fragment { type_condition, selection_set } = fragment;
        // A fragment on the type that it is spread in always applies, so it needs no condition.
        let other_type = type_condition
            .map(|condition| condition.node.on.node.as_str())
            .filter(|name| into.ty.is_none_or(|ty| ty.name() != *name));
        let kept = if let Some(name) = other_type
            && into.ty.is_some()
        {
            // Only the executor can tell whether the object is of that type.
            self.flatten(self.inputs.registry.types.get(name), [selection_set], pos)?
        } else if directives.skip_selection {
            self.flatten(into.ty, [selection_set], pos)?
        } else {
            for selection in &selection_set.items {
                self.collect(selection, into)?;
            }
            Positioned::new(SelectionSet::default(), pos)
        };
        if other_type.is_some() || !directives.all.is_empty() {
            into.keep_fragment(type_condition.cloned(), directives, kept);
        }
        Ok(())
    }

    /// Checks a field's arguments, and writes it once with all that its occurrences select.
    fn flatten_field(
        &self,
        parent_type: Option<&'a MetaType>,
        merged: MergedField<'a>,
    ) -> Result<Positioned<Selection>, Rejection> {
        let pos = merged.first.pos;
        let field = &merged.first.node;
        let in_schema = parent_type.and_then(|parent| parent.field_by_name(&field.name.node));
        let arguments = field.arguments.iter().map(|(name, value)| (&name.node, &value.node));
        match in_schema {
            Some(in_schema) => self.inputs.check_all(&in_schema.args, arguments, pos)?,
            None => self.inputs.require_validation_unless(field.arguments.is_empty()),
        }
        let field_type = in_schema
            .filter(|_| !field.selection_set.node.items.is_empty())
            .and_then(|in_schema| self.inputs.registry.concrete_type_by_name(&in_schema.ty));
        let flat = Field {
            alias: field.alias.clone(),
            name: field.name.clone(),
            arguments: without_omitted(&field.arguments, self.inputs.variables),
            directives: Vec::new(),
            selection_set: self.flatten(
                field_type,
                iter::once(&field.selection_set.node).chain(merged.repeats),
                field.selection_set.pos,
            )?,
        };
        Ok(Positioned::new(Selection::Field(Positioned::new(flat, pos)), pos))
    }

    fn read_directives(&self, selection: &Selection) -> Directives {
        let mut all = selection.directives().clone();
        let mut skip_selection = false;
        for Positioned { node: directive, .. } in &mut all {
            directive.arguments = without_omitted(&directive.arguments, self.inputs.variables);
            skip_selection |= self.skips(directive);
        }
        Directives { all, skip_selection }
    }

    /// Whether this is a `@skip` whose condition is true, or an `@include` whose condition is not.
    fn skips(&self, directive: &Directive) -> bool {
        let condition = match directive.get_argument("if").map(|condition| &condition.node) {
            Some(Input::Variable(name)) => self.inputs.variables.get(name).cloned(),
            literal => literal.cloned().and_then(Input::into_const),
        };
        let is_boolean = matches!(condition, Some(Value::Boolean(_)));
        self.inputs.require_validation_unless(is_boolean && directive.arguments.len() == 1);
        let is_true = condition == Some(Value::Boolean(true));
        match directive.name.node.as_str() {
            "skip" => is_true,
            "include" => !is_true,
            _ => false,
        }
    }
}

impl<'a> Collected<'a> {
    /// Adds one occurrence of a field to those with the same response key.
    fn merge(&mut self, field: &'a Positioned<Field>) -> Result<(), Rejection> {
        let key = &field.node.response_key().node;
        let merged = match self.fields.entry(key) {
            Entry::Occupied(earlier) => earlier.into_mut(),
            Entry::Vacant(place) => {
                place.insert(MergedField { first: field, repeats: Vec::new() });
                return Ok(());
            }
        };
        if !has_same_name_and_arguments(&merged.first.node, &field.node) {
            let message = format!(
                "\"{key}\" is selected twice with different fields or arguments; give one an alias."
            );
            return Err(Rejection::at(field.pos, message));
        }
        merged.repeats.push(&field.node.selection_set.node);
        Ok(())
    }

    fn keep_fragment(
        &mut self,
        type_condition: Option<Positioned<TypeCondition>>,
        directives: Directives,
        selection_set: Positioned<SelectionSet>,
    ) {
        let pos = selection_set.pos;
        let fragment = InlineFragment { type_condition, directives: directives.all, selection_set };
        let selection = Selection::InlineFragment(Positioned::new(fragment, pos));
        self.fragments.push(Positioned::new(selection, pos));
    }
}

/// Whether two fields have the same name, and the same arguments in any order.
fn has_same_name_and_arguments(a: &Field, b: &Field) -> bool {
    a.name == b.name
        && a.arguments.len() == b.arguments.len()
        && a.arguments.iter().all(|(name, value)| b.get_argument(&name.node) == Some(value))
}
