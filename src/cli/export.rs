//! `setclash export`.

use std::path::PathBuf;

use serde_json::json;

use super::Reply;
use crate::error::{Error, Result};
use crate::export::Gem5Export;
use crate::questions;

/// Print a probed cache as a simulator's options
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  setclash probe --device sim:mi100 --out probe\n  setclash export \
         gem5 probe"
)]
pub struct Args {
    simulator: Simulator,
    /// The folder of a probe, or its run.json
    run: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Simulator {
    /// The TCC options of gem5 24.0's GPU_VIPER protocol
    Gem5,
}

impl Args {
    pub fn run(self) -> Result<Reply> {
        let Simulator::Gem5 = self.simulator;
        let run = questions::load(&self.run)?;
        let export = Gem5Export::new(&run).map_err(|error| error.within(self.run.display()))?;
        let mut json = json!(export);
        json["arguments"] = json!(export.arguments());
        json["device"] = json!(run.device);
        let failure = (!export.has_findings()).then(|| {
            let message = "the probe determined none of these options, so all are assumed; its \
                 report gives the reasons";
            Error::inconclusive(message)
        });
        Ok(Reply::new(&json, export.text(&run))?.failing(failure))
    }
}
