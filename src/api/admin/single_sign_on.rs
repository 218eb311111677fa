//! Sends a browser to the shop's identity provider, and signs it in when it comes back.
//!
//! Both steps are GETs. The content policy forbids a form to lead to another site, and a browser
//! that comes back from one sends `SameSite=Lax` cookies only with a GET.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect},
};
use axum_extra::extract::CookieJar;
use serde::{Deserialize, Serialize};

use super::{
    cookies,
    failure::Reply,
    input::{Input, is_dashboard_path},
    sign_in::{self, SignInPage},
};
use crate::{
    api::{http::ClientAddress, state::AppState},
    common::error::{Error, Result},
    domain::{
        account::{SignInOutcome, SingleSignOn},
        audit_log::SignInRefusal,
    },
    infra::openid::{Attempt, Prompt},
};

/// The path of [`finish`], which the operator registers with the provider.
pub const CALLBACK_PATH: &str = "/admin/login/oidc/callback";

/// How long somebody may take at the provider.
const TRIP_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// A longer address could make the trip's cookie too big for a browser to keep.
const MAX_NEXT_PAGE_BYTES: usize = 1_000;
const MAX_ERROR_CHARS: usize = 200;

/// What a browser keeps in a cookie while it is at the provider.
#[derive(Serialize, Deserialize)]
struct Trip {
    attempt: Attempt,
    next_page: String,
}

pub async fn begin(
    State(app): State<Arc<AppState>>,
    ClientAddress(address): ClientAddress,
    request: Request,
) -> Reply {
    let sign_on = sign_on_of(&app)?;
    let input = Input::read(request).await?;
    let next_page = input.dashboard_path("next").filter(|page| page.len() <= MAX_NEXT_PAGE_BYTES);
    let trip = Trip { attempt: Attempt::random(), next_page: next_page.unwrap_or("/admin").into() };
    let prompt = if input.filled("another").is_some() { Prompt::Always } else { Prompt::IfNeeded };
    match sign_on.begin(&trip.attempt, prompt, address).await {
        Ok(url) => {
            let cookie = cookies::set_json(cookies::TRIP, &trip, TRIP_LIFETIME, &app.config);
            Ok((cookie, Redirect::to(url.as_str())).into_response())
        }
        Err(error) => SignInPage::new(&app, &trip.next_page).failed_with(&error),
    }
}

pub async fn finish(
    State(app): State<Arc<AppState>>,
    ClientAddress(address): ClientAddress,
    headers: HeaderMap,
    request: Request,
) -> Reply {
    let sign_on = sign_on_of(&app)?;
    let answer = Input::read(request).await?;
    let trip = cookies::read_json::<Trip>(&CookieJar::from_headers(&headers), cookies::TRIP);
    let trip = trip.filter(|trip| is_dashboard_path(&trip.next_page));
    let Some(trip) = trip.filter(|trip| trip.attempt.has_state(answer.text("state"))) else {
        // The cookie stays, since another tab may still come back with the right state.
        let problem = "This sign-in took too long, or was begun somewhere else. Sign in again.";
        return SignInPage::new(&app, "/admin").refused(StatusCode::BAD_REQUEST, problem.into());
    };

    let page = SignInPage::new(&app, &trip.next_page);
    let response = if answer.filled("error").is_some() {
        page.refused(StatusCode::FORBIDDEN, providers_error(&answer))
    } else {
        match sign_on.finish(&trip.attempt, answer.text("code"), address).await {
            Ok(SignInOutcome::SignedIn(session)) => {
                sign_in::enter(&app, &headers, session, &trip.next_page).await
            }
            Ok(SignInOutcome::Refused { reason, email }) => {
                page.refused(StatusCode::FORBIDDEN, explain(reason, email.as_deref()))
            }
            Err(error) => page.failed_with(&error),
        }
    };
    Ok((cookies::clear(cookies::TRIP), response?).into_response())
}

fn sign_on_of(app: &AppState) -> Result<&SingleSignOn> {
    app.accounts.single_sign_on.as_ref().ok_or(Error::NotFound("Single sign-on is not set up."))
}

/// Quotes the provider's reason for sending the browser back without a code.
fn providers_error(answer: &Input) -> String {
    let said = answer.filled("error_description").unwrap_or(answer.text("error"));
    let said: String = said.chars().take(MAX_ERROR_CHARS).collect();
    format!("The identity provider did not sign you in. It says: {said}")
}

fn explain(reason: SignInRefusal, email: Option<&str>) -> String {
    let email = email.unwrap_or_default();
    match reason {
        SignInRefusal::InvalidAnswer => "The identity provider's answer is not valid. \
             Sign in again. If this goes on, the instance's log has the cause."
            .into(),
        SignInRefusal::NoEmail => "The identity provider gave no email for your account.".into(),
        SignInRefusal::UnverifiedEmail => {
            format!("The identity provider has not verified that {email} is yours.")
        }
        SignInRefusal::NotStaff => {
            format!("{email} has no login here. Ask a colleague to add it on the Staff page.")
        }
        SignInRefusal::LinkedToAnother => format!(
            "The login {email} is linked to another account at the identity provider. \
             Ask a colleague to unlink it on the Staff page."
        ),
    }
}
