//! Checks arguments against their types on every request, before anything runs.
//!
//! async-graphql's validation accepts an `Int` of 64 bits and any value for an input object, and
//! cannot say what is wrong with a scalar. Its executor refuses these only after earlier mutations
//! have run. It never compares a variable's declared type with the place where it is used.
//!
//! Those mistakes are refused here. Any other value that may be wrong sets `needs_validation`, so
//! that async-graphql validates the request and explains the mistake. Otherwise, an operation that
//! has passed validation once is not validated again.
//!
//! Test: `a_bad_value_in_a_later_mutation_is_refused_before_the_first_runs`.

use std::{cell::Cell, collections::HashMap};

use async_graphql::indexmap::IndexMap;
use async_graphql::registry::MetaTypeName::{List, Named};
use async_graphql::registry::{MetaInputValue, MetaType, MetaTypeName, Registry};
use async_graphql::{InputType, Name, Pos, ScalarType, Variables};
use async_graphql_value::Value as Input;

use super::rejection::Rejection;
use crate::api::graphql::scalars::{DateTime, Decimal};

pub struct InputChecker<'a> {
    pub registry: &'a Registry,
    pub variables: &'a Variables,
    /// The name of the declared type of each variable that was omitted or is null.
    pub unset_variable_types: HashMap<&'a Name, &'a str>,
    /// Whether a value was met that may be wrong, so that async-graphql must validate this request.
    pub needs_validation: Cell<bool>,
}

impl InputChecker<'_> {
    /// Checks the arguments of a field, or the fields of an input object.
    pub fn check_all<'v>(
        &self,
        expected: &IndexMap<String, MetaInputValue>,
        given: impl Iterator<Item = (&'v Name, &'v Input)> + Clone,
        pos: Pos,
    ) -> Result<(), Rejection> {
        for (name, value) in given.clone() {
            let Some(input) = expected.get(name.as_str()) else {
                self.needs_validation.set(true);
                continue;
            };
            match self.omitted_variable(value) {
                Some(variable) => self.check_declared_type(variable, &input.ty, pos)?,
                None => self.check_value(name, &input.ty, value, pos)?,
            }
        }
        let present = given.filter(|(_, value)| self.omitted_variable(value).is_none());
        let has_all_required = expected
            .values()
            .filter(|input| input.default_value.is_none() && input.ty.ends_with('!'))
            .all(|input| present.clone().any(|(name, _)| *name == *input.name));
        self.require_validation_unless(has_all_required);
        Ok(())
    }

    /// Makes async-graphql validate this request, unless `is_surely_valid`.
    pub fn require_validation_unless(&self, is_surely_valid: bool) {
        if !is_surely_valid {
            self.needs_validation.set(true);
        }
    }

    /// The variable's name, if `value` is a variable that the request left out.
    fn omitted_variable<'v>(&self, value: &'v Input) -> Option<&'v Name> {
        match value {
            Input::Variable(name) if !self.variables.contains_key(name) => Some(name),
            _ => None,
        }
    }

    /// Refuses an unset variable whose declared type could never hold a value of `ty`.
    ///
    /// A variable that has a value is checked by that value and not by its declared type, so a
    /// `String` variable can be used as an `ID`, a `Decimal`, a `DateTime` or an enum. docs/spa.md
    /// promises that the same document still runs when the variable is unset, so these types are
    /// interchangeable here too.
    fn check_declared_type(&self, variable: &Name, ty: &str, pos: Pos) -> Result<(), Rejection> {
        let Some(&declared) = self.unset_variable_types.get(variable) else { return Ok(()) };
        let wanted = MetaTypeName::concrete_typename(ty);
        let is_sent_as_string = |name: &str| {
            matches!(name, "String" | "ID" | "Decimal" | "DateTime")
                || matches!(self.registry.types.get(name), Some(MetaType::Enum { .. }))
        };
        if declared == wanted || (is_sent_as_string(declared) && is_sent_as_string(wanted)) {
            return Ok(());
        }
        let message = format!("The variable ${variable} of type {declared} is used as {wanted}.");
        Err(Rejection::at(pos, message))
    }

    /// Checks the value of the argument or input field `name` against `ty`, which is written as in
    /// the schema, such as `[Int!]`.
    fn check_value(&self, name: &Name, ty: &str, value: &Input, pos: Pos) -> Result<(), Rejection> {
        let invalid =
            |why: String| Rejection::at(pos, format!("Invalid value for \"{name}\". {why}"));
        match (MetaTypeName::create(ty).unwrap_non_null(), value) {
            (_, Input::Variable(variable)) => {
                self.check_declared_type(variable, ty, pos)?;
                let value = self.variables.get(variable).cloned().unwrap_or_default();
                self.check_value(name, ty, &value.into_value(), pos)?;
            }
            (_, Input::Null) => self.require_validation_unless(!ty.ends_with('!')),
            (List(item_type), Input::List(items)) => {
                for item in items {
                    self.check_value(name, item_type, item, pos)?;
                }
            }
            // A single value may stand for a list of one.
            (List(item_type), item) => self.check_value(name, item_type, item, pos)?,
            (Named("String" | "ID"), Input::String(_)) | (Named("Boolean"), Input::Boolean(_)) => {}
            (Named("Int"), Input::Number(_)) => check_scalar::<i32>(value).map_err(invalid)?,
            (Named("Decimal"), _) => check_scalar::<Decimal>(value).map_err(invalid)?,
            (Named("DateTime"), _) => check_scalar::<DateTime>(value).map_err(invalid)?,
            _ => match (self.registry.concrete_type_by_name(ty), value) {
                (Some(MetaType::InputObject { input_fields, oneof, .. }), Input::Object(given)) => {
                    self.check_all(input_fields, given.iter(), pos)?;
                    // The rule that a `@oneOf` input has exactly one field is not checked here.
                    self.require_validation_unless(!oneof);
                }
                (Some(MetaType::InputObject { .. }), _) => {
                    return Err(invalid(format!("Expected {ty}.")));
                }
                (Some(MetaType::Enum { enum_values, .. }), Input::Enum(given)) => {
                    self.require_validation_unless(enum_values.contains_key(given.as_str()));
                }
                _ => self.needs_validation.set(true),
            },
        }
        Ok(())
    }
}

/// Parses `value` as the executor would. The error is the scalar's own explanation.
fn check_scalar<T: ScalarType + InputType>(value: &Input) -> Result<(), String> {
    let parsed = <T as ScalarType>::parse(value.clone().into_const().unwrap_or_default());
    parsed.map(drop).map_err(|error| error.into_server_error(Pos::default()).message)
}
