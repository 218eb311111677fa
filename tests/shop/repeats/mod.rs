//! Mutations that are sent again, as `docs/retries.md` describes them.

mod every_mutation;
mod late;

use crate::support::*;

/// Runs a mutation that is given with its arguments, and returns its payload.
async fn mutate(caller: &Client, call: &str) -> Value {
    caller.call(&format!("mutation {{ {call} {{ {USER_ERRORS} }} }}"), json!({})).await
}
