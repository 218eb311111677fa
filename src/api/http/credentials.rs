//! Reads a request's credentials from its headers and cookies, and sets the session and guest
//! cookies on a response.

use std::time::Duration;

use axum::http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, SET_COOKIE},
};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};

use crate::{
    api::{
        graphql::{CookieChanges, Credentials, SessionCookie},
        state::Config,
    },
    common::{clock, time},
};

pub const GUEST_HEADER: HeaderName = HeaderName::from_static("rushcart-guest");
const GUEST_COOKIE: &str = "rushcart_guest";
const SESSION_COOKIE: &str = "rushcart_session";

/// The credentials in a request's headers, which a client sends on purpose, and in its cookies,
/// which a browser adds by itself. A header outranks a cookie.
pub struct PresentedCredentials {
    pub authorization: Option<String>,
    pub guest_token: Option<String>,
    session_cookie: Option<String>,
    guest_cookie: Option<String>,
}

impl PresentedCredentials {
    pub fn read(headers: &HeaderMap) -> Self {
        let header =
            |name| Some(String::from_utf8_lossy(headers.get(name)?.as_bytes()).into_owned());
        let jar = CookieJar::from_headers(headers);
        let cookie = |name| jar.get(name).map(|cookie| cookie.value().to_owned());
        Self {
            // Clients commonly send an empty header until they have a token.
            authorization: header(AUTHORIZATION).filter(|value| !value.is_empty()),
            guest_token: header(GUEST_HEADER).filter(|value| !value.is_empty()),
            session_cookie: cookie(SESSION_COOKIE),
            guest_cookie: cookie(GUEST_COOKIE),
        }
    }

    pub fn relies_on_a_cookie(&self) -> bool {
        (self.session_cookie.is_some() && self.authorization.is_none())
            || (self.guest_cookie.is_some() && self.guest_token.is_none())
    }

    pub fn into_credentials(self) -> Credentials {
        Credentials {
            session_cookie: self.session_cookie.filter(|_| self.authorization.is_none()),
            bearer: self.authorization.as_deref().map(bearer_token),
            guest_token: self.guest_token.or(self.guest_cookie),
        }
    }
}

/// Reads the token out of an `Authorization` header. Any scheme but `Bearer` gives an empty token,
/// which is refused, since such a caller must not pass for a guest.
fn bearer_token(authorization: &str) -> String {
    match authorization.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim().to_owned(),
        _ => String::new(),
    }
}

pub fn set_cookies(headers: &mut HeaderMap, changes: CookieChanges, config: &Config) {
    let mut set = |name: &'static str, token: String, lifetime: Duration| {
        let cookie = Cookie::build((name, token))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(config.secure_cookies)
            .max_age(lifetime.try_into().unwrap_or_default())
            .build();
        if let Ok(value) = HeaderValue::try_from(cookie.encoded().to_string()) {
            headers.append(SET_COOKIE, value);
        }
    };
    if let Some(token) = changes.guest_token {
        set(GUEST_COOKIE, token, config.guest_cart_ttl);
    }
    match changes.session {
        Some(SessionCookie::Set { token, expires_at }) => {
            set(SESSION_COOKIE, token, time::until(expires_at, clock::now()));
        }
        Some(SessionCookie::Clear) => set(SESSION_COOKIE, String::new(), Duration::ZERO),
        None => {}
    }
}
