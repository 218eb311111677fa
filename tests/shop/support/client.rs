//! One caller of the shop, over HTTP.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{COOKIE, HeaderMap, ORIGIN, SET_COOKIE};
use reqwest::{Method, RequestBuilder, StatusCode, redirect};
use serde_json::{Value, json};
use url::Url;

use super::instance::SharedAddress;
use super::{Instance, Json};

/// Like a storefront's code, a client keeps any `guestToken` or `accessToken` that an answer holds,
/// and sends it from then on. A browser relies on its cookies instead. Clones are the same caller.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    instance_address: SharedAddress,
    tokens: Arc<Mutex<Tokens>>,
    cookies: Option<Arc<Jar>>,
    extra_headers: HeaderMap,
}

#[derive(Clone, Default)]
struct Tokens {
    guest: Option<String>,
    bearer: Option<String>,
}

impl Client {
    pub(super) fn connection_pool() -> reqwest::Client {
        let builder = reqwest::Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .timeout(Duration::from_secs(90));
        builder.build().unwrap()
    }

    pub(super) fn new(http: reqwest::Client, instance_address: SharedAddress) -> Self {
        Self {
            http,
            instance_address,
            tokens: Arc::default(),
            cookies: None,
            extra_headers: HeaderMap::new(),
        }
    }

    /// Makes a guest of a shop that no `TestApp` started.
    pub fn at(address: SocketAddr) -> Self {
        Self::new(Self::connection_pool(), Arc::new(Mutex::new(address)))
    }

    pub(super) fn with_cookies(mut self) -> Self {
        self.cookies = Some(Arc::default());
        self
    }

    /// Returns the same caller, talking to another instance.
    pub fn on(&self, instance: &Instance) -> Self {
        let mut client = self.clone();
        client.instance_address = instance.address.clone();
        client
    }

    /// Returns the same caller, at the IP address that the shop's proxy would report for them.
    pub fn at_address(&self, address: &str) -> Self {
        self.with_header("x-forwarded-for", address)
    }

    /// Returns the same caller, with a header added or replaced in each request.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.extra_headers.insert(name, value.parse().unwrap());
        client
    }

    /// Returns a separate caller with this bearer token, and a copy of any guest token.
    pub fn with_bearer(&self, token: &str) -> Self {
        self.fork(|tokens| tokens.bearer = Some(token.into()))
    }

    /// Returns a separate caller with this guest token, and a copy of any bearer token.
    pub fn with_guest_token(&self, token: &str) -> Self {
        self.fork(|tokens| tokens.guest = Some(token.into()))
    }

    fn fork(&self, change: impl FnOnce(&mut Tokens)) -> Self {
        let mut tokens = self.tokens.lock().clone();
        change(&mut tokens);
        let mut client = self.clone();
        client.tokens = Arc::new(Mutex::new(tokens));
        client
    }

    pub fn guest_token(&self) -> Option<String> {
        self.tokens.lock().guest.clone()
    }

    pub fn bearer(&self) -> Option<String> {
        self.tokens.lock().bearer.clone()
    }

    pub(super) fn forget_bearer(&self) {
        self.tokens.lock().bearer = None;
    }

    pub fn url(&self, path: &str) -> Url {
        let address = *self.instance_address.lock();
        format!("http://{address}{path}").parse().unwrap()
    }

    /// Returns a browser's headers and those from [`Self::with_header`], but none for a token.
    pub(super) fn headers(&self, url: &Url) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(jar) = &self.cookies {
            headers.insert(ORIGIN, url.origin().ascii_serialization().parse().unwrap());
            headers.extend(jar.cookies(url).map(|cookies| (COOKIE, cookies)));
        }
        headers.extend(self.extra_headers.clone());
        headers
    }

    /// Builds any request as this caller, for [`Self::execute`]. Redirects are not followed.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = self.url(path);
        let headers = self.headers(&url);
        let mut request = self.http.request(method, url);
        if let Some(token) = self.bearer() {
            request = request.bearer_auth(token);
        }
        if let Some(token) = self.guest_token() {
            request = request.header("rushcart-guest", token);
        }
        request.headers(headers)
    }

    /// Sends a request, and keeps the cookies that it sets if this is a browser.
    pub async fn execute(&self, request: RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let response = request.send().await?;
        if let Some(jar) = &self.cookies {
            let mut cookies = response.headers().get_all(SET_COOKIE).iter();
            jar.set_cookies(&mut cookies, response.url());
        }
        Ok(response)
    }

    /// Reads one series of `/metrics`, by its name without `rushcart_`. This needs an API key.
    pub async fn metric(&self, series: &str) -> f64 {
        let metrics = self.get("/metrics").await.text().await.unwrap();
        let prefix = format!("rushcart_{series} ");
        let value = metrics.lines().find_map(|line| line.strip_prefix(&prefix));
        value.unwrap_or_else(|| panic!("there is no {series} in:\n{metrics}")).parse().unwrap()
    }

    pub async fn get(&self, path: &str) -> reqwest::Response {
        self.execute(self.request(Method::GET, path)).await.unwrap()
    }

    /// Runs an operation with one root field, asserts that it gave no GraphQL error, and returns
    /// that field.
    pub async fn call(&self, document: &str, variables: Value) -> Value {
        self.send(document, variables).await.field()
    }

    /// Runs an operation, whatever its answer.
    pub async fn send(&self, document: &str, variables: Value) -> Response {
        self.try_send(document, variables).await.unwrap()
    }

    /// Runs an operation on an instance that may be gone.
    pub async fn try_send(&self, document: &str, variables: Value) -> reqwest::Result<Response> {
        let body = json!({ "query": document, "variables": variables });
        let request = self.request(Method::POST, "/graphql").json(&body);
        let response = self.execute(request).await?;
        let status = response.status();
        let headers = response.headers().clone();
        let text = response.text().await?;
        let body: Value = serde_json::from_str(&text)
            .unwrap_or_else(|_| panic!("{status} with a body that is not JSON: {text}"));
        if self.cookies.is_none() {
            self.tokens.lock().keep_from(&body["data"]);
        }
        Ok(Response { status, headers, body })
    }
}

impl Tokens {
    fn keep_from(&mut self, answer: &Value) {
        for (name, value) in answer.as_object().into_iter().flatten() {
            match (name.as_str(), value) {
                ("guestToken", Value::String(token)) => self.guest = Some(token.clone()),
                ("accessToken", Value::String(token)) => self.bearer = Some(token.clone()),
                _ => self.keep_from(value),
            }
        }
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Response {
    /// Asserts that there is no GraphQL error, and returns the only root field.
    #[track_caller]
    pub fn field(self) -> Value {
        only_field(self.body)
    }

    /// Returns the `extensions.code` of the first GraphQL error, if there is an error.
    #[track_caller]
    pub fn error_code(&self) -> Option<&str> {
        let error = self.body["errors"].get(0)?;
        Some(error["extensions"]["code"].text())
    }
}

#[track_caller]
pub(super) fn only_field(mut result: Value) -> Value {
    assert!(result["errors"].is_null(), "{}", result["errors"]);
    let fields = result["data"].as_object_mut().expect("an answer has data");
    assert_eq!(fields.len(), 1, "more than one root field; use `send`");
    fields.values_mut().next().unwrap().take()
}
