//! The sealed list: the text that fixes a draw's items and entries before its randomness exists.
//!
//! ```text
//! sale <id>
//! commitment <hex>
//! beacon <chainHash> <round>
//! item <quantity> <sku>               one for each item, in the sale's order
//! entry <entryId> <quantity> <sku>    one for each entry, by entryId, bytewise
//! ```
//!
//! Each line ends in `\n`. A list can take many megabytes, so it is written and read in pieces. The
//! reader takes only what the writer could have written, so that no two verifiers can understand
//! one list differently.

use std::{collections::HashMap, mem, str::FromStr};

use sha2::{Digest, Sha256};
use uuid::{Uuid, fmt::Hyphenated};

use super::rules::Entry;

/// These bound what a list from an untrusted shop can make its reader keep.
const MAX_LINE_BYTES: usize = 2048;
const MAX_ENTRIES: usize = 50_000_000;

/// Everything in a list but its entries.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Header {
    pub sale_id: String,
    pub commitment: String,
    pub chain_hash: String,
    pub round: i64,
    pub items: Vec<ListItem>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListItem {
    pub sku: String,
    pub quantity: i32,
}

pub struct ListWriter {
    skus: Vec<String>,
    /// What has been written and not yet taken.
    pending: String,
    hasher: Sha256,
}

pub struct Finished {
    /// The bytes that `take` has not returned.
    pub rest: Vec<u8>,
    /// The hex SHA-256 of the whole list.
    pub hash: String,
}

impl ListWriter {
    pub fn new(Header { sale_id, commitment, chain_hash, round, items }: &Header) -> Self {
        let mut pending =
            format!("sale {sale_id}\ncommitment {commitment}\nbeacon {chain_hash} {round}\n");
        pending.extend(items.iter().map(|item| format!("item {} {}\n", item.quantity, item.sku)));
        let skus = items.iter().map(|item| item.sku.clone()).collect();
        Self { skus, pending, hasher: Sha256::new() }
    }

    /// Adds an entry for the item at this position. Entries must come in the order of their ids.
    pub fn entry(&mut self, id: Uuid, quantity: i32, item: usize) {
        use std::fmt::Write;
        let sku = self.skus.get(item).map_or("", String::as_str);
        // Writing to a `String` cannot fail.
        writeln!(self.pending, "entry {id} {quantity} {sku}").ok();
    }

    /// Returns the bytes that were written since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        self.hasher.update(&self.pending);
        mem::take(&mut self.pending).into_bytes()
    }

    pub fn finish(mut self) -> Finished {
        Finished { rest: self.take(), hash: hex::encode(self.hasher.finalize()) }
    }
}

/// A line of a draw's other file, which names its winners: by item, and then in rank order.
pub fn winner_line(entry_id: Uuid, units: i32, sku: &str) -> String {
    format!("winner {entry_id} {units} {sku}\n")
}

#[derive(Debug, PartialEq)]
pub struct SealedList {
    pub header: Header,
    pub entries: Vec<Entry>,
    /// The hex SHA-256 of the list's bytes.
    pub hash: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line} of the list {problem}")]
pub struct ListError {
    line: usize,
    problem: &'static str,
}

/// What is wrong with a line, as the end of a sentence about it.
type Problem = &'static str;

#[derive(Default)]
pub struct ListReader {
    header: Header,
    entries: Vec<Entry>,
    positions_by_sku: HashMap<String, u16>,
    lines_read: usize,
    /// The start of a line whose end has not arrived.
    partial_line: Vec<u8>,
    hasher: Sha256,
}

