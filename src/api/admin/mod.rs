//! The dashboard at `/admin`: pages rendered on the server, which work without JavaScript.
//!
//! `pages` read and `actions` change. Each handler takes a [`request::AdminRequest`], which cannot exist
//! without a signed-in admin who has the route's scope or, for a POST, without the form's token. An
//! action that needs input or a confirmation is a [`dialog::Dialog`]: a GET shows it, and a POST to
//! the same URL does it. Each form acts once however often it is sent, and ends in an
//! [`action_report::Outcome`].

mod action_report;
mod actions;
mod attention;
mod chart;
mod cookies;
mod dialog;
mod failure;
mod field;
mod format;
mod input;
mod links;
mod order_filter;
mod pages;
mod request;
mod sign_in;
mod warnings;
mod wording;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{
        HeaderValue, Method,
        header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY},
    },
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get, post},
};

use self::failure::{Failure, Origin, Reply};
use crate::{
    api::{http::body_deadline, state::AppState},
    common::error::Error,
};

/// What most pages and actions use, in Rust and in their templates.
mod prelude {
    pub(super) use askama::Template;

    pub(super) use super::{
        action_report::Outcome,
        chart::{Chart, Unit},
        dialog::Dialog,
        failure::Reply,
        field::Field,
        format::{Brief, Grouped, Percent, Words},
        request::AdminRequest,
    };
    pub(super) use crate::{
        common::error::{Error, Result},
        infra::{db::page::Page, stats::Metric},
    };
}

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn routes(app: &Arc<AppState>) -> Router<Arc<AppState>> {
    Router::new()
        .route("/admin/login", get(sign_in::show).post(sign_in::submit))
        .route("/admin/logout", post(sign_in::sign_out))
        .merge(pages::routes())
        .merge(actions::routes())
        .layer(body_deadline())
        .merge(actions::upload())
        .route("/admin/", get(Redirect::permanent("/admin")))
        .route("/admin/{*unknown}", any(unknown))
        // A browser may come back to a button's address, as after a failure.
        .method_not_allowed_fallback(async || Redirect::to("/admin"))
        .layer(from_fn_with_state(app.clone(), middleware))
}

async fn unknown() -> Reply {
    Err(Error::NotFound("There is no such page.").into())
}

async fn middleware(State(app): State<Arc<AppState>>, request: Request, next: Next) -> Response {
    let origin = Origin::of(&request);
    let response = match *request.method() {
        // A browser that disconnects must not stop a change halfway.
        Method::POST => {
            app.tasks.finish(next.run(request)).await.map_err(Failure::Error).into_response()
        }
        _ => next.run(request).await,
    };
    let mut response = origin.show_failure(response);
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
