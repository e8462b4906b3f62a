//! The counts that a comment states.

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check {
    pub accesses: Option<usize>,
    pub hits: usize,
}

impl Check {
    /// Of a comment that starts `3 hits`, `1 Hit`, `3hits` or `30 accesses, 3 hits`.
    pub fn parse(comment: &str) -> Result<Option<Self>> {
        let comment = comment.to_ascii_lowercase();
        let mut rest = comment.as_str();
        let accesses = count(&mut rest, |word| word.starts_with("acces"))?;
        Ok(count(&mut rest, |word| matches!(word, "hit" | "hits"))?
            .map(|hits| Self { accesses, hits }))
    }
}

/// Takes a number and the word after it from the start of `text`, if that word is the one wanted.
fn count(text: &mut &str, is_wanted: fn(&str) -> bool) -> Result<Option<usize>> {
    let split = |text, keep: fn(&char) -> bool| {
        let text = str::trim_start_matches(text, |c| c == '#' || super::notation::is_separator(c));
        text.split_at(text.find(|c| !keep(&c)).unwrap_or(text.len()))
    };
    let (digits, rest) = split(text, char::is_ascii_digit);
    let (word, rest) = split(rest, char::is_ascii_alphabetic);
    if digits.is_empty() || !is_wanted(word) {
        return Ok(None);
    }
    *text = rest;
    digits.parse().map(Some).map_err(|_| {
        Error::input(format!("`{digits} {word}` is more than any sequence has; correct the count"))
    })
}
