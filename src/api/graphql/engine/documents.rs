//! Parses each document once, where async-graphql parses every request. The key is the SHA-256 of
//! the text, so the cache also stores automatic persisted queries, which a client sends by hash.
//! Test: `a_persisted_query_runs_by_its_hash_once_its_text_was_sent`.

use std::collections::HashMap;
use std::sync::{Arc, atomic::AtomicBool};

use async_graphql::parser::types::{ExecutableDocument, OperationDefinition};
use async_graphql::{Name, Positioned, Request, ServerError, Value};
use moka::sync::Cache;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::limits::{self, ArgumentSize};
use super::{escapes, rejection::Rejection};
use crate::common::error::ErrorCode;

/// The bound on the text of all cached documents. A parsed document takes some tens of times as
/// much memory as its text.
const MAX_CACHED_TEXT_BYTES: u64 = 1024 * 1024;
/// The least that a document weighs in the cache, since every entry has a fixed overhead.
const MIN_WEIGHT_BYTES: u32 = 256;

type Sha256Hash = [u8; 32];

pub struct Documents(Cache<Sha256Hash, Arc<Document>>);

/// A document that has been parsed and is within the limits.
pub struct Document {
    pub parsed: ExecutableDocument,
    /// What is known of each operation, by its name if it has one.
    operations: HashMap<Option<Name>, OperationFacts>,
    pub text: Arc<str>,
}

/// What is remembered of an operation from one request to the next.
pub struct OperationFacts {
    pub argument_size: ArgumentSize,
    pub has_passed_validation: Arc<AtomicBool>,
}

/// The operation of a document that a request asks for.
pub struct ChosenOperation<'a> {
    pub definition: &'a Positioned<OperationDefinition>,
    pub facts: &'a OperationFacts,
}

impl Documents {
    pub fn new() -> Self {
        let weight = |_: &Sha256Hash, document: &Arc<Document>| {
            (document.text.len() as u32).max(MIN_WEIGHT_BYTES)
        };
        Self(Cache::builder().max_capacity(MAX_CACHED_TEXT_BYTES).weigher(weight).build())
    }

    /// Finds a request's document by its hash, or parses and remembers its text.
    pub fn find(&self, request: &Request) -> Result<Arc<Document>, Rejection> {
        let claimed_hash =
            request.extensions.get("persistedQuery").map(persisted_hash).transpose()?;
        if let Some(hash) = claimed_hash
            && request.query.is_empty()
        {
            // Clients look for exactly this message and code, and then send the full text.
            let unknown =
                || Rejection::new(ErrorCode::PersistedQueryNotFound, "PersistedQueryNotFound");
            return self.0.get(&hash).ok_or_else(unknown);
        }

        let hash = Sha256::digest(&request.query).into();
        if claimed_hash.is_some_and(|claimed| claimed != hash) {
            return Err(Rejection::bad_request("sha256Hash is not the hash of the query."));
        }
        if let Some(document) = self.0.get(&hash) {
            return Ok(document);
        }
        let document = Arc::new(Document::parse(&request.query)?);
        self.0.insert(hash, document.clone());
        Ok(document)
    }
}

impl Document {
    fn parse(text: &str) -> Result<Self, Rejection> {
        limits::check_text(text)?;
        let parsed = async_graphql::parser::parse_query(escapes::rewrite(text));
        let parsed = parsed.map_err(ServerError::from)?;
        let mut operations = HashMap::new();
        for (name, argument_size) in limits::check_document(&parsed)? {
            let facts = OperationFacts { argument_size, has_passed_validation: Arc::default() };
            operations.insert(name, facts);
        }
        Ok(Self { parsed, operations, text: text.into() })
    }

    /// Chooses the operation with this name. Without a name, the document must have only one.
    pub fn operation(&self, wanted: Option<&str>) -> Result<ChosenOperation<'_>, Rejection> {
        // Some clients send an empty name for an anonymous operation.
        let wanted = wanted.filter(|name| !name.is_empty());
        let mut operations = self.parsed.operations.iter();
        let found = match wanted {
            Some(wanted) => {
                operations.find(|(name, _)| name.is_some_and(|name| name.as_str() == wanted))
            }
            None if operations.len() == 1 => operations.next(),
            None => None,
        };
        if let Some((name, definition)) = found
            && let Some(facts) = self.operations.get(&name.cloned())
        {
            return Ok(ChosenOperation { definition, facts });
        }
        Err(Rejection::bad_request(match wanted {
            Some(name) => format!("The document has no operation named \"{name}\"."),
            None => "The document has several operations; send operationName.".to_owned(),
        }))
    }
}

/// Reads the hash out of a request's `persistedQuery` extension.
fn persisted_hash(extension: &Value) -> Result<Sha256Hash, Rejection> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct PersistedQuery {
        version: u8,
        sha256_hash: String,
    }

    let message = "persistedQuery needs version 1 and a sha256Hash in hexadecimal.";
    async_graphql::from_value::<PersistedQuery>(extension.clone())
        .ok()
        .filter(|persisted| persisted.version == 1)
        .and_then(|persisted| hex::FromHex::from_hex(persisted.sha256_hash).ok())
        .ok_or_else(|| Rejection::bad_request(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_distinct_documents_stays_within_the_bound() {
        let documents = Documents::new();
        let padding = " ".repeat(8 * 1024);
        for n in 0..300 {
            let request = Request::new(format!("{{ field{n} }} #{padding}"));
            assert!(documents.find(&request).is_ok());
        }
        documents.0.run_pending_tasks();
        assert!((1..=128).contains(&documents.0.entry_count()));
    }
}
