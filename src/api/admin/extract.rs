//! Builds an [`AdminRequest`] from an HTTP request, or turns the request away.
//!
//! Every page and action passes through here, so no handler has to check the session, the route's
//! scope or the CSRF token. A form that has already been applied never reaches its handler.

use std::sync::Arc;

use axum::{
    RequestExt,
    extract::{FromRequest, MatchedPath, Path, Request},
    http::Method,
};
use axum_extra::extract::CookieJar;
use uuid::Uuid;

use super::{
    cookies::{self, Notice, SCRIPT_HEADER},
    failure::Failure,
    input::Input,
    repeat,
    request::AdminRequest,
};
use crate::{
    api::{scopes, state::AppState},
    common::{
        clock,
        error::{Error, Server},
    },
    ops::health,
};

impl FromRequest<Arc<AppState>> for AdminRequest {
    type Rejection = Failure;

    async fn from_request(mut request: Request, app: &Arc<AppState>) -> Result<Self, Failure> {
        let jar = CookieJar::from_headers(request.headers());
        let uri = request.uri().clone();
        let is_post = request.method() == Method::POST;
        let is_from_script = request.headers().contains_key(SCRIPT_HEADER);
        let notice = Notice::read(request.headers());

        let signed_out = || {
            if !is_post {
                Failure::SignIn { return_to: uri.to_string() }
            } else if is_from_script {
                // Return an error and not a redirect, so that `dashboard.js` keeps the form open
                // with its input.
                Error::Unauthenticated("You are signed out.").into()
            } else {
                Failure::SignIn { return_to: "/admin".into() }
            }
        };
        let cookie = jar.get(cookies::SESSION).ok_or_else(signed_out)?;
        let checks = health::check(app).await;
        if health::down(&checks).contains(&Server::Postgres) {
            return Err(Server::Postgres.unavailable("its health check failed").into());
        }
        let session = app.accounts.admin_session(cookie.value()).await?.ok_or_else(signed_out)?;

        let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
        scopes::check(session.scopes, route.unwrap_or_default())?;

        let path_id = request.extract_parts::<Path<Uuid>>().await.map_or(Uuid::nil(), |id| id.0);
        let input = Input::read(request).await?;
        if is_post && !session.has_form_token(input.text("token")) {
            let message = "This form is from another session or another site. Reload its page.";
            return Err(Error::Forbidden(message).into());
        }

        let request = Self {
            app: app.clone(),
            form: Arc::new(repeat::sent_form(&session, uri.path(), &input)),
            notice,
            now: clock::now(),
            session,
            checks,
            input,
            is_post,
            path_id,
            uri,
        };
        if is_post && let Some(answer) = request.answer_if_repeated().await? {
            return Err(Failure::RepeatedForm { answer: Box::new(answer) });
        }
        Ok(request)
    }
}
