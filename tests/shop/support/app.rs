//! Starts a shop of the test's own, and makes the people who call it.

use std::collections::HashMap;
use std::ops::Deref;

use serde_json::json;
use tokio::sync::OnceCell;

use super::servers::Urls;
use super::settings::{self, IS_BENCHMARK, Settings};
use super::stores::{InitialSchema, RESTRICTED_USER, Stores};
use super::values::next_caller_address;
use super::{Client, Instance, Json, OwnServers, Proxy, Server, Shop, jwt, unique};

/// Describes a shop before it starts.
pub struct Builder {
    settings: Settings,
    proxied: Vec<Server>,
    own_servers: Option<Urls>,
    restricts_redis: bool,
}

impl Builder {
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.settings.remove(name);
        self
    }

    /// Turns rate limits off, for a test in which one caller must exceed them. Say why at the call.
    pub fn without_rate_limits(self) -> Self {
        self.set("RUSHCART_RATE_LIMITS", "false")
    }

    /// Puts a [`Proxy`] between the shop and this server; see [`Shop::proxy`].
    pub fn proxy(mut self, server: Server) -> Self {
        self.proxied.push(server);
        self
    }

    /// Runs the shop on these servers, and not on those that all tests share.
    pub fn on(mut self, servers: &OwnServers) -> Self {
        self.own_servers = Some(servers.urls.clone());
        self
    }

    /// The shop signs in to Redis as a user with the rights that hosted servers give.
    pub fn restricted_redis(mut self) -> Self {
        self.restricts_redis = true;
        self
    }

    /// Starts one instance, and waits until it listens.
    pub async fn start(self) -> TestApp {
        let shop = self.shop(InitialSchema::Migrated).await;
        TestApp {
            instance: shop.start_instance().await,
            api_key: OnceCell::new(),
            http: Client::connection_pool(),
            shop,
        }
    }

    /// Creates an empty database and the settings for it, with nothing running yet.
    pub async fn without_instance(self) -> Shop {
        self.shop(InitialSchema::Empty).await
    }

    async fn shop(self, schema: InitialSchema) -> Shop {
        let stores = Stores::create(self.own_servers, schema).await;
        let mut settings =
            Settings::from([("RUSHCART_NAMESPACE".into(), stores.namespace.clone())]);
        let mut proxies = HashMap::new();
        for server in Server::ALL {
            let mut url = stores.url(server);
            if server == Server::Redis && self.restricts_redis {
                stores.add_restricted_redis_user().await;
                url.set_username(RESTRICTED_USER).unwrap();
            }
            if self.proxied.contains(&server) {
                let proxy = Proxy::start(url.port().unwrap()).await;
                url.set_port(Some(proxy.port())).unwrap();
                proxies.insert(server, proxy);
            }
            settings.insert(server.setting().into(), url.into());
        }
        settings.extend(self.settings);
        Shop { settings, proxies, stores }
    }
}

/// A [`Shop`], to which it dereferences, with one running instance.
pub struct TestApp {
    // The instance is declared first, so that it is dropped before the shop's data is deleted.
    pub instance: Instance,
    api_key: OnceCell<String>,
    http: reqwest::Client,
    shop: Shop,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub fn builder() -> Builder {
        Builder {
            settings: settings::initial(),
            proxied: Vec::new(),
            own_servers: None,
            restricts_redis: false,
        }
    }

    /// Makes a guest without cookies, who sends the last `guestToken` that an answer held.
    ///
    /// Like the people of a real crowd, every caller has an address of their own, and so their own
    /// share of the rate limits. [`Client::at_address`] puts several at one address.
    pub fn guest(&self) -> Client {
        let guest = Client::new(self.http.clone(), self.instance.address.clone());
        if IS_BENCHMARK { guest } else { guest.at_address(&next_caller_address().to_string()) }
    }

    /// Makes a guest in a browser on the shop's own origin, who is known by cookies alone.
    pub fn browser(&self) -> Client {
        self.guest().with_cookies()
    }

    /// Makes a new customer with a JWT. This costs no request, so it suits crowds.
    pub fn customer(&self) -> Client {
        self.customer_named(&unique("customer"))
    }

    pub fn customer_named(&self, subject: &str) -> Client {
        let in_an_hour = chrono::Utc::now().timestamp() + 3600;
        let token = jwt(&json!({ "sub": subject, "exp": in_an_hour }));
        self.guest().with_bearer(&token)
    }

    /// Signs a customer up with this email and [`PASSWORD`].
    pub async fn password_customer(&self, email: &str) -> Client {
        let client = self.guest();
        client.sign_up(email).await.accepted();
        client
    }

    /// Makes a caller whose API key has every scope.
    pub async fn admin(&self) -> Client {
        self.guest().with_bearer(self.api_key().await)
    }

    /// Makes a caller with a new API key that has only these scopes, such as `catalog,seckills`.
    pub async fn admin_with(&self, scopes: &str) -> Client {
        let key = self.run(&["key", "create", &unique("key"), "--scopes", scopes]).await.success();
        self.guest().with_bearer(key.trim_end())
    }

    pub async fn api_key(&self) -> &str {
        let create = async || self.run(&["key", "create", "tests"]).await.success();
        self.api_key.get_or_init(create).await.trim_end()
    }
}

impl Deref for TestApp {
    type Target = Shop;

    fn deref(&self) -> &Shop {
        &self.shop
    }
}
