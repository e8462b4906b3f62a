//! The page of a bundle: what failed, its runs with their raw times, and the machine's checks.

use maud::{Markup, html};

use super::{Page, blocks, body, device_line, header, notices, sections};
use crate::record::{Bundle, Check, CheckStatus, ListedGpu};
use crate::report::block::Block;
use crate::report::finding::finding;
use crate::report::markup::{Tone, definitions, document, notice, prose};
use crate::report::plot::{Figures, Source};
use crate::report::raw_times;
use crate::report::section::Report;
use crate::report::table::{Cell, Table};
use crate::report::terminal::summary;
use crate::report::wording::{list, series, terminal_text};

/// A bundle with the sections of its runs.
pub struct BundleReport<'a> {
    pub bundle: &'a Bundle,
    pub run: Option<Report<'a>>,
    pub sweep: Option<Report<'a>>,
}

impl BundleReport<'_> {
    /// That of its run, or else of its checks.
    pub fn finding(&self) -> String {
        let failed = self.bundle.checks.iter().filter(|own| own.status == CheckStatus::Failed);
        match (&self.run, series(failed.map(|check| self.name(check)), "and")) {
            (Some(report), _) => finding(report),
            (None, failed) if failed.is_empty() => "No check failed; the bundle has no run.".into(),
            (None, failed) => format!("These checks failed: {failed}; the bundle has no run."),
        }
    }

    /// That of the controls comes with their diagnosis.
    fn name(&self, check: &Check) -> String {
        let diagnosis = self.bundle.controls.as_ref().and_then(|controls| controls.diagnosis);
        match diagnosis.filter(|_| check.name == "controls") {
            Some(diagnosis) => format!("controls ({diagnosis})"),
            None => check.name.clone(),
        }
    }

    /// A heading and a message for each check that found one.
    fn faults(&self) -> impl Iterator<Item = (String, &str)> {
        self.bundle.checks.iter().filter_map(|check| {
            let verb = match check.status {
                CheckStatus::Failed => "failed",
                CheckStatus::Warning => "warns",
                CheckStatus::Ok | CheckStatus::Note => return None,
            };
            Some((format!("The check \"{}\" {verb}:", self.name(check)), &*check.message))
        })
    }

    /// For the terminal.
    pub fn summary(&self) -> String {
        let faults = self.faults().map(|(heading, message)| format!("{heading} {message}"));
        let sweep = self.sweep.iter().map(|report| format!("Sweep: {}", finding(report)));
        let last = self.run.as_ref().map_or_else(|| terminal_text([self.finding()]), summary);
        terminal_text(faults.chain(sweep)) + &last
    }

    /// `beside` names the data files that lie in the page's folder.
    pub fn page(&self, beside: &[&str]) -> Page {
        let (bundle, mut figures) = (self.bundle, Figures::new(Source::of(&[])));
        let raw_times = |report: &Report, name, figures: &mut Figures| {
            let blocks = raw_times::of_run(report.run, name);
            html! { @if !blocks.is_empty() { h2 { "Raw times of the " (name) } (blocks::markup(&blocks, figures)) } }
        };
        let mut parts = vec![match &self.run {
            Some(report) => header(report, &self.finding()),
            None => {
                html! { p.faint { "setclash · bundle" } h1 { (self.finding()) } (device_line(bundle.device.as_ref())) }
            }
        }];
        parts.extend(self.faults().map(|(heading, message)| notice(Tone::Bad, &heading, message)));
        if let Some(report) = &self.run {
            figures.source = Source::of(&[report.run]);
            parts.push(body(report, beside, &mut figures));
            parts.push(raw_times(report, "run", &mut figures));
        }
        if let Some(report) = &self.sweep {
            figures.source = Source::of(&[report.run]);
            parts.push(html! {
                h2 { "The sweep beside it" }
                p { strong { (prose(&finding(report))) } }
                (notices(report.run))
                @if let Some(reason) = report.run.why_uncounted() {
                    p { "Its points are unchecked: " (prose(reason)) }
                }
                (sections(report, &report.sections, &mut figures))
                (raw_times(report, "sweep", &mut figures))
            });
        }
        parts.push(self.checks(&mut figures));
        parts.push(machine(bundle));
        let html = document(&self.finding(), html! { @for part in parts { (part) } });
        Page { html, plots: figures.into_saved() }
    }

    fn checks(&self, figures: &mut Figures) -> Markup {
        let Bundle { checks, controls, device: checked, .. } = self.bundle;
        let mut blocks = vec![checks_table(checks)];
        if let (Some(controls), Some(checked)) = (controls, checked) {
            figures.source = Source::of_controls(checked, controls);
            blocks.extend(raw_times::of_controls(controls, checked.unit, "checks"));
        }
        html! {
            h2 id="checks" { "Checks" }
            @if self.run.is_some() { (device_line(checked.as_ref())) }
            (blocks::markup(&blocks, figures))
        }
    }
}

pub fn checks_table(checks: &[Check]) -> Block {
    let row = |own: &Check| {
        [Cell::from(&own.name), Cell::from(&own.status), Cell::sentence(&own.message)]
    };
    Block::Table(Table::new(["Check", "Status", "Finding"], checks.iter().map(row)))
}

fn machine(bundle: &Bundle) -> Markup {
    let mut entries = vec![("setclash", bundle.version.clone())];
    if let Some(device) = &bundle.device {
        entries.push(("driver", device.driver.clone().unwrap_or_default()));
        entries.extend(device.details.iter().map(|(name, value)| (&**name, value.clone())));
    }
    entries.push(("profilers", list(&bundle.profilers)));
    entries.extend(bundle.system.iter().filter_map(|(name, own)| Some((&**name, own.clone()?))));
    entries.extend(bundle.environment.iter().map(|(name, value)| (&**name, value.clone())));
    entries.extend(bundle.gpus.iter().map(|ListedGpu { id, name, reason }| {
        (&**id, reason.as_ref().map_or(name.clone(), |reason| format!("{name}: {reason}")))
    }));
    html! {
        h2 id="machine" { "Versions and settings" }
        (definitions(&entries))
        p.faint { "A bundle has … or <path> in place of any text that could name a person or a place." }
    }
}
