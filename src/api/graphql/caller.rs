//! Who sent a request or opened a socket. The caller can change during a request: after a field
//! such as `signIn` issues a token, later fields run with that token.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;

use crate::{
    api::scopes,
    common::{
        error::{Error, Result},
        ids::CustomerId,
        token::{Token, TokenKind},
    },
    domain::{
        account::{Customer, Identity, NewSession, SignedIn},
        audit_log::Actor,
        cart::Owner,
        order::Access,
        seckill::Audience,
        shop::Shop,
    },
    infra::rate_limit::Limit,
};

const SIGN_IN_FIRST: Error = Error::Unauthenticated("Sign in first.");

/// The tokens that a request came with, none of which has been checked yet.
#[derive(Clone)]
pub struct Credentials {
    pub bearer: Option<String>,
    pub session_cookie: Option<String>,
    pub guest_token: Option<String>,
}

impl Credentials {
    pub fn is_empty(&self) -> bool {
        self.bearer.is_none() && self.session_cookie.is_none() && self.guest_token.is_none()
    }
}

/// The cookies that the response must set.
#[derive(Default)]
pub struct CookieChanges {
    pub guest_token: Option<String>,
    pub session: Option<SessionCookie>,
}

pub enum SessionCookie {
    Set { token: String, expires_at: DateTime<Utc> },
    Clear,
}

pub struct Caller {
    pub address: IpAddr,
    identity: Mutex<Identity>,
    /// The guest token. For a signed-in customer, it names the cart to merge.
    guest: Arc<Mutex<Option<Token>>>,
    cookies: Mutex<CookieChanges>,
}

impl Caller {
    /// Checks the credentials. A bearer token takes precedence over a session cookie, and an
    /// invalid guest token is ignored.
    pub async fn identify(
        shop: &Shop,
        credentials: Credentials,
        address: IpAddr,
    ) -> Result<Arc<Self>> {
        let identity = match (credentials.bearer, credentials.session_cookie) {
            (Some(bearer), _) => shop.accounts.by_bearer(&bearer, address).await?,
            (None, Some(cookie)) => shop.accounts.by_cookie(&cookie).await?,
            (None, None) => Identity::Guest,
        };
        let guest =
            credentials.guest_token.and_then(|token| shop.signer.verify(TokenKind::Guest, &token));
        Ok(Arc::new(Self {
            address,
            identity: identity.into(),
            guest: Arc::new(guest.into()),
            cookies: Mutex::default(),
        }))
    }

    /// A caller with no credentials and no address, for a result that many callers will share.
    pub(super) fn nobody() -> Arc<Self> {
        Arc::new(Self {
            address: Ipv4Addr::UNSPECIFIED.into(),
            identity: Identity::Guest.into(),
            guest: Arc::default(),
            cookies: Mutex::default(),
        })
    }

    /// Copies the caller for one operation on a socket. Signing in or out in that operation must
    /// not change the socket's identity, because [`Self::credentials_ended`] watches only the
    /// credentials that opened the socket. The guest token stays shared.
    pub fn for_one_operation(&self) -> Arc<Self> {
        Arc::new(Self {
            address: self.address,
            identity: self.identity().into(),
            guest: self.guest.clone(),
            cookies: Mutex::default(),
        })
    }

    /// Counts an operation against the overall rate limit, once for each root field. API keys are
    /// exempt.
    pub async fn count_request(&self, shop: &Shop, root_fields: u32) -> Result<()> {
        let customer = match self.identity() {
            Identity::Admin(_) => return Ok(()),
            Identity::Customer(signed_in) => Some(signed_in.customer.id.to_string()),
            Identity::Guest | Identity::OrderHolder(_) => None,
        };
        shop.limits
            .count(Limit::REQUEST.times(root_fields.max(1)), self.address, customer.as_deref())
            .await
    }

    pub fn take_cookie_changes(&self) -> CookieChanges {
        std::mem::take(&mut self.cookies.lock())
    }

    /// Completes when the caller's credentials expire or are revoked.
    pub async fn credentials_ended(&self, shop: &Shop) {
        shop.accounts.ended(&self.identity()).await;
    }

    pub(super) fn signed_in(&self) -> Option<SignedIn> {
        match self.identity() {
            Identity::Customer(signed_in) => Some(signed_in),
            _ => None,
        }
    }

