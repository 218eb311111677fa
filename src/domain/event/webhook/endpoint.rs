//! Posts one event to the shop's webhook, signed as the Standard Webhooks specification asks.

use std::time::Duration;

use chrono::DateTime;
use reqwest::{
    Client, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use url::Url;
use uuid::Uuid;

use crate::{
    common::{clock, error::Result, time, webhook_signature::StandardSecret},
    infra::trust::Trust,
};

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Endpoint {
    url: Url,
    secret: StandardSecret,
    client: Client,
}

pub(super) struct PostFailure {
    /// What went wrong, for the operator. It leaves out the URL, which may hold a secret.
    pub reason: String,
    /// The delay that the receiver asked for with `Retry-After`, or zero if it asked for none.
    pub retry_after: Duration,
}

impl Endpoint {
    pub fn new(url: Url, secret: StandardSecret, trust: &Trust) -> Result<Self> {
        Ok(Self { url, secret, client: trust.http_client(TIMEOUT)? })
    }

    pub(super) async fn post(&self, id: Uuid, body: String) -> Result<(), PostFailure> {
        let id = id.to_string();
        let timestamp = clock::now().timestamp().to_string();
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", self.secret.sign(&id, &timestamp, body.as_bytes()))
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .body(body);
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(PostFailure {
                reason: format!("the receiver answered {}", response.status()),
                retry_after: retry_after(&response).unwrap_or_default(),
            }),
            Err(error) => Err(PostFailure {
                reason: format!("{:#}", anyhow::Error::new(error.without_url())),
                retry_after: Duration::ZERO,
            }),
        }
    }
}

/// Reads `Retry-After`, which holds seconds or a date. It counts only if the status says that the
/// receiver is busy.
fn retry_after(response: &Response) -> Option<Duration> {
    let busy = [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE];
    if !busy.contains(&response.status()) {
        return None;
    }
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        let date = DateTime::parse_from_rfc2822(text).ok()?;
        Some(time::until(date.to_utc(), clock::now()))
    };
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}
