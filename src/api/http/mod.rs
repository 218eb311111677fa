//! The HTTP server's routes, and what every request passes through on its way to them.

mod assets;
mod client_address;
mod credentials;
mod demo_shop;
mod draws;
mod graphiql;
mod graphql;
mod layers;
pub mod metrics;
mod origin;
mod probes;
mod server;
mod slots;
mod traces;
mod web_modules;
mod webhooks;

use std::sync::Arc;

use axum::Router;

pub use self::{
    client_address::ClientAddress,
    demo_shop::demo_shop,
    layers::body_deadline,
    origin::{is_allowed as is_allowed_origin, local_hosts_only},
    server::serve,
};
use crate::api::state::AppState;

/// Builds all routes. The caller passes in `dashboard`, because `api::admin` imports this module,
/// and importing it back would make a cycle.
pub fn router(app: Arc<AppState>, dashboard: Router<Arc<AppState>>) -> Router {
    let mut routes = probes::routes().merge(metrics::routes());
    if app.config.serves_api {
        routes = routes
            .merge(graphql::routes(app.clone()))
            .merge(graphiql::routes(&app.config))
            .merge(webhooks::routes(&app.config))
            .merge(draws::routes())
            .merge(assets::routes())
            .layer(body_deadline())
            // The dashboard sets its own deadlines, since its upload needs a longer one.
            .merge(dashboard);
    }
    layers::with_common_layers(traces::with_traces(routes)).with_state(app)
}
