//! What a summary says besides its counts: which rows were skipped or adjusted, and why.

use std::{borrow::Cow, fmt::Display};

const MAX_EXAMPLES: usize = 5;

#[derive(Clone, Default)]
pub struct Notes(Vec<Note>);

#[derive(Clone)]
struct Note {
    text: Cow<'static, str>,
    /// How many rows the note is about. It is 0 for a note about the whole file.
    count: usize,
    examples: Vec<String>,
}

impl Notes {
    pub(super) fn about_file(&mut self, text: impl Into<Cow<'static, str>>) {
        self.0.push(Note { text: text.into(), count: 0, examples: Vec::new() });
    }

    /// Counts a row under the note with this text. `row` names it, by its SKU or its line.
    pub(super) fn about_row(&mut self, text: &'static str, row: impl Display) {
        let Some(note) = self.0.iter_mut().find(|note| note.text == text) else {
            self.0.push(Note { text: text.into(), count: 1, examples: vec![row.to_string()] });
            return;
        };
        note.count += 1;
        if note.examples.len() < MAX_EXAMPLES {
            note.examples.push(row.to_string());
        }
    }

    /// Formats each note, as in `Sale prices that were not loaded: 2 (MAP, CAP).`
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|Note { text, count, examples }| match count {
            0 => format!("{text}."),
            ..=MAX_EXAMPLES => format!("{text}: {count} ({}).", examples.join(", ")),
            _ => format!("{text}: {count} ({} and more).", examples.join(", ")),
        })
    }
}
