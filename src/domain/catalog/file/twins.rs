//! Keeps a file from creating a second product whose SKU only looks like that of an existing one.
//!
//! SKUs are exact text, but a spreadsheet turns `0017` into `17`, people change the case, and a
//! pasted code may carry an invisible character.

use std::collections::{HashMap, HashSet};

use diesel::sql_types::Text;
use unicode_normalization::UnicodeNormalization;

use super::{
    cell,
    column::Column,
    fault::{RowFault, cell_fault, check_no_faults, line_fault},
    read::File,
};
use crate::{
    common::{
        error::Result,
        ids::Sku,
        invisible::{is_invisible, without_invisible},
    },
    infra::db::{Conn, prelude::*, schema::products, statement},
};

/// Names have no index, so each statement reads all products. It should therefore ask for many.
const NAMES_PER_STATEMENT: usize = 100_000;
const INVISIBLE: &str = "SKUs from which invisible characters were removed";

/// A product that a row would create.
pub(super) struct NewProduct<'a> {
    pub line: u64,
    pub sku: &'a Sku,
    pub name: &'a str,
}

#[derive(QueryableByName)]
struct Namesake {
    #[diesel(sql_type = Text)]
    sku: Sku,
    #[diesel(sql_type = Text)]
    name: String,
}

/// Removes invisible characters from the file's SKUs. A SKU that the catalog has just so is left
/// alone, so that its product can still be reached.
pub(super) async fn remove_invisible_characters(conn: &mut Conn, file: &mut File) -> Result<()> {
    let mut rows =
        Vec::from_iter(file.rows.iter_mut().filter(|row| row.sku.contains(is_invisible)));
    if rows.is_empty() {
        return Ok(());
    }
    let skus = Vec::from_iter(rows.iter().map(|row| row.sku.clone()));
    let found = products::table.filter(products::sku.eq_any(skus).and(products::deleted.eq(false)));
    let existing = HashSet::<Sku>::from_iter(found.select(products::sku).load::<Sku>(conn).await?);
    rows.retain(|row| !existing.contains(&row.sku));

    let mut faults = Vec::new();
    for row in rows {
        let line = row.line;
        match Sku::parse("sku", without_invisible(&row.sku).trim()) {
            Ok(sku) => row.sku = sku,
            Err(error) => {
                faults.push(RowFault { line, error: cell_fault(line, Column::Sku, error) })
            }
        }
        file.notes.about_row(INVISIBLE, &row.sku);
    }
    file.rows.sort_by(|one, other| one.sku.cmp(&other.sku).then(one.line.cmp(&other.line)));
    for (first, row) in file.rows.iter().zip(file.rows.iter().skip(1)) {
        if first.sku == row.sku {
            let message = format!(
                "{:?} is also on line {}, but for an invisible character.",
                &*row.sku, first.line
            );
            faults.push(RowFault { line: row.line, error: line_fault(row.line, message) });
        }
    }
    check_no_faults(faults)
}

/// Returns a fault for each new product that has the name of an existing one, and nearly its SKU.
pub(super) async fn find(conn: &mut Conn, new: &[NewProduct<'_>]) -> Result<Vec<RowFault>> {
    let mut faults = Vec::new();
    for new in new.chunks(NAMES_PER_STATEMENT) {
        let namesakes: Vec<Namesake> = statement(
            "SELECT sku, name FROM products
             WHERE NOT deleted AND name IN (SELECT unnest($names::text[]))",
        )
        .bind_each("names", new.iter().map(|product| product.name.to_owned()))
        .load(conn)
        .await?;
        if namesakes.is_empty() {
            continue;
        }
        let by_likeness: HashMap<_, _> =
            namesakes.iter().map(|old| (Likeness::of(&old.sku, &old.name), &old.sku)).collect();
        for product in new {
            let twin = by_likeness.get(&Likeness::of(product.sku, product.name));
            faults.extend(twin.map(|twin| fault(product, twin)));
        }
    }
    Ok(faults)
}

/// What twins have in common.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    /// The SKU's value if it is a number, and otherwise its letters in one case and form.
    sku: String,
    name: &'a str,
}

impl<'a> Likeness<'a> {
    fn of(sku: &str, name: &'a str) -> Self {
        let letters = String::from_iter(without_invisible(sku).nfkc()).to_lowercase();
        let digits = letters.trim_start_matches(['\'', '+']).replace(',', ".");
        Self { sku: cell::value_of(&digits).map_or(letters, |number| number.to_string()), name }
    }
}

fn fault(NewProduct { line, sku, name }: &NewProduct, twin: &Sku) -> RowFault {
    let message = format!(
        "{:?} would be a new product, but {:?} has the same name, {name:?}. If they are one \
         product, write its SKU as the catalog does, in a column that is formatted as text. If not, \
         give them different names.",
        &***sku, &**twin
    );
    RowFault { line: *line, error: line_fault(*line, message).for_sku(sku) }
}
