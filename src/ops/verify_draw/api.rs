//! Reads a draw from a shop's GraphQL API, and retries if the shop is unavailable or rate-limits
//! us.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use backon::BackoffBuilder;
use indicatif::ProgressBar;
use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::published::{EntryPage, PublishedSale, READ_ENTRIES, READ_SALE, Untrusted};
use crate::infra::tasks::BACKOFF;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: usize = 10;
/// A shop's rate limits reset within a minute, so there is never a reason to wait for longer.
const LONGEST_WAIT_SECONDS: u64 = 60;
/// The longest answer that we read. A page of entries takes a small part of this.
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct PublicApi {
    http: reqwest::Client,
    endpoint: Url,
    pub(super) progress: ProgressBar,
}

struct RawResponse {
    status: StatusCode,
    bytes: Vec<u8>,
}

enum ShopAnswer {
    Data(Value),
    RateLimited { seconds: u64 },
    Unavailable,
}

impl PublicApi {
    /// `progress` counts the entries that have been checked.
    pub fn new(http: reqwest::ClientBuilder, shop: &Url, progress: ProgressBar) -> Result<Self> {
        // Most redirects turn a POST into a GET, whose answer would only mislead.
        let http = http.timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(Self { http, endpoint: shop.join("graphql")?, progress })
    }

    pub(super) async fn sale(&self, id: &str) -> Result<Option<PublishedSale>> {
        self.query(READ_SALE, json!({ "id": id }), "/seckill").await
    }

    pub(super) async fn entries(&self, id: &str, after: Option<String>) -> Result<EntryPage> {
        self.query(READ_ENTRIES, json!({ "id": id, "after": after }), "/seckill/draw/entries").await
    }

    /// Returns the part of the answer's data that `pointer` names.
    async fn query<T: DeserializeOwned>(
        &self,
        document: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let body = json!({ "query": document, "variables": variables });
        for pause in BACKOFF.build().take(MAX_ATTEMPTS) {
            match self.ask(&body).await? {
                ShopAnswer::Data(mut data) => {
                    let part = data.pointer_mut(pointer).map(Value::take);
                    let part = part
                        .ok_or_else(|| self.no_shop_error("the answer lacks what was asked for"))?;
                    return T::deserialize(part).map_err(|error| self.no_shop_error(error));
                }
                ShopAnswer::RateLimited { seconds } => {
                    let notice = format!("The shop limits requests. Waiting for {seconds} s.");
                    self.progress.suspend(|| eprintln!("{notice}"));
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                ShopAnswer::Unavailable => tokio::time::sleep(pause).await,
            }
        }
        bail!(
            "the shop was unavailable or limited requests {MAX_ATTEMPTS} times in a row; try again later"
        )
    }

    async fn ask(&self, body: &Value) -> Result<ShopAnswer> {
        let RawResponse { status, bytes } = match self.post(body).await {
            Ok(answer) => answer,
            // The shop has sent entries before, so the URL is right. Retry, in case it is
            // restarting.
            Err(_) if self.progress.position() > 0 => return Ok(ShopAnswer::Unavailable),
            Err(error) => return Err(self.no_shop_error(error.root_cause())),
        };
        let mut answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let error = &answer["errors"][0];
        // A proxy in front of the shop reports rate limits and outages by the HTTP status alone.
        match (error["extensions"]["code"].as_str(), status) {
            (Some("RATE_LIMITED"), _) | (_, StatusCode::TOO_MANY_REQUESTS) => {
                let seconds = error["extensions"]["retryAfterSeconds"].as_u64().unwrap_or(10);
                Ok(ShopAnswer::RateLimited { seconds: seconds.clamp(1, LONGEST_WAIT_SECONDS) })
            }
            (Some("UNAVAILABLE"), _) => Ok(ShopAnswer::Unavailable),
            (None, _) if matches!(status.as_u16(), 502..=504) => Ok(ShopAnswer::Unavailable),
            _ => {
                if let Some(message) = error["message"].as_str() {
                    bail!("the shop refused to show the draw: {}", Untrusted(message.into()));
                }
                let data = answer.get_mut("data").map(|data| ShopAnswer::Data(data.take()));
                data.ok_or_else(|| {
                    self.no_shop_error(format!("the answer was {status}, and not GraphQL"))
                })
            }
        }
    }

    async fn post(&self, body: &Value) -> Result<RawResponse> {
        let mut response = self.http.post(self.endpoint.clone()).json(body).send().await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.context("the answer broke off")? {
            bytes.extend(chunk);
            ensure!(bytes.len() <= MAX_ANSWER_BYTES, "the answer is longer than 1 MiB");
        }
        Ok(RawResponse { status: response.status(), bytes })
    }

    fn no_shop_error(&self, cause: impl ToString) -> anyhow::Error {
        // Only the origin and the path are shown, as the rest of the URL may hold a password.
        let origin = self.endpoint.origin().ascii_serialization();
        let path = self.endpoint.path();
        anyhow!("no Rushcart shop answers at {origin}{path}: {}", Untrusted(cause.to_string()))
    }
}
