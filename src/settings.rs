//! The settings. Each is an environment variable and a flag, and `docs/settings.md` lists them.
//!
//! A field's doc comment is its text in `--help`. The value parsers are in `parse`.

mod parse;

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::Context;
use clap::{ArgGroup, Args, builder::ArgPredicate};
use ipnet::IpNet;
use openidconnect::IssuerUrl;
use secrecy::{ExposeSecret, SecretString};

use self::parse::{
    Proxy, Switch, amqp_url, duration, issuer, jwt_client, namespace, not_blank, one_of, origin,
    proxy, public_url, redis_url, secret,
};
use crate::{
    api::cli::{Database, logging::LogFormat, parse::web_url},
    common::{
        money::Currency,
        webhook_signature::{StandardSecret, StripeSecret},
    },
    domain::{event::EventType, merge},
    infra::{beacon::RelayUrls, db::DEFAULT_POOL_SIZE},
    ops::instances::Role,
};

const SECOND: Duration = Duration::from_secs(1);
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

const LOOPBACK: [IpNet; 2] = [
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 0)), 8),
    IpNet::new_assert(IpAddr::V6(Ipv6Addr::LOCALHOST), 128),
];

/// The servers' URLs and the signing secret. `serve` requires them, and `dev` generates its own.
#[derive(Args, Clone)]
pub struct Deployment {
    #[command(flatten)]
    pub database: Database,

    /// Redis, such as redis://:password@host or redis+cluster://:password@host:port,host:port
    #[arg(long, env = "REDIS_URL", hide_env_values = true, value_parser = redis_url)]
    pub redis_url: String,

    /// RabbitMQ, such as amqp://user:password@host; several nodes with commas between them
    #[arg(long, env = "AMQP_URL", hide_env_values = true, value_parser = amqp_url)]
    pub amqp_url: String,

    /// Signs session, guest and order tokens; 32 characters or more
    #[arg(long, env = "RUSHCART_SECRET", hide_env_values = true, value_parser = secret)]
    pub secret: SecretString,
}

#[derive(Args, Clone)]
#[command(group = ArgGroup::new("jwt_recipient").args(["jwt_audience", "jwt_clients"]).multiple(true))]
pub struct Settings {
    /// The address to serve on
    #[arg(long, env = "RUSHCART_LISTEN", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,

    /// The prefix of every Redis key and queue name, so that shops can share servers
    #[arg(long, env = "RUSHCART_NAMESPACE", default_value = "rushcart", value_parser = namespace)]
    pub namespace: String,

    /// The shop's ISO 4217 currency, fixed at first start
    #[arg(long, env = "RUSHCART_CURRENCY", default_value = "USD")]
    pub currency: Currency,

    /// Time to pay for an order
    #[arg(long, env = "RUSHCART_ORDER_TTL", default_value = "30m", value_parser = duration(SECOND..=YEAR))]
    pub order_ttl: Duration,

    /// The most unpaid orders that checkout lets one customer have
    #[arg(long, env = "RUSHCART_MAX_UNPAID_ORDERS", default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_unpaid_orders: u32,

    /// The most units that checkout lets one customer's unpaid orders hold together
    #[arg(long, env = "RUSHCART_MAX_UNPAID_UNITS", default_value = "1000", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_unpaid_units: u32,

    /// Lets guests check out with an email address
    #[arg(long, env = "RUSHCART_GUEST_CHECKOUT", default_value = "false", switch = ())]
    pub guest_checkout: bool,

    /// The most unpaid orders that the guests at one network address may have
    #[arg(long, env = "RUSHCART_GUEST_MAX_UNPAID_ORDERS", default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    pub guest_max_unpaid_orders: u32,

    /// The most units that the unpaid orders of guests at one network address may hold together
    #[arg(long, env = "RUSHCART_GUEST_MAX_UNPAID_UNITS", default_value = "100", value_parser = clap::value_parser!(u32).range(1..))]
    pub guest_max_unpaid_units: u32,

    /// How long an untouched guest cart is kept
    #[arg(long, env = "RUSHCART_GUEST_CART_TTL", default_value = "30d", value_parser = duration(SECOND..=YEAR))]
    pub guest_cart_ttl: Duration,

