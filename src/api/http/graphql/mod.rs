//! `/graphql`: GraphQL over HTTP, and the upgrade to a WebSocket.
//!
//! async-graphql-axum reads the body of a POST and writes private results. The checks around it are
//! ours, because it would run mutations over GET and read any content type as JSON. Either would
//! let another site write with a shopper's cookies. Its WebSocket server is not used, because it
//! has no limits and closes with codes that clients do not expect.

mod exchange;
mod reply;
mod request;
mod socket;

use std::{net::IpAddr, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::{
        FromRef, RawQuery, State,
        rejection::BytesRejection,
        ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    http::HeaderMap,
    response::Response,
    routing::get,
};

use self::{
    exchange::{Exchange, PublicAnswers},
    reply::{MediaType, RequestFailure},
    request::SentRequest,
    socket::Limiters,
};
use super::{ClientAddress, origin};
use crate::{
    api::{graphql::engine::Engine, state::AppState},
    infra::stats::{Histogram, Metric},
};

/// What all requests and sockets of `/graphql` share.
struct Endpoint {
    app: Arc<AppState>,
    engine: Engine,
    public_answers: PublicAnswers,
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
        public_answers: PublicAnswers::new(&app),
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
    let sent = SentRequest::QueryString(query.unwrap_or_default());
    endpoint.respond(Ok(sent), &headers, address).await
}

async fn on_post(
    State(EndpointState(endpoint)): State<EndpointState>,
    ClientAddress(address): ClientAddress,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    endpoint.respond(SentRequest::from_body(&headers, body), &headers, address).await
}

impl Endpoint {
    async fn respond(
        &self,
        sent: Result<SentRequest, RequestFailure>,
        headers: &HeaderMap,
        address: IpAddr,
    ) -> Response {
        let _timer = self.request_time.timer();
        let media = match MediaType::negotiate(headers) {
            Ok(media) => media,
            Err(failure) => return MediaType::Json.failure(failure),
        };
        let Self { app, engine, public_answers, .. } = self;
        let exchange = match sent {
            Ok(sent) => Exchange { app, engine, public_answers, sent, headers, address },
            Err(failure) => return media.failure(failure),
        };
        match exchange.run().await {
            Ok(success) => media.success(success),
            Err(failure) => media.failure(failure),
        }
    }
}
