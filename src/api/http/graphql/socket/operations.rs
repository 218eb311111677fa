//! The operations that are running on one socket.
//!
//! Each operation runs in its own task, which waits for a slow client only between results. If the
//! socket's task polled operations itself, a blocked send could suspend one while it held a
//! database connection or a cache's lock.

use std::{collections::HashMap, sync::Arc};

use async_graphql::{Request, parser::types::OperationType};
use axum::extract::ws::Message;
use futures_util::StreamExt;
use tokio::{sync::mpsc, task};
use tokio_util::task::AbortOnDropHandle;

use super::{
    limiter::{Full, Permit},
    protocol::{Close, ServerMessage},
};
use crate::{
    api::{
        graphql::{
            Caller,
            engine::{Operation, Rejection},
        },
        http::graphql::Endpoint,
    },
    common::error::{ErrorCode, Result},
    infra::tasks::catch_panic,
};

const MAX_OPERATIONS: usize = 100;
/// An id is bounded because it is kept while its operation runs, and is repeated in every message.
const MAX_ID_BYTES: usize = 128;

pub struct Operations {
    runner: Arc<Runner>,
    /// The operations, by the ids that the client chose. Removing one stops it.
    running: HashMap<Arc<str>, Running>,
    outgoing: mpsc::Receiver<Box<Outgoing>>,
}

struct Running {
    task: AbortOnDropHandle<()>,
    /// Only a subscription needs a permit.
    _permit: Option<Permit>,
}

/// What the tasks of one socket's operations share.
struct Runner {
    endpoint: Arc<Endpoint>,
    caller: Arc<Caller>,
    request_id: Arc<str>,
    outgoing: mpsc::Sender<Box<Outgoing>>,
}

/// A message on its way from an operation's task to the socket. It travels in a box, because a
/// channel allocates room for 32 items whatever its capacity.
struct Outgoing {
    operation_id: Arc<str>,
    /// Distinguishes this operation from an earlier, stopped one that had the same `operation_id`.
    task_id: task::Id,
    message: Message,
    is_last: bool,
}

impl Outgoing {
    /// Makes a message from the operation whose task calls this.
    fn new(operation_id: &Arc<str>, message: Message, is_last: bool) -> Box<Self> {
        Box::new(Self { operation_id: operation_id.clone(), task_id: task::id(), message, is_last })
    }
}

impl Operations {
    pub fn new(endpoint: Arc<Endpoint>, caller: Arc<Caller>, request_id: Arc<str>) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        Self {
            runner: Arc::new(Runner { endpoint, caller, request_id, outgoing: sender }),
            running: HashMap::new(),
            outgoing: receiver,
        }
    }

    /// Starts an operation. If it cannot start, this gives the message that tells the client why.
    pub fn start(&mut self, id: String, request: Request) -> Result<Option<Message>, Close> {
        if id.len() > MAX_ID_BYTES {
            return Err(Close::LONG_ID);
        }
        let id = Arc::<str>::from(id);
        if self.running.contains_key(&id) {
            return Err(Close::DUPLICATE_ID);
        }
        if self.running.len() >= MAX_OPERATIONS {
            let message = format!("A socket may run {MAX_OPERATIONS} operations at once.");
            return Ok(Some(error_message(&id, &Rejection::bad_request(message))));
        }
        let operation = match self.runner.endpoint.engine.prepare(request) {
            Ok(operation) => Box::new(operation),
            Err(rejection) => return Ok(Some(error_message(&id, &rejection))),
        };
        let permit = match self.runner.permit_for(&operation) {
            Ok(permit) => permit,
            // Closing the socket makes the client connect again, perhaps to another instance. An
            // error would end the subscription for good.
            Err(Full::Instance) => return Err(Close::NO_ROOM),
            Err(Full::Address { held }) => {
                let message = format!("This address already has {held} subscriptions running.");
                let rejection = Rejection::new(ErrorCode::RateLimited, message);
                return Ok(Some(error_message(&id, &rejection)));
            }
        };
        let task =
            AbortOnDropHandle::new(tokio::spawn(self.runner.clone().run(id.clone(), operation)));
        self.running.insert(id, Running { task, _permit: permit });
        Ok(None)
    }

    pub fn stop(&mut self, id: &str) {
        self.running.remove(id);
    }

    /// Waits for the next message of an operation that the client has not stopped. Cancelling the
    /// wait loses nothing.
    pub async fn next_message(&mut self) -> Option<Message> {
        loop {
            let Outgoing { operation_id, task_id, message, is_last } =
                *self.outgoing.recv().await?;
            let running = self.running.get(&operation_id);
            if running.is_some_and(|running| running.task.abort_handle().id() == task_id) {
                if is_last {
                    self.stop(&operation_id);
                }
                return Some(message);
            }
        }
    }
}

impl Runner {
    fn permit_for(&self, operation: &Operation) -> Result<Option<Permit>, Full> {
        let limiter = &self.endpoint.limiters.subscriptions;
        let is_subscription = operation.outline.kind == OperationType::Subscription;
        is_subscription.then(|| limiter.acquire(self.caller.address)).transpose()
    }

    /// Sends an operation's results, and then the message that ends it, even after a panic.
    async fn run(self: Arc<Self>, id: Arc<str>, operation: Box<Operation>) {
        let last_message = match catch_panic(self.send_results(&id, operation)).await {
            Ok(message) => message,
            Err(panic) => {
                error_message(&id, &self.endpoint.engine.reject(&panic, &self.request_id))
            }
        };
        self.send(Outgoing::new(&id, last_message, true)).await;
    }

    /// Sends each result, and returns the message that ends the operation. It never fails, and
    /// returns a `Result` only because `catch_panic` needs one.
    async fn send_results(&self, id: &Arc<str>, operation: Box<Operation>) -> Result<Message> {
        let caller = self.caller.for_one_operation();
        let mut pushes = self.endpoint.engine.stream(operation, caller, &self.request_id);
        while let Some(push) = pushes.next().await {
            let message = match push {
                Ok(payload) => ServerMessage::Next { id, payload: &payload }.into(),
                Err(rejection) => return Ok(error_message(id, &rejection)),
            };
            self.send(Outgoing::new(id, message, false)).await;
        }
        Ok(ServerMessage::Complete { id }.into())
    }

    async fn send(&self, outgoing: Box<Outgoing>) {
        // Sending fails only once the socket is gone, and then the task is being aborted.
        let _ = self.outgoing.send(outgoing).await;
    }
}

fn error_message(id: &str, rejection: &Rejection) -> Message {
    ServerMessage::Error { id, payload: &rejection.errors }.into()
}