    /// Send cart.abandoned for a customer's cart that has been left this long [default: never]
    #[arg(long, env = "RUSHCART_CART_ABANDONED_AFTER", value_parser = duration(SECOND..=YEAR))]
    pub cart_abandoned_after: Option<Duration>,

    /// The MiB that guest carts may take in Redis [default: half of Redis, or 100 if it refuses INFO]
    #[arg(long, env = "RUSHCART_GUEST_BUDGET_MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub guest_budget_mib: Option<u32>,

    /// What sign-in does with a guest cart: smart, ask or auto
    #[arg(long, env = "RUSHCART_MERGE_MODE", default_value = "smart", value_parser = one_of::<merge::Mode>("smart, ask or auto"))]
    pub merge_mode: merge::Mode,

    /// How recently a guest cart must have changed for the smart mode to merge it without asking
    #[arg(long, env = "RUSHCART_MERGE_IDLE", default_value = "5m", value_parser = duration(Duration::ZERO..=YEAR))]
    pub merge_idle: Duration,

    /// What a merge does with a SKU that is in both carts: sum, max, keep_guest or keep_account
    #[arg(long, env = "RUSHCART_MERGE_STRATEGY", default_value = "sum", value_parser = one_of::<merge::Strategy>("sum, max, keep_guest or keep_account"))]
    pub merge_strategy: merge::Strategy,

    /// Enables sandbox payments, with which customers mark their orders paid without paying
    #[arg(long, env = "RUSHCART_SANDBOX_PAYMENTS", default_value = "false", switch = ())]
    pub sandbox_payments: bool,

    /// Whether rate limits apply; false for load tests
    #[arg(long, env = "RUSHCART_RATE_LIMITS", default_value = "true", switch = ())]
    pub rate_limits: bool,

    /// Comma-separated addresses or networks of proxies whose X-Forwarded-For header is trusted, or
    /// none [default: loopback, if --listen is a loopback address]
    #[arg(long, env = "RUSHCART_TRUSTED_PROXIES", value_delimiter = ',', value_parser = proxy)]
    trusted_proxies: Vec<Proxy>,

    /// Comma-separated origins whose pages may call the API
    #[arg(long, env = "RUSHCART_CORS_ORIGINS", value_delimiter = ',', value_parser = origin)]
    pub cors_origins: Vec<String>,

    /// How long an idle connection is kept open; set it above the load balancer's idle timeout
    #[arg(long, env = "RUSHCART_IDLE_TIMEOUT", default_value = "75s", value_parser = duration(SECOND..=3_600 * SECOND))]
    pub idle_timeout: Duration,

    /// The most WebSockets that one instance holds, with five times as many subscriptions; one
    /// address may hold a tenth of each
    #[arg(long, env = "RUSHCART_MAX_SOCKETS", default_value = "20000")]
    pub max_sockets: usize,

    /// Whether cookies are for HTTPS only
    #[arg(long, env = "RUSHCART_SECURE_COOKIES", default_value = "true", switch = ())]
    pub secure_cookies: bool,

