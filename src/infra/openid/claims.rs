//! What a provider says of a person's email, and the library's types with room for all of it.

use openidconnect::{
    AdditionalClaims, EmptyExtraTokenFields, EndUserEmail, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, IdTokenClaims, IdTokenFields, StandardErrorResponse, StandardTokenResponse,
    core::{
        CoreAuthDisplay, CoreAuthPrompt, CoreErrorResponseType, CoreGenderClaim, CoreJsonWebKey,
        CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreRevocableToken,
        CoreRevocationErrorResponse, CoreTokenIntrospectionResponse, CoreTokenType,
        CoreUserInfoClaims,
    },
};
use serde::{Deserialize, Serialize};

pub struct Email {
    pub address: String,
    /// Whether the provider vouches that the address is this person's.
    pub is_verified: bool,
}

impl Email {
    /// Returns `None` unless the token has an address, and also says whether it is verified.
    pub(super) fn in_id_token(claims: &Claims) -> Option<Self> {
        let by_entra = claims.additional_claims().xms_edov.as_ref().map(|value| *value == true);
        Some(Self::new(claims.email()?, claims.email_verified().or(by_entra)?))
    }

    pub(super) fn in_user_info(claims: &CoreUserInfoClaims) -> Option<Self> {
        Some(Self::new(claims.email()?, claims.email_verified().unwrap_or(false)))
    }

    fn new(address: &EndUserEmail, is_verified: bool) -> Self {
        Self { address: address.as_str().to_owned(), is_verified }
    }
}

/// Microsoft Entra ID never sends `email_verified`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct EntraClaims {
    /// Whether the owner of the email's domain is verified. A value that is not a boolean must not
    /// make the whole token unreadable.
    xms_edov: Option<serde_json::Value>,
}

impl AdditionalClaims for EntraClaims {}

pub(super) type Claims = IdTokenClaims<EntraClaims, CoreGenderClaim>;

pub(super) type Tokens = StandardTokenResponse<
    IdTokenFields<
        EntraClaims,
        EmptyExtraTokenFields,
        CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm,
        CoreJwsSigningAlgorithm,
    >,
    CoreTokenType,
>;

/// The library's `CoreClient` as discovery leaves it, but with [`EntraClaims`].
pub(super) type Client = openidconnect::Client<
    EntraClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJsonWebKey,
    CoreAuthPrompt,
    StandardErrorResponse<CoreErrorResponseType>,
    Tokens,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
