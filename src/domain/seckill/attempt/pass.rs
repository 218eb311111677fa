//! Passes: how the shop says who may take part in a sale. A pass is a JWT for one buyer and one
//! sale, so checking it needs no I/O.

use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    common::{
        clock, digest,
        error::{Error, Result, UserError, UserErrorCode},
        ids::SaleId,
    },
    domain::account::Customer,
};

const NO_EXPIRY: &str = "The pass needs an exp, in seconds.";
const MAX_PASS_BYTES: usize = 4_096;

/// The pass that a buyer presented, once it has been checked.
#[derive(Clone, PartialEq)]
pub enum Pass {
    Absent,
    /// `reason` is for the buyer to read.
    Invalid {
        reason: &'static str,
    },
    Valid {
        /// The shop's id for the human behind the account, hashed with the sale's id so that it
        /// cannot be matched across sales.
        person: Option<String>,
        gives_early_access: bool,
    },
}

impl Pass {
    pub fn is_valid(&self) -> bool {
        matches!(self, Self::Valid { .. })
    }

    pub fn person(&self) -> Option<String> {
        match self {
            Self::Valid { person, .. } => person.clone(),
            Self::Absent | Self::Invalid { .. } => None,
        }
    }

    pub fn not_eligible(&self) -> UserError {
        let reason = match self {
            Self::Invalid { reason } => reason,
            Self::Absent | Self::Valid { .. } => "This sale needs a pass.",
        };
        UserErrorCode::NotEligible.because(reason).at("pass")
    }
}

/// The payload of a pass. Most fields accept any JSON, so that `verify` can give a specific message
/// for each mistake.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    #[serde(default)]
    aud: Value,
    #[serde(default)]
    sub: Value,
    #[serde(default)]
    person: Value,
    #[serde(default)]
    exp: Value,
    #[serde(default)]
    nbf: Value,
    #[serde(default)]
    early_access: Value,
}

/// Checks passes against the shop's secret.
pub struct Passes {
    /// A shop that has set no secret has no key, and takes no passes.
    key: Option<DecodingKey>,
    validation: Validation,
}

impl Passes {
    pub fn new(secret: Option<SecretString>) -> Result<Self> {
        let key = secret.map(|secret| DecodingKey::from_secret(secret.expose_secret().as_bytes()));
        let mut validation = Validation::new(Algorithm::HS256);
        // `verify` checks these two itself. The library would compare `exp` with this machine's
        // clock and not Postgres's, and the expected `aud` differs for each sale.
        validation.validate_exp = false;
        validation.validate_aud = false;
        Ok(Self { key: key.transpose().map_err(Error::internal)?, validation })
    }

    pub(in crate::domain::seckill) fn are_set_up(&self) -> bool {
        self.key.is_some()
    }

    pub(super) fn check(&self, pass: Option<&str>, sale: SaleId, buyer: &Customer) -> Pass {
        match pass.map(|pass| self.verify(pass, sale, buyer)) {
            None => Pass::Absent,
            Some(Err(reason)) => Pass::Invalid { reason },
            Some(Ok(valid)) => valid,
        }
    }

    /// Returns a `Pass::Valid`, or the reason why the pass is invalid.
    fn verify(&self, pass: &str, sale: SaleId, buyer: &Customer) -> Result<Pass, &'static str> {
        let key = self.key.as_ref().ok_or("This shop takes no passes.")?;
        if pass.len() > MAX_PASS_BYTES {
            return Err("The pass is longer than 4,096 bytes.");
        }
        let token = jsonwebtoken::decode(pass, key, &self.validation);
        let Payload { aud, sub, person, exp, nbf, early_access } =
            token.map_err(|error| explain(error.kind()))?.claims;

        let expires_at = exp.as_f64().ok_or(NO_EXPIRY)?;
        let now = clock::now().timestamp() as f64;
        if expires_at < now {
            return Err(explain(&ErrorKind::ExpiredSignature));
        }
        if !nbf.is_null() && nbf.as_f64().ok_or("The pass's nbf must be in seconds.")? > now {
            return Err(explain(&ErrorKind::ImmatureSignature));
        }

        // RFC 7519 lets `aud` be one value or a list.
        let audiences = aud.as_array().map_or(std::slice::from_ref(&aud), Vec::as_slice);
        if !audiences.iter().any(|aud| aud.as_str().is_some_and(|id| id.parse() == Ok(sale))) {
            return Err("The pass is for another sale: its aud must be this sale's id.");
        }
        let is_buyer =
            |sub: &str| buyer.subject.as_deref() == Some(sub) || sub.parse() == Ok(buyer.id);
        if !sub.as_str().is_some_and(is_buyer) {
            return Err("The pass is for another customer: its sub must name the buyer.");
        }
        let person = match person {
            Value::Null => None,
            Value::String(person) if !person.is_empty() => {
                Some(digest::text(&[sale.0.as_bytes(), person.as_bytes()]))
            }
            _ => return Err("The pass's person must be text, and not empty."),
        };
        let gives_early_access = match early_access {
            Value::Null => true,
            Value::Bool(is_given) => is_given,
            _ => return Err("The pass's earlyAccess must be true or false."),
        };
        Ok(Pass::Valid { person, gives_early_access })
    }
}

fn explain(kind: &ErrorKind) -> &'static str {
    match kind {
        ErrorKind::ExpiredSignature => "The pass has expired.",
        ErrorKind::ImmatureSignature => "The pass is not valid yet.",
        ErrorKind::InvalidSignature => "The pass's signature is not valid.",
        ErrorKind::InvalidAlgorithm => "The pass must be signed with HS256.",
        ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => NO_EXPIRY,
        _ => "The pass is not a JWT.",
    }
}
