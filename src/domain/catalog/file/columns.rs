//! Decides which of a file's columns holds the SKU, the name, the price and so on.
//!
//! The user's choice comes first, then Rushcart's own title, and then the title that the file's
//! layout uses or, failing that, a common one.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    column::{Choice, Column},
    layout::{Layout, Place},
    notes::Notes,
    title::{position, same_title},
};

const MAX_TITLES_SHOWN: usize = 40;

/// A file's header, and where in it each [`Column`] is.
#[derive(Clone)]
pub struct Columns {
    /// The shop system that wrote the file, if its header is recognised.
    pub(super) layout: Option<&'static Layout>,
    /// The header's cells.
    pub(super) titles: Vec<String>,
    /// The index in a row of each column that is read.
    pub(super) indexes: BTreeMap<Column, usize>,
    /// Why the rows cannot be read with these columns.
    pub(super) faults: Vec<String>,
}

impl Columns {
    pub(super) fn new(titles: Vec<String>, choices: &[Choice]) -> Self {
        let layout = Layout::of(&titles);
        let mut columns = Self { layout, titles, indexes: BTreeMap::new(), faults: Vec::new() };
        let mut wanted = BTreeSet::from_iter(Column::BASIC.into_iter().chain(columns.further()));
        wanted.extend(choices.iter().map(|choice| choice.column));
        for column in wanted {
            let choice = choices.iter().rfind(|choice| choice.column == column);
            let found = match choice {
                Some(choice) => columns.find_chosen(choice),
                None => columns.guess(column),
            };
            match found {
                Ok(Some(index)) => {
                    columns.indexes.insert(column, index);
                }
                Ok(None) => {}
                Err(fault) => columns.faults.push(fault),
            }
        }
        if columns.faults.is_empty() {
            if !columns.has(Column::Sku) {
                columns.faults.push(columns.no_column_fault("for the SKU"));
            } else if columns.indexes.len() == 1 {
                columns.faults.push(columns.no_column_fault("for a name, a price or stock"));
            }
        }
        columns
    }

    /// Names the file's layout, as in `a Shopify export`.
    pub fn layout_name(&self) -> Option<&'static str> {
        self.layout.map(|layout| layout.name)
    }

    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.titles.iter().map(String::as_str).filter(|title| !title.is_empty())
    }

    /// The columns beyond the basic ones that this file could be read for.
    pub fn further(&self) -> BTreeSet<Column> {
        let in_header = self.titles().filter_map(Column::with_own_title);
        let all = in_header.chain(self.indexes.keys().copied()).chain(Column::FURTHER);
        all.filter(|column| !column.is_basic()).collect()
    }

    /// Where the columns beyond the basic ones are, for those that are read.
    pub(super) fn further_places(&self) -> Vec<Place> {
        let place = |(&column, &index): (&Column, &usize)| {
            let titles = self.layout.map_or(&[][..], |layout| layout.titles_of(column));
            let is_foreign =
                titles.iter().any(|title| position(&self.titles, &[*title]) == Some(index));
            Place { column, index, is_foreign }
        };
        self.indexes.iter().filter(|(column, _)| !column.is_basic()).map(place).collect()
    }

    pub fn title_of(&self, column: Column) -> Option<&str> {
        self.titles.get(self.index(column)?).map(String::as_str)
    }

    /// The columns that the file has under another title than Rushcart's own, with those titles.
    pub fn renamed(&self) -> impl Iterator<Item = (Column, &str)> {
        let titled =
            self.indexes.keys().filter_map(|&column| Some((column, self.title_of(column)?)));
        titled.filter(|(column, title)| !column.is_own_title(title))
    }

    /// The titles of the columns that are not read. None are listed for a known layout, since most
    /// of its many columns are expected to be of no use.
    pub fn ignored(&self) -> Vec<&str> {
        let is_ignored = |title: &&str| self.layout.is_none() && !self.is_read(title);
        self.titles().filter(is_ignored).collect()
    }

    /// The layout's notes for the user, about columns that are read and columns that are ignored.
    pub(super) fn layout_notes(&self) -> Notes {
        let notes = |layout: &Layout| layout.notes_on(&self.titles, |title| self.is_read(title));
        self.layout.map(notes).unwrap_or_default()
    }

    fn is_read(&self, title: &str) -> bool {
        let mut read = self.indexes.keys().filter_map(|column| self.title_of(*column));
        read.any(|other| same_title(other, title))
    }

    pub(super) fn has(&self, column: Column) -> bool {
        self.indexes.contains_key(&column)
    }

    pub(super) fn index(&self, column: Column) -> Option<usize> {
        self.indexes.get(&column).copied()
    }

    /// Finds the column that the user named. An exact title wins over one that is only alike.
    fn find_chosen(&self, Choice { title: wanted, .. }: &Choice) -> Result<Option<usize>, String> {
        if wanted.is_empty() {
            return Ok(None);
        }
        let found = match self.find_only(|title| title == wanted)? {
            None => self.find_only(|title| same_title(title, wanted))?,
            exact => exact,
        };
        found.map(Some).ok_or_else(|| self.no_column_fault(&format!("{wanted:?}")))
    }

    fn guess(&self, column: Column) -> Result<Option<usize>, String> {
        if let Some(index) = self.find_only(|title| column.is_own_title(title))? {
            return Ok(Some(index));
        }
        if let Some(layout) = self.layout {
            let layout_titles = layout.titles_of(column);
            // A layout that has no title for a column leaves it unread on purpose.
            if layout_titles.is_empty() {
                return Ok(None);
            }
            if let Some(index) = position(&self.titles, layout_titles) {
                return Ok(Some(index));
            }
        }
        self.find_only(|title| column.is_common_title(title))
    }

    /// Finds the one column whose title fits. Two matches are a fault, since either could be meant.
    fn find_only(&self, fits: impl Fn(&str) -> bool) -> Result<Option<usize>, String> {
        let mut found = self.titles.iter().enumerate().filter(|(_, title)| fits(title));
        match (found.next(), found.next()) {
            (Some((_, one)), Some((_, other))) if one.eq_ignore_ascii_case(other) => {
                Err(format!("The header has the column {other} twice."))
            }
            (Some((_, one)), Some((_, other))) => {
                Err(format!("The columns {one:?} and {other:?} could hold the same thing."))
            }
            (first, _) => Ok(first.map(|(index, _)| index)),
        }
    }

    fn no_column_fault(&self, what: &str) -> String {
        let shown =
            Vec::from_iter(self.titles().take(MAX_TITLES_SHOWN).map(|title| format!("{title:?}")));
        let more = if self.titles().count() > shown.len() { " and more" } else { "" };
        format!("The header has no column {what}. It has {}{more}.", shown.join(", "))
    }
}
