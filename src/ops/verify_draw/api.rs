//! Reads a draw from a shop's GraphQL API and its files, and retries if the shop is unavailable or
//! rate-limits us.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use backon::BackoffBuilder;
use indicatif::ProgressBar;
use reqwest::{Response, StatusCode, header::RETRY_AFTER};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::{
    fault::Fault,
    published::{EntryPage, PublishedSale, READ_ENTRIES, READ_SALE, Untrusted},
};
use crate::{
    domain::seckill::draw::list::{ListError, ListReader, SealedList},
    infra::{answer, tasks::BACKOFF},
};

/// How long a query may take, and how long a file's download may stall.
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: usize = 10;
/// A shop's rate limits reset within a minute, so there is never a reason to wait for longer.
const LONGEST_WAIT_SECONDS: u64 = 60;
/// The longest answer to a query that we read. A page of entries takes a small part of this.
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// How much is read past the right length of the file of winners, to show what is too much.
const SURPLUS_BYTES: usize = 1024;

pub struct PublicApi {
    http: reqwest::Client,
    endpoint: Url,
    pub(super) progress: ProgressBar,
}

/// What came of one request.
enum Attempt<T> {
    Done(T),
    RateLimited { seconds: Option<u64> },
    Unavailable,
}

impl PublicApi {
    /// `progress` counts the entries that have been read.
    pub fn new(http: reqwest::ClientBuilder, shop: &Url, progress: ProgressBar) -> Result<Self> {
        // Most redirects turn a POST into a GET, whose answer would only mislead.
        let http = http.read_timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
        Ok(Self { http: http.build()?, endpoint: shop.join("graphql")?, progress })
    }

    pub(super) async fn sale(&self, id: &str) -> Result<Option<PublishedSale>> {
        self.query(READ_SALE, json!({ "id": id }), "/seckill").await
    }

    pub(super) async fn entries(&self, id: &str, after: Option<String>) -> Result<EntryPage> {
        self.query(READ_ENTRIES, json!({ "id": id, "after": after }), "/seckill/draw/entries").await
    }

    /// Reads the sealed list as it arrives. A list that is malformed gives a [`Fault`].
    pub(super) async fn list(&self, id: &str) -> Result<SealedList> {
        let malformed = |error: ListError| Fault(format!("The list is malformed: {error}."));
        let read = async |mut file: Response| -> Result<Attempt<SealedList>> {
            let mut reader = ListReader::default();
            loop {
                match file.chunk().await {
                    Ok(Some(chunk)) => reader.push(&chunk).map_err(malformed)?,
                    Ok(None) => return Ok(Attempt::Done(reader.finish().map_err(malformed)?)),
                    Err(_) => return Ok(Attempt::Unavailable),
                }
                self.progress.set_position(reader.entries_read() as u64);
            }
        };
        self.download(&format!("draws/{id}.txt"), read).await
    }

    /// Reads the file of winners, or its start if it is much longer than it should be.
    pub(super) async fn winners(&self, id: &str, right_bytes: usize) -> Result<Vec<u8>> {
        let read = async |mut file: Response| -> Result<Attempt<Vec<u8>>> {
            let mut bytes = Vec::new();
            while bytes.len() <= right_bytes + SURPLUS_BYTES {
                match file.chunk().await {
                    Ok(Some(chunk)) => bytes.extend(chunk),
                    Ok(None) => break,
                    Err(_) => return Ok(Attempt::Unavailable),
                }
            }
            Ok(Attempt::Done(bytes))
        };
        self.download(&format!("draws/{id}/winners.txt"), read).await
    }

    /// The shop has answered a query by now, so the URL is right, and a lost connection is retried.
    async fn download<T>(
        &self,
        path: &str,
        read: impl AsyncFn(Response) -> Result<Attempt<T>>,
    ) -> Result<T> {
        let url = self.endpoint.join(path)?;
        self.with_retries(async || {
            let Ok(response) = self.http.get(url.clone()).send().await else {
                return Ok(Attempt::Unavailable);
            };
            match Attempt::by_status(&response) {
                Some(refusal) => Ok(refusal),
                None if response.status().is_success() => read(response).await,
                None => bail!("the shop answered {} for {}", response.status(), url.path()),
            }
        })
        .await
    }

