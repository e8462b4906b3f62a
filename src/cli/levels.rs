//! `setclash levels`.

use super::flags::RunFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::questions;
use crate::record::{Answer, CacheLevels};

/// Find each cache level, with its size, latency and bandwidth, and the TLB's reach
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash levels --out results/levels
  setclash levels --device sim:mi300x --variant nt --json")]
pub struct Args {
    /// The largest working set [default: 256M, or four times the largest known cache]
    #[arg(long, value_name = "SIZE")]
    max: Option<String>,
    /// The loads' cache bits [default: plain]
    #[arg(long)]
    variant: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let settings =
            self.flags.settings(seed).with_flags([("max", self.max), ("variant", self.variant)]);
        let _spinner = progress::spinner("timing ever larger working sets");
        let finished = questions::levels::run(&settings)?;
        let answers = finished.run.levels.clone().unwrap_or_else(|| CacheLevels {
            levels: Vec::new(),
            tlb: Answer::inconclusive(finished.cause()),
            variant: finished.run.config.variants.concat(),
            curve: Vec::new(),
        });
        Reply::of_run(finished)?.with_fields(&answers)
    }
}
