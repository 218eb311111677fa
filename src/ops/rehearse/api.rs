//! The rehearsal's GraphQL client. It times every request and counts how each one ended.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use backon::Retryable;
use hdrhistogram::Histogram;
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::infra::{tasks::BACKOFF, trust::Trust};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RETRIES: usize = 5;
/// The code that a successful request is counted under.
const OK: &str = "OK";
/// The code that a request is counted under if no GraphQL answer came back.
pub const NO_ANSWER: &str = "NO_ANSWER";

/// The credentials that a request is sent with.
#[derive(Clone, Default)]
pub struct Caller {
    pub bearer: Option<String>,
    pub guest_token: Option<String>,
}

impl Caller {
    pub fn with_bearer(token: String) -> Self {
        Self { bearer: Some(token), guest_token: None }
    }
}

/// Why a call failed: a GraphQL error, a user error, or no answer at all.
#[derive(Debug, thiserror::Error)]
#[error("the answer was {code}{}", message.as_ref().map(|text| format!(": {text}")).unwrap_or_default())]
pub struct CallError {
    pub code: String,
    /// A user error has a message only if the document selects it.
    message: Option<String>,
    retry_after: Option<Duration>,
}

/// The measurements of all requests for one root field.
pub struct Tally {
    pub microseconds: Histogram<u64>,
    /// How many requests ended with each code.
    pub outcomes: BTreeMap<String, u64>,
}

pub struct Api {
    pub trust: Trust,
    pub http: reqwest::Client,
    /// There is at least one endpoint.
    endpoints: Vec<Url>,
    /// How many calls have been made, which decides the endpoint whose turn it is.
    turn: AtomicUsize,
    /// Each new tally clones this, so that `tally` need not call the fallible constructor.
    empty_histogram: Histogram<u64>,
    tallies: Mutex<BTreeMap<&'static str, Tally>>,
}

impl Api {
    pub fn new(instances: &[Url], trust: Trust) -> anyhow::Result<Self> {
        ensure!(!instances.is_empty(), "no instance was named");
        Ok(Self {
            http: trust.http_builder()?.no_proxy().timeout(TIMEOUT).build()?,
            trust,
            endpoints: instances
                .iter()
                .map(|base| base.join("graphql"))
                .collect::<Result<_, _>>()?,
            turn: AtomicUsize::new(0),
            empty_histogram: Histogram::new_with_max(2 * TIMEOUT.as_micros() as u64, 3)?,
            tallies: Mutex::default(),
        })
    }

    /// Returns the value of `field`, the document's only root field. As a careful client would,
    /// it tries again when the outcome is unknown, so every mutation must be safe to repeat. Each
    /// try goes to the next instance, so a call outlives the loss of one.
    pub async fn call(
        &self,
        field: &'static str,
        caller: &Caller,
        document: &str,
        variables: Value,
    ) -> Result<Value, CallError> {
        let body = json!({ "query": document, "variables": variables });
        let mut turn = self.turn.fetch_add(1, Ordering::Relaxed);
        let attempt = || {
            turn += 1;
            self.attempt(self.endpoint_at(turn), field, caller, &body)
        };
        let is_outcome_unknown =
            |error: &CallError| matches!(error.code.as_str(), NO_ANSWER | "UNAVAILABLE");
        attempt
            .retry(BACKOFF.with_max_times(MAX_RETRIES))
            .sleep(tokio::time::sleep)
            .when(is_outcome_unknown)
            .adjust(|error, pause| pause.map(|pause| error.retry_after.unwrap_or(pause)))
            .await
    }

    /// Makes sure that each instance knows the admin's key, and so serves our database.
    pub async fn check_instances(&self, admin: &Caller) -> anyhow::Result<()> {
        let body = json!({ "query": "{ allOrders(first: 1) { __typename } }" });
        for endpoint in &self.endpoints {
            let answer = self.post(endpoint, admin, &body).await;
            let answer = answer.with_context(|| format!("no shop answers at {endpoint}"))?;
            field_of(answer, "allOrders")
                .with_context(|| format!("{endpoint} does not serve the shop in DATABASE_URL"))?;
        }
        Ok(())
    }

    pub fn take_tallies(&self) -> BTreeMap<&'static str, Tally> {
        std::mem::take(&mut self.tallies.lock())
    }

    /// The endpoint whose turn it is.
    pub fn endpoint_at(&self, turn: usize) -> &Url {
        &self.endpoints[turn % self.endpoints.len()]
    }

    /// Finds an instance that still answers, for a client that can use only one.
    pub async fn live_endpoint(&self) -> anyhow::Result<&Url> {
        let body = json!({ "query": "{ __typename }" });
        for endpoint in &self.endpoints {
            if self.post(endpoint, &Caller::default(), &body).await.is_ok() {
                return Ok(endpoint);
            }
        }
        bail!("no instance answers")
    }

    async fn attempt(
        &self,
        endpoint: &Url,
        field: &'static str,
        caller: &Caller,
        body: &Value,
    ) -> Result<Value, CallError> {
        let started = Instant::now();
        let response = self.post(endpoint, caller, body).await.unwrap_or_default();
        let answer = field_of(response, field);
        let code = answer.as_ref().map_or_else(|error| error.code.as_str(), |_| OK);
        self.tally(field, code, started.elapsed());
        answer
    }

    async fn post(&self, endpoint: &Url, caller: &Caller, body: &Value) -> reqwest::Result<Value> {
        let mut request = self.http.post(endpoint.clone()).json(body);
        if let Some(bearer) = &caller.bearer {
            request = request.bearer_auth(bearer);
        }
        if let Some(token) = &caller.guest_token {
            request = request.header("Rushcart-Guest", token);
        }
        request.send().await?.json().await
    }

    fn tally(&self, field: &'static str, code: &str, took: Duration) {
        let mut tallies = self.tallies.lock();
        let tally = tallies.entry(field).or_insert_with(|| Tally {
            microseconds: self.empty_histogram.clone(),
            outcomes: BTreeMap::new(),
        });
        tally.microseconds.saturating_record(took.as_micros() as u64);
        *tally.outcomes.entry(code.to_owned()).or_default() += 1;
    }
}

/// Takes the value of `field` out of a GraphQL response, unless the response has an error or the
/// value has a user error.
fn field_of(mut response: Value, field: &str) -> Result<Value, CallError> {
    let call_error = |code: &str, error: &Value| CallError {
        code: code.into(),
        message: error["message"].as_str().map(String::from),
        retry_after: error["extensions"]["retryAfterSeconds"].as_u64().map(Duration::from_secs),
    };
    let error = &response["errors"][0];
    if let Some(code) = error["extensions"]["code"].as_str() {
        return Err(call_error(code, error));
    }
    let Some(value) = response.pointer_mut(&format!("/data/{field}")).map(Value::take) else {
        return Err(CallError { code: NO_ANSWER.into(), message: None, retry_after: None });
    };
    let user_error = &value["userErrors"][0];
    if let Some(code) = user_error["code"].as_str() {
        return Err(call_error(code, user_error));
    }
    Ok(value)
}
