//! Warnings about input that is allowed, but is more often a mistake.
//!
//! A submission with new warnings only shows the form again with them. Submitting it once more
//! confirms them, and runs the action.

use super::input::Input;
use crate::common::digest;

/// The field in which a form sends back the fingerprint of the warnings that it showed.
pub const SEEN_FIELD: &str = "warnedOf";

#[derive(Default)]
pub struct Warnings(Vec<String>);

impl Warnings {
    pub fn add(&mut self, warning: impl Into<String>) {
        self.0.push(warning.into());
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn all(&self) -> &[String] {
        &self.0
    }

    /// Whether the form that sent `input` showed exactly these warnings.
    pub fn were_seen(&self, input: &Input) -> bool {
        self.0.is_empty() || input.text(SEEN_FIELD) == self.fingerprint()
    }

    pub fn fingerprint(&self) -> String {
        digest::text(&Vec::from_iter(self.0.iter().map(String::as_bytes)))
    }
}
