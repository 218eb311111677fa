//! Writes an indented JSON object piece by piece.
//!
//! A `serde_json::Value` takes many times the memory of its text, and serde cannot wait for a query
//! in the middle of a list. So a long list is turned into text one item at a time.

use serde_json::Value;

use crate::common::error::Result;

const INDENT: &str = "  ";

pub(super) struct JsonFile {
    text: String,
}

/// A field of the file whose items are still being added. It must be ended.
pub(super) struct List<'a> {
    file: &'a mut JsonFile,
}

impl JsonFile {
    pub fn new() -> Self {
        Self { text: "{".into() }
    }

    pub fn field(&mut self, name: &'static str, value: &Value) -> Result<()> {
        self.begin_field(name);
        self.write(value, 1)
    }

    pub fn list(&mut self, name: &'static str) -> List<'_> {
        self.begin_field(name);
        self.text.push('[');
        List { file: self }
    }

    pub fn finish(mut self) -> String {
        self.text.push_str("\n}");
        self.text
    }

    fn begin_field(&mut self, name: &str) {
        self.begin_member(1);
        self.text.push_str(&format!("\"{name}\": "));
    }

    /// Starts a line for the next field or item, after a comma unless it is the first.
    fn begin_member(&mut self, depth: usize) {
        if !self.text.ends_with(['{', '[']) {
            self.text.push(',');
        }
        self.text.push_str(&line_break(depth));
    }

    fn write(&mut self, value: &Value, depth: usize) -> Result<()> {
        // JSON escapes a line break within a string, so each one here is between two tokens.
        let indented = serde_json::to_string_pretty(value)?.replace('\n', &line_break(depth));
        self.text.push_str(&indented);
        Ok(())
    }
}

impl List<'_> {
    pub fn push(&mut self, item: &Value) -> Result<()> {
        self.file.begin_member(2);
        self.file.write(item, 2)
    }

    pub fn end(self) {
        let text = &mut self.file.text;
        if !text.ends_with('[') {
            text.push_str(&line_break(1));
        }
        text.push(']');
    }
}

fn line_break(depth: usize) -> String {
    format!("\n{}", INDENT.repeat(depth))
}
