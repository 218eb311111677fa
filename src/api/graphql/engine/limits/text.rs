//! Bounds the text, since async-graphql's parser recurses for each bracket and could overflow the
//! stack. Test: `short_requests_that_would_exhaust_the_server_are_refused`.

use super::{MAX_DOCUMENT_BYTES, MAX_NAME_BYTES, MAX_NESTING};
use crate::api::graphql::engine::rejection::Rejection;

const BLOCK_QUOTE: &[u8] = br#"""""#;

pub fn check_text(text: &str) -> Result<(), Rejection> {
    let refuse = |message: String| Err(Rejection::bad_request(message));
    if text.len() > MAX_DOCUMENT_BYTES {
        return refuse(format!(
            "The document is longer than {MAX_DOCUMENT_BYTES} bytes; send large values as variables."
        ));
    }
    let unclosed = || Rejection::bad_request("The document has a string that is never closed.");
    let mut depth = 0_usize;
    let mut word_bytes = 0;
    let mut rest = text.as_bytes();
    while let Some((byte, after)) = rest.split_first() {
        // Strings and comments are skipped whole, since the brackets in them are only text.
        rest = match (byte, rest.strip_prefix(BLOCK_QUOTE)) {
            (_, Some(block)) => {
                skip_string(block, BLOCK_QUOTE, &[br#"\""""#]).ok_or_else(unclosed)?
            }
            (b'"', _) => skip_string(after, b"\"", &[br"\\", br#"\""#]).ok_or_else(unclosed)?,
            (b'#', _) => after.splitn(2, |byte| b"\r\n".contains(byte)).nth(1).unwrap_or_default(),
            _ => after,
        };
        match byte {
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return refuse(format!("The document nests brackets more than {MAX_NESTING} deep."));
        }
        let is_in_word = byte.is_ascii_alphanumeric() || *byte == b'_';
        word_bytes = if is_in_word { word_bytes + 1 } else { 0 };
        if word_bytes > MAX_NAME_BYTES {
            return refuse(format!("A name or number is longer than {MAX_NAME_BYTES} characters."));
        }
    }
    Ok(())
}

/// What follows the first `quote` that is not part of one of the `escapes`.
fn skip_string<'a>(mut rest: &'a [u8], quote: &[u8], escapes: &[&[u8]]) -> Option<&'a [u8]> {
    loop {
        if let Some(after) = rest.strip_prefix(quote) {
            return Some(after);
        }
        let escaped = escapes.iter().find_map(|escape| rest.strip_prefix(*escape));
        rest = escaped.or(rest.get(1..))?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each `*` in the template stands for one bracket more than the limit.
    fn passes(template: &str) -> bool {
        check_text(&template.replace('*', &"[".repeat(MAX_NESTING + 1))).is_ok()
    }

    #[test]
    fn brackets_in_strings_and_comments_are_text() {
        for template in [r#""*""#, r#""\"*""#, r#"""" " * \""" * """"#, "# *\n", "# *"] {
            assert!(passes(template), "{template}");
        }
    }

    #[test]
    fn no_string_or_comment_hides_the_brackets_after_it() {
        // The parser reads an unclosed block string as an empty string and the start of another.
        for template in
            [r#""\\" *"#, r#""" *"#, r#""""\\""" """ *"#, r#"""" " *"#, "#\"\r*", "\"#\" *"]
        {
            assert!(!passes(template), "{template}");
        }
    }
}
