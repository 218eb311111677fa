//! Decides which of a file's columns holds the SKU, the name, the price and so on.
//!
//! The user's choice comes first, then Rushcart's own title, and then the title that the file's
//! layout uses or, failing that, a common one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    column::{Choice, Column},
    fault::quoted,
    layout::{ExtraColumn, Layout, Place},
    notes::Notes,
    table::Rows,
    title::same_title,
};

const MAX_TITLES_SHOWN: usize = 40;
const DRAFTS_GO_ON_SALE: &str =
    "No column was named for active, so drafts are loaded as active too";

/// A file's header, and where in it each [`Column`] is.
#[derive(Clone)]
pub struct Columns {
    /// The shop system that wrote the file, if it is recognised.
    pub(super) layout: Option<&'static Layout>,
    /// The header's cells.
    pub(super) titles: Vec<String>,
    /// How a [`Choice`] and a message name each column: by its title, or by its position if that
    /// title is blank or repeated.
    references: Vec<String>,
    /// The indexes of the columns that are known to have a value in some row.
    with_values: BTreeSet<usize>,
    /// The index in a row of each column that is read.
    pub(super) indexes: BTreeMap<Column, usize>,
    /// Why the rows cannot be read with these columns.
    pub(super) faults: Vec<String>,
}

/// One of a file's columns, for the user to choose from.
pub struct Offered<'a> {
    pub title: &'a str,
    /// What a [`Choice`] of this column says.
    pub reference: &'a str,
}

impl Columns {
    pub(super) fn new(
        titles: Vec<String>,
        layout: Option<&'static Layout>,
        choices: &[Choice],
    ) -> Self {
        let mut columns = Self {
            layout,
            references: references(&titles),
            titles,
            with_values: BTreeSet::new(),
            indexes: BTreeMap::new(),
            faults: Vec::new(),
        };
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

    /// Looks through the rows after the cursor, if that can change which columns are worth naming.
    pub(super) fn note_which_have_values(&mut self, mut rows: Rows) {
        if self.layout.is_none() && self.titles.iter().all(|title| !title.is_empty()) {
            return;
        }
        let mut has_value = vec![false; self.titles.len()];
        while rows.advance().is_some() {
            for (has_value, cell) in has_value.iter_mut().zip(rows.cells()) {
                *has_value |= !cell.is_empty();
            }
        }
        self.with_values =
            (0..).zip(has_value).filter_map(|(index, has)| has.then_some(index)).collect();
    }

    /// Names the file's layout, as in `a Shopify export`.
    pub fn layout_name(&self) -> Option<&'static str> {
        self.layout.map(|layout| layout.name)
    }

