//! What a user error says.
//!
//! A message may name an argument or a status. Those are kept apart from the text until it is
//! shown, because the API and the dashboard have different words for them. The API says "endsAt
//! must be after startsAt", where a dashboard form, whose fields have labels, says "End must be
//! after Start".

use std::{borrow::Cow, fmt};

/// The text of a user error. `Display` writes it with the API's names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Text(Cow<'static, str>),
    Name(ApiName),
}

/// A name from the GraphQL schema that appears in a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ApiName {
    /// An argument or an input's field, such as `startsAt`.
    Argument(String),
    /// A value of a status enum, such as `PENDING_PAYMENT`.
    Status(&'static str),
}

impl Message {
    /// Begins a sentence whose subject is an argument.
    pub fn argument(name: &str) -> Self {
        Self(Vec::new()).then_argument(name)
    }

    pub fn then(self, text: impl Into<Cow<'static, str>>) -> Self {
        self.followed_by(Part::Text(text.into()))
    }

    pub fn then_argument(self, name: &str) -> Self {
        self.followed_by(Part::Name(ApiName::Argument(name.to_owned())))
    }

    pub fn then_status(self, status: impl Into<&'static str>) -> Self {
        self.followed_by(Part::Name(ApiName::Status(status.into())))
    }

    /// Replaces each name with the text that `words_for` returns for it. `None` keeps the name.
    pub fn reword(&mut self, words_for: impl Fn(&ApiName) -> Option<String>) {
        for part in &mut self.0 {
            if let Part::Name(name) = part
                && let Some(words) = words_for(name)
            {
                *part = Part::Text(words.into());
            }
        }
    }

    fn followed_by(mut self, part: Part) -> Self {
        self.0.push(part);
        self
    }
}

impl From<&'static str> for Message {
    fn from(text: &'static str) -> Self {
        Self(vec![Part::Text(text.into())])
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text.into())])
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => out.write_str(text),
            Part::Name(ApiName::Argument(name)) => out.write_str(name),
            Part::Name(ApiName::Status(status)) => out.write_str(status),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_reworded_and_the_same_letters_in_the_text_are_not() {
        let mut message = Message::argument("endsAt")
            .then(" of the sale \"endsAt\" must be after ")
            .then_argument("startsAt");
        let ends_at = ApiName::Argument("endsAt".into());
        message.reword(|name| (*name == ends_at).then(|| "End".into()));
        assert_eq!(message.to_string(), "End of the sale \"endsAt\" must be after startsAt");
    }
}
