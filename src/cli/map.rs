//! `setclash map`.

use super::flags::RunFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::questions;
use crate::record::Map;

/// Label each line with its set and bank, whatever the hash, and count both
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash map --out results/map
  setclash map --device sim:mi100-hashed --span 16M --json")]
pub struct Args {
    /// Bytes to label, from the start of the buffer [default: eight times the L2, up to 64M]
    #[arg(long, value_name = "SIZE")]
    span: Option<String>,
    /// The profiler whose channels check the banks: auto, off, rocprofv3, rocprofv2 or rocprof [default: auto]
    #[arg(long)]
    counters: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let settings = self
            .flags
            .settings(seed)
            .with_flags([("span", self.span), ("counters", self.counters)]);
        let finished =
            questions::map::run(&settings, progress::stages("finding the ways and the line"))?;
        let answers =
            finished.run.map.clone().unwrap_or_else(|| Map::inconclusive(0, &finished.cause()));
        Reply::of_run(finished)?.with_fields(&answers)
    }
}