    /// Whether /graphiql is served [default: true if --web-modules is set]
    #[arg(long, env = "RUSHCART_GRAPHIQL", default_value = "false", switch = ())]
    #[arg(
        hide_default_value = true,
        default_value_if("web_modules", ArgPredicate::IsPresent, "true")
    )]
    pub graphiql: bool,

    /// A node_modules folder to serve the libraries of GraphiQL and the demo shop from, in place of a CDN
    #[arg(long, env = "RUSHCART_WEB_MODULES")]
    pub web_modules: Option<PathBuf>,

    /// Accepts the shop's own HS256 tokens, signed with this; 32 characters or more
    #[arg(long, env = "RUSHCART_JWT_SECRET", hide_env_values = true, value_parser = secret)]
    pub jwt_secret: Option<SecretString>,

    /// Accepts the shop's own RS256, ES256 and EdDSA tokens, signed with the keys published here
    #[arg(long, env = "RUSHCART_JWKS_URL", hide_env_values = true, value_parser = web_url)]
    #[arg(conflicts_with = "jwt_secret", requires_all = ["jwt_issuer", "jwt_recipient"])]
    pub jwks_url: Option<url::Url>,

    /// How often the JWKS keys are fetched; a withdrawn key may keep working for this long
    #[arg(long, env = "RUSHCART_JWKS_REFRESH", default_value = "5m", value_parser = duration(SECOND..=86_400 * SECOND))]
    pub jwks_refresh: Duration,

    /// The `iss` that the shop's tokens must have
    #[arg(long, env = "RUSHCART_JWT_ISSUER")]
    pub jwt_issuer: Option<String>,

    /// The `aud` that the shop's tokens must have
    #[arg(long, env = "RUSHCART_JWT_AUDIENCE")]
    pub jwt_audience: Option<String>,

    /// Accepts a token without `aud` whose `client_id` or `azp` is one of these, with commas between them
    #[arg(long, env = "RUSHCART_JWT_CLIENTS", value_delimiter = ',', value_parser = jwt_client)]
    pub jwt_clients: Vec<String>,

    /// Verifies the passes that let customers into a seckill; 32 characters or more, and different
    /// from every other secret
    #[arg(long, env = "RUSHCART_PASS_SECRET", hide_env_values = true, value_parser = secret)]
    pub pass_secret: Option<SecretString>,

    /// The drand relays from which draws take their randomness, with commas between them; each URL
    /// ends in the chain's hash
    #[arg(long, env = "RUSHCART_BEACON_URL", hide_env_values = true)]
    pub beacon_url: Option<RelayUrls>,

    /// Whether signUp and signIn are offered [default: true unless JWTs are set up]
    #[arg(long, env = "RUSHCART_PASSWORD_ACCOUNTS", default_value = "true", switch = ())]
    #[arg(
        hide_default_value = true,
        default_value_if("jwt_secret", ArgPredicate::IsPresent, "false"),
        default_value_if("jwks_url", ArgPredicate::IsPresent, "false")
    )]
    pub password_accounts: bool,

    /// The OpenID Connect provider through which staff sign in; their passwords are then refused
    #[arg(long, env = "RUSHCART_OIDC_ISSUER", value_parser = issuer)]
    #[arg(requires_all = ["oidc_client_id", "oidc_client_secret", "public_url"])]
    pub oidc_issuer: Option<IssuerUrl>,

    /// The id under which the dashboard is registered with that provider
    #[arg(long, env = "RUSHCART_OIDC_CLIENT_ID", value_parser = not_blank::<String>)]
    #[arg(requires = "oidc_issuer")]
    pub oidc_client_id: Option<String>,

    /// The secret that goes with that id
    #[arg(long, env = "RUSHCART_OIDC_CLIENT_SECRET", hide_env_values = true)]
    #[arg(value_parser = not_blank::<SecretString>, requires = "oidc_issuer")]
    pub oidc_client_secret: Option<SecretString>,

    /// The origin at which browsers reach Rushcart, such as https://api.shop.example
    #[arg(long, env = "RUSHCART_PUBLIC_URL", value_parser = public_url)]
    pub public_url: Option<url::Url>,

    /// Switches on /webhooks/payment, for Standard Webhooks signed with this; several with commas between them
    #[arg(long, env = "RUSHCART_PAYMENT_WEBHOOK_SECRET", hide_env_values = true)]
    pub payment_webhook_secret: Option<StandardSecret>,

    /// Switches on /webhooks/stripe; the endpoint's signing secret, or several with commas between them
    #[arg(long, env = "RUSHCART_STRIPE_WEBHOOK_SECRET", hide_env_values = true)]
    pub stripe_webhook_secret: Option<StripeSecret>,

    /// Ignores Stripe's test-mode events, so that a test card pays nothing
    #[arg(long, env = "RUSHCART_STRIPE_LIVE", default_value = "true", switch = ())]
    pub stripe_live: bool,

    /// Where to post events; the shop keeps its webhook until it is removed on the dashboard
    #[arg(long, env = "RUSHCART_EVENT_WEBHOOK_URL", hide_env_values = true, value_parser = web_url)]
    #[arg(requires = "event_webhook_secret")]
    pub event_webhook_url: Option<url::Url>,

    /// Signs the events that are posted, as Standard Webhooks; several with commas between them
    #[arg(long, env = "RUSHCART_EVENT_WEBHOOK_SECRET", hide_env_values = true)]
    pub event_webhook_secret: Option<StandardSecret>,

    /// The types of event that the webhook gets, with commas between them [default: all]
    #[arg(long, env = "RUSHCART_EVENT_WEBHOOK_TYPES", value_delimiter = ',')]
    pub event_webhook_types: Vec<EventType>,

    /// What this instance does; a shop needs at least one that serves the API and one with workers
    #[arg(long, env = "RUSHCART_ROLE", default_value = "all")]
    pub role: Role,

    /// The most requests of one kind (orders, buys, reads) that an instance works on; more wait
    #[arg(long, env = "RUSHCART_MAX_REQUESTS", default_value = "2048", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_requests: u32,

    /// Connections to Postgres, of which requests get three fifths and workers the rest
    #[arg(long, env = "RUSHCART_POOL_SIZE", default_value_t = DEFAULT_POOL_SIZE, value_parser = clap::value_parser!(u32).range(10..=1_000))]
    pub pool_size: u32,

    /// How long a server may be silent before it counts as down
    #[arg(long, env = "RUSHCART_SERVER_TIMEOUT", default_value = "1500ms", value_parser = duration(SECOND / 10..=60 * SECOND))]
    pub server_timeout: Duration,

    /// An address that serves only /metrics, and needs no API key
    #[arg(long, env = "RUSHCART_METRICS_LISTEN")]
    pub metrics_listen: Option<SocketAddr>,

    /// The time zone that the dashboard shows, such as Europe/Berlin
    #[arg(long, env = "RUSHCART_DASHBOARD_ZONE", default_value = "UTC", value_parser = one_of::<chrono_tz::Tz>("a time zone such as Europe/Berlin"))]
    pub dashboard_zone: chrono_tz::Tz,

    /// How log lines are written
    #[arg(long, env = "RUSHCART_LOG_FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

