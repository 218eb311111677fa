//! Reaches either one Redis server or a Redis Cluster, so that no other code need know which.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, IntoConnectionInfo,
    Pipeline, RedisResult, TlsCertificates, Value,
    aio::{ConnectionLike, MultiplexedConnection, PubSub},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
    io::tcp::TcpSettings,
};

use crate::infra::trust::Trust;

/// These retries are enough to follow a slot that is moving.
/// Outlasting a failover is the breaker's job.
const CLUSTER_RETRIES: u32 = 3;
const CLUSTER_RETRY_WAIT_MS: u64 = 50;

/// The servers that a URL names.
pub struct Nodes {
    nodes: Vec<ConnectionInfo>,
    is_cluster: bool,
    /// The CA certificates for TLS. With `None`, the redis crate uses the system's.
    roots: Option<TlsCertificates>,
    next_node: AtomicUsize,
}

impl Nodes {
    /// Parses one server's URL, or a cluster's in the form `redis+cluster://login@host1,host2`.
    pub fn parse(url: &str) -> RedisResult<Self> {
        let cluster = url.split_once("+cluster://");
        let urls = match cluster {
            None => vec![url.to_owned()],
            Some((scheme, rest)) => {
                let (login, hosts) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
                hosts.split(',').map(|host| format!("{scheme}://{login}{}", host.trim())).collect()
            }
        };
        let node = |url: String| Ok(url.into_connection_info()?.set_tcp_settings(no_delay()));
        let nodes = urls.into_iter().map(node).collect::<RedisResult<_>>()?;
        Ok(Self {
            nodes,
            is_cluster: cluster.is_some(),
            roots: None,
            next_node: AtomicUsize::new(0),
        })
    }

    /// Makes TLS connections trust the extra CAs in `trust`, as well as the system's.
    pub fn trusting(self, trust: &Trust) -> Self {
        // If it is given CA certificates, the redis crate uses TLS even for a `redis://` URL.
        let has_tls = |node: &ConnectionInfo| matches!(node.addr(), ConnectionAddr::TcpTls { .. });
        let pem = if self.nodes.iter().any(has_tls) { trust.all_roots_pem() } else { None };
        let roots =
            pem.map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem.into()) });
        Self { roots, ..self }
    }

    /// `timeout` bounds only the connecting. The caller bounds the wait for each reply.
    pub async fn connect(&self, timeout: Duration) -> RedisResult<Connection> {
        if self.is_cluster {
            let mut cluster = ClusterClient::builder(self.nodes.clone())
                .tcp_settings(no_delay())
                .connection_timeout(timeout)
                .retries(CLUSTER_RETRIES)
                .min_retry_wait(CLUSTER_RETRY_WAIT_MS / 5)
                .max_retry_wait(CLUSTER_RETRY_WAIT_MS);
            if let Some(roots) = self.roots.clone() {
                cluster = cluster.certs(roots);
            }
            return Ok(Connection::Cluster(cluster.build()?.get_async_connection().await?));
        }
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(timeout))
            .set_response_timeout(None);
        Ok(Connection::Single(
            self.next_client()?.get_multiplexed_async_connection_with_config(&config).await?,
        ))
    }

    /// Connects for subscribing. Any node will do, since a cluster passes each message to all of
    /// them.
    pub(super) async fn pubsub(&self) -> RedisResult<PubSub> {
        self.next_client()?.get_async_pubsub().await
    }

    /// A client for each node in turn.
    fn next_client(&self) -> RedisResult<Client> {
        // Splitting a text gives at least one part, so there is a node.
        let index = self.next_node.fetch_add(1, Ordering::Relaxed) % self.nodes.len();
        let node = self.nodes[index].clone();
        match self.roots.clone() {
            Some(roots) => Client::build_with_tls(node, roots),
            None => Client::open(node),
        }
    }
}

fn no_delay() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

/// A connection to a server or a cluster. On a cluster, the keys of one script or pipeline must
/// share a hash tag, but those of an `MGET` need not.
#[derive(Clone)]
pub enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    pub async fn send(mut self, command: &Cmd) -> RedisResult<Value> {
        match &mut self {
            Self::Single(server) => server.send_packed_command(command).await,
            Self::Cluster(cluster) => cluster.req_packed_command(command).await,
        }
    }

    /// Sends a pipeline, and returns `count` replies after dropping the first `skip`.
    pub async fn send_all(
        mut self,
        pipeline: &Pipeline,
        skip: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        match &mut self {
            Self::Single(server) => server.send_packed_commands(pipeline, skip, count).await,
            Self::Cluster(cluster) => cluster.req_packed_commands(pipeline, skip, count).await,
        }
    }
}
