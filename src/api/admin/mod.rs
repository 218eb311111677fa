//! The dashboard at `/admin`: pages rendered on the server, which work without JavaScript.
//!
//! The handlers in `pages` only read, and those in `actions` make changes. Each takes an
//! [`AdminRequest`](request::AdminRequest), which `extract` builds only for a signed-in admin who
//! has the route's scope and, in a POST, the form's token.
//!
//! An action that needs input or a confirmation is a [`Dialog`](dialog::Dialog): a GET shows it,
//! and a POST to the same URL carries it out. `repeat` ensures that a form takes effect once
//! however often it is submitted, and `action_report` shows the result in a banner on the next
//! page.

mod action_report;
mod actions;
mod attention;
mod chart;
mod cookies;
mod dialog;
mod extract;
mod failure;
mod field;
mod format;
mod input;
mod links;
mod locale;
mod order_filter;
mod pages;
mod repeat;
mod request;
mod sign_in;
mod single_sign_on;
mod ticket_filter;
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

use self::failure::{Failure, FailureContext, Reply};
pub use self::single_sign_on::CALLBACK_PATH;
use crate::{
    api::{http::body_deadline, state::AppState},
    common::error::Error,
};

/// What most pages and actions use, in Rust and in their templates.
mod prelude {
    pub(super) use askama::Template;

    pub(super) use super::{
        action_report::ActionReport,
        chart::{Chart, Color, RateLine, Unit},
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

const OWN_CONTENT_ONLY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn routes(app: &Arc<AppState>) -> Router<Arc<AppState>> {
    Router::new()
        .route("/admin/login", get(sign_in::show).post(sign_in::submit))
        .route("/admin/login/oidc", get(single_sign_on::begin))
        .route("/admin/login/oidc/callback", get(single_sign_on::finish))
        .route("/admin/logout", post(sign_in::sign_out))
        .merge(pages::routes())
        .merge(actions::routes())
        .layer(body_deadline())
        .merge(actions::upload_route())
        .route("/admin/", get(Redirect::permanent("/admin")))
        .route("/admin/{*unknown}", any(no_such_page))
        // After an error page, a browser may GET a URL that accepts only POST.
        .method_not_allowed_fallback(async || Redirect::to("/admin"))
        .layer(from_fn_with_state(app.clone(), middleware))
}

async fn no_such_page() -> Reply {
    Err(Error::NotFound("There is no such page.").into())
}

/// Runs the handler, turns a failure into a page, and adds the headers that every response needs.
async fn middleware(State(app): State<Arc<AppState>>, request: Request, next: Next) -> Response {
    let context = FailureContext::of(&request);
    let response = if request.method() == Method::POST {
        // A POST runs in a task of its own, so a browser that disconnects cannot stop it halfway.
        app.tasks.run_to_completion(next.run(request)).await.map_err(Failure::Error).into_response()
    } else {
        next.run(request).await
    };
    let mut response = context.render_if_failed(response);
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(OWN_CONTENT_ONLY));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
