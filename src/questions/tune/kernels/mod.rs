//! The built-in kernel files, and the way from a name on the command line to a kernel file.

use std::path::Path;

use crate::error::{Error, Result};
use crate::pattern::KernelFile;
use crate::text;
use crate::units::Bytes;

const BUILT_IN: [(&str, &str); 4] = [
    ("transpose", include_str!("transpose.toml")),
    ("tiled-transpose", include_str!("tiled-transpose.toml")),
    ("stencil", include_str!("stencil.toml")),
    ("streams", include_str!("streams.toml")),
];

/// Sizes by name, each with the value that replaces the file's.
pub type Settings = Vec<(String, i64)>;

/// `name` is a built-in one, or else a path.
pub fn open(name: &str) -> Result<KernelFile> {
    if let Some((name, text)) = BUILT_IN.iter().find(|own| own.0.eq_ignore_ascii_case(name)) {
        return KernelFile::parse(name, text);
    }
    if matches!(Path::new(name).try_exists(), Ok(false)) {
        return Err(Error::input(format!(
            "there is no kernel file `{name}`; check the path, or name one of {}",
            BUILT_IN.map(|own| own.0).join(", ")
        )));
    }
    KernelFile::parse(name, &text::read(Path::new(name))?)
}

/// The same, with the values of each `--set`.
pub fn open_with(name: &str, settings: &[Settings]) -> Result<KernelFile> {
    settings.iter().flatten().try_fold(open(name)?, |file, (name, value)| {
        file.with(name, *value).map_err(|error| error.within("--set"))
    })
}

/// `n=4096`; or several, parted by commas or blanks.
pub fn settings(text: &str) -> Result<Settings> {
    let joined = Vec::from_iter(text.split('=').map(str::trim)).join("=");
    let setting = |word: &str| {
        let (name, value) = word.split_once('=')?;
        let size = || i64::try_from(value.parse::<Bytes>().ok()?.0).ok();
        Some((name.to_owned(), value.parse().ok().or_else(size)?))
    };
    let words = joined.split([',', ' ']).filter(|word| !word.is_empty());
    words.map(setting).collect::<Option<Settings>>().filter(|all| !all.is_empty()).ok_or_else(
        || Error::input(format!("`{text}` sets no size to a whole number; write one like n=4096")),
    )
}
