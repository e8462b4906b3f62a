//! `setclash counters`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::Reply;
use crate::error::{Error, Result};
use crate::export::accel_sim::{self, Comparison};
use crate::profiler::read::CYCLES;
use crate::profiler::{self, Dispatch, Profile, Rate, Review};
use crate::record::Reading;
use crate::report::Page;
use crate::report::wording::{ABSENT, columns, count, list, percent, terminal_text};
use crate::store::{Batch, Kind};
use crate::{questions, store};

/// A longer file is summarised by kernel, and then cut to this many rows.
const MAX_ROWS: usize = 20;
const MAX_GPUS: usize = 64;
const KERNEL_CHARS: usize = 56;
const NOTE_WIDTH: usize = 100;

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

fn summary(path: &Path, profile: &Profile) -> Vec<String> {
    let all = &profile.dispatches;
    let size = count(all.len(), profile.format.stand_in().unwrap_or("dispatch"));
    let mut lines = vec![format!("{}: {}, {size}", path.display(), profile.format)];
    // `collect` would first hold an entry for every dispatch.
    let mut bases = BTreeSet::new();
    bases.extend(all.iter().filter_map(|one| Some((one.metrics(), one.family()?))));
    lines.extend(
        bases
            .iter()
            .map(|(names, family)| format!("Counters: {} ({})", list(names), family.covers())),
    );
    let agents = group(all.iter(), |dispatch| &dispatch.place.agent);
    for (agent, dispatches) in agents.iter().take(MAX_GPUS) {
        lines.push(String::new());
        lines.extend((agents.len() > 1).then(|| format!("GPU `{agent}`")));
        lines.extend(table(profile, dispatches));
    }
    let more = agents.len().saturating_sub(MAX_GPUS);
    lines.extend((more > 0).then(|| format!("{more} more GPUs, which --json lists")));
    lines
}

/// The dispatches of one GPU.
fn table(profile: &Profile, dispatches: &[&Dispatch]) -> Vec<String> {
    let can_add = profile.format.stand_in().is_none();
    let by_kernel = can_add && dispatches.len() > MAX_ROWS;
    let first = if by_kernel { "dispatches" } else { "id" };
    let heading = [first, "kernel", "loads", "hits", "misses", "hit rate", "channels"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    let length = if by_kernel {
        let mut kernels = group(dispatches.iter().copied(), |dispatch| &dispatch.kernel);
        kernels.sort_by_key(|(_, group)| group[0].id);
        rows.extend(
            kernels
                .iter()
                .take(MAX_ROWS)
                .map(|(kernel, group)| row(profile, group.len().to_string(), kernel, group)),
        );
        kernels.len()
    } else {
        rows.extend(
            dispatches
                .iter()
                .take(MAX_ROWS)
                .map(|&one| row(profile, one.id.to_string(), &one.kernel, &[one])),
        );
        dispatches.len()
    };
    if length > MAX_ROWS {
        rows.push(vec![String::new(), format!("{} more, which --json lists", length - MAX_ROWS)]);
    }
    if can_add && length > 1 {
        rows.push(row(profile, String::new(), "total", dispatches));
    }
    columns(&rows)
}

fn row(profile: &Profile, label: String, kernel: &str, dispatches: &[&Dispatch]) -> Vec<String> {
    let total = |figure: &dyn Fn(&Dispatch) -> Option<u64>| {
        dispatches.iter().filter_map(|dispatch| figure(dispatch)).reduce(u64::saturating_add)
    };
    let shown = |total: Option<u64>| total.map_or(ABSENT.to_owned(), |total| total.to_string());
    let channels = dispatches
        .iter()
        .map(|one| one.hits().channels().len().max(one.misses().channels().len()))
        .max();
    let channels = shown(channels.filter(|&channels| channels > 0).map(|channels| channels as u64));
    let partial =
        if dispatches.iter().any(|one| profile.is_partial(one)) { " (partial)" } else { "" };
    let cut = if kernel.chars().count() > KERNEL_CHARS { "…" } else { "" };
    let kernel = kernel.chars().take(KERNEL_CHARS).collect::<String>() + cut;
    let [hits, misses] =
        [total(&|one| one.hits().total()), total(&|one| one.misses().total())].map(shown);
    let loads = match total(&Dispatch::loads) {
        Some(some) if dispatches.iter().any(|one| one.all_loads().is_none()) => format!("{some}+"),
        all => shown(all),
    };
    vec![label, kernel, loads, hits, misses, rate(dispatches), channels + partial]
}

/// Counts add up. The profiler's own rates do not, so those give their range.
fn rate(dispatches: &[&Dispatch]) -> String {
    let (mut hits, mut all, mut any_stated) = (0.0, 0.0, false);
    let (mut low, mut high) = (f64::MAX, 0f64);
    for rate in dispatches.iter().filter_map(|dispatch| dispatch.rate()) {
        (low, high) = (low.min(rate.share()), high.max(rate.share()));
        match rate {
            Rate::Counted { hits: own, of } => (hits, all) = (hits + own as f64, all + of as f64),
            Rate::Stated(_) => any_stated = true,
        }
    }
    // As many digits as ncu prints.
    let stated = |share: f64| format!("{}%", (share * 1e4).round() / 100.0);
    match any_stated {
        true if low < high => format!("{} to {}", stated(low), stated(high)),
        true => stated(low),
        false if all > 0.0 => percent(hits / all),
        false => ABSENT.to_owned(),
    }
}

/// Never breaks a line inside backticks, so that a command can be copied.
fn wrapped(text: &str) -> Vec<String> {
    let mut in_command = false;
    let words = text.split(|c| {
        in_command ^= c == '`';
        c == ' ' && !in_command
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < NOTE_WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

fn group<'a>(
    dispatches: impl Iterator<Item = &'a Dispatch>,
    key: impl Fn(&'a Dispatch) -> &'a str,
) -> Vec<(&'a str, Vec<&'a Dispatch>)> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for dispatch in dispatches {
        groups.entry(key(dispatch)).or_default().push(dispatch);
    }
    groups.into_iter().collect()
}
