//! The client of an OpenID Connect provider, for the authorisation code flow with PKCE.
//!
//! Nothing is cached. Staff sign in about once a day, so each step can afford to read the
//! provider's configuration and keys afresh. An instance therefore starts while the provider is
//! down, and follows a change of keys at once.

mod attempt;
mod claims;
mod http;

use anyhow::{Context, Result, bail, ensure};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, IssuerUrl, OAuth2TokenResponse, PkceCodeChallenge,
    RedirectUrl, RequestTokenError, Scope, TokenResponse,
    core::{
        CoreAuthPrompt, CoreAuthenticationFlow, CoreErrorResponseType, CoreProviderMetadata,
        CoreUserInfoClaims,
    },
};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use self::{attempt::Attempt, claims::Email, http::is_outage};
use self::{
    claims::{Claims, Client, Tokens},
    http::Http,
};
use super::trust::Trust;
use crate::common::{clock, error::check_text};

/// OpenID Connect allows no longer subject.
const MAX_SUBJECT_CHARS: usize = 255;

pub struct Config {
    pub issuer: IssuerUrl,
    pub client_id: String,
    pub client_secret: SecretString,
    /// Where the provider sends the browser back to.
    pub redirect_url: Url,
}

/// The account at the provider with which somebody has signed in.
pub struct Account {
    pub subject: String,
    pub email: Option<Email>,
}

/// Whether the provider may answer for whoever is signed in to it already.
#[derive(Clone, Copy, PartialEq)]
pub enum Prompt {
    IfNeeded,
    Always,
}

pub struct Provider {
    pub config: Config,
    http: Http,
}

impl Provider {
    pub fn new(config: Config, trust: &Trust) -> crate::common::error::Result<Self> {
        Ok(Self { config, http: Http::new(trust)? })
    }

    /// Returns the provider's page at which this attempt begins.
    pub async fn sign_in_url(&self, attempt: &Attempt, prompt: Prompt) -> Result<Url> {
        let client = self.discover().await?;
        let state = attempt.state();
        let nonce = attempt.nonce();
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, move || state, move || nonce)
            .add_scope(Scope::new("email".into()))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&attempt.verifier()));
        if prompt == Prompt::Always {
            request = request.add_prompt(CoreAuthPrompt::Login);
        }
        let (url, ..) = request.url();
        Ok(url)
    }

    /// Redeems the code with which the browser has come back, and returns who signed in.
    pub async fn redeem(&self, attempt: &Attempt, code: &str) -> Result<Account> {
        let client = self.discover().await?;
        let tokens = client
            .exchange_code(AuthorizationCode::new(code.into()))?
            .set_pkce_verifier(attempt.verifier())
            .request_async(&self.http)
            .await
            .context("the code was not redeemed")?;
        let claims = verify(&client, &tokens, attempt).context("the ID token is not valid")?;
        let email = match Email::in_id_token(claims) {
            None if client.user_info_url().is_some() => {
                let request = client
                    .user_info(tokens.access_token().clone(), Some(claims.subject().clone()))?;
                let user_info: CoreUserInfoClaims =
                    request.request_async(&self.http).await.context("userinfo cannot be read")?;
                Email::in_user_info(&user_info)
            }
            email => email,
        };
        Ok(Account { subject: claims.subject().as_str().to_owned(), email })
    }

    /// Tests the settings as far as that is possible without a person. The provider is offered a
    /// made-up code, and should blame the code and not the client.
    pub async fn probe(&self) -> Result<()> {
        let client = self.discover().await?;
        let request = client
            .exchange_code(AuthorizationCode::new("rushcart-check".into()))?
            .set_pkce_verifier(Attempt::random().verifier());
        match request.request_async(&self.http).await {
            Err(RequestTokenError::ServerResponse(refusal)) => match refusal.error() {
                CoreErrorResponseType::InvalidClient
                | CoreErrorResponseType::UnauthorizedClient => {
                    bail!("it refuses RUSHCART_OIDC_CLIENT_ID or RUSHCART_OIDC_CLIENT_SECRET")
                }
                _ => Ok(()),
            },
            outcome => outcome.map(drop).context("its token endpoint does not work"),
        }
    }

    async fn discover(&self) -> Result<Client> {
        let Config { issuer, client_id, client_secret, redirect_url } = &self.config;
        let metadata = CoreProviderMetadata::discover_async(issuer.clone(), &self.http)
            .await
            .context("the configuration at RUSHCART_OIDC_ISSUER cannot be read")?;
        let id = ClientId::new(client_id.clone());
        let secret = ClientSecret::new(client_secret.expose_secret().into());
        let client = Client::from_provider_metadata(metadata, id, Some(secret));
        Ok(client.set_redirect_uri(RedirectUrl::from_url(redirect_url.clone())))
    }
}

/// Checks the ID token's signature, issuer, audience, expiry and nonce, and returns its claims.
fn verify<'t>(client: &Client, tokens: &'t Tokens, attempt: &Attempt) -> Result<&'t Claims> {
    // Some providers, such as Zitadel, list further audiences. `azp` must then name this client.
    let verifier =
        client.id_token_verifier().set_time_fn(clock::now).set_other_audience_verifier_fn(|_| true);
    let claims = tokens.id_token().context("there is none")?.claims(&verifier, &attempt.nonce())?;
    let is_for_this_client = match claims.authorized_party() {
        Some(party) => party == client.client_id(),
        None => claims.audiences().len() == 1,
    };
    ensure!(is_for_this_client, "it was issued to another client");
    let has_subject = check_text("sub", claims.subject(), MAX_SUBJECT_CHARS).is_ok();
    ensure!(has_subject, "its subject is blank, malformed or too long");
    Ok(claims)
}
