//! Payment webhooks. Each route exists only if its secret is set.
//!
//! 200 means that the event was recorded, even as a payment that must be refunded, or that it was
//! irrelevant to this shop. 409 means that it contradicts an earlier event, and is left to a person.
//! A 5xx makes the provider retry.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde_json::{Value, json};

use crate::{
    api::state::{AppState, Config},
    common::{
        error::{Error, Result},
        webhook_signature::BadSignature,
    },
    domain::{
        order::RecordedEvent,
        payment::provider::{self, ProviderEvent},
    },
};

pub fn routes(config: &Config) -> Router<Arc<AppState>> {
    let mut routes = Router::new();
    if let Some(secret) = config.payment_webhook_secret.clone() {
        let receive = async move |State(app), headers: HeaderMap, body: Bytes| {
            let id = header(&headers, "webhook-id");
            let timestamp = header(&headers, "webhook-timestamp");
            let signatures = header(&headers, "webhook-signature");
            let signed = secret.verify(id, timestamp, signatures, &body);
            answer(record(app, signed, provider::standard::parse, &body).await)
        };
        routes = routes.route("/webhooks/payment", post(receive));
    }
    if let Some(secret) = config.stripe_webhook_secret.clone() {
        let receive = async move |State(app), headers: HeaderMap, body: Bytes| {
            let signed = secret.verify(header(&headers, "stripe-signature"), &body);
            answer(record(app, signed, provider::stripe::parse, &body).await)
        };
        routes = routes.route("/webhooks/stripe", post(receive));
    }
    routes
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

async fn record(
    app: Arc<AppState>,
    signed: Result<(), BadSignature>,
    parse: fn(&[u8]) -> Result<Option<ProviderEvent>>,
    body: &[u8],
) -> Result<RecordedEvent> {
    signed.map_err(|why| Error::BadRequest(why.into()))?;
    let Some(event) = parse(body)? else { return Ok(RecordedEvent::Nothing) };
    // A provider that hangs up must not stop the event halfway.
    let tasks = app.tasks.clone();
    tasks.run_to_completion(async move { Box::pin(app.orders.receive(event)).await }).await?
}

fn answer(recorded: Result<RecordedEvent>) -> (StatusCode, Json<Value>) {
    let body = match recorded {
        Ok(RecordedEvent::Payment(payment)) => {
            json!({ "recorded": true, "status": payment.status, "refundReason": payment.flag })
        }
        Ok(RecordedEvent::Attached) => json!({ "recorded": true }),
        Ok(RecordedEvent::Nothing) => json!({ "recorded": false }),
        Ok(RecordedEvent::Conflict(kind)) => {
            let error = format!("{}. The shop's staff will see this event.", kind.reason());
            return (StatusCode::CONFLICT, Json(json!({ "error": error })));
        }
        Err(error) => return refusal(&error),
    };
    (StatusCode::OK, Json(body))
}

fn refusal(error: &Error) -> (StatusCode, Json<Value>) {
    tracing::warn!(%error, "a payment webhook was not recorded");
    let status = match error {
        Error::Unavailable { .. } | Error::Overloaded { .. } => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    };
    (status, Json(json!({ "error": error.public_message() })))
}
