//! Runs a public query as nobody, into an answer that many callers can be sent.

use std::sync::Arc;

use axum::body::Bytes;

use super::{Answer, Engine, Operation, Outline};
use crate::{
    api::graphql::{
        Caller,
        answer_size::AnswerSize,
        cache_reads::{CacheRead, CacheReads},
    },
    infra::{cache::Weigh, db},
};

/// The answer to a public query that had no errors.
pub struct PublicAnswer {
    pub json: Bytes,
    pub outline: Outline,
    reads: Vec<CacheRead>,
}

impl Weigh for Arc<PublicAnswer> {
    fn bytes(&self) -> usize {
        self.json.len() + self.reads.iter().map(CacheRead::bytes).sum::<usize>()
    }
}

impl Engine {
    /// Runs a query that is not private. It runs without credentials, so it could read nothing
    /// private even if a field were wrongly listed as public.
    ///
    /// An answer with errors names its request, so it is returned as the error and is not shared.
    pub async fn execute_in_public(
        &self,
        operation: Operation,
        request_id: &str,
    ) -> Result<Arc<PublicAnswer>, Box<Answer>> {
        let Operation { outline, validation, request, .. } = operation;
        let reads = Arc::new(CacheReads::default());
        let request =
            request.data(Caller::nobody()).data(AnswerSize::default()).data(reads.clone());
        let response = db::as_crowd_if(true, self.schema_for(&validation).execute(request)).await;
        let answer = self.conclude(response, &validation, request_id);
        let without_errors = answer.as_ref().ok().filter(|response| response.is_ok());
        let Some(json) = without_errors.and_then(|response| serde_json::to_vec(response).ok())
        else {
            return Err(Box::new(answer));
        };
        Ok(Arc::new(PublicAnswer { json: json.into(), outline, reads: reads.take() }))
    }

    /// Counts the reads that a caller was spared by getting this answer.
    pub fn note_shared(&self, answer: &PublicAnswer) {
        answer.reads.iter().for_each(|read| read.count_again(&self.shop));
    }
}
