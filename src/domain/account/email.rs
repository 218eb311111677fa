//! Email addresses: which ones are accepted, and the form in which they are stored and looked up.

use email_address::EmailAddress;
use unicode_normalization::UnicodeNormalization;

use crate::common::{
    error::{UserError, check_text},
    invisible::without_invisible,
};

const MAX_CHARS: usize = 254;

/// Checks a new address, and returns it as it is stored, which is in its [normal form](normal_form).
pub fn normal_email(text: &str) -> Result<String, UserError> {
    let email = normal_form(text)?;
    // Mail between shops and shoppers never goes to a host without a dot, so that is a slip.
    let is_domain = |host: &str| host.contains('.') && EmailAddress::is_valid_domain(host);
    let is_valid = email.rsplit_once('@').is_some_and(|(name, host)| {
        EmailAddress::is_valid_local_part(name)
            && idna::domain_to_ascii(host).is_ok_and(|host| is_domain(&host))
    });
    if is_valid { Ok(email) } else { Err(not_an_address()) }
}

/// The one form that all spellings of an address share. It is in lower case, has no invisible
/// characters, has its accents composed, and has its domain in Unicode as IDNA maps it.
fn normal_form(text: &str) -> Result<String, UserError> {
    let email = plausible_email(&without_invisible(text))?;
    let (name, host) = email.rsplit_once('@').ok_or_else(not_an_address)?;
    let name: String = name.nfc().collect();
    let (mapped, outcome) = idna::domain_to_unicode(host);
    let host = if outcome.is_ok() { mapped.as_str() } else { host };
    plausible_email(&format!("{name}@{host}"))
}

/// What the column `customers.normal_email` holds beside this stored address: its normal form, if
/// that is another.
pub(super) fn normal_form_if_other(stored: &str) -> Option<String> {
    normal_form(stored).ok().filter(|normal| normal != stored)
}

/// Checks an address that has been accepted before, such as the one in a shop's JWT. It only has to
/// look like an address, and is returned in lower case.
pub(super) fn plausible_email(text: &str) -> Result<String, UserError> {
    let email = text.trim().to_lowercase();
    check_text("email", &email, MAX_CHARS)?;
    let has_both_parts =
        email.rsplit_once('@').is_some_and(|(name, host)| !name.is_empty() && !host.is_empty());
    if has_both_parts && !email.contains(char::is_whitespace) {
        Ok(email)
    } else {
        Err(not_an_address())
    }
}

/// An address that somebody typed in order to find a customer or a login.
///
/// A shop's JWT may spell an address in any way, and so could those who signed up with an earlier
/// release. Their rows keep that spelling, because two accounts may differ in nothing else. So a
/// lookup compares normal forms, and prefers the account with the typed spelling.
///
/// A form is empty, and so matches nothing, if the text cannot be an address.
pub(super) struct Spellings {
    /// The address as it was typed or pasted, in lower case.
    pub typed: String,
    pub normal: String,
}

impl Spellings {
    pub fn of(text: &str) -> Self {
        Self {
            typed: plausible_email(text).unwrap_or_default(),
            normal: normal_form(text).unwrap_or_default(),
        }
    }

    /// Picks the account with the typed spelling, or else with the normal one, or else the first
    /// with any other spelling of this address.
    pub fn pick<T>(
        &self,
        accounts: impl IntoIterator<Item = T>,
        email_of: impl Fn(&T) -> &str,
    ) -> Option<T> {
        let is_a_spelling = |account: &T| {
            let email = email_of(account);
            email == self.typed || normal_form(email).is_ok_and(|normal| normal == self.normal)
        };
        // `false` sorts first.
        accounts.into_iter().filter(is_a_spelling).min_by_key(|account| {
            let email = email_of(account);
            [email != self.typed, email != self.normal]
        })
    }
}

/// Whether mail to these two addresses surely reaches the same person. This is stricter than
/// [`Spellings`], since it decides who gets a login: a name that only looks like another, or that
/// has the same lower case outside ASCII, may be somebody else's mailbox.
pub(super) fn is_same_mailbox(one: &str, other: &str) -> bool {
    let mailbox = |email: &str| {
        let (name, host) = email.rsplit_once('@')?;
        Some(format!("{}@{}", name.to_ascii_lowercase(), idna::domain_to_ascii(host).ok()?))
    };
    mailbox(one).is_some_and(|one| Some(one) == mailbox(other))
}

fn not_an_address() -> UserError {
    UserError::breaks_rule("email", "must be an address such as name@example.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_addresses_pass_and_slips_of_the_keyboard_do_not() {
        for email in ["o'neil+shop@mail.example.co.uk", "jörg@müller.example", "用户@例子.广告"]
        {
            assert_eq!(normal_email(email).as_deref(), Ok(email));
        }
        for text in ["\u{feff}Ann@example.com", "ann@example.com \u{200b}", "a\u{ad}nn@example.com"]
        {
            assert_eq!(normal_email(text).as_deref(), Ok("ann@example.com"));
        }
        for text in ["a@example,com", "a@@example.com", "a@example..com", "<a@example.com>", "a@b;"]
        {
            assert_eq!(normal_email(text), Err(not_an_address()), "{text}");
        }
    }
}
