//! Takes one query or mutation over HTTP from its bytes to its result.
//!
//! Every request passes the gate, has its credentials checked, and counts against its rate limit.
//! After that, equal public queries share one execution and its bytes, and are not even parsed.
//! Test: `a_crowd_shares_one_execution_of_a_public_query`.

use std::{net::IpAddr, sync::Arc};

use async_graphql::parser::types::OperationType;
use axum::http::{HeaderMap, StatusCode};

use super::{
    reply::{RequestFailure, Success},
    request::{SentRequest, check_origin},
};
use crate::{
    api::{
        graphql::{
            Caller,
            engine::{Engine, Operation, PublicAnswer},
        },
        http::{
            credentials::{self, PresentedCredentials},
            layers::request_id,
        },
        state::AppState,
    },
    infra::{
        cache::{Askers, Freshness, Recent, Weigh},
        gate::Admission,
        stats::Metric,
    },
};

/// A longer request is not shared, so that a few cannot take up the room of all the others.
const MAX_SHARED_REQUEST_BYTES: usize = 16 * 1024;

pub struct PublicAnswers(Recent<SentRequest, Arc<PublicAnswer>, NotShared>);

/// All that those who waited for an execution learn of its errors.
#[derive(Clone)]
struct NotShared;

impl PublicAnswers {
    pub fn new(app: &AppState) -> Self {
        let askers = Askers {
            made: app.stats.counter(Metric::PublicAnswers, "made"),
            shared: app.stats.counter(Metric::PublicAnswers, "shared"),
        };
        Self(Recent::new(&app.caches.edition, askers))
    }
}

pub struct Exchange<'a> {
    pub app: &'a AppState,
    pub engine: &'a Engine,
    pub public_answers: &'a PublicAnswers,
    pub sent: SentRequest,
    pub headers: &'a HeaderMap,
    pub address: IpAddr,
}

type Reply = Result<Success, RequestFailure>;
/// The request as an operation, if it has had to be parsed already.
type Prepared = Option<Box<Operation>>;

/// What came of trying to share an answer.
enum Shared {
    Answer(Arc<PublicAnswer>),
    /// This request was to run the query, and was refused or got errors.
    OwnErrors(Reply),
    /// Another request ran the query and got errors, which this one must not be sent.
    OthersErrors,
}

impl Exchange<'_> {
    pub async fn run(&self) -> Reply {
        let mut prepared = None;
        let is_short = self.sent.bytes() <= MAX_SHARED_REQUEST_BYTES;
        let outline = match is_short.then(|| self.public_answers.0.peek(&self.sent)).flatten() {
            Some(answer) => answer.outline,
            None => prepared.insert(self.operation(None).await?).outline,
        };
        let presented = PresentedCredentials::read(self.headers);
        self.check_kind(outline.kind, &presented)?;

        let id = request_id(self.headers);
        let steps = async {
            let credentials = presented.into_credentials();
            let is_anonymous_get = self.sent.is_get() && credentials.is_empty();
            let bearer = credentials.bearer.as_deref().unwrap_or_default();
            let admission =
                self.engine.enter(outline, self.app.accounts.is_known_key(bearer), id).await?;
            // The futures are boxed, so that a crowd at the gate does not hold the memory to run.
            let caller = Box::pin(Caller::identify(self.app, credentials, self.address)).await;
            let caller = caller.map_err(|error| self.engine.reject(&error, id))?;
            let admission = Box::pin(self.engine.admit(outline, admission, &caller, id)).await?;
            let Some(freshness) = outline.sharing.freshness_for(&caller).filter(|_| is_short)
            else {
                return Box::pin(self.execute(prepared, caller, admission)).await;
            };
            match Box::pin(self.share(prepared, freshness)).await {
                Shared::Answer(answer) => {
                    let is_for_any_cache = is_anonymous_get && freshness == Freshness::Recent;
                    Ok(Success::Public { json: answer.json.clone(), is_for_any_cache })
                }
                Shared::OwnErrors(reply) => reply,
                Shared::OthersErrors => Box::pin(self.execute(None, caller, admission)).await,
            }
        };
        self.engine.with_deadline(id, steps).await
    }

    /// Gets the answer to an equal query, or makes it for the others.
    async fn share(&self, prepared: Prepared, freshness: Freshness) -> Shared {
        // This is set only if it falls to this request to run the query.
        let mut own = None;
        let make = async {
            match own.insert(Box::pin(self.execute_in_public(prepared)).await) {
                Shared::Answer(answer) => Ok(answer.clone()),
                _ => Err(NotShared),
            }
        };
        let others = self.public_answers.0.get_or_make(&self.sent, freshness, make).await;
        own.unwrap_or_else(|| {
            let others = others.inspect(|answer| self.engine.note_shared(answer));
            others.map_or(Shared::OthersErrors, Shared::Answer)
        })
    }

    async fn execute_in_public(&self, prepared: Prepared) -> Shared {
        let operation = match self.operation(prepared).await {
            Ok(operation) => operation,
            Err(failure) => return Shared::OwnErrors(Err(failure)),
        };
        match self.engine.execute_in_public(*operation, request_id(self.headers)).await {
            Ok(answer) => Shared::Answer(answer),
            Err(answer) => Shared::OwnErrors(answer.map(Success::private).map_err(Into::into)),
        }
    }

    async fn execute(
        &self,
        prepared: Prepared,
        caller: Arc<Caller>,
        admission: Admission,
    ) -> Reply {
        let operation = self.operation(prepared).await?;
        let id = request_id(self.headers);
        let mut response =
            self.engine.execute_admitted(*operation, admission, caller.clone(), id).await?;
        let changes = caller.take_cookie_changes();
        credentials::set_cookies(&mut response.http_headers, changes, &self.app.config);
        Ok(Success::private(response))
    }

    async fn operation(&self, prepared: Prepared) -> Result<Box<Operation>, RequestFailure> {
        match prepared {
            Some(operation) => Ok(operation),
            None => Ok(Box::new(self.engine.prepare(self.sent.parse().await?)?)),
        }
    }

    /// Refuses an operation that may not come this way.
    fn check_kind(
        &self,
        kind: OperationType,
        presented: &PresentedCredentials,
    ) -> Result<(), RequestFailure> {
        match kind {
            OperationType::Query => Ok(()),
            OperationType::Mutation if self.sent.is_get() => {
                let message = "Send mutations with POST.";
                Err(RequestFailure::http(StatusCode::METHOD_NOT_ALLOWED, message))
            }
            OperationType::Mutation => check_origin(&self.app.config, presented, self.headers),
            OperationType::Subscription => {
                let message = "Subscriptions need a WebSocket that speaks graphql-transport-ws.";
                Err(RequestFailure::http(StatusCode::BAD_REQUEST, message))
            }
        }
    }
}
