//! The files of npm packages that pages load. They come from a `node_modules` folder when the
//! settings name one, and from a CDN otherwise; either way the browser checks them against a hash.

use std::path::Path;

use axum::Router;
use tower_http::services::ServeFile;

const CDN: &str = "https://cdn.jsdelivr.net/npm";

/// An npm package, at the version that package.json pins.
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
}

/// One file of a package.
pub struct WebModule {
    pub package: Package,
    pub file: &'static str,
    pub integrity: &'static str,
}

impl Package {
    /// The URL of the package's folder, with a slash at its end.
    pub fn url(&self, base: &str) -> String {
        format!("{base}/{}@{}/", self.name, self.version)
    }
}

impl WebModule {
    pub fn url(&self, base: &str) -> String {
        self.package.url(base) + self.file
    }
}

/// Where one page gets its modules.
pub struct Source<S> {
    /// What the modules' URLs begin with.
    pub base: &'static str,
    /// The routes that serve the modules, if this server does.
    pub routes: Router<S>,
    /// What the page's Content-Security-Policy must allow beside this server. Anyone can publish to
    /// the CDN, so these are single files and not the CDN's whole host.
    pub remote_urls: String,
}

impl<S: Clone + Send + Sync + 'static> Source<S> {
    /// With a `folder`, this server offers the modules under `local_path`.
    pub fn new(modules: &[WebModule], folder: Option<&Path>, local_path: &'static str) -> Self {
        let mut routes = Router::new();
        let Some(folder) = folder else {
            let urls: Vec<_> = modules.iter().map(|module| module.url(CDN)).collect();
            return Self { base: CDN, routes, remote_urls: urls.join(" ") };
        };
        for module in modules {
            let file = ServeFile::new(folder.join(module.package.name).join(module.file));
            routes = routes.route_service(&module.url(local_path), file);
        }
        Self { base: local_path, routes, remote_urls: String::new() }
    }
}

/// Checks that the CDN is asked for the versions that the browser tests run.
#[cfg(test)]
pub fn assert_pinned(modules: &[WebModule]) {
    let manifest: serde_json::Value = include_str!("../../../package.json").parse().unwrap();
    for WebModule { package, .. } in modules {
        assert_eq!(manifest["dependencies"][package.name], package.version);
    }
}
