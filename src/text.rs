//! Text files as people save them. chardetng tells the encoding, and encoding_rs decodes it.

pub mod fields;
pub mod lines;
pub mod number;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::limits;
use crate::units::Bytes;

/// The detector skips leading ASCII quickly and is slow after it, so it sees only this much more.
const SAMPLE: usize = 16 * 1024;
/// A Western top-level domain, so that one odd byte in a short file counts as Windows-1252.
const REGION: &[u8] = b"uk";

/// Streams `source` without its byte-order mark, as UTF-8 if that mark is UTF-16's.
pub fn unmarked(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

/// The encoding of text that has no byte-order mark.
pub fn encoding(bytes: &[u8]) -> &'static Encoding {
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(Some(REGION), Utf8Detection::Allow)
}

/// A whole file's text.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding(bytes).decode(bytes).0
}

/// No parser could say what is wrong with such text, as zeros do not show.
pub fn refuse_zeros(text: &[u8]) -> Result<()> {
    match text.contains(&0) {
        true => Err(Error::input(
            "the file has zero bytes, so it is UTF-16 without a byte-order mark or is not text; save it as UTF-8",
        )),
        false => Ok(()),
    }
}

/// A stream broke off.
pub fn damaged(cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::FileTooLarge => Error::input(cause.to_string()),
        _ => Error::input(format!("the file is damaged or cut short ({cause}); copy it again")),
    }
    .caused_by_io(cause)
}

/// Reads a small hand-written file, with plain blanks and `\n` for line ends.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| unmarked(file).take(limits::TEXT_FILE + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::unreadable(path, &cause))?;
    if bytes.len() as u64 > limits::TEXT_FILE {
        let limit = Bytes(limits::TEXT_FILE);
        return Err(Error::input(format!(
            "{} is over the limit of {limit}; check that it is the right file, or split it",
            path.display()
        )));
    }
    refuse_zeros(&bytes).map_err(|error| error.within(path.display()))?;
    Ok(plain(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Decoded and tidied text.
pub fn plain(bytes: &[u8]) -> String {
    tidy(&decode(bytes))
}

/// Pasting brings no-break and zero-width spaces, and joining files leaves their marks inside.
pub fn tidy(text: &str) -> String {
    text.replace(['\u{a0}', '\u{202f}'], " ").replace(['\u{200b}', '\u{feff}'], "")
}

/// Reads a TOML file. Keys may be in any letter case, with `-` or `_`.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read(path)?).map_err(|error| error.within(path.display()))
}

/// Parses TOML text, as [`read_toml`] does.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let plain: Vec<String> = text.lines().map(plain_toml_line).collect();
    toml::from_str(&plain.join("\n"))
        .map_err(|cause| Error::input(cause.to_string().trim_end()).caused_by(cause))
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
            [&[0xfe, 0xff], &big[..]].concat(),
            b"some_key\xa0= \x93Value-1\x94".into(),
            text.replace("\r\n", "\r").into(),
            b"# caf\xe9\nsome_key = \"Value-1\"".into(),
            "Some-Key\u{a0}= \u{201c}Value-1\u{201d}".into(),
        ];
        for form in forms {
            assert_eq!(read_saved(&form).unwrap().some_key, "Value-1");
        }
    }

    #[test]
    fn short_western_texts_keep_their_letters_in_either_encoding() {
        for text in [
            "café",
            "A\u{a0}B",
            "0;k;1\u{a0}784;1\u{a0}000",
            "name = “MI100”",
            "name = \"Jürgen’s card\"",
            "# 5 µs, 2 × 8 MiB, 70 °C",
            "# Größe – geändert",
            "# año, © 2024, 30 €…",
            "naïve Ångström São Tomé",
        ] {
            assert_eq!(decode(text.as_bytes()), text);
            assert_eq!(decode(&encoding_rs::WINDOWS_1252.encode(text).0), text);
        }
    }

    #[test]
    fn the_sample_starts_after_the_ascii_and_may_end_inside_a_letter() {
        let text = "x".repeat(2 * SAMPLE) + &"’".repeat(SAMPLE);
        assert!(decode(text.as_bytes()) == text);
        let text = "x".repeat(2 * SAMPLE) + " café ";
        assert!(decode(&encoding_rs::WINDOWS_1252.encode(&text).0) == text);
    }

    #[test]
    fn utf_16_without_a_mark_is_refused_by_name() {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = "some_key = 'x'".encode_utf16().flat_map(order).collect();
            let message = read_saved(&bytes).unwrap_err().to_string();
            assert!(message.contains("UTF-16") && message.contains("save it as"), "{message}");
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
