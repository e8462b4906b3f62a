//! Text files as people save them: UTF-8 or UTF-16, with or without a byte-order mark, any line ends.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::limits;
use crate::units::Bytes;

/// Streams `source` as UTF-8. Bytes that are not UTF-16 pass through unchanged.
pub fn decode<R: BufRead>(mut source: R) -> io::Result<impl Read> {
    // Without a mark, UTF-16 shows as a zero byte beside each ASCII character.
    let unmarked = match source.fill_buf()? {
        [1..=127, 0, ..] => Some(encoding_rs::UTF_16LE),
        [0, 1..=127, ..] => Some(encoding_rs::UTF_16BE),
        _ => None,
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(decoder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(source))
}

/// Reads a small hand-written file, with plain blanks and `\n` for line ends.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decode(io::BufReader::new(file)))
        .and_then(|text| text.take(limits::TEXT_FILE + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::unreadable(path, &cause))?;
    if bytes.len() as u64 > limits::TEXT_FILE {
        let limit = Bytes(limits::TEXT_FILE);
        return Err(Error::input(format!(
            "{} is over the limit of {limit}; check that it is the right file, or split it",
            path.display()
        )));
    }
    Ok(plain(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text with plain blanks and nothing invisible. What is not UTF-8 is taken for Windows-1252.
pub fn plain(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii() && !matches!(byte, 0 | 0x1a | 0x1b);
    let text = match str::from_utf8(bytes) {
        Ok(text) if bytes.iter().all(is_plain) => return text.to_owned(),
        Ok(text) => text.into(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0,
    };
    without_colours(&text)
        .replace(['\u{a0}', '\u{202f}'], " ")
        .replace(['\u{200b}', '\u{feff}', '\u{1a}', '\0'], "")
}

/// Text captured from a terminal keeps its colour codes.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\u{1b}[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_numbers = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        plain += after_numbers.strip_prefix(['m', 'K']).unwrap_or(piece);
    }
    plain
}

/// Reads a TOML file. Keys may be in any letter case, with `-` or `_`.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read(path)?).map_err(|error| error.within(path.display()))
}

/// Parses TOML text, as [`read_toml`] does.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let plain: Vec<String> = text.lines().map(plain_toml_line).collect();
    toml::from_str(&plain.join("\n")).map_err(|cause| Error::input(cause.to_string().trim_end()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        some_key: String,
    }

    fn read_saved(bytes: &[u8]) -> Result<Sample> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read_toml(file.path())
    }

    #[test]
    fn saved_forms_read_alike() {
        let text = "# caf\u{e9}\r\nsome_key = \"Value-1\"\r\n";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let forms = [
            text.into(),
            format!("\u{feff}{text}").into(),
            [&[0xff, 0xfe], &little[..]].concat(),
            little,
            big,
            text.replace("\r\n", "\r").into(),
            b"# caf\xe9\nsome_key = \"Value-1\"".into(),
            "Some-Key\u{a0}= \u{201c}Value-1\u{201d}".into(),
        ];
        for form in forms {
            assert_eq!(read_saved(&form).unwrap().some_key, "Value-1");
        }
    }

    #[test]
    fn an_unknown_key_is_named_with_its_line() {
        let message = read_saved(b"\n\nsome_kye = \"x\"").unwrap_err().to_string();
        assert!(message.contains("line 3") && message.contains("some_kye"), "{message}");
    }

    #[test]
    fn an_oversized_file_is_refused() {
        let message =
            read_saved(&vec![b'#'; limits::TEXT_FILE as usize + 1]).unwrap_err().to_string();
        assert!(message.contains("limit of 4 MiB"), "{message}");
    }
}
