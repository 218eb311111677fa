//! The state that the HTTP routes and the dashboard share: the shop, and their own settings.

use std::{ops::Deref, path::PathBuf, sync::Arc, time::Duration};

use ipnet::IpNet;

use crate::{
    common::webhook_signature::{StandardSecret, StripeSecret},
    domain::shop::Shop,
};

/// `docs/settings.md` describes each of these.
pub struct Config {
    /// An instance that does not serve the API serves only the probes and the metrics.
    pub serves_api: bool,
    pub trusted_proxies: Vec<IpNet>,
    pub cors_origins: Vec<String>,
    pub secure_cookies: bool,
    pub guest_cart_ttl: Duration,
    pub idle_timeout: Duration,
    pub max_sockets: usize,
    pub rate_limits: bool,
    pub graphiql: bool,
    pub web_modules: Option<PathBuf>,
    pub payment_webhook_secret: Option<StandardSecret>,
    pub stripe_webhook_secret: Option<StripeSecret>,
    pub dashboard_zone: chrono_tz::Tz,
}

pub struct AppState {
    pub shop: Arc<Shop>,
    pub config: Config,
}

impl Deref for AppState {
    type Target = Shop;

    fn deref(&self) -> &Shop {
        &self.shop
    }
}
