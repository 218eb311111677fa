//! An admin at the dashboard, in a browser without JavaScript.

use reqwest::header::LOCATION;
use reqwest::{Method, RequestBuilder, StatusCode};
use scraper::{ElementRef, Html, Selector};

use super::{Client, PASSWORD, TestApp};

pub const ADMIN: &str = "admin@shop.example";

/// The dashboard as one caller sees it.
pub struct Dashboard(pub Client);

impl TestApp {
    /// Creates the login [`ADMIN`], and signs in with it.
    pub async fn dashboard(&self) -> Dashboard {
        self.run_with_input(&["admin", "create", ADMIN], PASSWORD).await.success();
        self.signed_in_as(ADMIN).await
    }

    /// Creates the login `{scopes}@shop.example`, with `+` for each comma, and signs in with it.
    pub async fn dashboard_with(&self, scopes: &str) -> Dashboard {
        let email = format!("{}@shop.example", scopes.replace(',', "+"));
        let create = ["admin", "create", &email, "--scopes", scopes];
        self.run_with_input(&create, PASSWORD).await.success();
        self.signed_in_as(&email).await
    }

    pub async fn signed_in_as(&self, email: &str) -> Dashboard {
        let dashboard = Dashboard(self.browser());
        assert_eq!(dashboard.sign_in_as(email, PASSWORD).await.text("h1"), "Overview");
        dashboard
    }
}

impl Dashboard {
    pub async fn sign_in(&self, password: &str) -> Page {
        self.sign_in_as(ADMIN, password).await
    }

    pub async fn sign_in_as(&self, email: &str, password: &str) -> Page {
        self.post("/admin/login", &[("email", email), ("password", password)]).await
    }

    pub async fn open(&self, path: &str) -> Page {
        self.follow(self.0.request(Method::GET, path)).await
    }

    /// Opens the page at `path`, and sends its form with these fields changed.
    pub async fn fill_in(&self, path: &str, changes: &[(&str, &str)]) -> Page {
        self.submit(&self.open(path).await, "form.dialog", changes).await
    }

    /// Sends the form that the selector `form` finds, as a browser would, with these fields changed.
    pub async fn submit(&self, page: &Page, form: &str, changes: &[(&str, &str)]) -> Page {
        let form = page.one(form);
        let inputs = Selector::parse("input:not([type=checkbox]), input[checked], select").unwrap();
        let selected = Selector::parse("[selected]").unwrap();
        let fields = form.select(&inputs).map(|input| {
            let chosen = input.select(&selected).next().unwrap_or(input);
            (input.attr("name").unwrap(), chosen.attr("value").unwrap_or_default())
        });
        let kept = fields.filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        let fields: Vec<_> = kept.chain(changes.iter().copied()).collect();
        self.post(form.attr("action").unwrap(), &fields).await
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        self.follow(self.0.request(Method::POST, path).form(fields)).await
    }

    /// Sends a file with the upload form at `path`.
    pub async fn upload(&self, path: &str, file: impl AsRef<[u8]>) -> Page {
        let token = self.open(path).await.attribute("[name=token]", "value");
        let heading =
            |name| format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
        let before_file = format!("{}{token}\r\n{}", heading("token"), heading("file"));
        let body = [before_file.as_bytes(), file.as_ref(), b"\r\n--x--"].concat();
        let request = self.0.request(Method::POST, path).body(body);
        self.follow(request.header("content-type", "multipart/form-data; boundary=x")).await
    }

    /// Sends a request, and follows its redirects.
    pub async fn follow(&self, request: RequestBuilder) -> Page {
        let mut response = self.0.execute(request).await.unwrap();
        while let Some(next) = response.headers().get(LOCATION).cloned() {
            response = self.0.get(next.to_str().unwrap()).await;
        }
        let status = response.status();
        let path = response.url().path().to_owned();
        let body = response.text().await.unwrap();
        Page { status, path, html: Html::parse_document(&body), body }
    }
}

/// The page at the end of a request's redirects. Its methods take CSS selectors.
pub struct Page {
    pub status: StatusCode,
    pub path: String,
    pub body: String,
    html: Html,
}

impl Page {
    /// Returns the text of each match, with its white space collapsed.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        self.html.select(&Selector::parse(selector).unwrap()).map(words).collect()
    }

    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        words(self.one(selector))
    }

    #[track_caller]
    pub fn attribute(&self, selector: &str, name: &str) -> String {
        self.one(selector).attr(name).unwrap().to_owned()
    }

    /// Returns this attribute of every match.
    pub fn attributes(&self, selector: &str, name: &str) -> Vec<String> {
        let selector = Selector::parse(selector).unwrap();
        self.html.select(&selector).filter_map(|found| found.attr(name)).map(String::from).collect()
    }

    /// Returns the figure on the tile with this label.
    #[track_caller]
    pub fn figure(&self, label: &str) -> String {
        let index = self.texts(".tile dt").iter().position(|other| other == label);
        self.texts(".tile dt + dd").swap_remove(index.expect("a tile has this label"))
    }

    #[track_caller]
    fn one(&self, selector: &str) -> ElementRef<'_> {
        let found = self.html.select(&Selector::parse(selector).unwrap()).next();
        found.unwrap_or_else(|| panic!("no {selector} in {}: {:?}", self.path, self.texts("main")))
    }
}

fn words(element: ElementRef) -> String {
    Vec::from_iter(element.text().flat_map(str::split_whitespace)).join(" ")
}
