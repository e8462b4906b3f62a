//! `setclash operators`.

use super::flags::RunFlags;
use super::{Reply, progress};
use crate::error::Result;
use crate::questions;
use crate::record::{Answer, Operators};

/// Measure what each load variant, store, atomic, prefetch and discard does to a line of L2
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash operators --out results/operators
  setclash operators --device sim:vega20 --ops glc+slc,store --json")]
pub struct Args {
    /// Such as slc,glc+slc,store,atomic+slc [default: all that the target has]
    #[arg(long, value_name = "LIST")]
    ops: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub fn run(self, seed: Option<String>) -> Result<Reply> {
        let _spinner = progress::spinner("finding sets and trying each operation");
        let finished =
            questions::operators::run(&self.flags.settings(seed).with_flags([("ops", self.ops)]))?;
        let cause = finished.cause();
        let answers = finished.run.operators.clone().unwrap_or_else(|| Operators {
            operators: Vec::new(),
            protected_ways: Answer::inconclusive(&cause),
            ways: Answer::inconclusive(&cause),
            policy: Answer::inconclusive(&cause),
        });
        Reply::of_run(finished)?.with_fields(&answers)
    }
}
