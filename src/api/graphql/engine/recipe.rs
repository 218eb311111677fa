//! What a subscription keeps of its request. A parsed request takes many times the memory of its
//! text, so a subscription keeps the text, and prepares it again for each result.

use std::sync::Arc;

use async_graphql::Request;

use super::Operation;

/// Subscriptions with equal recipes ask for exactly the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// The text is shared with the cache of documents, and so with all who sent the same.
    document: Arc<str>,
    operation_name: Option<Box<str>>,
    /// The declared variables as JSON, in the order of their names.
    variables: Box<str>,
}

impl Recipe {
    pub fn of(operation: &Operation) -> Self {
        // Variables were read from JSON or from the document, so writing them cannot fail.
        let variables = serde_json::to_string(&operation.request.variables).unwrap_or_default();
        Self {
            document: operation.document_text.clone(),
            operation_name: operation.name.as_deref().map(Box::from),
            variables: variables.into(),
        }
    }

    pub fn request(&self) -> Request {
        let mut request = Request::new(&*self.document);
        request.operation_name = self.operation_name.as_deref().map(String::from);
        request.variables = serde_json::from_str(&self.variables).unwrap_or_default();
        request
    }
}
