//! Bounds an operation's input, since async-graphql copies a variable wherever it is used.
//! Test: `short_requests_that_would_exhaust_the_server_are_refused`.

use std::{collections::HashMap, convert::Infallible};

use async_graphql::{Name, Pos, Value, Variables};

use super::MAX_INPUT_VALUES;
use crate::api::graphql::engine::{rejection::Rejection, variables::Arguments};

/// This much text counts as one more value, which takes about as much memory.
const BYTES_PER_VALUE: usize = 64;

/// The size of an operation's arguments, as far as the document alone can tell.
#[derive(Default)]
pub struct ArgumentSize {
    /// How many values are written out in the document.
    literal_values: usize,
    pub(super) variable_uses: HashMap<Name, VariableUses>,
}

pub(super) struct VariableUses {
    pub first_at: Pos,
    count: usize,
}

impl ArgumentSize {
    /// Refuses a request whose variables would take the operation over the limit.
    pub fn check(&self, variables: &Variables) -> Result<(), Rejection> {
        let mut values = self.literal_values;
        for (name, uses) in &self.variable_uses {
            values += uses.count * variables.get(name).map_or(0, count_values);
        }
        within_limit(values)
    }

    /// Adds the arguments of one field or directive.
    pub(super) fn add(&mut self, arguments: &Arguments) -> Result<(), Rejection> {
        for (_, value) in arguments {
            // This visits each variable within the value, and puts a null in its place.
            let Ok(literal) = value.node.clone().into_const_with(|name| {
                let first_use = VariableUses { first_at: value.pos, count: 0 };
                self.variable_uses.entry(name).or_insert(first_use).count += 1;
                Ok::<_, Infallible>(Value::Null)
            });
            self.literal_values += count_values(&literal);
        }
        within_limit(self.literal_values)
    }
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / BYTES_PER_VALUE,
        Value::List(items) => items.iter().map(count_values).sum(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| key.len() / BYTES_PER_VALUE + count_values(field))
            .sum(),
        _ => 0,
    }
}

fn within_limit(values: usize) -> Result<(), Rejection> {
    if values > MAX_INPUT_VALUES {
        let message =
            format!("The operation's arguments hold more than {MAX_INPUT_VALUES} values.");
        return Err(Rejection::bad_request(message));
    }
    Ok(())
}