    pub(super) fn customer(&self) -> Result<Arc<Customer>> {
        Ok(self.as_customer()?.customer)
    }

    /// The caller's sign-in, or the reason why they cannot act as a customer.
    pub(super) fn as_customer(&self) -> Result<SignedIn> {
        match self.identity() {
            Identity::Customer(signed_in) => Ok(signed_in),
            Identity::Admin(_) => {
                Err(Error::Forbidden("This is for customers, and an API key is none."))
            }
            Identity::Guest | Identity::OrderHolder(_) => Err(SIGN_IN_FIRST),
        }
    }

    /// Returns the admin as an `Actor`, if the caller is an API key with this root field's scope.
    pub(super) fn admin_for(&self, field: &str) -> Result<Actor> {
        match self.identity() {
            Identity::Admin(key) => scopes::check(key.scopes, field).map(|()| key.actor()),
            Identity::Customer(_) | Identity::OrderHolder(_) => {
                Err(Error::Forbidden("This needs an admin's API key."))
            }
            Identity::Guest => Err(Error::Unauthenticated("This needs an admin's API key.")),
        }
    }

    pub(super) fn audience(&self) -> Audience {
        match self.identity() {
            Identity::Admin(_) => Audience::Admin,
            _ => Audience::Public,
        }
    }

    /// False only for an API key without a scope for personal data. Other callers can reach only
    /// their own data, so nothing is hidden from them.
    pub(super) fn sees_personal_data(&self) -> bool {
        match self.identity() {
            Identity::Admin(key) => key.scopes.see_personal_data(),
            _ => true,
        }
    }

    /// Whether the caller is an API key, whatever its scopes.
    pub(super) fn is_staff(&self) -> bool {
        matches!(self.identity(), Identity::Admin(_))
    }

    pub(super) fn sees_orders_codes(&self) -> bool {
        match self.identity() {
            Identity::Admin(key) => key.scopes.see_orders_codes(),
            _ => true,
        }
    }

    /// Whose orders the caller may reach through this root field.
    pub(super) fn order_access_for(&self, field: &str) -> Result<Access> {
        match self.identity() {
            Identity::Admin(_) => self.admin_for(field).map(Access::Admin),
            Identity::Customer(signed_in) => Ok(Access::Customer(signed_in.customer.id)),
            Identity::OrderHolder(holder) => Ok(Access::Customer(holder.customer_id)),
            Identity::Guest => Err(SIGN_IN_FIRST),
        }
    }

    pub(super) fn is_admin(&self) -> bool {
        matches!(self.identity(), Identity::Admin(_))
    }

    /// The id of the signed-in customer or, for an order token, of the guest who placed that order.
    pub(super) fn order_owner(&self) -> Result<CustomerId> {
        match self.identity() {
            Identity::OrderHolder(holder) => Ok(holder.customer_id),
            _ => Ok(self.customer()?.id),
        }
    }

    pub(super) fn is_guest(&self) -> bool {
        matches!(self.identity(), Identity::Guest | Identity::OrderHolder(_))
    }

    pub(super) fn guest(&self) -> Option<Token> {
        self.guest.lock().clone()
    }

    pub(super) fn cart_owner(&self) -> Owner {
        match self.signed_in() {
            Some(signed_in) => Owner::Customer(signed_in.customer),
            None => Owner::Guest(self.guest()),
        }
    }

    /// Makes `token` the caller's guest token, and sets its cookie. Every cart write calls this, so
    /// that the cookie lives as long as the cart.
    pub(super) fn set_guest_token(&self, token: &Token) {
        self.cookies.lock().guest_token = Some(token.secret.clone());
        *self.guest.lock() = Some(token.clone());
    }

    pub(super) fn sign_in(&self, session: &NewSession) {
        self.cookies.lock().session = Some(SessionCookie::Set {
            token: session.token.clone(),
            expires_at: session.signed_in.expires_at,
        });
        *self.identity.lock() = Identity::Customer(session.signed_in.clone());
    }

    pub(super) fn sign_out(&self) {
        self.cookies.lock().session = Some(SessionCookie::Clear);
        *self.identity.lock() = Identity::Guest;
    }

    fn identity(&self) -> Identity {
        self.identity.lock().clone()
    }
}
