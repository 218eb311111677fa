//! The demo shop's page, which only `rushcart dev` serves. Its scripts are in `static/shop/`.

mod modules;

use std::path::Path;

use askama::Template;
use axum::{
    Router,
    http::header::CONTENT_SECURITY_POLICY,
    response::{Html, Redirect},
    routing::get,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, json};
use sha2::{Digest, Sha256};

use self::modules::{CURVES, HASHES, MODULES};
use super::{layers, web_modules::Source};
use crate::common::drand::Chain;

#[derive(Template)]
#[template(path = "shop.html")]
struct Page<'a> {
    import_map: &'a str,
    /// The JSON of a chain that the page's verifier accepts beside quicknet, or `null`.
    test_chain: String,
}

/// `chain` is the one that the shop's draws rest on.
pub fn demo_shop(web_modules: Option<&Path>, chain: Option<Chain>) -> askama::Result<Router> {
    let Source { base, routes, remote_urls } =
        Source::<()>::new(&MODULES, web_modules, "/shop/modules");
    let import_map = import_map(base);
    let test_chain = json!(chain.filter(|chain| !chain.is_public())).to_string();
    let page = Page { import_map: &import_map, test_chain }.render()?;
    // An import map must be inline, so the policy allows it by its hash. An imported product's
    // picture may be on any site.
    let map_hash = BASE64_STANDARD.encode(Sha256::digest(&import_map));
    let policy = format!(
        "default-src 'self'; script-src 'self' 'sha256-{map_hash}' {remote_urls}; \
         style-src 'self' 'unsafe-inline'; img-src 'self' data: https:; base-uri 'none'; \
         form-action 'self'; frame-ancestors 'none'"
    );
    let routes = routes
        .route("/shop", get(([(CONTENT_SECURITY_POLICY, policy)], Html(page))))
        .route("/", get(Redirect::temporary("/shop")));
    Ok(layers::with_common_layers(routes))
}

/// Tells the browser where the packages are, and which hash each of their files must have.
fn import_map(base: &str) -> String {
    let imports: Map<_, _> = [CURVES, HASHES]
        .iter()
        .map(|package| (format!("{}/", package.name), package.url(base).into()))
        .collect();
    let integrity: Map<_, _> =
        MODULES.iter().map(|module| (module.url(base), module.integrity.into())).collect();
    json!({ "imports": imports, "integrity": integrity }).to_string()
}
