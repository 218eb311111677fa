//! A shop of the test's own, and the people who call it.

use std::collections::HashMap;
use std::ops::Deref;
use std::process::Command;

use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::instance::Settings;
use super::process::Binary;
use super::servers::Urls;
use super::stores::{RESTRICTED_USER, Stores};
use super::{Client, Instance, Json, Output, OwnServers, Process, Proxy, Server, unique};

pub const JWT_SECRET: &str = "the-secret-with-which-the-shop-signs-its-tokens";
pub const PASSWORD: &str = "a password for tests";

const DEFAULTS: &[(&str, &str)] = &[
    ("RUSHCART_LISTEN", "127.0.0.1:0"),
    ("RUSHCART_LOG_FORMAT", "json"),
    ("RUSHCART_SECRET", "a-secret-of-thirty-two-characters-or-more"),
    ("RUSHCART_JWT_SECRET", JWT_SECRET),
    ("RUSHCART_PASSWORD_ACCOUNTS", "true"),
    ("RUSHCART_SANDBOX_PAYMENTS", "true"),
    ("RUSHCART_RATE_LIMITS", "false"),
    // A busy machine must not look like an outage. Tests of outages lower this.
    ("RUSHCART_SERVER_TIMEOUT", "10s"),
];

/// A token as the shop's own sign-in would issue it.
pub fn jwt(claims: &Value) -> String {
    let key = EncodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::default(), claims, &key).unwrap()
}

pub struct Builder {
    binary: Binary,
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

    /// Puts a [`Proxy`] between the shop and this server; see [`Shop::proxy`].
    pub fn proxy(mut self, server: Server) -> Self {
        self.proxied.push(server);
        self
    }

    pub fn on(mut self, servers: &OwnServers) -> Self {
        self.own_servers = Some(servers.urls.clone());
        self
    }

    /// The shop signs in to Redis as a user with the rights that hosted servers give.
    pub fn restricted_redis(mut self) -> Self {
        self.restricts_redis = true;
        self
    }

    /// The released binary runs the first instance and makes the API key, so the database stays as
    /// the release made it until the test starts an instance or a command of the current binary.
    pub fn released(mut self) -> Self {
        self.binary = Binary::Released;
        self
    }

    /// Starts one instance, and waits until it listens.
    pub async fn start(self) -> TestApp {
        let binary = self.binary;
        let shop = self.shop(matches!(binary, Binary::Current)).await;
        TestApp {
            instance: Instance::start(binary, shop.settings.clone()).await,
            binary,
            api_key: OnceCell::new(),
            http: Client::connection_pool(),
            shop,
        }
    }

    /// An empty database and the settings for it, with nothing running yet.
    pub async fn without_instance(self) -> Shop {
        self.shop(false).await
    }

    async fn shop(self, is_migrated: bool) -> Shop {
        let stores = Stores::create(self.own_servers, is_migrated).await;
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

/// What a shop's instances and commands share. Dereferences to its [`Stores`].
pub struct Shop {
    settings: Settings,
    proxies: HashMap<Server, Proxy>,
    stores: Stores,
}

impl Shop {
    /// One more instance; `client.on(&instance)` talks to it.
    pub async fn start_instance(&self) -> Instance {
        self.start_instance_with(&[]).await
    }

    pub async fn start_instance_with(&self, changes: &[(&str, &str)]) -> Instance {
        let mut settings = self.settings.clone();
        settings.extend(changes.iter().map(|&(name, value)| (name.into(), value.into())));
        Instance::start(Binary::Current, settings).await
    }

    pub async fn start_released_instance(&self) -> Instance {
        Instance::start(Binary::Released, self.settings.clone()).await
    }

    /// A command with this shop's settings, for [`Process::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(Binary::Current, args)
    }

    pub(super) fn command_of(&self, binary: Binary, args: &[&str]) -> Command {
        let mut command = binary.command(args);
        command.envs(&self.settings);
        command
    }

    /// Runs a command against this shop, to its end.
    pub async fn run(&self, args: &[&str]) -> Output {
        self.run_with_input(args, "").await
    }

    pub async fn run_with_input(&self, args: &[&str], input: &str) -> Output {
        let process = Process::spawn_with_input(&mut self.command(args), input);
        process.output().await
    }

    /// Runs a command of the released binary against this shop, to its end.
    pub async fn run_released(&self, args: &[&str]) -> Output {
        Process::spawn(&mut self.command_of(Binary::Released, args)).output().await
    }

    pub fn proxy(&self, server: Server) -> &Proxy {
        let proxy = self.proxies.get(&server);
        proxy.expect("the builder was asked for this proxy")
    }
}

impl Deref for Shop {
    type Target = Stores;

    fn deref(&self) -> &Stores {
        &self.stores
    }
}

/// A [`Shop`], to which it dereferences, with one running instance.
pub struct TestApp {
    // Declared first, so that it is dropped before the shop's data is deleted.
    pub instance: Instance,
    pub(super) binary: Binary,
    api_key: OnceCell<String>,
    http: reqwest::Client,
    shop: Shop,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub fn builder() -> Builder {
        // Opening connections is much of what a short test costs. Benchmarks keep the default pool.
        let pool = (env!("CARGO_CRATE_NAME") == "shop").then_some(&("RUSHCART_POOL_SIZE", "10"));
        let defaults =
            DEFAULTS.iter().chain(pool).map(|&(name, value)| (name.into(), value.into()));
        Builder {
            binary: Binary::Current,
            settings: defaults.collect(),
            proxied: Vec::new(),
            own_servers: None,
            restricts_redis: false,
        }
    }

    /// A guest without cookies, who sends the last `guestToken` that an answer held.
    pub fn guest(&self) -> Client {
        Client::new(self.http.clone(), self.instance.address.clone())
    }

    /// A guest in a browser on the shop's own origin, known by cookies alone.
    pub fn browser(&self) -> Client {
        self.guest().with_cookies()
    }

    /// A new customer with a JWT. This costs no request, so it suits crowds.
    pub fn customer(&self) -> Client {
        self.customer_named(&unique("customer"))
    }

    pub fn customer_named(&self, subject: &str) -> Client {
        let in_an_hour = chrono::Utc::now().timestamp() + 3600;
        let token = jwt(&json!({ "sub": subject, "exp": in_an_hour }));
        self.guest().with_bearer(&token)
    }

    /// A customer who has just signed up with this email and [`PASSWORD`].
    pub async fn password_customer(&self, email: &str) -> Client {
        let client = self.guest();
        client.sign_up(email).await.accepted();
        client
    }

    pub async fn admin(&self) -> Client {
        self.guest().with_bearer(self.api_key().await)
    }

    /// A caller with a new API key that has only these scopes, such as `catalog,seckills`.
    pub async fn admin_with(&self, scopes: &str) -> Client {
        let key = self.run(&["key", "create", &unique("key"), "--scopes", scopes]).await.success();
        self.guest().with_bearer(key.trim_end())
    }

    pub async fn api_key(&self) -> &str {
        let create = async || {
            let mut command = self.command_of(self.binary, &["key", "create", "tests"]);
            Process::spawn(&mut command).output().await.success()
        };
        self.api_key.get_or_init(create).await.trim_end()
    }
}

impl Deref for TestApp {
    type Target = Shop;

    fn deref(&self) -> &Shop {
        &self.shop
    }
}
