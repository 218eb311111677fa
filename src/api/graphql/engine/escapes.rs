//! Rewrites the escapes in strings that async-graphql's parser refuses: a surrogate pair, which is
//! how JSON libraries write an emoji, and `\u{1F600}`.
//! Test: `what_other_graphql_libraries_send_is_accepted`.

const BLOCK_QUOTE: &str = r#"""""#;

/// Which kind of text the scan is in. Only an ordinary string has Unicode escapes.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    Comment,
    String,
    BlockString,
}

/// Returns `text` with those escapes rewritten. An escape that is not a valid character is left for
/// the parser to refuse.
pub fn rewrite(text: &str) -> String {
    let mut rewritten = String::new();
    let mut rest = text;
    let mut within = Within::Code;
    while let Some(first) = rest.chars().next() {
        if within == Within::String
            && let Some((character, after)) = braced(rest).or_else(|| surrogate_pair(rest))
        {
            match u16::try_from(character) {
                // The character may be a quote or a line break, so it stays an escape.
                Ok(unit) => rewritten.push_str(&format!("\\u{unit:04X}")),
                Err(_) => rewritten.push(character),
            }
            rest = after;
            continue;
        }
        // Quotes and their escapes are copied whole, so that no part of one is taken for another.
        let (token_bytes, within_next) = match (within, first) {
            (Within::Code, _) if rest.starts_with(BLOCK_QUOTE) => (3, Within::BlockString),
            (Within::Code, '"') => (1, Within::String),
            (Within::Code, '#') => (1, Within::Comment),
            (Within::Comment, '\r' | '\n') | (Within::String, '"') => (1, Within::Code),
            (Within::String, _) if rest.starts_with(r"\\") || rest.starts_with("\\\"") => {
                (2, within)
            }
            (Within::BlockString, _) if rest.starts_with(r#"\""""#) => (4, within),
            (Within::BlockString, _) if rest.starts_with(BLOCK_QUOTE) => (3, Within::Code),
            _ => (first.len_utf8(), within),
        };
        let (token, after) = rest.split_at(token_bytes);
        rewritten.push_str(token);
        rest = after;
        within = within_next;
    }
    rewritten
}

/// Reads an escape such as `\u{1F600}` from the start of `text`, and also returns what follows it.
fn braced(text: &str) -> Option<(char, &str)> {
    let inside = text.strip_prefix(r"\u{")?;
    let (digits, rest) = inside.split_at(inside.find(|digit: char| !digit.is_ascii_hexdigit())?);
    let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    Some((character, rest.strip_prefix('}')?))
}

/// Reads a pair such as `\uD83D\uDE00` from the start of `text`, and also returns what follows it.
fn surrogate_pair(text: &str) -> Option<(char, &str)> {
    let (high, rest) = code_unit(text)?;
    let (low, rest) = code_unit(rest)?;
    let character = char::decode_utf16([high, low]).next()?.ok()?;
    (character.len_utf16() == 2).then_some((character, rest))
}

fn code_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.strip_prefix(r"\u")?.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
}
