//! `/healthz` and `/readyz`, for load balancers, process managers and monitors.

use std::{sync::Arc, time::Duration};

use axum::{Extension, Json, Router, extract::State, http::StatusCode, routing::get};
use serde_json::{Map, Value, json};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    api::state::AppState,
    common::error::Server,
    ops::health::{self, HealthCheck},
};

/// How long health checks are cached. `/readyz` is public, and must not let a flood of requests
/// reach Postgres, Redis and RabbitMQ.
const CHECKS_TTL: Duration = Duration::from_millis(250);

struct RecentChecks {
    checked_at: Instant,
    checks: [HealthCheck; 3],
}

type SharedChecks = Arc<Mutex<Option<RecentChecks>>>;

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready).layer(Extension(SharedChecks::default())))
}

/// Serves `/readyz`, which gives 503 only if Postgres is down. Without Redis or RabbitMQ the shop
/// still takes orders, and is only "degraded".
async fn ready(
    State(app): State<Arc<AppState>>,
    Extension(latest): Extension<SharedChecks>,
) -> (StatusCode, Json<Value>) {
    let mut latest = latest.lock().await;
    let RecentChecks { checks, .. } = match &mut *latest {
        Some(recent) if recent.checked_at.elapsed() < CHECKS_TTL => recent,
        outdated => {
            let checks = health::check(&app).await;
            outdated.insert(RecentChecks { checked_at: Instant::now(), checks })
        }
    };
    let is_down = |check: &HealthCheck| check.outcome.is_err();
    let (code, status) =
        if checks.iter().any(|check| check.server == Server::Postgres && is_down(check)) {
            (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
        } else if checks.iter().any(is_down) {
            (StatusCode::OK, "degraded")
        } else {
            (StatusCode::OK, "ready")
        };
    let mut servers = Map::new();
    for check in checks.iter() {
        let state = if is_down(check) { "down" } else { "up" };
        servers.insert(check.server.to_string().to_lowercase(), state.into());
    }
    (code, Json(json!({ "status": status, "servers": servers })))
}
