//! Carries the OpenID Connect library's requests over Rushcart's own HTTP client.

use std::time::Duration;

use anyhow::ensure;
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::StatusCode;

use crate::{
    common::error::Result,
    infra::{answer, trust::Trust},
};

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 1024 * 1024;

pub(super) struct Http(reqwest::Client);

/// The provider could not be reached, or said that it cannot work now.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub(super) struct NoAnswer(anyhow::Error);

/// Whether a call failed because the provider is down, and not because of what it answered.
pub fn is_outage(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<NoAnswer>())
}

impl Http {
    pub fn new(trust: &Trust) -> Result<Self> {
        trust.http_client(TIMEOUT).map(Self)
    }

    async fn send(&self, request: HttpRequest) -> anyhow::Result<HttpResponse> {
        let received = self.0.execute(request.try_into()?).await?;
        let status = received.status();
        let is_working = !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS;
        ensure!(is_working, "it answered {status}");
        let mut response = HttpResponse::default();
        *response.status_mut() = status;
        *response.headers_mut() = received.headers().clone();
        *response.body_mut() = answer::read_at_most(received, MAX_ANSWER_BYTES).await?;
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = NoAnswer;
    type Future = BoxFuture<'c, Result<HttpResponse, NoAnswer>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        self.send(request).map_err(NoAnswer).boxed()
    }
}
