//! Email addresses: which ones are accepted, and the form in which they are stored and looked up.

use email_address::EmailAddress;
use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};

use crate::common::error::{UserError, check_text};

const MAX_CHARS: usize = 254;

/// Checks a new address, and returns it as it is stored: in lower case, with no invisible
/// characters.
pub fn normal_email(text: &str) -> Result<String, UserError> {
    let email = plausible_email(&without_invisible(text))?;
    let is_valid = email.rsplit_once('@').is_some_and(|(name, host)| {
        EmailAddress::is_valid_local_part(name) && EmailAddress::is_valid_domain(host)
    });
    if is_valid { Ok(email) } else { Err(not_an_address()) }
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

/// The two forms under which an address may be stored. Every lookup by email tries both.
///
/// Rushcart 0.1 stored any [plausible](plausible_email) address, invisible characters included.
/// Those rows cannot be converted, because two accounts may differ in nothing else, and one of them
/// would be lost. So a lookup prefers the account with the typed spelling.
///
/// A form is empty, and so matches nothing, if the text cannot be an address.
pub(super) struct Spellings {
    /// The address with any invisible characters that were typed or pasted.
    pub typed: String,
    /// The address without them, as [`normal_email`] stores it.
    pub visible: String,
}

impl Spellings {
    pub fn of(text: &str) -> Self {
        let form = |text: &str| plausible_email(text).unwrap_or_default();
        Self { typed: form(text), visible: form(&without_invisible(text)) }
    }

    /// Returns both forms, the preferred one first.
    pub fn both(&self) -> [&str; 2] {
        [&self.typed, &self.visible]
    }
}

/// Removes invisible characters, such as a zero-width space that was pasted with the address.
fn without_invisible(text: &str) -> String {
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    text.chars().filter(|char| !invisible.contains(*char)).collect()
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
