//! Which web pages may use the API from a shopper's browser.

use std::{net::IpAddr, time::Duration};

use axum::{
    Router,
    extract::Request,
    http::{
        HeaderMap, HeaderValue, Method, StatusCode,
        header::{HOST, ORIGIN, RETRY_AFTER},
        uri::Authority,
    },
    middleware::map_request,
};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::layers::REQUEST_ID;

/// The longest that Chromium keeps a preflight's answer.
const PREFLIGHT_TTL: Duration = Duration::from_secs(2 * 60 * 60);

pub fn cors(listed: &[String]) -> CorsLayer {
    let listed = listed.to_vec();
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| is_listed(origin, &listed)))
        .allow_credentials(true)
        .allow_methods([Method::GET, Method::POST])
        // Clients and tracing libraries add headers of their own.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([REQUEST_ID, RETRY_AFTER])
        .max_age(PREFLIGHT_TTL)
}

/// Whether the page behind a request is this server's own or a listed one.
///
/// `SameSite` cookies are not enough, because a sibling subdomain is the same site. Nor is CORS,
/// which does not cover WebSockets. Browsers send `Origin` with every POST and upgrade, so a
/// request without it is not from a browser, and cannot be cross-site request forgery.
pub fn is_allowed(headers: &HeaderMap, listed: &[String]) -> bool {
    let Some(origin) = headers.get(ORIGIN) else {
        return true;
    };
    is_listed(origin, listed) || is_own(origin, headers)
}

fn is_listed(origin: &HeaderValue, listed: &[String]) -> bool {
    listed.iter().any(|listed| origin == listed)
}

/// Whether the page is this server's own.
///
/// `Sec-Fetch-Site` is the best evidence, as the browser knows the scheme and is not misled by a
/// proxy that rewrites Host. It is not sent over plain HTTP or on an upgrade.
fn is_own(origin: &HeaderValue, headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    let Some((_scheme, authority)) = origin.to_str().unwrap_or_default().split_once("://") else {
        return false;
    };
    headers.get(HOST).is_some_and(|host| host == authority)
}

/// Refuses requests whose `Host` is neither `localhost` nor an IP address. This stops DNS
/// rebinding, in which a site points its own name at the loopback address so that its pages count
/// as this server's.
pub fn local_hosts_only(routes: Router) -> Router {
    routes.layer(map_request(async |request: Request| {
        let host = request.headers().get(HOST).map(HeaderValue::as_bytes);
        match host.and_then(|host| Authority::try_from(host).ok()) {
            Some(authority) if is_local(authority.host()) => Ok(request),
            _ => Err((
                StatusCode::FORBIDDEN,
                "Use localhost or an IP address to reach this server.\n",
            )),
        }
    }))
}

/// Whether `host` is `localhost`, a subdomain of it, or an IP address. Any IP address is safe,
/// because DNS cannot rebind it.
fn is_local(host: &str) -> bool {
    let last_label = host.rsplit('.').next().unwrap_or_default();
    last_label.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}
