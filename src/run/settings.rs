//! Settings as they were typed, each with its origin. A flag beats the environment, which beats the file.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::cache::{Geometry, Grade};
use crate::error::{Error, Result};
use crate::record::{Figure, L2};
use crate::text;
use crate::units::{self, Bytes, Typed, variable};

/// The flags of `sweep`, which are also a config file's keys.
const KEYS: [&str; 19] = [
    "device",
    "addresses",
    "strides",
    "lines",
    "variants",
    "memory",
    "die",
    "cu",
    "counters",
    "extra_counters",
    "policy",
    "size",
    "line",
    "banks",
    "ways",
    "interleave",
    "seed",
    "out",
    "resume",
];
const FIGURES: [&str; 5] = ["size", "line", "banks", "ways", "interleave"];
/// `SETCLASH_OUT` is the folder of all runs, which is not what `--out` names.
const NOT_IN_ENVIRONMENT: [&str; 2] = ["out", "resume"];

#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<&'static str, Setting>);

#[derive(Clone, Debug)]
struct Setting {
    text: String,
    origin: String,
}

fn flag(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

impl Settings {
    /// Adds flags that were given. What is already set stays, here and in the next three.
    pub fn with_flags<const N: usize>(
        mut self,
        flags: [(&'static str, Option<String>); N],
    ) -> Self {
        for (key, text) in flags {
            self.offer(key, text, flag(key));
        }
        self
    }

    pub fn with_environment(mut self) -> Self {
        for key in KEYS.into_iter().filter(|key| !NOT_IN_ENVIRONMENT.contains(key)) {
            let name = format!("SETCLASH_{}", key.to_ascii_uppercase());
            self.offer(key, variable(&name), name);
        }
        self
    }

    /// Adds the file that `--config` names, else `SETCLASH_CONFIG`, else the TOML text `built_in`.
    pub fn with_file(mut self, given: Option<&Path>, built_in: &str) -> Result<Self> {
        let named = variable("SETCLASH_CONFIG").map(PathBuf::from);
        let (place, text) = match given.or(named.as_deref()) {
            Some(path) => (path.display().to_string(), text::read(path)?),
            None => ("the bench's config".to_owned(), built_in.to_owned()),
        };
        let values: BTreeMap<String, Typed> =
            text::parse_toml(&text).map_err(|error| error.within(&place))?;
        for (key, Typed(text)) in values {
            let Some(known) = KEYS.into_iter().find(|known| *known == key) else {
                return Err(Error::input(format!(
                    "{place}: unknown key `{key}`; the keys are {}",
                    KEYS.join(", ")
                )));
            };
            self.offer(known, Some(text), format!("`{key}` in {place}"));
        }
        Ok(self)
    }

    /// Adds the flags of a stored [`command`](Self::command).
    pub fn with_command(mut self, command: &[String]) -> Self {
        for key in KEYS {
            let value = command
                .chunks_exact(2)
                .find(|pair| pair[0] == flag(key))
                .map(|pair| pair[1].clone());
            self.offer(key, value, format!("{} of the stored run", flag(key)));
        }
        self
    }

    pub fn without(&self, key: &str) -> Self {
        let mut rest = self.clone();
        rest.0.remove(key);
        rest
    }

    fn offer(&mut self, key: &'static str, text: Option<String>, origin: String) {
        if let Some(text) = text {
            self.0.entry(key).or_insert(Setting { text, origin });
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|setting| setting.text.as_str())
    }

    /// Parses a setting, if it was given. An error says where it came from.
    pub fn parse<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.0
            .get(key)
            .map(|setting| parse(&setting.text).map_err(|error| error.within(&setting.origin)))
            .transpose()
    }

    pub fn get<T: FromStr<Err = Error>>(&self, key: &str) -> Result<Option<T>> {
        self.parse(key, str::parse)
    }

    pub fn word<T: strum::VariantArray + Display + Copy>(&self, key: &str) -> Result<Option<T>> {
        self.parse(key, units::parse_word)
    }

    pub fn words<T: strum::VariantArray + Display + Copy>(
        &self,
        key: &str,
    ) -> Result<Option<Vec<T>>> {
        self.parse(key, |list| units::items(list)?.into_iter().map(units::parse_word).collect())
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        self.parse(key, |text| {
            text.trim().parse().map_err(|_| {
                Error::input(format!("`{text}` is not a whole number in range; write one like 16"))
            })
        })
    }

    pub fn switch(&self, key: &str) -> Result<bool> {
        let parse = |text: &str| {
            text.parse().map_err(|_| Error::input(format!("`{text}` is neither true nor false")))
        };
        Ok(self.parse(key, parse)?.unwrap_or(false))
    }

    /// The seed that was given, or a new one that any JSON reader can hold exactly.
    pub fn seed(&self) -> Result<u64> {
        Ok(self.number("seed")?.unwrap_or_else(|| rand::random::<u32>().into()))
    }

    /// The value given, if any, for each of [`FIGURES`].
    pub fn figures(&self) -> Result<Vec<Option<u64>>> {
        let given = |key| match key {
            "banks" | "ways" => Ok(self.number::<u32>(key)?.map(u64::from)),
            _ => Ok(self.get(key)?.map(|Bytes(bytes)| bytes)),
        };
        FIGURES.into_iter().map(given).collect()
    }

    /// Puts the figures that the user gave in place of those of `l2`, and checks the result.
    pub fn geometry(&self, l2: &mut L2) -> Result<Geometry> {
        let given = self.figures()?;
        let overridden = given.iter().any(Option::is_some);
        let L2 { size, line, banks, ways, interleave } = l2;
        for ((key, figure), given) in
            FIGURES.into_iter().zip([size, line, banks, ways, interleave]).zip(given)
        {
            if let Some(value) = given {
                *figure = Figure::new(value, Grade::Assumed, &format!("given by {}", flag(key)));
            }
        }
        let mut geometry = l2.geometry();
        if self.text("interleave").is_none() {
            geometry.interleave = geometry.interleave.max(geometry.line);
        }
        // A driver's size need not fit the table's other figures, and that is not the user's fault.
        let row = geometry
            .line
            .saturating_mul(u64::from(geometry.ways) * u64::from(geometry.banks))
            .max(1);
        if !overridden {
            geometry.size = (geometry.size / row).max(1) * row;
        }
        geometry.checked()
    }

    /// A command that repeats the run, with the device and the seed that it had.
    pub fn command(&self, name: &str, device: &str, seed: u64) -> Vec<String> {
        let given =
            self.0.iter().filter(|(key, _)| !["device", "seed", "out", "resume"].contains(key));
        let start =
            ["setclash", name, "--device", device, "--seed", &seed.to_string()].map(str::to_owned);
        start
            .into_iter()
            .chain(given.flat_map(|(key, setting)| [flag(key), setting.text.clone()]))
            .collect()
    }
}