    /// Returns the part of the answer's data that `pointer` names.
    async fn query<T: DeserializeOwned>(
        &self,
        document: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let body = json!({ "query": document, "variables": variables });
        let mut data = self.with_retries(async || self.ask(&body).await).await?;
        let part = data.pointer_mut(pointer).map(Value::take);
        let part = part.ok_or_else(|| self.no_shop_error("the answer lacks what was asked for"))?;
        T::deserialize(part).map_err(|error| self.no_shop_error(error))
    }

    async fn with_retries<T>(&self, attempt: impl AsyncFn() -> Result<Attempt<T>>) -> Result<T> {
        for pause in BACKOFF.build().take(MAX_ATTEMPTS) {
            match attempt().await? {
                Attempt::Done(value) => return Ok(value),
                Attempt::RateLimited { seconds } => {
                    let seconds = seconds.unwrap_or(10).clamp(1, LONGEST_WAIT_SECONDS);
                    let notice = format!("The shop limits requests. Waiting for {seconds} s.");
                    self.progress.suspend(|| eprintln!("{notice}"));
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                Attempt::Unavailable => tokio::time::sleep(pause).await,
            }
        }
        bail!(
            "the shop was unavailable or limited requests {MAX_ATTEMPTS} times in a row; try again later"
        )
    }

    async fn ask(&self, body: &Value) -> Result<Attempt<Value>> {
        let request = self.http.post(self.endpoint.clone()).timeout(TIMEOUT).json(body);
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => return self.lost(error.into()),
        };
        let status = response.status();
        let refusal = Attempt::by_status(&response);
        let bytes = match answer::read_at_most(response, MAX_ANSWER_BYTES).await {
            Ok(bytes) => bytes,
            Err(error) => return self.lost(error),
        };
        let mut answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let error = &answer["errors"][0];
        match (error["extensions"]["code"].as_str(), refusal) {
            (Some("RATE_LIMITED"), _) => {
                let seconds = error["extensions"]["retryAfterSeconds"].as_u64();
                Ok(Attempt::RateLimited { seconds })
            }
            (Some("UNAVAILABLE"), _) => Ok(Attempt::Unavailable),
            (None, Some(refusal)) => Ok(refusal),
            _ => {
                if let Some(message) = error["message"].as_str() {
                    bail!("the shop refused to show the draw: {}", Untrusted(message.into()));
                }
                let data = answer.get_mut("data").map(|data| Attempt::Done(data.take()));
                data.ok_or_else(|| {
                    self.no_shop_error(format!("the answer was {status}, and not GraphQL"))
                })
            }
        }
    }

    /// Decides what a query without an answer means. If the shop has sent entries before, the URL
    /// is right, and the shop may be restarting.
    fn lost(&self, error: anyhow::Error) -> Result<Attempt<Value>> {
        if self.progress.position() > 0 {
            return Ok(Attempt::Unavailable);
        }
        Err(self.no_shop_error(error.root_cause()))
    }

    fn no_shop_error(&self, cause: impl ToString) -> anyhow::Error {
        // Only the origin and the path are shown, as the rest of the URL may hold a password.
        let origin = self.endpoint.origin().ascii_serialization();
        let path = self.endpoint.path();
        anyhow!("no Rushcart shop answers at {origin}{path}: {}", Untrusted(cause.to_string()))
    }
}

impl<T> Attempt<T> {
    /// Recognises a rate limit or an outage by the HTTP status alone, as a proxy reports them.
    fn by_status(response: &Response) -> Option<Self> {
        let retry_after = response.headers().get(RETRY_AFTER);
        let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => Some(Self::RateLimited { seconds }),
            status if matches!(status.as_u16(), 502..=504) => Some(Self::Unavailable),
            _ => None,
        }
    }
}
