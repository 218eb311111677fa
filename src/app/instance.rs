//! The life of an instance, which `serve` and `dev` share: it opens the shop, starts its workers,
//! serves until it is told to stop, and shuts down cleanly.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use tokio::net::TcpListener;

use super::wiring;
use crate::{
    api::{admin, http, state::AppState},
    common::error,
    infra::{Infra, trace::Exporter},
    ops::{
        instances::{Heartbeat, Role, Safeguards},
        retention, startup_checks,
    },
    settings::{Deployment, Settings},
};

/// How long requests in flight get to finish at shutdown.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
const RETURN_MEMORY_EVERY: Duration = Duration::from_millis(250);

pub struct Instance<'a> {
    pub app: Arc<AppState>,
    settings: &'a Settings,
    safeguards: Safeguards,
    /// This is `None` while traces are off.
    traces: Option<Exporter>,
}

impl<'a> Instance<'a> {
    /// Opens the shop, and starts the workers of this instance's role.
    pub async fn start(deployment: &Deployment, settings: &'a Settings) -> Result<Self> {
        let traces = Exporter::start(deployment.database.ca.trust()).await?;
        let shop = wiring::open_shop_to_serve(deployment, settings).await?;
        shop.start_request_workers();
        shop.tasks.supervise("postgres startup checks", &shop.infra, startup_checks::postgres);
        shop.tasks.supervise("redis startup checks", &shop.infra, startup_checks::redis);
        shop.tasks.every("memory", RETURN_MEMORY_EVERY, &shop.infra, return_memory);
        if settings.role != Role::Api {
            shop.tasks.every("retention", retention::PRUNE_EVERY, &shop.infra, retention::prune);
            shop.start_shared_workers();
        }
        Ok(Self {
            app: Arc::new(AppState { shop, config: wiring::api_config(settings)? }),
            settings,
            safeguards: wiring::safeguards(deployment, settings),
            traces,
        })
    }

    pub fn routes(&self) -> Router {
        http::router(self.app.clone(), admin::routes(&self.app))
    }

    /// Serves until `stop`, then finishes the requests in flight and stops the workers.
    pub async fn serve(
        &self,
        listener: TcpListener,
        routes: Router,
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let Self { app, settings, safeguards, traces } = self;
        if let Some(address) = settings.metrics_listen {
            self.serve_metrics(address).await?;
        }
        let address = listener.local_addr()?;
        Heartbeat::start(&app.shop, settings.role, safeguards.clone(), address.port())?;
        tracing::info!(%address, "listening");
        let server =
            tokio::spawn(http::serve(listener, routes, app.tasks.clone(), settings.idle_timeout));

        stop.await;
        tracing::info!("stopping");
        app.tasks.begin_stopping();
        let finish = async {
            server.await?;
            app.stop().await;
            Ok(())
        };
        let finished = tokio::time::timeout(SHUTDOWN_GRACE, finish).await;
        if let Some(traces) = traces {
            traces.stop().await;
        }
        finished.context("some requests did not finish in time")?
    }

    async fn serve_metrics(&self, address: SocketAddr) -> Result<()> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("RUSHCART_METRICS_LISTEN: cannot listen on {address}"))?;
        tracing::info!(address = %listener.local_addr()?, "serving metrics");
        let routes = http::metrics::open_router(self.app.clone());
        let tasks = self.app.tasks.clone();
        tokio::spawn(http::serve(listener, routes, tasks, self.settings.idle_timeout));
        Ok(())
    }
}

/// Gives memory that has been free for a while back to the system. mimalloc does that only as it
/// frees more, so an instance that goes quiet after a rush would keep its peak.
async fn return_memory(_: Arc<Infra>) -> error::Result<()> {
    mimalloc::collect(false);
    Ok(())
}
