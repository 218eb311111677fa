//! The GraphiQL page. GraphiQL's own files are `web_modules`.

use askama::Template;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_SECURITY_POLICY},
    response::Html,
    routing::get,
};
use tower_http::compression::CompressionLayer;

use super::{
    assets::Assets,
    web_modules::{Package, Source, WebModule},
};
use crate::api::state::Config;

/// The path under which this server offers the modules, if it has a folder of them.
const LOCAL_MODULES: &str = "/graphiql/modules";
const EXAMPLES_FOLDER: &str = "graphiql/examples/";

/// The page loads these in this order, at the versions that package.json pins.
const MODULES: [WebModule; 5] = [
    WebModule {
        package: Package { name: "graphiql", version: "4.1.2" },
        file: "graphiql.min.css",
        integrity: "sha384-1el1QShFBnnXTx9x/Cprg82hZWKt0ry29OAYIXt05swbi0KcZDFoj0CWguMpopJr",
    },
    WebModule {
        package: Package { name: "react", version: "18.3.1" },
        file: "umd/react.production.min.js",
        integrity: "sha384-DGyLxAyjq0f9SPpVevD6IgztCFlnMF6oW/XQGmfe+IsZ8TqEiDrcHkMLKI6fiB/Z",
    },
    WebModule {
        package: Package { name: "react-dom", version: "18.3.1" },
        file: "umd/react-dom.production.min.js",
        integrity: "sha384-gTGxhz21lVGYNMcdJOyq01Edg0jhn/c22nsx0kyqP0TxaV5WVdsSH1fSDUf5YJj1",
    },
    WebModule {
        package: Package { name: "graphql-ws", version: "6.4.3" },
        file: "umd/graphql-ws.min.js",
        integrity: "sha384-J9+RiBNTZnsfSyI26ldex8XUST2gYrMyZYYym2CBSTaJJEZWfTJJO73bUGJPsw+1",
    },
    WebModule {
        package: Package { name: "graphiql", version: "4.1.2" },
        file: "graphiql.min.js",
        integrity: "sha384-9XdHu7ajgGJziD4J1zNBKQ842Q/+zZfDv+ib1eMhZWBH6hPAs806x+Jbcf0yNO6B",
    },
];

#[derive(Template)]
#[template(path = "graphiql.html")]
struct Page {
    base: &'static str,
    modules: &'static [WebModule],
    examples: Vec<String>,
}

pub fn routes<S: Clone + Send + Sync + 'static>(config: &Config) -> Router<S> {
    if !config.graphiql {
        return Router::new();
    }
    let Source { base, routes, remote_urls } =
        Source::<S>::new(&MODULES, config.web_modules.as_deref(), LOCAL_MODULES);
    let policy = format!(
        "default-src 'self' data:; script-src 'self' {remote_urls}; \
         style-src 'self' 'unsafe-inline' {remote_urls}; base-uri 'none'; frame-ancestors 'none'"
    );
    let show = async move || {
        let page = Page { base, modules: &MODULES, examples: examples() };
        let html = page.render().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        ([(CONTENT_SECURITY_POLICY, policy)], html.map(Html))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cdn_is_asked_for_the_versions_that_the_browser_tests_run() {
        crate::api::http::web_modules::assert_pinned(&MODULES);
    }
}
