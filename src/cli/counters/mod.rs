//! `setclash counters`.

mod summary;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::Reply;
use crate::error::{Error, Result};
use crate::export::accel_sim::{self, Comparison};
use crate::profiler::read::CYCLES;
use crate::profiler::{self, Profile, Rate, Review};
use crate::record::Reading;
use crate::report::Page;
use crate::report::wording::terminal_text;
use crate::store::{Batch, Kind};
use crate::{questions, store};
use summary::{summary, wrapped};

/// Summarise the L2 hits and misses in a profiler's output or a simulator's statistics
#[derive(clap::Args)]
#[command(after_help = "Examples:
  setclash counters results.csv
  setclash counters pass_*/*_counter_collection.csv --json
  setclash counters accel-sim.log --run card --out both    Accel-Sim beside the card")]
pub struct Args {
    /// CSV of rocprof, rocprofv2, rocprofv3, rocprofiler-compute or ncu; what ncu, rocprofv2 or
    /// `rocprof-compute analyze` print; rocprofv3's JSON or database; gem5's stats.txt; a log of
    /// GPGPU-Sim or Accel-Sim. Any of them may be gzipped
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Set Accel-Sim's log of the sweep of `emit --accel-sim` beside this run's card
    #[arg(long, value_name = "RUN")]
    run: Option<PathBuf>,
    /// With --run: the folder for a page of the two
    #[arg(long, value_name = "DIR", requires = "run")]
    out: Option<PathBuf>,
    #[arg(from_global)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Json {
    files: Vec<FileJson>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct FileJson {
    path: String,
    layout: String,
    several_passes: bool,
}

#[derive(Serialize)]
struct DispatchJson {
    /// Its index in `files`.
    file: usize,
    id: u64,
    agent: Option<String>,
    #[serde(flatten)]
    reading: Reading,
    hit_rate: Option<f64>,
    /// The counters behind the result, and the requests that they see.
    metrics: Vec<String>,
    covers: Option<String>,
    loads: Option<u64>,
    channel_hits: Option<u64>,
    channel_misses: Option<u64>,
    partial: bool,
}

impl Args {
    pub fn run(self) -> Result<Reply> {
        match &self.run {
            Some(run) => self.compare(run),
            None => self.summarise(),
        }
    }

    fn compare(&self, path: &Path) -> Result<Reply> {
        let [file] = &self.files[..] else {
            return Err(Error::input("--run compares one log with the card; name one file"));
        };
        let (run, log) = (questions::load(path)?, profiler::read::read(file, &[CYCLES.into()])?);
        let comparison = Comparison::new(&run, &log)?;
        log.notes.iter().for_each(crate::warn);
        let mut text = comparison.text().trim_start().to_owned();
        let page = self.out.as_deref().map(|out| write(out, comparison.page(&log.notes)));
        let page = page.transpose()?;
        text.extend(page.iter().map(|page| format!("Report: {page}")));
        let fields = json!({ "device": run.device, "report": page, "warnings": log.notes });
        Reply::new(&comparison, text)?.with_fields(&fields)
    }

    fn summarise(self) -> Result<Reply> {
        let (mut json, mut lines) = (Json::default(), Vec::new());
        let mut listed: Vec<Profile> = Vec::new();
        for path in &self.files {
            let kept = listed.last().map_or(0, |last| last.kept);
            let Review { profile, mut warnings } = profiler::review(path, kept)?;
            if profile.dispatches.iter().any(|one| accel_sim::is_ring(&one.kernel)) {
                let hint = "this is a sweep of `emit --accel-sim`; add `--run RUN` to see it beside the card";
                warnings.push(hint.to_owned());
            }
            lines.extend((!self.json).then(|| summary(path, &profile)).into_iter().flatten());
            for warning in &warnings {
                lines.push(String::new());
                lines.extend(wrapped(&format!("Note: {warning}.")));
            }
            lines.push(String::new());
            let place =
                if self.files.len() > 1 { format!("{}: ", path.display()) } else { String::new() };
            json.warnings.extend(warnings.iter().map(|warning| format!("{place}{warning}")));
            json.files.push(FileJson {
                path: path.display().to_string(),
                layout: profile.format.to_string(),
                several_passes: profile.spans_passes(),
            });
            listed.extend(self.json.then_some(profile));
        }
        let dispatches = listed.into_iter().enumerate().flat_map(|(file, profile)| {
            (0..profile.dispatches.len()).map(move |nth| dispatch_json(file, &profile, nth))
        });
        Ok(Reply::new(&json, terminal_text(lines))?.with_long_list("dispatches", dispatches))
    }
}

/// Returns the way to the page.
fn write(out: &Path, page: Page) -> Result<String> {
    if store::run_file(out).is_file() {
        return Err(Error::input(format!(
            "--out {} is a file or holds a run; name another folder",
            out.display()
        )));
    }
    let mut batch = Batch::wary(out, Kind::Other);
    let index = out.join(batch.add(store::PAGE_FILE, page.html)?);
    for plot in page.plots {
        batch.add(Path::new(store::PLOTS_FOLDER).join(plot.name + ".svg"), plot.svg)?;
    }
    batch.commit()?;
    Ok(index.display().to_string())
}

fn dispatch_json(file: usize, profile: &Profile, nth: usize) -> DispatchJson {
    let dispatch = &profile.dispatches[nth];
    DispatchJson {
        file,
        id: dispatch.id,
        agent: Some(dispatch.place.agent.clone()).filter(|agent| !agent.is_empty()),
        reading: dispatch.reading(),
        hit_rate: dispatch.rate().map(Rate::share),
        metrics: dispatch.metrics(),
        covers: dispatch.family().map(|family| family.covers()),
        loads: dispatch.loads(),
        channel_hits: dispatch.hits().channel_total(),
        channel_misses: dispatch.misses().channel_total(),
        partial: profile.is_partial(dispatch),
    }
}