impl ListReader {
    /// Reads the next bytes of the list, which may begin and end anywhere.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), ListError> {
        self.hasher.update(bytes);
        let mut line = mem::take(&mut self.partial_line);
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if line.len() + piece.len() > MAX_LINE_BYTES {
                return Err(self.error("is too long"));
            }
            line.extend_from_slice(piece);
            if let Some(whole) = line.strip_suffix(b"\n") {
                self.read_line(whole).map_err(|problem| self.error(problem))?;
                self.lines_read += 1;
                line.clear();
            }
        }
        self.partial_line = line;
        Ok(())
    }

    pub fn finish(self) -> Result<SealedList, ListError> {
        if !self.partial_line.is_empty() {
            return Err(self.error("is cut short"));
        }
        if self.header.items.is_empty() {
            return Err(self.error("is missing"));
        }
        let hash = hex::encode(self.hasher.finalize());
        Ok(SealedList { header: self.header, entries: self.entries, hash })
    }

    pub fn entries_read(&self) -> usize {
        self.entries.len()
    }

    fn error(&self, problem: Problem) -> ListError {
        ListError { line: self.lines_read + 1, problem }
    }

    fn read_line(&mut self, line: &[u8]) -> Result<(), Problem> {
        let line = str::from_utf8(line).map_err(|_| "is not UTF-8")?;
        match (self.lines_read, first_word(line)?) {
            (0, ("sale", id)) => self.header.sale_id = id.into(),
            (1, ("commitment", hex)) => self.header.commitment = hex.into(),
            (2, ("beacon", rest)) => {
                let (chain_hash, round) = first_word(rest)?;
                self.header.chain_hash = chain_hash.into();
                self.header.round = number(round)?;
            }
            (3.., ("item", rest)) if self.entries.is_empty() => self.read_item(rest)?,
            (3.., ("entry", rest)) => self.read_entry(rest)?,
            _ => return Err("is not the kind of line that belongs there"),
        }
        Ok(())
    }

    fn read_item(&mut self, text: &str) -> Result<(), Problem> {
        let (quantity, sku) = first_word(text)?;
        let position = self.header.items.len().try_into().map_err(|_| "is an item too many")?;
        if self.positions_by_sku.insert(sku.into(), position).is_some() {
            return Err("repeats an item");
        }
        self.header.items.push(ListItem { sku: sku.into(), quantity: number(quantity)? });
        Ok(())
    }

    fn read_entry(&mut self, text: &str) -> Result<(), Problem> {
        let (id, rest) = first_word(text)?;
        let (quantity, sku) = first_word(rest)?;
        let entry = Entry {
            id: entry_id(id)?,
            quantity: number(quantity)?,
            item: *self.positions_by_sku.get(sku).ok_or("is an entry for an unlisted item")?,
        };
        if entry.quantity == 0 {
            return Err("is an entry for no units");
        }
        if self.entries.last().is_some_and(|last| last.id >= entry.id) {
            return Err("repeats an entry, or is out of order");
        }
        if self.entries.len() == MAX_ENTRIES {
            return Err("is an entry too many");
        }
        self.entries.push(entry);
        Ok(())
    }
}

/// Splits off the first word. A SKU may hold spaces, which is why it comes last in its line.
fn first_word(text: &str) -> Result<(&str, &str), Problem> {
    text.split_once(' ').ok_or("lacks a field")
}

fn number<N: FromStr>(text: &str) -> Result<N, Problem> {
    let is_plain = text == "0" || text.starts_with(|first| matches!(first, '1'..='9'));
    text.parse().ok().filter(|_| is_plain).ok_or("has a malformed number")
}

/// A rank is the hash of the id's text, so only the one way to write an id is taken.
fn entry_id(text: &str) -> Result<Uuid, Problem> {
    let is_lower_case = !text.bytes().any(|byte| byte.is_ascii_uppercase());
    let id = Hyphenated::from_str(text).ok().filter(|_| is_lower_case);
    id.map(Hyphenated::into_uuid).ok_or("has a malformed entry id")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LIST: &str = "sale 7\ncommitment c0\nbeacon 52db 1000\nitem 2 Größe 42\nitem 1 B\n\
        entry 00000000-0000-0000-0000-00000000000a 1 B\n\
        entry 00000000-0000-0000-0000-00000000000b 12 Größe 42\n";

    fn read(text: &str, piece_bytes: usize) -> Result<SealedList, ListError> {
        let mut reader = ListReader::default();
        text.as_bytes().chunks(piece_bytes).try_for_each(|piece| reader.push(piece))?;
        reader.finish()
    }

    proptest! {
        #![proptest_config(crate::common::seeded())]

        #[test]
        fn a_list_read_in_any_pieces_is_written_again_byte_for_byte(piece_bytes in 1..200_usize) {
            let list = read(LIST, piece_bytes).unwrap();
            let mut writer = ListWriter::new(&list.header);
            let mut bytes = writer.take();
            for entry in &list.entries {
                writer.entry(entry.id, entry.quantity, entry.item.into());
            }
            let Finished { rest, hash } = writer.finish();
            bytes.extend(rest);
            prop_assert_eq!(bytes, LIST.as_bytes());
            prop_assert_eq!(&hash, &list.hash);
            prop_assert_eq!(hash, hex::encode(Sha256::digest(LIST)));
        }
    }

    #[test]
    fn what_the_writer_would_not_write_is_refused_with_its_line() {
        let long_sku = "B".repeat(MAX_LINE_BYTES);
        let changes = [
            ("sale 7\n", "", "line 1 of the list is not the kind of line that belongs there"),
            (" 1000", " +1000", "line 3 of the list has a malformed number"),
            ("item 1 B", "item 1 Größe 42", "line 5 of the list repeats an item"),
            ("item 1 B", "item -1 B", "line 5 of the list has a malformed number"),
            ("item 1 B", long_sku.as_str(), "line 5 of the list is too long"),
            ("0a 1", "0A 1", "line 6 of the list has a malformed entry id"),
            ("0a 1", "0a 0", "line 6 of the list is an entry for no units"),
            ("0a 1 B\n", "0a 1 B\r\n", "line 6 of the list is an entry for an unlisted item"),
            ("0b 12", "0a 12", "line 7 of the list repeats an entry, or is out of order"),
            ("12 Größe 42\n", "12 Größe 42", "line 7 of the list is cut short"),
            (LIST, "", "line 1 of the list is missing"),
        ];
        for (old, new, complaint) in changes {
            assert_eq!(read(&LIST.replace(old, new), 64).unwrap_err().to_string(), complaint);
        }
    }
}
