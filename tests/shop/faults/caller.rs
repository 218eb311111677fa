//! Sends each request to one of two instances at random, and retries until it gets a definite
//! answer.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rand::prelude::*;

use super::complaints::Complaints;
use super::damage::{CartChange, InstanceId, Span};
use super::redis_link::{LinkState, RedisLink};
use crate::{refunds::try_post, support::*};

/// The unit of the traffic's pauses.
pub const PAUSE: Duration = Duration::from_millis(50);

/// The mutations with which the traffic pays.
const PAYING_FIELDS: [&str; 2] = ["orderMarkPaid", "orderPaySandbox"];

/// An exponential backoff. However long an outage lasts, a customer who retries at this pace stays
/// within the tightest rate limit, which is 120 tries a minute for a seckill.
pub struct Backoff {
    pause: Duration,
}

impl Backoff {
    const LONGEST_PAUSE: Duration = Duration::from_millis(600);

    pub fn new() -> Self {
        Self { pause: PAUSE }
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.pause).await;
        self.pause = self.pause.mul_f64(1.25).min(Self::LONGEST_PAUSE);
    }
}

/// An operation's only root field, and the instance that gave it.
pub struct Answer {
    pub field: Value,
    pub instance: InstanceId,
}

/// The time, and each instance's connection to Redis, just before a cart change was first sent.
pub struct ChangeStart {
    at: Instant,
    links: [LinkState; 2],
}

/// One try at paying, by mutation or by webhook, that the shop answered as unavailable.
pub struct RefusedPayment {
    pub span: Span,
    pub answer: Value,
}

pub struct Caller<'a> {
    first: &'a Instance,
    second: Instance,
    /// Each instance's connection to Redis, in the order of [`InstanceId::BOTH`].
    links: RefCell<[RedisLink; 2]>,
    /// How many answers have come, including errors.
    pub answers: Cell<u64>,
    /// How many requests had their connection accepted, and then broken.
    pub broken: Cell<u64>,
    /// How many of the `broken` requests broke while an instance was shutting down gracefully.
    pub broken_during_shutdown: Cell<u64>,
    pub longest_wait: Cell<Duration>,
    pub refused_payments: RefCell<Vec<RefusedPayment>>,
    /// The errors other than `UNAVAILABLE`. Any of them fails the test.
    pub unexpected_errors: Complaints,
}

impl<'a> Caller<'a> {
    /// Starts the second instance.
    pub async fn new(app: &'a TestApp) -> Self {
        Self {
            first: &app.instance,
            second: app.instance.start_twin().await,
            links: RefCell::default(),
            answers: Cell::default(),
            broken: Cell::default(),
            broken_during_shutdown: Cell::default(),
            longest_wait: Cell::default(),
            refused_payments: RefCell::default(),
            unexpected_errors: Complaints::default(),
        }
    }

    pub fn instances(&self) -> [&Instance; 2] {
        InstanceId::BOTH.map(|id| self.instance(id))
    }

    /// Retries an operation until it gives no GraphQL error, and returns its only root field.
    pub async fn call(&self, client: &Client, document: &str, variables: Value) -> Value {
        self.call_noting_instance(client, document, variables).await.field
    }

    /// Like [`Self::call`], but also returns which instance answered.
    pub async fn call_noting_instance(
        &self,
        client: &Client,
        document: &str,
        variables: Value,
    ) -> Answer {
        let mut backoff = Backoff::new();
        loop {
            let instance = either_instance();
            let sent_at = Instant::now();
            match client.on(self.instance(instance)).try_send(document, variables.clone()).await {
                Ok(response) => {
                    self.answers.update(|count| count + 1);
                    self.longest_wait.update(|longest| longest.max(sent_at.elapsed()));
                    match response.error_code() {
                        None => return Answer { field: response.field(), instance },
                        Some("UNAVAILABLE") => {
                            if PAYING_FIELDS.iter().any(|field| document.contains(field)) {
                                self.note_refused_payment(sent_at, response.body);
                            }
                        }
                        Some(_) => self.unexpected_errors.add(response.body.to_string()),
                    }
                }
                // This instance is down, but the other may be up, so do not increase the backoff.
                Err(error) if error.is_connect() => {
                    tokio::time::sleep(PAUSE).await;
                    continue;
                }
                Err(_) => self.broken.update(|count| count + 1),
            }
            backoff.wait().await;
        }
    }

    /// Like [`Self::call`], but one time in five it sends an accepted mutation again, as a double
    /// click would. This tests idempotency.
    pub async fn call_maybe_twice(
        &self,
        client: &Client,
        document: &str,
        variables: Value,
        rng: &mut StdRng,
    ) -> Value {
        let clicks_twice = rng.random_bool(0.2);
        let payload = self.call(client, document, variables.clone()).await;
        if clicks_twice && payload.user_error_codes().is_empty() {
            return self.call(client, document, variables).await;
        }
        payload
    }

    /// Sends a signed webhook as a provider would: again and again, until it is answered with 200.
    pub async fn deliver_webhook(&self, provider: &Client, event: &Value) -> Value {
        loop {
            let sent_at = Instant::now();
            match try_post(&provider.on(self.instance(either_instance())), event).await {
                Ok((200, answer)) => return answer,
                Ok((503, answer)) => self.note_refused_payment(sent_at, answer),
                Err(_) => {}
                Ok((status, answer)) => self.unexpected_errors.add(format!("{status} {answer}")),
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Starts timing a change to a customer's cart. Call this before sending its requests.
    pub fn start_cart_change(&self) -> ChangeStart {
        ChangeStart { at: Instant::now(), links: InstanceId::BOTH.map(|id| self.link_state(id)) }
    }

    /// Describes the cart change that began at `start`. Call this once the shop has acknowledged
    /// it.
    pub fn finish_cart_change(&self, start: ChangeStart) -> CartChange {
        let instances_without_redis = (InstanceId::BOTH.into_iter())
            .filter(|&id| self.link_state(id).was_down_since(start.links[id as usize]))
            .collect();
        CartChange { span: Span::since(start.at), instances_without_redis }
    }

    fn note_refused_payment(&self, sent_at: Instant, answer: Value) {
        let refusal = RefusedPayment { span: Span::since(sent_at), answer };
        self.refused_payments.borrow_mut().push(refusal);
    }

    fn link_state(&self, id: InstanceId) -> LinkState {
        self.links.borrow_mut()[id as usize].state(self.instance(id))
    }

    fn instance(&self, id: InstanceId) -> &Instance {
        match id {
            InstanceId::First => self.first,
            InstanceId::Second => &self.second,
        }
    }
}

fn either_instance() -> InstanceId {
    if rand::random() { InstanceId::First } else { InstanceId::Second }
}
