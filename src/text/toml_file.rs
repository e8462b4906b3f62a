//! TOML as people type it.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::read;
use crate::error::{Error, Result};

/// Reads a TOML file. Keys may be in any letter case, with `-` or `_`.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read(path)?).map_err(|error| error.within(path.display()))
}

/// Parses TOML text, as [`read_toml`] does.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    parse_plain_toml(&plain_toml(text))
}

/// The first half of [`parse_toml`], for a reader that needs the text in which spans count.
pub fn plain_toml(text: &str) -> String {
    Vec::from_iter(text.lines().map(plain_toml_line)).join("\n")
}

pub fn parse_plain_toml<T: DeserializeOwned>(plain: &str) -> Result<T> {
    toml::from_str(plain).map_err(|cause| Error::input(toml_fault(&cause, plain)).caused_by(cause))
}

/// The parser quotes the line at fault, which in a file of another kind may be all of it.
fn toml_fault(cause: &toml::de::Error, text: &str) -> String {
    let quoting = cause.to_string();
    if quoting.len() <= 1000 {
        return quoting.trim_end().to_owned();
    }
    let before = text.bytes().take(cause.span().map_or(0, |span| span.start));
    let line = before.filter(|&byte| byte == b'\n').count() + 1;
    format!("line {line}: {:.300}; check that it is the right file, and TOML", cause.message())
}

/// Works line by line, so that the parser's messages keep the file's line numbers.
fn plain_toml_line(line: &str) -> String {
    let line = match line.contains('"') {
        true => line.to_owned(),
        false => line.replace(['\u{201c}', '\u{201d}'], "\""),
    };
    let is_table = line.trim_start().starts_with('[') && !line.contains(['"', '\'', ',']);
    let key_end = if is_table { line.find(']') } else { line.find('=') };
    let (key, rest) = line.split_at(key_end.unwrap_or(0));
    if key.contains(['"', '\'', '#']) {
        return line;
    }
    key.to_ascii_lowercase().replace('-', "_") + rest
}
