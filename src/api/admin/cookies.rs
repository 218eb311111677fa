//! The dashboard's two cookies: the session, and a notice for the page after a redirect.

use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};

use crate::api::state::Config;

pub const SESSION: &str = "rushcart_admin";
pub const NOTICE: &str = "rushcart_notice";

/// A browser drops a cookie of over 4 KB, and one character can take 12 bytes once it is encoded.
const MAX_NOTICE_CHARS: usize = 300;

/// The colour of a banner. It displays as the name of a class in the style sheet.
#[derive(serde::Serialize, serde::Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Good,
    Plain,
    Warn,
    Bad,
}

/// A banner for the top of the next page.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Notice {
    pub tone: Tone,
    pub text: String,
}

impl Notice {
    pub fn new(tone: Tone, text: &str) -> Self {
        Self { tone, text: text.chars().take(MAX_NOTICE_CHARS).collect() }
    }

    pub fn read(jar: &CookieJar) -> Option<Self> {
        serde_json::from_str(jar.get(NOTICE)?.value()).ok()
    }

    /// Redirects to `page`, which will show this notice.
    pub fn redirect(self, page: &str, config: &Config) -> Response {
        let json = serde_json::to_string(&self).unwrap_or_default();
        (set(NOTICE, json, config), Redirect::to(page)).into_response()
    }
}

/// Sets a cookie for `/admin` alone, so that a browser never sends it to `/graphql`.
pub fn set(name: &'static str, value: String, config: &Config) -> CookieJar {
    let cookie = Cookie::build((name, value)).path("/admin").http_only(true);
    CookieJar::new().add(cookie.same_site(SameSite::Lax).secure(config.secure_cookies))
}

pub fn clear(name: &'static str) -> CookieJar {
    CookieJar::new().add(Cookie::build(name).path("/admin").removal())
}
