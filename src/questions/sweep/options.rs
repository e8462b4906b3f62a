//! The options of `sweep`. They are also its variables, and the keys of its config file.

use std::path::{Path, PathBuf};

use crate::cache::Policy;
use crate::error::{Error, Result};
use crate::profiler::{self, Choice};
use crate::record::{Addresses, Tested};
use crate::run::options::{self, LevelOption, List};
use crate::run::{RunOptions, Sources};
use crate::{limits, units};

pub const USUAL_ADDRESSES: [Addresses; 3] =
    [Addresses::Stride, Addresses::Computed, Addresses::Found];

/// Time rings over stride × lines × variant, join the counters, and write a report
#[derive(clap::Args, Clone, Default)]
#[command(
    after_help = "A flag beats SETCLASH_<FLAG> in the environment, which beats the config file.

Examples:
  setclash sweep                                  the first GPU, with axes that follow its geometry
  setclash sweep --device sim:mi100-fitted        a dry run on a simulated card
  setclash sweep --addresses found --lines 1..32 --variants glc,glc+slc
  setclash sweep --level l1                       conflicts in L1
  setclash sweep --resume --out results/mi100     finish a run that was cut short"
)]
pub struct Options {
    /// Any of stride,computed,found,mapped [default: stride,computed,found]
    #[arg(long, value_name = "LIST", value_parser = options::words::<Addresses>)]
    pub addresses: Option<List<Addresses>>,
    /// Such as 4K,512K; a range like 64K..2M doubles [default: five around size/ways]
    #[arg(long, value_name = "LIST", value_parser = |list: &str| units::parse_sizes(list, limits::STRIDE))]
    pub strides: Option<List<u64>>,
    /// How many lines compete, such as 1,2,4 or 1..32 [default: around the ways]
    #[arg(long, value_name = "LIST", value_parser = |list: &str| units::parse_counts(list, limits::RING_LINES))]
    pub lines: Option<List<u32>>,
    /// plain, l2, or bits joined by +, such as glc+slc [default: plain,l2; all on the found ring]
    #[arg(long, value_name = "LIST", value_parser = variant_names)]
    pub variants: Option<List<String>>,
    /// auto, off, rocprofv3, rocprofv2, rocprof or ncu [default: auto]
    #[arg(long, value_name = "NAME")]
    pub counters: Option<Choice>,
    /// Counters to read besides hits and misses, such as TCC_EA_RDREQ_sum
    #[arg(long, value_name = "LIST", value_parser = counter_names)]
    pub extra_counters: Option<List<String>>,
    /// The replacement policy behind the predicted miss rates [default: lru]
    #[arg(long)]
    pub policy: Option<Policy>,
    /// A TOML file whose keys are these flags' names
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Finish the run in --out, or start it if there is none
    #[arg(long)]
    pub resume: bool,
    #[command(flatten)]
    pub level: LevelOption,
    #[command(flatten)]
    pub run: RunOptions,
}

impl Options {
    /// Adds the environment and the config to `sources`, and fills the options from them all.
    pub fn gather(sources: &mut Sources, file: Option<&Path>, built_in: &str) -> Result<Self> {
        *sources = sources.clone().with_environment::<Self>().with_file::<Self>(file, built_in)?;
        sources.parse()
    }

    /// Whether it leaves the points and the counters as they are by default.
    pub fn is_default_sweep(&self) -> bool {
        self.addresses.as_ref().is_none_or(|addresses| *addresses == USUAL_ADDRESSES)
            && self.level.level != Some(Tested::L1)
            && self.strides.is_none()
            && self.lines.is_none()
            && self.variants.is_none()
            && self.extra_counters.is_none()
    }
}

fn variant_names(list: &str) -> Result<Vec<String>> {
    units::items(list)?.into_iter().map(options::variant_name).collect()
}

fn counter_names(list: &str) -> Result<Vec<String>> {
    let checked = |name: &str| profiler::check_name(name).map(|()| name.to_owned());
    match units::items(list)? {
        names if names.len() <= limits::EXTRA_COUNTERS => names.into_iter().map(checked).collect(),
        _ => Err(Error::input(format!(
            "more than the limit of {} counters; ask for fewer",
            limits::EXTRA_COUNTERS
        ))),
    }
}
