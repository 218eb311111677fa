//! `/graphql`: GraphQL over HTTP, and the upgrade to a WebSocket.
//!
//! async-graphql-axum reads the body of a POST and writes every result. The checks around it are
//! ours, because it would run mutations over GET and read any content type as JSON. Either would
//! let another site write with a shopper's cookies. Its WebSocket server is not used, because it
//! has no limits and closes with codes that clients do not expect.

mod reply;
mod request;
mod socket;

use std::{net::IpAddr, sync::Arc};

use async_graphql::parser::types::OperationType;
use axum::{
    Router,
    body::Bytes,
    extract::{
        FromRef, RawQuery, State,
        rejection::BytesRejection,
        ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    http::{HeaderMap, Method, StatusCode},
    response::Response,
    routing::get,
};

use self::{
    reply::{MediaType, RequestFailure},
    socket::Limiters,
};
use super::{
    ClientAddress,
    credentials::{self, PresentedCredentials},
    layers::request_id,
    origin,
};
use crate::{
    api::{
        graphql::{Caller, engine::Engine},
        state::AppState,
    },
    infra::stats::{Histogram, Metric},
};

/// What all requests and sockets of `/graphql` share.
struct Endpoint {
    app: Arc<AppState>,
    engine: Engine,
    limiters: Limiters,
    request_time: Histogram,
}

/// The routes' state. It is a type of its own, so that extractors can get the [`AppState`] from it.
#[derive(Clone)]
struct EndpointState(Arc<Endpoint>);

impl FromRef<EndpointState> for Arc<AppState> {
    fn from_ref(EndpointState(endpoint): &EndpointState) -> Self {
        endpoint.app.clone()
    }
}

pub fn routes<S: Clone + Send + Sync + 'static>(app: Arc<AppState>) -> Router<S> {
    let methods = get(on_get).post(on_post).layer(origin::cors(&app.config.cors_origins));
    let endpoint = Endpoint {
        request_time: app.stats.histogram(Metric::RequestTime),
        engine: Engine::new(app.shop.clone()),
        limiters: Limiters::new(&app),
        app,
    };
    Router::new().route("/graphql", methods).with_state(EndpointState(Arc::new(endpoint)))
}

async fn on_get(
    State(EndpointState(endpoint)): State<EndpointState>,
    ClientAddress(address): ClientAddress,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    if let Ok(upgrade) = upgrade {
        let accepted = socket::accept(endpoint, upgrade, &headers, address);
        return accepted.unwrap_or_else(|failure| MediaType::Json.failure(failure));
    }
    let request = request::from_query_string(&query.unwrap_or_default());
    endpoint.respond(Method::GET, request, &headers, address).await
}

async fn on_post(
    State(EndpointState(endpoint)): State<EndpointState>,
    ClientAddress(address): ClientAddress,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let request = request::from_body(&headers, body).await;
    endpoint.respond(Method::POST, request, &headers, address).await
}

impl Endpoint {
    async fn respond(
        &self,
        method: Method,
        request: Result<async_graphql::Request, RequestFailure>,
        headers: &HeaderMap,
        address: IpAddr,
    ) -> Response {
        let _timer = self.request_time.timer();
        let media = match MediaType::negotiate(headers) {
            Ok(media) => media,
            Err(failure) => return MediaType::Json.failure(failure),
        };
        let run = async { self.run(method, request?, headers, address).await };
        match run.await {
            Ok(response) => media.success(response),
            Err(failure) => media.failure(failure),
        }
    }

    async fn run(
        &self,
        method: Method,
        request: async_graphql::Request,
        headers: &HeaderMap,
        address: IpAddr,
    ) -> Result<async_graphql::Response, RequestFailure> {
        let operation = self.engine.prepare(request)?;
        let presented = PresentedCredentials::read(headers);
        match operation.kind {
            OperationType::Query => {}
            OperationType::Mutation if method == Method::POST => {
                self.check_origin(&presented, headers)?
            }
            OperationType::Mutation => {
                let message = "Send mutations with POST.";
                return Err(RequestFailure::http(StatusCode::METHOD_NOT_ALLOWED, message));
            }
            OperationType::Subscription => {
                let message = "Subscriptions need a WebSocket that speaks graphql-transport-ws.";
                return Err(RequestFailure::http(StatusCode::BAD_REQUEST, message));
            }
        }

        let id = request_id(headers);
        let steps = async {
            let credentials = presented.into_credentials();
            let bearer = credentials.bearer.as_deref().unwrap_or_default();
            let has_api_key = self.app.accounts.is_known_key(bearer);
            let admission = self.engine.enter(&operation, has_api_key, id).await?;
            let admitted_steps = async {
                let caller = Caller::identify(&self.app, credentials, address).await;
                let caller = caller.map_err(|error| self.engine.reject(&error, id))?;
                let mut response =
                    self.engine.execute_admitted(operation, admission, caller.clone(), id).await?;
                let changes = caller.take_cookie_changes();
                credentials::set_cookies(&mut response.http_headers, changes, &self.app.config);
                Ok(response)
            };
            // The future is boxed, so that a crowd at the gate does not hold the memory to run.
            Box::pin(admitted_steps).await
        };
        Ok(self.engine.with_deadline(id, steps).await?)
    }

    /// Refuses a request that would act with a shopper's cookies for a page of another site.
    fn check_origin(
        &self,
        presented: &PresentedCredentials,
        headers: &HeaderMap,
    ) -> Result<(), RequestFailure> {
        let listed = &self.app.config.cors_origins;
        if presented.relies_on_a_cookie() && !origin::is_allowed(headers, listed) {
            let message = "This origin may not use the shop's cookies; see RUSHCART_CORS_ORIGINS.";
            return Err(RequestFailure::http(StatusCode::FORBIDDEN, message));
        }
        Ok(())
    }
}
