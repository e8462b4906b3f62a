//! The options of `seq`.

use std::path::PathBuf;

use crate::cache::Policy;
use crate::profiler::Choice;
use crate::record::Addresses;
use crate::run::DeviceOptions;
use crate::run::options::{self, LevelOption, List};
use crate::units::{self, Bytes};

/// The state that a prediction starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Init {
    Empty,
    Full,
}

/// Predict a sequence of accesses in one set, run it on a device, or compare the two
#[derive(clap::Args)]
#[command(
    after_help = "Each name is a distinct line of one set. `?` marks an access as counted; if none is marked, all count.
An access is NAME[+OFFSET][:OP][?], where OP is a variant, or store, atomic, prefetch or discard, with bits as in store+glc.
`c0..c15` is sixteen names, `(A B)3` repeats, and `<invalidate-l1>` or `<wbinvl1>` empties L1.

Examples:
  setclash seq --policy fifo --ways 2 'A B A C A?'
  setclash seq --device sim:vega20 'A B C A?'
  setclash seq --device sim:vega20 'A:glc+slc B+32:store c1..c15 A?'
  setclash seq --device hip:0 --policy lru --file sequences.txt",
    mut_arg("device", |arg| arg.help("As for sweep [default: none with --policy, else auto]")),
    mut_arg("out", |arg| arg.help("Keep the run and its report in this folder"))
)]
pub struct Options {
    /// Names split by blanks or commas, such as 'A B C A?'
    #[arg(value_name = "SEQ", required_unless_present = "file", conflicts_with = "file")]
    pub sequence: Vec<String>,
    /// One sequence a line, with # comments; `# 3 hits` after it or above it is checked
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// Any of lru, fifo, mru, lfu, lip, bip, nru, rrip, brrip, second-chance, tree-plru, random,
    /// bit-plru, slru, slru-expiring, lip-classroom and second-chance-classroom
    #[arg(long, value_name = "LIST", value_parser = options::list::<Policy>)]
    pub policy: Option<List<Policy>>,
    /// The ways of the prediction [default: 16; beside a device, those found]
    #[arg(long, value_name = "N", value_parser = options::number::<u32>)]
    pub ways: Option<u32>,
    /// Where the prediction starts: empty or full [default: empty; beside a device, full]
    #[arg(long, value_parser = units::parse_word::<Init>)]
    pub init: Option<Init>,
    /// found, by a search, or computed, by the textbook mapping or --stride [default: found]
    #[arg(long, value_name = "KIND", value_parser = units::parse_word::<Addresses>)]
    pub addresses: Option<Addresses>,
    /// Bytes between computed lines, such as 256K
    #[arg(long, value_name = "SIZE")]
    pub stride: Option<Bytes>,
    /// A folder with gem5's statistics for each sequence, as sequence_1/stats.txt and so on
    #[arg(long, value_name = "DIR")]
    pub gem5: Option<PathBuf>,
    /// Accel-Sim's log of the traces that `emit --accel-sim` wrote of these sequences
    #[arg(long, value_name = "LOG")]
    pub accel_sim: Option<PathBuf>,
    /// The cache bits of loads that name none [default: l2; plain for L1]
    #[arg(long, value_parser = options::variant_name)]
    pub variant: Option<String>,
    /// auto, off or a profiler's name [default: auto]
    #[arg(long, value_name = "NAME")]
    pub counters: Option<Choice>,
    #[command(flatten)]
    pub level: LevelOption,
    #[command(flatten)]
    pub device: DeviceOptions,
}
