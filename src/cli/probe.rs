//! `setclash probe`.

use super::flags::RunFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::record::Probe;
use crate::run;

/// Infer the cache's ways, line, sets, replacement policy and address mapping
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash probe --out results/probe
  setclash probe --device sim:mi100-hashed --only ways,mapping --json
  setclash probe --device cpu --only ways")]
pub struct Args {
    /// Any of ways,line,sets,policy,mapping; what they rest on is measured too [default: all]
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
        let _spinner = progress::spinner("probing");
        let finished = run::probe::run(&settings)?;
        let answers =
            finished.run.probe.clone().unwrap_or_else(|| Probe::inconclusive(&finished.cause()));
        Reply::of_run(finished)?.with_fields(&answers)
    }
}
