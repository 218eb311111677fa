//! Passes: how the shop says who may take part in a sale. A pass is a JWT for one buyer and one
//! sale, so checking it needs no server.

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
const MAX_BYTES: usize = 4_096;

/// What a buyer presented.
#[derive(Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Pass {
    Absent,
    /// With the reason, for the buyer to read.
    Invalid(&'static str),
    /// `person` is a hash that means nothing outside this sale.
    Valid {
        person: Option<String>,
    },
}

impl Pass {
    pub fn person(&self) -> Option<String> {
        match self {
            Self::Valid { person } => person.clone(),
            Self::Absent | Self::Invalid(_) => None,
        }
    }

    pub fn not_eligible(&self) -> UserError {
        let reason = match self {
            Self::Invalid(reason) => reason,
            Self::Absent | Self::Valid { .. } => "This sale needs a pass.",
        };
        UserErrorCode::NotEligible.because(reason).at("pass")
    }
}

/// Any JSON is read, so that each wrong claim gets a message of its own.
#[derive(Deserialize)]
struct Claims {
    #[serde(default)]
    aud: Value,
    #[serde(default)]
    sub: Value,
    #[serde(default)]
    person: Value,
    #[serde(default)]
    exp: Value,
    nbf: Option<f64>,
}

pub struct Passes {
    key: Option<DecodingKey>,
    validation: Validation,
}

impl Passes {
    pub fn new(secret: Option<SecretString>) -> Result<Self> {
        let key = secret.map(|secret| DecodingKey::from_secret(secret.expose_secret().as_bytes()));
        let mut validation = Validation::new(Algorithm::HS256);
        // The library would go by this machine's clock.
        (validation.validate_exp, validation.validate_aud) = (false, false);
        Ok(Self { key: key.transpose().map_err(Error::internal)?, validation })
    }

    pub(super) fn are_set_up(&self) -> bool {
        self.key.is_some()
    }

    pub(super) fn check(&self, pass: Option<&str>, sale: SaleId, buyer: &Customer) -> Pass {
        match pass.map(|pass| self.verify(pass, sale, buyer)) {
            None => Pass::Absent,
            Some(Err(reason)) => Pass::Invalid(reason),
            Some(Ok(person)) => Pass::Valid { person },
        }
    }

    fn verify(
        &self,
        pass: &str,
        sale: SaleId,
        buyer: &Customer,
    ) -> Result<Option<String>, &'static str> {
        let key = self.key.as_ref().ok_or("This shop takes no passes.")?;
        if pass.len() > MAX_BYTES {
            return Err("The pass is longer than 4,096 bytes.");
        }
        let token = jsonwebtoken::decode(pass, key, &self.validation);
        let Claims { aud, sub, person, exp, nbf } =
            token.map_err(|error| explain(error.kind()))?.claims;

        let exp = exp.as_f64().ok_or(NO_EXPIRY)?;
        let now = clock::now().timestamp() as f64;
        if exp < now {
            return Err(explain(&ErrorKind::ExpiredSignature));
        }
        if nbf.is_some_and(|nbf| nbf > now) {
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
        match person {
            Value::Null => Ok(None),
            Value::String(person) if !person.is_empty() => {
                Ok(Some(digest::text(&[sale.0.as_bytes(), person.as_bytes()])))
            }
            _ => Err("The pass's person must be text, and not empty."),
        }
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
