//! Finds a file's header row, which may stand below a heading and notes.
//!
//! The top of a text is split with each possible separator. The row that looks most like a header
//! wins, and so decides the separator too.

use std::cmp::Reverse;

use super::{
    column::{Choice, Column},
    layout::Layout,
    table::{Dialect, Rows},
    title::same_title,
    worksheet::Worksheet,
};

const SEPARATORS: [u8; 4] = *b",;\t|";
// The header must be within this much of the start of the file.
const WITHIN_LINES: usize = 50;
const WITHIN_BYTES: usize = 1 << 20;

pub(super) struct Header {
    pub line: u64,
    pub titles: Vec<String>,
}

pub(super) struct TextHeader {
    pub header: Header,
    pub separator: u8,
}

/// Why a row is taken for the header, from the weakest reason to the strongest. One known title
/// is no reason, since it could be a word in a note.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// The row has this many cells, each with a letter in it, and the next row is as wide.
    Shape(usize),
    /// Several of its cells are common titles, or titles that the user has chosen.
    CommonOrChosenTitles,
    /// Several of its cells are Rushcart's own titles, or it is the header of a known layout.
    OwnTitlesOrLayout,
}

struct PossibleHeader {
    header: Header,
    evidence: Evidence,
}

impl PossibleHeader {
    /// Of rows with equal evidence, the one nearest the top wins.
    fn rank(&self) -> impl Ord + use<> {
        (self.evidence, Reverse(self.header.line))
    }

    fn best(mut rows: Rows, choices: &[Choice]) -> Option<Self> {
        let mut candidates = Vec::new();
        let mut next_line = rows.advance();
        while let Some(line) = next_line.filter(|line| *line <= WITHIN_LINES as u64) {
            let header = Header { line, titles: rows.titles() };
            next_line = rows.advance();
            let next_row_width = next_line.map(|_| rows.record.len());
            if let Some(evidence) = header.evidence(choices, next_row_width) {
                candidates.push(Self { header, evidence });
            }
        }
        candidates.into_iter().max_by_key(Self::rank)
    }
}

impl Header {
    pub fn in_text(text: &str, choices: &[Choice]) -> Option<TextHeader> {
        let top_bytes: usize = text.split_inclusive('\n').take(WITHIN_LINES).map(str::len).sum();
        let top = text.get(..text.floor_char_boundary(top_bytes.min(WITHIN_BYTES)))?;
        let best_with = |separator| {
            let rows = Rows::new(top, Dialect { separator, quoting: true });
            Some((separator, PossibleHeader::best(rows, choices)?))
        };
        let (separator, best) =
            SEPARATORS.into_iter().filter_map(best_with).max_by_key(|(_, best)| best.rank())?;
        Some(TextHeader { header: best.header, separator })
    }

    pub fn in_sheet(sheet: &Worksheet, choices: &[Choice]) -> Option<Self> {
        let rows = Rows::of_sheet(sheet.reader(Vec::new()));
        PossibleHeader::best(rows, choices).map(|best| best.header)
    }

    fn evidence(&self, choices: &[Choice], next_row_width: Option<usize>) -> Option<Evidence> {
        let titles = || self.titles.iter().filter(|title| !title.is_empty());
        let is_own = |title: &&String| Column::with_own_title(title).is_some();
        let is_known = |title: &&String| {
            Column::BASIC.iter().any(|column| column.is_common_title(title))
                || is_own(title)
                || choices.iter().any(|choice| same_title(&choice.title, title))
        };
        if titles().filter(is_own).count() > 1 || Layout::of(&self.titles).is_some() {
            Some(Evidence::OwnTitlesOrLayout)
        } else if titles().filter(is_known).count() > 1 {
            Some(Evidence::CommonOrChosenTitles)
        } else {
            let count = titles().count();
            let are_words = titles().all(|title| title.contains(char::is_alphabetic));
            let fits_next = next_row_width.is_none_or(|width| width == self.titles.len());
            (count > 1 && are_words && fits_next).then_some(Evidence::Shape(count))
        }
    }
}
