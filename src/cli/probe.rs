//! `setclash probe`.

use super::flags::RunFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::questions;
use crate::record::Probe;

/// Infer the cache's ways, line, sets, banks, replacement policy and address mapping
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash probe --out results/probe
  setclash probe --all --out results/card
  setclash probe --device sim:mi100-hashed --only ways,mapping --json
  setclash probe --device cpu --only ways")]
pub struct Args {
    /// Run operators, levels, map and pad's rule too, for one page about the whole card
    #[arg(long, conflicts_with_all = ["only", "variant"])]
    all: bool,
    /// Any of ways,line,sets,banks,policy,mapping; what they rest on is measured too [default: all]
    #[arg(long, value_name = "LIST")]
    only: Option<String>,
    /// The loads' cache bits [default: l2]
    #[arg(long)]
    variant: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let settings =
            self.flags.settings(seed).with_flags([("only", self.only), ("variant", self.variant)]);
        let run = if self.all { questions::sheet::run } else { questions::probe::run };
        let finished = run(&settings, progress::stages("probing"))?;
        let answers =
            finished.run.probe.clone().unwrap_or_else(|| Probe::inconclusive(&finished.cause()));
        Reply::of_run(finished)?.with_fields(&answers)
    }
}
