//! Detects a connection pooler, such as PgBouncer, in transaction mode. In that mode, each
//! transaction may run in a different Postgres session.
//!
//! Rushcart cannot work through one: its prepared statements and timeouts belong to a session, and
//! the migration lock would stay behind in a session that never ends.

use std::{collections::HashMap, time::Duration};

use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_util::sync::CancellationToken;

use super::connect::Connector;
use crate::common::error::{Error, Result, Server};

/// The order in which two connections ask for their session's process id. It exposes both kinds of
/// pooler: one that reuses its latest session gives both connections the same id, and a round-robin
/// one gives one connection several ids.
const QUERY_ORDER: [usize; 6] = [0, 1, 1, 0, 0, 1];

/// Some poolers, such as RDS Proxy, share a session only until its first `SET`. Every connection of
/// ours begins with one, so the probe must too. Nothing reads this setting, so it does no harm if it
/// stays behind in a shared session.
const PIN_SESSION: &str = "SET rushcart.pins_session = on";

const TIMEOUT: Duration = Duration::from_secs(10);

const SHARED_SESSIONS: &str = "this leads to a pooler in transaction or statement mode, which \
    Rushcart cannot use; connect straight to Postgres, or set the pooler to session mode";

impl Connector {
    /// Fails unless each connection keeps a session to itself.
    pub async fn require_own_sessions(&self) -> Result<()> {
        let connect = || with_timeout(self.connect_pinned());
        let clients = <[Client; 2]>::from(tokio::try_join!(connect(), connect())?);
        let mut client_by_session = HashMap::new();
        for client in QUERY_ORDER {
            let session = with_timeout(session_of(&clients[client])).await?;
            let is_shared = *client_by_session.entry(session).or_insert(client) != client;
            let has_changed_session = client_by_session.len() > clients.len();
            if is_shared || has_changed_session {
                return Err(Error::internal(SHARED_SESSIONS));
            }
        }
        Ok(())
    }

    async fn connect_pinned(&self) -> anyhow::Result<Client> {
        // `connect_bare` skips our session settings, which would stay behind in a shared session
        // and affect the pooler's other clients.
        let client = self.connect_bare(CancellationToken::new()).await?;
        client.batch_execute(PIN_SESSION).await?;
        Ok(client)
    }
}

/// Asks for the session's process id. It uses a simple query, since transaction pooling breaks
/// prepared statements.
async fn session_of(client: &Client) -> anyhow::Result<Option<String>> {
    let answer = client.simple_query("SELECT pg_backend_pid()").await?;
    Ok(answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    }))
}

async fn with_timeout<T>(step: impl Future<Output = anyhow::Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(TIMEOUT, step).await;
    let answer = answer.map_err(|_| Server::Postgres.unavailable("it does not answer"))?;
    answer.map_err(|error| Server::Postgres.unavailable(format!("{error:#}")))
}
