//! The dashboard's cookies: the session, a notice for the page after a redirect, and a trip to the
//! identity provider.

use std::time::Duration;

use axum::http::HeaderMap;
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{api::state::Config, common::token::Token};

pub const SESSION: &str = "rushcart_admin";
pub const NOTICE: &str = "rushcart_notice";
pub const TRIP: &str = "rushcart_sign_on";

/// The dashboard's scripts send this header with every request that they make.
pub const SCRIPT_HEADER: &str = "rushcart-script";

/// A notice that no page has shown by then is no longer news.
const NOTICE_LIFETIME: Duration = Duration::from_secs(2 * 60);
/// A browser drops a cookie of over 4 KB, and one character can take 12 bytes once it is encoded.
const MAX_NOTICE_CHARS: usize = 300;

/// The colour of a banner. It displays as the name of a class in the style sheet.
#[derive(Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Good,
    Plain,
    Warn,
    Bad,
}

/// A banner for the top of the next page.
#[derive(Serialize, Deserialize)]
pub struct Notice {
    pub tone: Tone,
    pub text: String,
}

/// A notice as its cookie holds it.
#[derive(Serialize, Deserialize)]
struct AddressedNotice {
    notice: Notice,
    /// The hash of the token of the session that caused it.
    session_hash: String,
}

impl Notice {
    pub fn new(tone: Tone, text: &str) -> Self {
        Self { tone, text: text.chars().take(MAX_NOTICE_CHARS).collect() }
    }

    /// Returns the notice that was left for this request's session, which may have ended since.
    /// Whoever uses the browser next has another session, and so never sees it.
    pub fn read(headers: &HeaderMap) -> Option<Self> {
        // A refresh in the background must not use up a notice that is meant for another tab.
        if headers.contains_key(SCRIPT_HEADER) {
            return None;
        }
        let jar = CookieJar::from_headers(headers);
        let session = Token::new(jar.get(SESSION)?.value().to_owned());
        let AddressedNotice { notice, session_hash } = read_json(&jar, NOTICE)?;
        (session_hash == session.hash).then_some(notice)
    }

    /// Leaves this notice for the next page that this session opens.
    pub fn leave_for(self, session: &Token, config: &Config) -> CookieJar {
        let addressed = AddressedNotice { notice: self, session_hash: session.hash.clone() };
        set_json(NOTICE, &addressed, NOTICE_LIFETIME, config)
    }
}

/// Sets a cookie that lasts until the browser closes.
pub fn set(name: &'static str, value: String, config: &Config) -> CookieJar {
    CookieJar::new().add(build(name, value, config))
}

pub fn set_json(
    name: &'static str,
    value: &impl Serialize,
    lifetime: Duration,
    config: &Config,
) -> CookieJar {
    let mut cookie = build(name, serde_json::to_string(value).unwrap_or_default(), config);
    cookie.set_max_age(Some(lifetime.try_into().unwrap_or_default()));
    CookieJar::new().add(cookie)
}

pub fn read_json<T: DeserializeOwned>(jar: &CookieJar, name: &str) -> Option<T> {
    serde_json::from_str(jar.get(name)?.value()).ok()
}

/// Builds a cookie for `/admin` alone, so that a browser never sends it to `/graphql`.
fn build(name: &'static str, value: String, config: &Config) -> Cookie<'static> {
    let cookie = Cookie::build((name, value)).path("/admin").http_only(true);
    cookie.same_site(SameSite::Lax).secure(config.secure_cookies).build()
}

pub fn clear(name: &'static str) -> CookieJar {
    CookieJar::new().add(Cookie::build(name).path("/admin").removal())
}