    /// The columns that have a title or a value.
    pub fn offered(&self) -> Vec<Offered<'_>> {
        let all = self.titles.iter().zip(&self.references).enumerate();
        all.filter(|(index, (title, _))| !title.is_empty() || self.with_values.contains(index))
            .map(|(_, (title, reference))| Offered { title, reference })
            .collect()
    }

    fn titles(&self) -> impl Iterator<Item = &str> {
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
        let header = self.translated_header();
        let place = |(&column, &index): (&Column, &usize)| {
            let is_foreign =
                self.layout.is_some_and(|layout| layout.has_at(index, column, &header));
            Place { column, index, is_foreign }
        };
        self.indexes.iter().filter(|(column, _)| !column.is_basic()).map(place).collect()
    }

    /// Where the columns are that tell the layout how to read the others.
    pub(super) fn extras(&self) -> Vec<ExtraColumn> {
        self.layout.map(|layout| layout.extras_in(&self.translated_header())).unwrap_or_default()
    }

    fn translated_header(&self) -> Vec<String> {
        self.layout.map(|layout| layout.translate(&self.titles, &self.indexes)).unwrap_or_default()
    }

    /// The title or position of the file's column that is read for this one.
    pub fn reference_of(&self, column: Column) -> Option<&str> {
        self.references.get(self.index(column)?).map(String::as_str)
    }

    /// The columns that the file has under another title than Rushcart's own, with their references.
    pub fn renamed(&self) -> impl Iterator<Item = (Column, &str)> {
        let titled =
            self.indexes.keys().filter_map(|&column| Some((column, self.reference_of(column)?)));
        titled.filter(|(column, title)| !column.is_own_title(title))
    }

    /// A fault names a column as the file does.
    pub(super) fn title_in_faults(&self, column: Column) -> String {
        let renamed = self.renamed().find(|(other, _)| *other == column);
        renamed.map_or_else(|| column.to_string(), |(_, title)| title.into())
    }

    /// The references of the columns that are not read. Those that are blank throughout are left
    /// out if they have no title, or are among the many of another system's export.
    pub fn ignored(&self) -> Vec<&str> {
        let extras = self.extras().into_iter().map(|extra| extra.index);
        let used = BTreeSet::from_iter(self.indexes.values().copied().chain(extras));
        let mut ignored = Vec::new();
        for (index, (title, reference)) in self.titles.iter().zip(&self.references).enumerate() {
            let is_worth_naming =
                self.with_values.contains(&index) || (self.layout.is_none() && !title.is_empty());
            if is_worth_naming && !used.contains(&index) {
                ignored.push(reference.as_str());
            }
        }
        ignored
    }

    /// The layout's notes for the user, about columns that are read and columns that are ignored.
    pub(super) fn layout_notes(&self) -> Notes {
        let Some(layout) = self.layout else { return Notes::default() };
        let mut notes = layout.notes_on(&self.titles, |title| self.is_read(title));
        if layout.is_recognised_by_cells() && self.has(Column::Name) && !self.has(Column::Active) {
            notes.about_file(DRAFTS_GO_ON_SALE);
        }
        notes
    }

    fn is_read(&self, title: &str) -> bool {
        let mut read = self.indexes.values().filter_map(|index| self.titles.get(*index));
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
        if let Some(position) = position_in(wanted) {
            let width = self.titles.len();
            let index = position.checked_sub(1).filter(|index| *index < width);
            let fault = || format!("The header has the columns #1 to #{width}, and no {wanted}.");
            return index.map(Some).ok_or_else(fault);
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
            // A layout that has no title for a column leaves it unread on purpose.
            if layout.titles_of(column).is_empty() {
                return Ok(None);
            }
            if let Some(index) = layout.find(column, &self.titles) {
                return Ok(Some(index));
            }
        }
        self.find_only(|title| column.is_common_title(title))
    }

    /// Finds the one column whose title fits. Two matches are a fault, since either could be meant.
    fn find_only(&self, fits: impl Fn(&str) -> bool) -> Result<Option<usize>, String> {
        let mut found = self.titles.iter().enumerate().filter(|(_, title)| fits(title));
        match (found.next(), found.next()) {
            (Some((first, one)), Some((second, other))) if one.eq_ignore_ascii_case(other) => {
                Err(format!(
                    "The header has the column {other} twice, as #{} and #{}.",
                    first + 1,
                    second + 1
                ))
            }
            (Some((_, one)), Some((_, other))) => {
                Err(format!("The columns {one:?} and {other:?} could hold the same thing."))
            }
            (first, _) => Ok(first.map(|(index, _)| index)),
        }
    }

    fn no_column_fault(&self, what: &str) -> String {
        let shown = quoted(self.titles().take(MAX_TITLES_SHOWN));
        let more = if self.titles().count() > MAX_TITLES_SHOWN { " and more" } else { "" };
        format!("The header has no column {what}. It has {shown}{more}.")
    }
}

/// Reads a reference such as `#4`, which counts from 1.
fn position_in(reference: &str) -> Option<usize> {
    reference.strip_prefix('#')?.parse().ok()
}

fn references(titles: &[String]) -> Vec<String> {
    let mut counts = HashMap::<&str, usize>::new();
    for title in titles {
        *counts.entry(title).or_default() += 1;
    }
    let reference = |(title, position): (&String, usize)| {
        let is_unique = counts.get(title.as_str()) == Some(&1);
        if is_unique && !title.is_empty() && position_in(title).is_none() {
            title.clone()
        } else {
            format!("#{position}")
        }
    };
    titles.iter().zip(1..).map(reference).collect()
}
