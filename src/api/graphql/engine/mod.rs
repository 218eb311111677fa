//! Takes a GraphQL request from any transport to the schema, and brings back an answer that is
//! safe to show. [Preparing](Engine::prepare) does no I/O, and tells the kind of the operation.
//!
//! async-graphql stops a mutation halfway when its future is dropped, so mutations run as tasks.
//! Test: `a_mutation_runs_to_its_end_after_the_client_hangs_up`.

mod audience;
mod documents;
mod errors;
mod escapes;
mod flatten;
mod inputs;
mod lane;
mod limits;
mod measured;
mod operation;
mod public;
mod recipe;
mod rejection;
mod sharing;
mod stream;
mod types;
mod variables;

use std::{sync::Arc, time::Duration};

use async_graphql::parser::types::OperationType;
use async_graphql::{Request, Response, Schema, ValidationMode};

use self::{audience::Audiences, documents::Documents, measured::Measured, operation::Validation};
pub use self::{
    errors::Answer,
    operation::{Operation, Outline},
    public::PublicAnswer,
    rejection::Rejection,
    types::{RootField, root_fields},
};
use super::{Caller, Mutation, Query, Subscription, answer_size::AnswerSize};
use crate::{
    common::error::{Error, ErrorCode},
    domain::shop::Shop,
    infra::{
        db, deadline,
        gate::{Admission, Lane},
        stats::{Counter, Metric},
    },
};

/// How long the answer to a caller who is past the overall rate limit is held back. A client that
/// waits as it is told loses nothing by this, and one that comes straight back is slowed down.
const RATE_LIMITED_PAUSE: Duration = Duration::from_millis(500);

type MeasuredSchema = Schema<Measured<Query>, Measured<Mutation>, Subscription>;

pub struct Engine {
    shop: Arc<Shop>,
    /// This schema validates a request in full.
    schema: MeasuredSchema,
    /// This one checks only complexity, for an operation that has passed validation before.
    fast_schema: MeasuredSchema,
    documents: Documents,
    audiences: Audiences,
    queries: Counter,
    mutations: Counter,
    subscriptions: Counter,
    pushes_rendered: Counter,
    pushes_sent: Counter,
}

impl Engine {
    pub fn new(shop: Arc<Shop>) -> Self {
        let schema = |mode| {
            let query = Measured::<Query>::new(&shop.stats);
            let mutation = Measured::<Mutation>::new(&shop.stats);
            Schema::build(query, mutation, Subscription::default())
                .validation_mode(mode)
                .data(shop.clone())
                // "Did you mean" suggestions compare each unknown name with every known one, which
                // would let any client burn CPU.
                .disable_suggestions()
                .limit_complexity(limits::MAX_COMPLEXITY)
                // Flattening may wrap each level of selections in an inline fragment.
                .limit_recursive_depth(2 * limits::MAX_NESTING)
                .finish()
        };
        Self {
            schema: schema(ValidationMode::Strict),
            fast_schema: schema(ValidationMode::Fast),
            documents: Documents::new(),
            audiences: Audiences::default(),
            queries: shop.stats.counter(Metric::GraphqlOperations, "query"),
            mutations: shop.stats.counter(Metric::GraphqlOperations, "mutation"),
            subscriptions: shop.stats.counter(Metric::GraphqlOperations, "subscription"),
            pushes_rendered: shop.stats.counter(Metric::Pushes, "rendered"),
            pushes_sent: shop.stats.counter(Metric::Pushes, "sent"),
            shop,
        }
    }

    /// Checks a request against the limits, and makes it ready to run.
    pub fn prepare(&self, request: Request) -> Result<Operation, Rejection> {
        let count = |refused: &Rejection| {
            self.shop.stats.counter(Metric::GraphqlErrors, refused.code).add(1)
        };
        Operation::new(request, &self.documents, &types::REGISTRY).inspect_err(count)
    }

    /// Runs `steps`, the whole of one query or mutation, under a single [`deadline`].
    pub async fn with_deadline<T, E: From<Rejection>>(
        &self,
        request_id: &str,
        steps: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let answer = self.shop.deadlines.enforce(Box::pin(steps)).await;
        answer.map_err(|error| self.reject(&error, request_id))?
    }

