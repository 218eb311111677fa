//! How much one request may ask for, as docs/limits.md lists it. async-graphql applies its limits
//! only after parsing, so here the text is bounded first, then its fragments, then its input.
//! Test: `a_document_at_each_limit_runs_and_a_larger_one_is_refused`.

mod arguments;
mod document;
mod text;

use async_graphql::ServerError;

pub use self::{arguments::ArgumentSize, document::check_document, text::check_text};

const MAX_DOCUMENT_BYTES: usize = 64 * 1024;
/// How deep brackets may nest in the text, and fields and fragments once those are expanded.
pub const MAX_NESTING: usize = 48;
/// How deep fields alone may nest. The usual introspection query needs 15.
const MAX_FIELD_DEPTH: usize = 20;
/// How many fields, fragments and directives a document may have, with every fragment expanded.
const MAX_SELECTIONS: usize = 2_000;
const MAX_ALIASES: usize = 50;
/// Names are bounded because they are copied: a name wherever its fragment is spread, and an alias
/// for every item of a list.
const MAX_NAME_BYTES: usize = 100;
/// How deep introspection's lists may nest. They lead back to types, so each further level
/// multiplies the response.
const MAX_INTROSPECTION_LISTS: usize = 2;
/// How many values an operation's arguments may hold, counting a variable each time that it is
/// used.
const MAX_INPUT_VALUES: usize = 50_000;
/// Towards this limit a field counts 1, and a page counts its fields once for each item asked for.
pub const MAX_COMPLEXITY: usize = 10_000;

/// async-graphql checks complexity itself, and its message names neither the limit nor a remedy.
pub fn explain_complexity(error: &mut ServerError) {
    if error.message == "Query is too complex." {
        error.message = format!(
            "The operation's complexity is over {MAX_COMPLEXITY}; ask for smaller pages or fewer fields."
        );
    }
}