impl Settings {
    /// The networks whose `X-Forwarded-For` header is believed.
    ///
    /// Only a program on this machine can reach a loopback address, so that program is the proxy.
    /// On any other address no guess is safe: trusting too little makes the whole shop share the
    /// proxy's limits, and trusting too much lets clients choose their own address.
    pub fn trusted_networks(&self) -> anyhow::Result<Vec<IpNet>> {
        match &self.trusted_proxies[..] {
            [] if self.listen.ip().to_canonical().is_loopback() => Ok(LOOPBACK.into()),
            // Workers serve no shoppers, and so need nobody's address.
            [] if self.role == Role::Workers => Ok(Vec::new()),
            [] => anyhow::bail!(
                "RUSHCART_TRUSTED_PROXIES: is needed to listen on {}. Name your proxies, as in \
                 10.0.0.0/8, or set it to none if clients connect directly.",
                self.listen
            ),
            [Proxy::None] => Ok(Vec::new()),
            proxies => {
                let networks: Option<_> = proxies.iter().map(Proxy::network).collect();
                networks.context("RUSHCART_TRUSTED_PROXIES: none cannot be part of a list")
            }
        }
    }

    /// Fails if `RUSHCART_PASS_SECRET` equals any other secret. A pass could then serve as an
    /// access token, or the other way round.
    pub fn check_pass_secret(&self, deployment: &Deployment) -> anyhow::Result<()> {
        let Some(pass) = self.pass_secret.as_ref().map(ExposeSecret::expose_secret) else {
            return Ok(());
        };
        let shared_with = if deployment.secret.expose_secret() == pass {
            "RUSHCART_SECRET"
        } else if self.jwt_secret.as_ref().is_some_and(|secret| secret.expose_secret() == pass) {
            "RUSHCART_JWT_SECRET"
        } else if self
            .payment_webhook_secret
            .as_ref()
            .is_some_and(|secret| secret.shares_key_with(pass))
        {
            "RUSHCART_PAYMENT_WEBHOOK_SECRET"
        } else if self
            .stripe_webhook_secret
            .as_ref()
            .is_some_and(|secret| secret.shares_key_with(pass))
        {
            "RUSHCART_STRIPE_WEBHOOK_SECRET"
        } else if self
            .event_webhook_secret
            .as_ref()
            .is_some_and(|secret| secret.shares_key_with(pass))
        {
            "RUSHCART_EVENT_WEBHOOK_SECRET"
        } else {
            return Ok(());
        };
        anyhow::bail!("RUSHCART_PASS_SECRET: must differ from {shared_with}")
    }
}
