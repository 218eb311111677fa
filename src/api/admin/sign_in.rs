//! The sign-in page, and the two forms that open and close an admin's session.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Request, State},
    http::HeaderMap,
    response::{IntoResponse, Redirect},
};
use axum_extra::extract::CookieJar;

use super::{
    cookies,
    failure::{self, Reply},
    input::Input,
};
use crate::{
    api::{
        http::{self, ClientAddress},
        state::AppState,
    },
    common::error::{Error, Result},
    domain::account::AdminSession,
};

#[derive(Template)]
#[template(path = "admin/sign_in.html")]
struct SignInPage<'a> {
    input: &'a Input,
    problem: Option<String>,
}

pub async fn show(request: Request) -> Reply {
    failure::render(&SignInPage { input: &Input::read(request).await?, problem: None })
}

pub async fn submit(
    State(app): State<Arc<AppState>>,
    ClientAddress(address): ClientAddress,
    request: Request,
) -> Reply {
    let headers = request.headers().clone();
    check_origin(&headers)?;
    let input = Input::read(request).await?;
    let password = input.raw("password").unwrap_or_default().to_owned();
    match AdminSession::open(&app, input.text("email"), password, address).await {
        Ok(AdminSession { token, .. }) => {
            // Close any earlier session now. Once its cookie is overwritten, the admin could no
            // longer sign out of it.
            close_session(&app, &headers).await?;
            let cookie = cookies::set(cookies::SESSION, token.secret, &app.config);
            let next_page = input.dashboard_path("next").unwrap_or("/admin");
            Ok((cookie, Redirect::to(next_page)).into_response())
        }
        Err(error) => {
            let page = SignInPage { input: &input, problem: Some(failure::explain(&error)) };
            Ok((failure::status_of(&error), failure::render(&page)?).into_response())
        }
    }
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
        && let Some(session) = AdminSession::find(&app.db, cookie.value()).await?
    {
        session.close(&app.db).await?;
    }
    Ok(())
}
