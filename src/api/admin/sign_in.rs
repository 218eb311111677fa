//! The sign-in page, and the two forms that open and close an admin's session.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect},
};
use axum_extra::extract::CookieJar;

use super::{
    cookies::{self, Notice},
    failure::{self, Reply},
    input::Input,
};
use crate::{
    api::{
        http::{self, ClientAddress},
        state::AppState,
    },
    common::error::{Error, Result},
    domain::account::{AdminSession, SingleSignOn},
};

#[derive(Template)]
#[template(path = "admin/sign_in.html")]
pub struct SignInPage<'a> {
    /// With single sign-on, the page offers that in place of its form.
    sign_on: Option<&'a SingleSignOn>,
    next_page: &'a str,
    email: &'a str,
    /// What came of an action that ended its own session, such as removing one's own login.
    notice: Option<Notice>,
    problem: Option<String>,
}

impl<'a> SignInPage<'a> {
    pub fn new(app: &'a AppState, next_page: &'a str) -> Self {
        let sign_on = app.accounts.single_sign_on.as_ref();
        Self { sign_on, next_page, email: "", notice: None, problem: None }
    }

    pub fn refused(self, status: StatusCode, problem: String) -> Reply {
        Ok((status, failure::render(&Self { problem: Some(problem), ..self })?).into_response())
    }

    pub fn failed_with(self, error: &Error) -> Reply {
        self.refused(failure::status_of(error), failure::explain(error))
    }
}

pub async fn show(State(app): State<Arc<AppState>>, request: Request) -> Reply {
    let notice = Notice::read(request.headers());
    let cleared_notice = notice.as_ref().map(|_| cookies::clear(cookies::NOTICE));
    let input = Input::read(request).await?;
    let page = SignInPage { notice, ..page_for(&app, &input) };
    Ok((cleared_notice, failure::render(&page)?).into_response())
}

pub async fn submit(
    State(app): State<Arc<AppState>>,
    ClientAddress(address): ClientAddress,
    request: Request,
) -> Reply {
    let headers = request.headers().clone();
    check_origin(&headers)?;
    let input = Input::read(request).await?;
    let page = page_for(&app, &input);
    let password = input.raw("password").unwrap_or_default().to_owned();
    match app.accounts.sign_admin_in(page.email, password, address).await {
        Ok(session) => enter(&app, &headers, session, page.next_page).await,
        Err(error) => page.failed_with(&error),
    }
}

fn page_for<'a>(app: &'a AppState, input: &'a Input) -> SignInPage<'a> {
    let next_page = input.dashboard_path("next").unwrap_or("/admin");
    SignInPage { email: input.text("email"), ..SignInPage::new(app, next_page) }
}

/// Gives the browser the cookie of its new session, and sends it on to `next_page`.
pub async fn enter(
    app: &AppState,
    headers: &HeaderMap,
    session: AdminSession,
    next_page: &str,
) -> Reply {
    // Close any earlier session now. Once its cookie is overwritten, the admin could no longer sign
    // out of it.
    close_session(app, headers).await?;
    let cookie = cookies::set(cookies::SESSION, session.token.secret, &app.config);
    Ok((cookie, Redirect::to(next_page)).into_response())
}

pub async fn sign_out(State(app): State<Arc<AppState>>, headers: HeaderMap) -> Reply {
    check_origin(&headers)?;
    close_session(&app, &headers).await?;
    Ok((cookies::clear(cookies::SESSION), Redirect::to("/admin/login")).into_response())
}

/// Protects sign-in and sign-out against CSRF by checking the origin. They cannot use the session's
/// token as other forms do: there is no session before sign-in, and a sign-out button may be on a
/// page from an earlier session.
fn check_origin(headers: &HeaderMap) -> Result<()> {
    if http::is_allowed_origin(headers, &[]) {
        Ok(())
    } else {
        Err(Error::Forbidden("Use the dashboard's own page to sign in or out."))
    }
}

async fn close_session(app: &AppState, headers: &HeaderMap) -> Result<()> {
    let jar = CookieJar::from_headers(headers);
    if let Some(cookie) = jar.get(cookies::SESSION)
        && let Some(session) = app.accounts.admin_session(cookie.value()).await?
    {
        session.close(&app.db).await?;
    }
    Ok(())
}
