//! The parts of variable coercion that async-graphql leaves out. It does not insist on a required
//! variable, ignores defaults in `@skip` and `@include`, and does not validate an argument that
//! mentions an omitted variable. It also refuses `1.0` for an `Int`, though JSON has only one kind
//! of number. Test: `variables_may_be_omitted_or_take_their_defaults`.

use std::collections::HashMap;

use async_graphql::parser::types::{BaseType, OperationDefinition, Type};
use async_graphql::{Name, Positioned, Value, Variables};
use async_graphql_value::Value as Input;

use super::rejection::Rejection;

pub type Arguments = Vec<(Positioned<Name>, Positioned<Input>)>;

/// Fills in defaults, insists on the variables that are required, and drops undeclared ones.
pub fn coerce(operation: &OperationDefinition, variables: &mut Variables) -> Result<(), Rejection> {
    let mut sent = std::mem::take(variables);
    for Positioned { pos, node: definition } in &operation.variable_definitions {
        let name = &definition.name.node;
        let ty = &definition.var_type.node;
        if let Some(mut value) = sent.remove(name) {
            make_whole_numbers_integers(&mut value);
            variables.insert(name.clone(), value);
        } else if let Some(default) = &definition.default_value {
            variables.insert(name.clone(), default.node.clone());
        }
        if !ty.nullable && is_unset(name, variables) {
            let message = format!("The variable ${name} of type {ty} needs a value.");
            return Err(Rejection::at(*pos, message));
        }
    }
    Ok(())
}

fn is_unset(name: &Name, variables: &Variables) -> bool {
    matches!(variables.get(name), None | Some(Value::Null))
}

fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(float) = number.as_f64().filter(|float| *float as i64 as f64 == *float) {
                *number = (float as i64).into();
            }
        }
        Value::List(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        _ => {}
    }
}

/// The variables that were omitted or are null, each with the name of its declared type.
pub fn unset_types<'a>(
    operation: &'a OperationDefinition,
    given: &Variables,
) -> HashMap<&'a Name, &'a str> {
    let declared = operation.variable_definitions.iter();
    declared
        .map(|variable| (&variable.node.name.node, type_name(&variable.node.var_type.node)))
        .filter(|(name, _)| is_unset(name, given))
        .collect()
}

/// A type's name without list brackets or `!`, such as `Int` for `[Int!]`.
fn type_name(ty: &Type) -> &str {
    match &ty.base {
        BaseType::Named(name) => name.as_str(),
        BaseType::List(item) => type_name(item),
    }
}

/// Copies `arguments` as if the variables that were omitted had never been written.
pub fn without_omitted(arguments: &Arguments, given: &Variables) -> Arguments {
    let keep = |(name, value): &(Positioned<Name>, Positioned<Input>)| {
        let kept = value_without_omitted(&value.node, given)?;
        Some((name.clone(), Positioned::new(kept, value.pos)))
    };
    arguments.iter().filter_map(keep).collect()
}

/// Gives `None` for an omitted variable. Within an object its field is left out, and within a list
/// it becomes null.
fn value_without_omitted(value: &Input, given: &Variables) -> Option<Input> {
    Some(match value {
        Input::Variable(name) if !given.contains_key(name) => return None,
        Input::List(items) => {
            let items =
                items.iter().map(|item| value_without_omitted(item, given).unwrap_or_default());
            Input::List(items.collect())
        }
        Input::Object(fields) => {
            let keep = |(name, value): (&Name, _)| {
                Some((name.clone(), value_without_omitted(value, given)?))
            };
            Input::Object(fields.iter().filter_map(keep).collect())
        }
        other => other.clone(),
    })
}
