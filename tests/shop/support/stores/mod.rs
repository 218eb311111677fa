//! A test's share of the servers: its own database, and its own prefix for keys and queues.
//!
//! Tests use [`Stores`] to look at the shop's data, and to change it behind the shop's back. Its
//! connections go straight to the servers, past any proxy. Each server's methods have a file.

mod postgres;
mod rabbitmq;
mod redis;
mod template;

use std::thread;

use parking_lot::Mutex;
use url::Url;

pub(super) use self::postgres::InitialSchema;
pub(super) use self::redis::{RESTRICTED_USER, add_restricted_user};
use super::servers::Urls;
use super::{Server, unique};

pub struct Stores {
    /// The value of `RUSHCART_NAMESPACE`, and the name of the database.
    pub namespace: String,
    /// The URLs of the test's own servers, if it has any. Its data then needs no clean-up, because
    /// it is deleted with them.
    own_servers: Option<Urls>,
    /// Tests poll [`Self::count`], so its connection is kept open between calls.
    counting_connection: Mutex<Option<tokio_postgres::Client>>,
}

impl Stores {
    pub(super) async fn create(own_servers: Option<Urls>, schema: InitialSchema) -> Self {
        let stores =
            Self { namespace: unique("test"), own_servers, counting_connection: Mutex::default() };
        stores.create_database(schema).await;
        stores
    }

    pub fn url(&self, server: Server) -> Url {
        let mut url = self.urls().of(server);
        if server == Server::Postgres {
            url.set_path(&self.namespace);
        }
        url
    }

    fn urls(&self) -> &Urls {
        self.own_servers.as_ref().unwrap_or_else(|| Urls::shared())
    }

    async fn clear_away(&self) {
        self.drop_database().await;
        self.flush_redis().await;
        self.delete_queues_and_exchanges().await;
    }
}

impl Drop for Stores {
    fn drop(&mut self) {
        if self.own_servers.is_some() {
            return;
        }
        // `block_on` panics inside the test's runtime, so clean up on a new thread with its own
        // runtime.
        let clear_away = || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_all().build().unwrap();
            runtime.block_on(self.clear_away());
        };
        let outcome = thread::scope(|scope| scope.spawn(clear_away).join());
        assert!(outcome.is_ok() || thread::panicking(), "cleaning up failed");
    }
}
