//! The operations that are running on one socket.
//!
//! Each operation runs in its own task, which waits for a slow client only between results. If the
//! socket's task polled operations itself, a blocked send could suspend one while it held a
//! database connection or a cache's lock.

use std::{collections::HashMap, sync::Arc};

use async_graphql::Request;
use axum::extract::ws::Message;
use futures_util::StreamExt;
use tokio::{sync::mpsc, task};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::protocol::{Close, ServerMessage};
use crate::{
    api::{
        graphql::{
            Caller,
            engine::{Operation, Rejection},
        },
        http::graphql::Endpoint,
    },
    common::error::Result,
    infra::tasks::catch_panic,
};

const MAX_OPERATIONS: usize = 100;
/// An id is bounded because it is kept while its operation runs, and is repeated in every message.
const MAX_ID_BYTES: usize = 128;

pub struct Operations {
    runner: Arc<Runner>,
    /// The operations' tasks, by the ids that the client chose. Removing one stops it.
    running: HashMap<Arc<str>, AbortOnDropHandle<()>>,
    outgoing: mpsc::Receiver<Box<Outgoing>>,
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
        match self.runner.endpoint.engine.prepare(request) {
            Ok(operation) => {
                let run = self.runner.clone().run(id.clone(), operation);
                let task = AbortOnDropHandle::new(tokio::spawn(run.in_current_span()));
                self.running.insert(id, task);
                Ok(None)
            }
            Err(rejection) => Ok(Some(error_message(&id, &rejection))),
        }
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
            if running.is_some_and(|task| task.abort_handle().id() == task_id) {
                if is_last {
                    self.stop(&operation_id);
                }
                return Some(message);
            }
        }
    }
}

impl Runner {
    /// Sends an operation's results, and then the message that ends it, even after a panic.
    async fn run(self: Arc<Self>, id: Arc<str>, operation: Operation) {
        let last_message = match catch_panic(self.send_results(&id, operation)).await {
            Ok(message) => message,
            Err(panic) => {
                error_message(&id, &self.endpoint.engine.reject(&panic, &self.request_id))
            }
        };
        let task_id = task::id();
        self.send(Outgoing { operation_id: id, task_id, message: last_message, is_last: true })
            .await;
    }

    /// Sends each result, and returns the message that ends the operation. It never fails, and
    /// returns a `Result` only because `catch_panic` needs one.
    async fn send_results(&self, id: &Arc<str>, operation: Operation) -> Result<Message> {
        let caller = self.caller.for_one_operation();
        let mut answers = self.endpoint.engine.stream(operation, caller, &self.request_id);
        while let Some(answer) = answers.next().await {
            let message = match answer {
                Ok(response) => ServerMessage::Next { id, payload: &response }.into(),
                Err(rejection) => return Ok(error_message(id, &rejection)),
            };
            let operation_id = id.clone();
            self.send(Outgoing { operation_id, task_id: task::id(), message, is_last: false })
                .await;
        }
        Ok(ServerMessage::Complete { id }.into())
    }

    async fn send(&self, outgoing: Outgoing) {
        // Sending fails only once the socket is gone, and then the task is being aborted.
        let _ = self.outgoing.send(Box::new(outgoing)).await;
    }
}

fn error_message(id: &str, rejection: &Rejection) -> Message {
    ServerMessage::Error { id, payload: &rejection.errors }.into()
}
