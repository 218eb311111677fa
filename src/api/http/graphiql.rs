//! The GraphiQL page. GraphiQL's own files come from a `node_modules` folder when the settings
//! name one, and from a CDN otherwise; either way the browser checks them against a hash.

use askama::Template;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_SECURITY_POLICY},
    response::Html,
    routing::get,
};
use tower_http::{compression::CompressionLayer, services::ServeFile};

use super::assets::Assets;
use crate::api::state::Config;

const CDN: &str = "https://cdn.jsdelivr.net/npm";
/// The path under which this server offers the modules, if it has a folder of them.
const LOCAL_MODULES: &str = "/graphiql/modules";
const EXAMPLES_FOLDER: &str = "graphiql/examples/";

/// One file of an npm package.
struct WebModule {
    package: &'static str,
    version: &'static str,
    file: &'static str,
    integrity: &'static str,
}

/// The page loads these in this order, at the versions that package.json pins.
const MODULES: [WebModule; 5] = [
    WebModule {
        package: "graphiql",
        version: "4.1.2",
        file: "graphiql.min.css",
        integrity: "sha384-1el1QShFBnnXTx9x/Cprg82hZWKt0ry29OAYIXt05swbi0KcZDFoj0CWguMpopJr",
    },
    WebModule {
        package: "react",
        version: "18.3.1",
        file: "umd/react.production.min.js",
        integrity: "sha384-DGyLxAyjq0f9SPpVevD6IgztCFlnMF6oW/XQGmfe+IsZ8TqEiDrcHkMLKI6fiB/Z",
    },
    WebModule {
        package: "react-dom",
        version: "18.3.1",
        file: "umd/react-dom.production.min.js",
        integrity: "sha384-gTGxhz21lVGYNMcdJOyq01Edg0jhn/c22nsx0kyqP0TxaV5WVdsSH1fSDUf5YJj1",
    },
    WebModule {
        package: "graphql-ws",
        version: "6.4.3",
        file: "umd/graphql-ws.min.js",
        integrity: "sha384-J9+RiBNTZnsfSyI26ldex8XUST2gYrMyZYYym2CBSTaJJEZWfTJJO73bUGJPsw+1",
    },
    WebModule {
        package: "graphiql",
        version: "4.1.2",
        file: "graphiql.min.js",
        integrity: "sha384-9XdHu7ajgGJziD4J1zNBKQ842Q/+zZfDv+ib1eMhZWBH6hPAs806x+Jbcf0yNO6B",
    },
];

impl WebModule {
    fn url(&self, base: &str) -> String {
        format!("{base}/{}@{}/{}", self.package, self.version, self.file)
    }
}

#[derive(Template)]
#[template(path = "graphiql.html")]
struct Page {
    base: &'static str,
    modules: &'static [WebModule],
    examples: Vec<String>,
}

pub fn routes<S: Clone + Send + Sync + 'static>(config: &Config) -> Router<S> {
    let mut routes = Router::new();
    if !config.graphiql {
        return routes;
    }
    let mut base = CDN;
    if let Some(folder) = &config.web_modules {
        base = LOCAL_MODULES;
        for module in &MODULES {
            let file = ServeFile::new(folder.join(module.package).join(module.file));
            routes = routes.route_service(&module.url(base), file);
        }
    }
    let show = async move || {
        let page = Page { base, modules: &MODULES, examples: examples() };
        let html = page.render().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        ([(CONTENT_SECURITY_POLICY, content_policy(base))], html.map(Html))
    };
    routes.route("/graphiql", get(show)).layer(CompressionLayer::new())
}

/// The text of each tab, in the order of the files' names.
fn examples() -> Vec<String> {
    let mut names: Vec<_> =
        Assets::iter().filter(|name| name.starts_with(EXAMPLES_FOLDER)).collect();
    names.sort();
    let files = names.iter().filter_map(|name| Assets::get(name));
    files.map(|file| String::from_utf8_lossy(&file.data).into_owned()).collect()
}

/// The page's Content-Security-Policy. Anyone can publish to the CDN, so it allows single files and
/// not the CDN's whole host.
fn content_policy(base: &str) -> String {
    let remote = MODULES.iter().filter(|_| base == CDN);
    let remote = remote.map(|module| module.url(base)).collect::<Vec<_>>().join(" ");
    format!(
        "default-src 'self' data:; script-src 'self' {remote}; \
         style-src 'self' 'unsafe-inline' {remote}; base-uri 'none'; frame-ancestors 'none'"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cdn_is_asked_for_the_versions_that_the_browser_tests_run() {
        let manifest: serde_json::Value = include_str!("../../../package.json").parse().unwrap();
        for module in MODULES {
            assert_eq!(manifest["dependencies"][module.package], module.version);
        }
    }
}
