//! Text files as people save them.

pub mod fields;
pub mod lines;
pub mod number;
mod toml_file;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use toml_file::{parse_plain_toml, parse_toml, plain_toml, read_toml};

use crate::error::{Error, Result};
use crate::limits;
use crate::units::Bytes;

/// Streams `source` as UTF-8, which it is taken to be unless a byte-order mark says UTF-16. Bytes that
/// do not fit become U+FFFD.
pub fn decoded(source: impl Read) -> impl Read {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(UTF_8)).bom_override(true).strip_bom(true).build(source)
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
        .and_then(|file| decoded(file).take(limits::TEXT_FILE + 1).read_to_end(&mut bytes))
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

/// Tidied text, from what [`decoded`] gave.
pub fn plain(bytes: &[u8]) -> String {
    tidy(&String::from_utf8_lossy(bytes))
}

/// Pasting brings no-break and zero-width spaces, and joining files leaves their marks inside.
pub fn tidy(text: &str) -> String {
    text.replace(['\u{a0}', '\u{202f}'], " ").replace(['\u{200b}', '\u{feff}'], "")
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
            text.replace("\r\n", "\r").into(),
            b"# caf\xe9\nsome_key = \"Value-1\"".into(),
            "Some-Key\u{a0}= \u{201c}Value-1\u{201d}".into(),
        ];
        for form in forms {
            assert_eq!(read_saved(&form).unwrap().some_key, "Value-1");
        }
    }

    #[test]
    fn a_byte_that_is_not_utf_8_is_replaced_and_named_where_it_matters() {
        assert_eq!(read_saved(b"some_key = 'caf\xe9'").unwrap().some_key, "caf\u{fffd}");
        let message = read_saved(b"some_key\xa0= \x93Value-1\x94").unwrap_err().to_string();
        assert!(message.contains("line 1") && message.contains("save it as UTF-8"), "{message}");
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