    /// Waits at the [gate](crate::infra::gate) until a query or a mutation may start. Do this before
    /// checking credentials, so that a refusal costs neither side anything.
    pub async fn enter(
        &self,
        outline: Outline,
        has_api_key: bool,
        request_id: &str,
    ) -> Result<Admission, Rejection> {
        let lane = if has_api_key { Lane::Orders } else { outline.lane };
        self.shop.gate.enter(lane).await.map_err(|error| self.reject(&error, request_id))
    }

    /// Runs a query or a mutation of a caller who is known already, as on a socket.
    pub async fn execute(
        &self,
        operation: Operation,
        caller: Arc<Caller>,
        request_id: &str,
    ) -> Answer {
        let admission = self.enter(operation.outline, caller.is_admin(), request_id).await?;
        let admission = self.admit(operation.outline, admission, &caller, request_id).await?;
        Box::pin(self.execute_admitted(operation, admission, caller, request_id)).await
    }

    /// Counts an operation that has passed [`Self::enter`] against its caller's rate limit.
    pub async fn admit(
        &self,
        outline: Outline,
        admission: Admission,
        caller: &Caller,
        request_id: &str,
    ) -> Result<Admission, Rejection> {
        let Err(refusal) = self.count(outline.kind, outline.root_fields, caller, request_id).await
        else {
            return Ok(admission);
        };
        drop(admission);
        if refusal.code == ErrorCode::RateLimited {
            tokio::time::sleep(RATE_LIMITED_PAUSE).await;
        }
        Err(refusal)
    }

    /// Runs a query or a mutation that has passed [`Self::admit`].
    pub async fn execute_admitted(
        &self,
        operation: Operation,
        admission: Admission,
        caller: Arc<Caller>,
        request_id: &str,
    ) -> Answer {
        let Operation { outline, validation, request, .. } = operation;
        let is_crowd = outline.lane != Lane::Orders && !caller.is_admin();
        let schema = self.schema_for(&validation);
        let request = request.data(caller).data(AnswerSize::default());
        let response = if outline.kind == OperationType::Mutation {
            // A client that hangs up drops this future, which must not stop a write halfway.
            let schema = schema.clone();
            let write = async move {
                let _admission = admission;
                db::as_crowd_if(is_crowd, schema.execute(request)).await
            };
            let finished = self.shop.tasks.run_to_completion(deadline::inherit(write)).await;
            finished.map_err(|error| self.reject(&error, request_id))?
        } else {
            db::as_crowd_if(is_crowd, schema.execute(request)).await
        };
        self.conclude(response, &validation, request_id)
    }

    fn schema_for(&self, validation: &Validation) -> &MeasuredSchema {
        if validation.is_needed() { &self.schema } else { &self.fast_schema }
    }

    /// Makes the schema's response safe to show, and remembers an operation that was valid.
    fn conclude(&self, response: Response, validation: &Validation, request_id: &str) -> Answer {
        let response = self.make_errors_public(response, request_id)?;
        if validation.is_needed() {
            validation.note_passed();
        }
        Ok(response)
    }

    /// The answer to a request that `error` stopped before it reached the schema.
    pub fn reject(&self, error: &Error, request_id: &str) -> Rejection {
        errors::reject(&self.shop.stats, error, request_id)
    }

    fn make_errors_public(&self, response: Response, request_id: &str) -> Answer {
        errors::make_errors_public(&self.shop.stats, response, request_id)
    }

    /// Counts an operation against its caller's rate limit and, if it may run, in the statistics.
    async fn count(
        &self,
        kind: OperationType,
        root_fields: u32,
        caller: &Caller,
        request_id: &str,
    ) -> Result<(), Rejection> {
        let counted = caller.count_request(&self.shop, root_fields).await;
        counted.map_err(|error| self.reject(&error, request_id))?;
        let counter = match kind {
            OperationType::Query => &self.queries,
            OperationType::Mutation => &self.mutations,
            OperationType::Subscription => &self.subscriptions,
        };
        counter.add(1);
        Ok(())
    }
}
