//! Signs staff in through the shop's identity provider.
//!
//! The provider only says who somebody is, and the logins say who is staff. A login is linked to an
//! account at the provider once, by a verified email. From then on only the account's subject
//! counts, since an address can be changed, or given to somebody else.

use std::{net::IpAddr, sync::Arc};

use url::Url;

use super::{
    AdminSession,
    admin::{Login, Logins},
    admin_session::{self, UNKNOWN_LOGIN},
    email::is_same_mailbox,
};
use crate::{
    common::error::{Error, Result, Server},
    domain::audit_log::{Action, Actor, Detail, NoDetail, SignInRefusal, Via},
    infra::{
        Infra,
        db::{Tx, prelude::*, schema::admins},
        openid::{self, Account, Attempt, Prompt, Provider},
        rate_limit::Limit,
    },
};

pub struct SingleSignOn {
    infra: Arc<Infra>,
    provider: Provider,
}

/// What came of a browser's return from the provider.
pub enum SignInOutcome {
    SignedIn(AdminSession),
    Refused {
        reason: SignInRefusal,
        /// The address that the provider gave, which tells the person which account they used.
        email: Option<String>,
    },
}

impl SingleSignOn {
    pub(super) fn new(infra: &Arc<Infra>, config: openid::Config) -> Result<Self> {
        Ok(Self { infra: infra.clone(), provider: Provider::new(config, &infra.trust)? })
    }

    pub fn issuer(&self) -> &str {
        &self.provider.config.issuer
    }

    /// The provider's host name, by which pages refer to it.
    pub fn host(&self) -> &str {
        self.provider.config.issuer.url().host_str().unwrap_or_default()
    }

    /// The origin to which the provider sends browsers back.
    pub fn own_origin(&self) -> String {
        self.provider.config.redirect_url.origin().ascii_serialization()
    }

    /// Returns the provider's page to which the browser must go.
    pub async fn begin(&self, attempt: &Attempt, prompt: Prompt, from: IpAddr) -> Result<Url> {
        self.infra.limits.count(Limit::SINGLE_SIGN_ON, from, None).await?;
        self.provider.sign_in_url(attempt, prompt).await.map_err(provider_failed)
    }

    /// Redeems the code that the browser has brought back. Either outcome goes into the audit log.
    pub async fn finish(
        &self,
        attempt: &Attempt,
        code: &str,
        from: IpAddr,
    ) -> Result<SignInOutcome> {
        self.infra.limits.count(Limit::SINGLE_SIGN_ON, from, None).await?;
        match self.provider.redeem(attempt, code).await {
            Ok(account) => self.admit(account, from).await,
            Err(error) if openid::is_outage(&error) => Err(provider_failed(error)),
            Err(error) => {
                tracing::warn!(error = format!("{error:#}"), "a single sign-on was rejected");
                let reason = SignInRefusal::InvalidAnswer;
                log_refusal(self.infra.db.begin().await?, None, reason, from).await?;
                Ok(SignInOutcome::Refused { reason, email: None })
            }
        }
    }

    async fn admit(&self, account: Account, from: IpAddr) -> Result<SignInOutcome> {
        let mut tx = self.infra.db.begin().await?;
        let logins = Logins::lock(&mut tx).await?;
        let login = match match_login(&logins, self.issuer(), &account) {
            Match::Linked(login) => login,
            Match::ByEmail(login) => {
                self.link(&mut tx, login, &account).await?;
                login
            }
            Match::Refused { reason, login } => {
                log_refusal(tx, login, reason, from).await?;
                let email = account.email.map(|email| email.address);
                return Ok(SignInOutcome::Refused { reason, email });
            }
        };
        let issuer = Some(self.issuer());
        let session = admin_session::begin(tx, &login.email, login.scopes, issuer, from).await?;
        Ok(SignInOutcome::SignedIn(session))
    }

    async fn link(&self, tx: &mut Tx, login: &Login, account: &Account) -> Result<()> {
        diesel::update(admins::table.find(&login.email))
            .set((admins::issuer.eq(self.issuer()), admins::subject.eq(&account.subject)))
            .execute(tx)
            .await?;
        let actor = Actor::new(Via::Dashboard, login.email.clone());
        actor.log(tx, Action::LoginLinked, &login.email, NoDetail).await
    }
}

enum Match<'a> {
    Linked(&'a Login),
    /// The login is not linked to any account at this provider, and has the verified email.
    ByEmail(&'a Login),
    Refused {
        reason: SignInRefusal,
        /// The login whose email the account claims, if there is one.
        login: Option<&'a Login>,
    },
}

fn match_login<'a>(logins: &'a Logins, issuer: &str, account: &Account) -> Match<'a> {
    let is_linked = |login: &&Login| login.subject_at(issuer) == Some(account.subject.as_str());
    if let Some(login) = logins.0.iter().find(is_linked) {
        return Match::Linked(login);
    }
    let Some(email) = &account.email else {
        return Match::Refused { reason: SignInRefusal::NoEmail, login: None };
    };
    let login = logins.0.iter().find(|login| is_same_mailbox(&login.email, &email.address));
    let reason = match login {
        // This comes first, so that claiming an address does not reveal whether it is a login's.
        _ if !email.is_verified => SignInRefusal::UnverifiedEmail,
        None => SignInRefusal::NotStaff,
        Some(login) if login.subject_at(issuer).is_some() => SignInRefusal::LinkedToAnother,
        Some(login) => return Match::ByEmail(login),
    };
    Match::Refused { reason, login }
}

/// Records a refusal, and commits. An email that belongs to no login is left out of the record,
/// because it may be a customer's, and every login can read the log.
async fn log_refusal(
    mut tx: Tx,
    login: Option<&Login>,
    reason: SignInRefusal,
    from: IpAddr,
) -> Result<()> {
    let name = login.map_or(UNKNOWN_LOGIN, |login| login.email.as_str());
    let actor = Actor::new(Via::Dashboard, name.to_owned());
    actor.log(&mut tx, Action::SignInFailed, "", Detail::SignInRefused { from, reason }).await?;
    tx.commit().await
}

fn provider_failed(error: anyhow::Error) -> Error {
    if !openid::is_outage(&error) {
        return Error::internal(error);
    }
    tracing::warn!(error = format!("{error:#}"), "the identity provider is not answering");
    Server::IdentityProvider.unavailable(error)
}
