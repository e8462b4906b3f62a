//! `setclash export`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Reply;
use crate::error::{Error, Result};
use crate::export::Gem5Export;
use crate::export::accel_sim::Overlay;
use crate::export::device::{self, DeviceFile};
use crate::questions;
use crate::record::Run;
use crate::report::wording::{shell_command, terminal_text};
use crate::store::{self, Batch, Kind};

/// Turn a measured card into a simulator's input
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash probe --all --out card
  setclash export device card --out model
  setclash export gem5 card
  setclash export accel-sim card > card.config")]
pub struct Args {
    simulator: Simulator,
    /// The folder of a probe or a capture, a run.json, or a bundle
    run: PathBuf,
    /// For `device`, the folder of its files
    #[arg(long, value_name = "DIR", required_if_eq("simulator", "device"))]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Simulator {
    /// A device file for setclash's own simulator, with the run's map
    Device,
    /// The cache options of gem5's GPU_VIPER protocol
    Gem5,
    /// A config file that follows Accel-Sim's base config
    AccelSim,
}

impl Args {
    pub fn run(self) -> Result<Reply> {
        let run = questions::load(&self.run)?;
        let reply = match (self.simulator, &self.out) {
            (Simulator::Device, Some(out)) => device_file(&run, &self.run, out),
            (_, Some(_)) | (Simulator::Device, None) => {
                return Err(Error::input(
                    "only `export device` takes --out, and the others print; end the command with > FILE",
                ));
            }
            (Simulator::Gem5, _) => gem5(&run),
            (Simulator::AccelSim, _) => accel_sim(&run),
        };
        let reply = reply.map_err(|error| error.within(self.run.display()))?;
        reply.with_fields(&json!({ "device": run.device }))
    }
}

/// `source` is where `run` was read from.
fn device_file(run: &Run, source: &Path, out: &Path) -> Result<Reply> {
    let folder = store::run_folder(source).filter(|folder| store::has_labels(folder, run));
    let export = DeviceFile::new(run, folder.as_deref())?;
    let mut batch = Batch::wary(out, Kind::Other);
    let map =
        folder.map(|folder| store::copy_labels(run, &folder, &mut batch)).transpose()?.flatten();
    // The file would go on naming the map that is there.
    if map.as_ref().is_some_and(|name| name != Path::new(store::MAP_FILE)) {
        let old = out.join(store::MAP_FILE);
        return Err(Error::input(format!(
            "{} is another map, or has been edited; move it, or give another --out",
            old.display()
        )));
    }
    let name = batch.add(device::FILE, &export.text)?;
    batch.commit()?;
    let files = Vec::from_iter(
        [name].into_iter().chain(map).map(|name| out.join(name).display().to_string()),
    );
    let command =
        shell_command(["setclash", "probe", "--all", "--device", &format!("sim:{}", files[0])]);
    let lines = files
        .iter()
        .map(|file| format!("Wrote {file}"))
        .chain([format!("To measure it: {command}")]);
    Reply::new(&export, terminal_text(lines))?.with_fields(&json!({ "files": files }))
}

fn gem5(run: &Run) -> Result<Reply> {
    let export = Gem5Export::new(run)?;
    let failure = (!export.has_findings()).then(|| {
        let message = "the probe determined none of these options, so all are assumed; its \
             report gives the reasons";
        Error::inconclusive(message)
    });
    Ok(Reply::new(&export, export.text())?.failing(failure))
}

fn accel_sim(run: &Run) -> Result<Reply> {
    let overlay = Overlay::new(run)?;
    Reply::new(&overlay, overlay.text())
}
