//! `setclash probe`.

use super::geometry::GeometryFlags;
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
    /// As for sweep [default: auto]
    #[arg(long)]
    device: Option<String>,
    /// Any of ways,line,sets,policy,mapping; what they rest on is measured too [default: all]
    #[arg(long, value_name = "LIST")]
    only: Option<String>,
    /// The allocator: device, managed or host [default: device]
    #[arg(long)]
    memory: Option<String>,
    /// The run folder [default: a new one under results/runs]
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    #[command(flatten)]
    geometry: GeometryFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let flags = [
            ("device", self.device),
            ("only", self.only),
            ("memory", self.memory),
            ("out", self.out),
            ("seed", seed),
        ];
        let _spinner = progress::spinner("probing");
        let finished = run::probe::run(&self.geometry.settings().with_flags(flags))?;
        let cause = finished.failure.as_ref().map(ToString::to_string).unwrap_or_default();
        let answers = finished.run.probe.clone().unwrap_or_else(|| Probe::inconclusive(&cause));
        Reply::of_run(finished)?.with_fields(&answers)
    }
}
