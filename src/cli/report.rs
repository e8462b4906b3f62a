//! `setclash report`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Reply;
use crate::error::{Error, Result};
use crate::record::{Bundle, Run};
use crate::report::{self, BundleReport, Comparison, NamedRun, Page};
use crate::store::{Batch, Kind, PAGE_FILE, run_folder};
use crate::{questions, store};

const EXAMPLES: &str = "Examples:
  setclash report mi100 --out paper           one run, with each plot as an SVG file
  setclash report rocm-6.2 rocm-7 --out both  the second run against the first";

/// Render one run, or compare several
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Run folders, their run.json, or bundles; the first is the baseline of a comparison
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The folder for index.html and plots/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The least change of a median that a comparison marks
    #[arg(long, value_name = "PERCENT", default_value = "5", allow_hyphen_values = true)]
    min_effect: String,
    /// Leave the titles out of the files in plots/, for a paper that has captions
    #[arg(long)]
    no_titles: bool,
}

impl Args {
    pub fn run(self) -> Result<Reply> {
        let smallest_effect = parse_percent(&self.min_effect)?;
        if let [path] = &self.runs[..]
            && let Some(bundle) = store::load_bundle(path)?
        {
            return self.bundle(&bundle);
        }
        let load = |path: &PathBuf| Ok((path.display().to_string(), questions::load(path)?));
        let mut runs = self.runs.iter().map(load).collect::<Result<Vec<_>>>()?;
        self.check_out()?;
        // Links are made relative to it.
        std::fs::create_dir_all(&self.out).map_err(|cause| Error::unwritable(&self.out, &cause))?;
        let [(_, run)] = &mut runs[..] else { return self.compare(&runs, smallest_effect) };
        rebase_links(run, &self.runs[0], &self.out);
        let mut batch = Batch::wary(&self.out, Kind::Report);
        let mut beside = match run_folder(&self.runs[0]) {
            Some(folder) => Vec::from_iter(store::copy_labels(run, &folder, &mut batch)?),
            None => Vec::new(),
        };
        let report = questions::report(run);
        beside.extend(batch.add_all(&report::csv_files(&report))?);
        let beside = Vec::from_iter(beside.iter().filter_map(|name| name.to_str()));
        let json = json!({ "device": run.device, "complete": run.complete,
            "finding": report::finding(&report) });
        self.write(report::page(&report, &beside), batch, json, &report::summary(&report))
    }

    fn bundle(&self, bundle: &Bundle) -> Result<Reply> {
        self.check_out()?;
        let [run, sweep] =
            [&bundle.run, &bundle.sweep].map(|own| own.as_ref().map(questions::report));
        let mut batch = Batch::wary(&self.out, Kind::Report);
        let tables = batch.add_all(&run.as_ref().map(report::csv_files).unwrap_or_default())?;
        let report = BundleReport { bundle, run, sweep };
        let page = report.page(&Vec::from_iter(tables.iter().filter_map(|name| name.to_str())));
        let (device, is_complete) = match &bundle.run {
            Some(run) => (Some(&run.device), run.complete),
            None => (bundle.device.as_ref(), false),
        };
        let json = json!({ "device": device,
            "complete": is_complete, "finding": report.finding() });
        self.write(page, batch, json, &report.summary())
    }

    fn compare(&self, runs: &[(String, Run)], smallest_effect: f64) -> Result<Reply> {
        let named = runs.iter().map(|(path, run)| {
            // A run with no page of its own, as in a bundle, is linked by its file.
            let page = run_folder(path.as_ref()).map(|folder| folder.join(PAGE_FILE));
            let mut targets = page.into_iter().chain(run_file(path.as_ref()));
            let link = targets.find_map(|target| store::link(&self.out, &target));
            NamedRun { path: path.clone(), link, report: questions::report(run) }
        });
        let named = Vec::from_iter(named);
        let comparison = Comparison::new(&named, smallest_effect);
        let text = report::comparison_text(&comparison);
        let batch = Batch::wary(&self.out, Kind::Report);
        self.write(report::comparison_page(&comparison), batch, comparison.record(), &text)
    }

    /// A run's folder holds that run's own page, and no other.
    fn check_out(&self) -> Result<()> {
        let out = self.out.display();
        if self.out.exists() && !self.out.is_dir() {
            return Err(Error::input(format!("--out {out} is a file; name a folder")));
        }
        let Ok(resident) = self.out.join(store::RUN_FILE).canonicalize() else { return Ok(()) };
        if matches!(&self.runs[..], [only] if run_file(only).is_some_and(|file| file == resident)) {
            return Ok(());
        }
        Err(Error::input(format!(
            "--out {out} holds a run, whose report this would replace; name another folder"
        )))
    }

    /// Adds the page and its plots to `batch`, and makes that the only report in the folder.
    fn write(&self, page: Page, mut batch: Batch, mut json: Value, text: &str) -> Result<Reply> {
        let index = self.out.join(batch.add(PAGE_FILE, page.html)?);
        let mut plots = Vec::new();
        for plot in page.plots {
            let svg = if self.no_titles { plot.untitled } else { plot.svg };
            let name = batch.add(Path::new(store::PLOTS_FOLDER).join(plot.name + ".svg"), svg)?;
            plots.push(self.out.join(name).display().to_string());
        }
        let tables = questions::ALL.iter().flat_map(|question| question.files).copied();
        batch.clear_earlier_report(&Vec::from_iter(
            tables.chain([report::POINTS_FILE, store::MAP_FILE]),
        ));
        batch.commit()?;
        self.runs
            .iter()
            .filter_map(|run| run_folder(run))
            .for_each(|run| store::clear_drafts(&run));
        json["report"] = json!(index.display().to_string());
        json["plots"] = json!(plots);
        Reply::new(&json, format!("{text}Report: {}", index.display()))
    }
}

/// `5` or `5%`, as a share.
fn parse_percent(text: &str) -> Result<f64> {
    match text.trim().trim_end_matches('%').parse::<f64>() {
        Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(percent / 100.0),
        _ => Err(Error::input(format!(
            "--min-effect `{text}` is not a percentage; give 0 to 100, such as 2.5"
        ))),
    }
}

/// The canonical path of the file that a RUN argument stands for.
fn run_file(run: &Path) -> Option<PathBuf> {
    store::run_file(run).canonicalize().ok()
}

/// Makes the links to Criterion's pages relative to `out`, and drops those whose page is gone.
fn rebase_links(run: &mut Run, source: &Path, out: &Path) {
    let file = run_file(source);
    let rebase = |link: String| {
        let target = file
            .as_ref()?
            .parent()?
            .join(Some(link).filter(|link| report::is_relative_path(link))?);
        store::link(out, &target)
    };
    for point in &mut run.points {
        point.criterion = point.criterion.take().and_then(rebase);
    }
}
