//! The profilers that can be driven, and the user's choice among them.

use std::path::PathBuf;
use std::str::FromStr;

use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use crate::cache::Target;
use crate::error::{Error, Result};

/// Best first. AMD has dropped v2, while v1 still gets fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    RocprofV3,
    #[strum(to_string = "rocprof", serialize = "rocprofv1")]
    RocprofV1,
    RocprofV2,
    Ncu,
}

impl Tool {
    /// Also the name of its executable.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn serves(self, target: &Target) -> bool {
        (self == Self::Ncu) == target.gcn().is_none()
    }

    /// Why it is not run on a GPU of its own vendor, from the counter definitions in its source.
    pub(super) fn lack(self, target: &Target) -> Option<&'static str> {
        match self {
            Self::RocprofV1 | Self::RocprofV2 if target.name == "gfx950" => {
                Some("defines no counters for it")
            }
            Self::RocprofV1 if target.counter_block == "GL2C" && target.banks.value > 16 => {
                Some("adds up only 16 of its L2 channels")
            }
            _ => None,
        }
    }
}

/// The value of `--counters`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Choice {
    Auto,
    Off,
    #[strum(transparent)]
    Named(Tool),
}

impl FromStr for Choice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "off" => Ok(Self::Off),
            name => name.parse().map(Self::Named).map_err(|_| {
                let names = Vec::from_iter(Tool::iter().map(Tool::name)).join(", ");
                Error::input(format!("profiler `{text}` is unknown; use auto, off, {names}"))
            }),
        }
    }
}

/// The generations of rocprofv3's command line, each named after the ROCm release that began it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dialect {
    /// Counters come from an input file only.
    #[default]
    Rocm62,
    /// Adds `--pmc` and `--kernel-include-regex`.
    Rocm63,
    /// Adds `select()` and a file of counter definitions, which is a map keyed by name.
    Rocm64,
    /// That file is a list.
    Rocm7,
}

impl Dialect {
    /// Before ROCm 7 there is no `--version`, so the options on offer have to tell.
    pub fn from_help(help: &str) -> Self {
        let offers = |word| {
            help.split(|c: char| !c.is_alphanumeric() && c != '-').any(|found| found == word)
        };
        match (offers("--pmc"), offers("--extra-counters"), offers("rocpd")) {
            (false, _, _) => Self::Rocm62,
            (true, false, _) => Self::Rocm63,
            (true, true, false) => Self::Rocm64,
            (true, true, true) => Self::Rocm7,
        }
    }
}

/// One way to get counters: an installed tool, asked for channels or for sums.
#[derive(Clone, Debug)]
pub struct Profiler {
    pub(super) tool: Tool,
    pub(super) path: PathBuf,
    pub(super) target: &'static Target,
    /// Matters to rocprofv3 only.
    pub(super) dialect: Dialect,
    pub(super) channels: bool,
}

impl Profiler {
    pub fn name(&self) -> &str {
        self.tool.name()
    }

    /// How many of a device's `channels` it tells apart. v1 and v2 add each one up over the dies,
    /// and fail on an index beyond the first die's.
    pub fn channels_of(&self, channels: u32) -> u32 {
        match self.tool {
            Tool::RocprofV1 | Tool::RocprofV2 => channels.min(self.target.banks.value as u32),
            _ => channels,
        }
    }
}
