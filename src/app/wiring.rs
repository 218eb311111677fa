//! Builds the layers from the bottom up, and hands each part the settings that concern it.

use std::sync::Arc;

use anyhow::Result;
use secrecy::ExposeSecret;

use crate::{
    api::{admin, state},
    common::digest,
    common::money::Currency,
    domain::{
        account::{self, AdminSession, JwtConfig, JwtKeys},
        event::Webhook,
        merge, order,
        shop::{self, Shop},
    },
    infra::{self, Infra, db::Db, openid},
    ops::instances::{Role, Safeguards},
    settings::{Deployment, Settings},
};

/// Applies migrations and connects, but starts no worker. Only Postgres has to be up.
pub async fn open_shop(deployment: &Deployment, settings: &Settings) -> Result<Arc<Shop>> {
    let db = open_database(deployment, settings).await?;
    shop::check_currency(&db, settings.currency).await?;
    build_shop(db, deployment, settings).await
}

/// Like [`open_shop`], for a file whose currency may have been named. The shop then keeps the
/// currency that it has, and a shop that has none yet takes the file's.
pub async fn open_shop_to_import(
    deployment: &Deployment,
    mut settings: Settings,
    of_file: Option<Currency>,
) -> Result<Arc<Shop>> {
    let Some(of_file) = of_file else { return open_shop(deployment, &settings).await };
    let db = open_database(deployment, &settings).await?;
    settings.currency = shop::stored_currency(&db).await?.unwrap_or(of_file);
    build_shop(db, deployment, &settings).await
}

/// Like [`open_shop`], but also stores the currency if the shop has none yet, registers the
/// webhook, and ends the dashboard sessions that single sign-on replaces. Instances use this.
pub async fn open_shop_to_serve(deployment: &Deployment, settings: &Settings) -> Result<Arc<Shop>> {
    let db = open_database(deployment, settings).await?;
    shop::lock_in_currency(&db, settings.currency).await?;
    if settings.event_webhook_url.is_some() {
        Webhook::register(&db, &settings.event_webhook_types).await?;
    }
    if let Some(issuer) = &settings.oidc_issuer {
        AdminSession::end_all_but_from(&db, issuer).await?;
    }
    build_shop(db, deployment, settings).await
}

async fn open_database(deployment: &Deployment, settings: &Settings) -> Result<Db> {
    settings.check_pass_secret(deployment)?;
    deployment.database.open_with(settings.pool_size, settings.server_timeout).await
}

/// Builds the shop. `Infra::start` starts a watchdog that aborts queries whenever Postgres is slow
/// to answer, so run any query that start-up depends on before calling this.
async fn build_shop(db: Db, deployment: &Deployment, settings: &Settings) -> Result<Arc<Shop>> {
    let config = infra::Config {
        redis_url: &deployment.redis_url,
        amqp_url: &deployment.amqp_url,
        beacon_urls: settings.beacon_url.clone(),
        trust: deployment.database.ca.trust(),
        secret: &deployment.secret,
        namespace: &settings.namespace,
        rate_limits: settings.rate_limits,
        max_requests: settings.max_requests,
        timeout: settings.server_timeout,
    };
    Shop::new(Infra::start(db, config).await?, shop_config(settings, deployment))
}

pub fn safeguards(deployment: &Deployment, settings: &Settings) -> Safeguards {
    let secret = deployment.secret.expose_secret().as_bytes();
    Safeguards {
        sandbox_payments: settings.sandbox_payments,
        rate_limits: settings.rate_limits,
        staff_issuer: settings.oidc_issuer.as_ref().map(|issuer| issuer.as_str().to_owned()),
        secret_fingerprint: digest::text(&[secret, b"fingerprint"]).chars().take(8).collect(),
    }
}

fn shop_config(settings: &Settings, deployment: &Deployment) -> shop::Config {
    shop::Config {
        currency: settings.currency,
        accounts: account::Config {
            passwords_offered: settings.password_accounts,
            jwt: jwt_config(settings),
            staff_provider: openid_config(settings),
            stand_ins: account::StandIns::new(&deployment.secret),
        },
        guest_cart_ttl: settings.guest_cart_ttl,
        guest_budget_bytes: settings.guest_budget_mib.map(|mib| u64::from(mib) << 20),
        cart_abandoned_after: settings.cart_abandoned_after,
        merges: merge::Config {
            default_mode: settings.merge_mode,
            default_strategy: settings.merge_strategy,
            idle: settings.merge_idle,
        },
        orders: order::Config {
            time_to_pay: settings.order_ttl,
            customer_caps: order::UnpaidCaps {
                orders: settings.max_unpaid_orders,
                units: settings.max_unpaid_units,
            },
            sandbox_payments: settings.sandbox_payments,
            stripe_live: settings.stripe_live,
        },
        pass_secret: settings.pass_secret.clone(),
        guest_caps: settings.guest_checkout.then_some(order::UnpaidCaps {
            orders: settings.guest_max_unpaid_orders,
            // Signing out must not let somebody hold more than a customer may.
            units: settings.guest_max_unpaid_units.min(settings.max_unpaid_units),
        }),
        event_webhook: settings
            .event_webhook_url
            .clone()
            .zip(settings.event_webhook_secret.clone()),
    }
}

/// Returns `None` unless the shop signs its customers in with tokens of its own.
fn jwt_config(settings: &Settings) -> Option<JwtConfig> {
    let keys = match &settings.jwt_secret {
        Some(secret) => JwtKeys::Secret(secret.clone()),
        None => {
            JwtKeys::Jwks { url: settings.jwks_url.clone()?, refresh_every: settings.jwks_refresh }
        }
    };
    Some(JwtConfig {
        keys,
        issuer: settings.jwt_issuer.clone(),
        audience: settings.jwt_audience.clone(),
        clients: settings.jwt_clients.clone(),
    })
}

/// Returns `None` unless staff sign in through an identity provider. The settings' parser has made
/// sure that the issuer comes with the other three.
pub fn openid_config(settings: &Settings) -> Option<openid::Config> {
    let mut redirect_url = settings.public_url.clone()?;
    redirect_url.set_path(admin::CALLBACK_PATH);
    Some(openid::Config {
        issuer: settings.oidc_issuer.clone()?,
        client_id: settings.oidc_client_id.clone()?,
        client_secret: settings.oidc_client_secret.clone()?,
        redirect_url,
    })
}

pub fn api_config(settings: &Settings) -> Result<state::Config> {
    Ok(state::Config {
        serves_api: settings.role != Role::Workers,
        trusted_proxies: settings.trusted_networks()?,
        cors_origins: settings.cors_origins.clone(),
        web_modules: settings.web_modules.clone(),
        payment_webhook_secret: settings.payment_webhook_secret.clone(),
        stripe_webhook_secret: settings.stripe_webhook_secret.clone(),
        secure_cookies: settings.secure_cookies,
        guest_cart_ttl: settings.guest_cart_ttl,
        idle_timeout: settings.idle_timeout,
        max_sockets: settings.max_sockets,
        rate_limits: settings.rate_limits,
        graphiql: settings.graphiql,
        dashboard_zone: settings.dashboard_zone,
    })
}
