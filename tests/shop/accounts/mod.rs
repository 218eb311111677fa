//! Who is calling: guests, customers with a password or a JWT, and admins.

mod api_keys;
mod browsers;
mod email_change;
mod jwts;
mod password_change;
mod passwords;
mod rush;
mod spellings;

use crate::support::*;

const EMAIL: &str = "shopper@example.com";

/// Returns the code of the error with which the shop turns this caller away, if it does.
async fn rejection(client: &Client) -> Option<String> {
    let response = client.send("{ cart { version } }", json!({})).await;
    response.error_code().map(str::to_owned)
}

async fn assert_unauthenticated(client: &Client, case: &str) {
    let code = rejection(client).await;
    assert_eq!(code.as_deref(), Some("UNAUTHENTICATED"), "{case}");
}
