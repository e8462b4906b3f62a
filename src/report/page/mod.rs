//! The page of one run: the finding first, then the evidence, then how to repeat it.

mod beside;
mod blocks;
mod bundle;
mod front;
mod hierarchy;
mod provenance;
mod reproduce;

use maud::{Markup, html};

use super::fact::Fact;
use super::finding::finding;
use super::markup::{Tone, document, notice, origin, prose, tag};
use super::plot::{Figures, SavedPlot, Source};
use super::section::{Report, Section};
use super::table::{Cell, Table};
use super::wording::{cache_level, marked_name, position};
use crate::record::{Description, Run, Status};
use crate::report::wording::device_name;
pub use beside::page_beside;
pub use bundle::{BundleReport, checks_table};
pub use front::{Chapter, front_page};

/// One HTML file that needs no other, and its plots as files of their own.
pub struct Page {
    pub html: String,
    pub plots: Vec<SavedPlot>,
}

/// `beside` names the data files that lie in the page's folder.
pub fn page(report: &Report, beside: &[&str]) -> Page {
    let finding = finding(report);
    let mut figures = Figures::new(Source::of(&[report.run]));
    let body = html! { (header(report, &finding)) (body(report, beside, &mut figures)) };
    Page { html: document(&finding, body), plots: figures.into_saved() }
}

/// All that follows the header.
fn body(report: &Report, beside: &[&str], figures: &mut Figures) -> Markup {
    let last = [provenance::controls(report.run), provenance::origins(report)];
    html! {
        @if report.is_sheet() { (sheet(report, "", figures)) }
        (sections(report, &report.sections, figures))
        (sections(report, &last, figures))
        h2 { "Reproduce" }
        (blocks::markup(&reproduce::blocks(report), figures))
        (reproduce::parameters(report, beside))
    }
}

fn sections(report: &Report, sections: &[Section], figures: &mut Figures) -> Markup {
    html! {
        @for section in sections {
            h2 id=(section.anchor) { (section.title) }
            @if !section.introduction.is_empty() { p { (prose(&section.introduction)) } }
            (answers(report, section))
            (blocks::markup(&section.remarks, figures))
            (blocks::markup(&section.evidence, figures))
        }
    }
}

/// Adds the tag that says how `fact` is known.
pub(super) fn with_status(cell: Cell, fact: &Fact, is_simulated: bool) -> Cell {
    match (fact.status, origin(is_simulated)) {
        (Status::Measured, (tone, word)) => cell.tagged(tone, word),
        (Status::Assumed, _) => cell.tagged(Tone::Neutral, fact.status),
        (Status::Inconclusive, _) => cell.tagged(Tone::Bad, fact.status),
    }
}

/// Its name, its value and its status.
fn row(report: &Report, fact: &Fact) -> [Cell; 3] {
    let status = with_status(Cell::default(), fact, report.run.device.simulated);
    [Cell::from(&fact.name).noted(fact.meaning), Cell::from(&fact.shown), status]
}

/// The first screen of a data sheet: a drawing, every answer, and the reason for each that is not measured.
/// `page` is the way to its evidence, where that is on another page.
fn sheet(report: &Report, page: &str, figures: &mut Figures) -> Markup {
    let table = |rows: &[Fact]| {
        let rows = rows.iter().map(|fact| {
            let [name, value, status] = row(report, fact);
            [name, if fact.is_measured() { value } else { value.noted(&fact.reason) }, status]
        });
        Table::new(["Property", "Value", "Status"], rows)
    };
    html! {
        @if let Some(plot) = hierarchy::plot(report) { div.plots { (figures.add(&plot, None)) } }
        div.sheet {
            @for section in &report.sections {
                @let rows = section.rows();
                @if !rows.is_empty() {
                    h3 { a href={ (page) "#" (section.anchor) } { (section.title) } }
                    (table(&rows).markup())
                }
            }
        }
    }
}

/// On a data sheet, only what the first screen has left unsaid.
fn answers(report: &Report, section: &Section) -> Markup {
    let mut rows = section.rows();
    if report.is_sheet() {
        rows.retain(|fact| fact.is_measured() && !fact.reason.is_empty());
        let reasons =
            rows.iter().map(|fact| [Cell::from(&fact.name), Cell::sentence(&fact.reason)]);
        return html! { @if !rows.is_empty() { (Table::new(["Property", "Evidence"], reasons).markup()) } };
    }
    let cells =
        rows.iter().map(|fact| row(report, fact).into_iter().chain([Cell::sentence(&fact.reason)]));
    let table = Table::new(["Property", "Value", "Status", "Evidence"], cells);
    html! { @if !rows.is_empty() { div.answers { (table.markup()) } } }
}

fn simulated_notice(device: &Description) -> Markup {
    html! {
        @if device.simulated {
            (notice(Tone::Simulated, "Simulated, not measured.", "Every figure here comes from a \
                software model of a cache, and is no evidence about any hardware."))
        }
    }
}

/// For a page that has no run's header.
fn device_line(device: Option<&Description>) -> Markup {
    html! { @if let Some(device) = device { p { (device_name(device)) } (simulated_notice(device)) } }
}

fn header(report: &Report, finding: &str) -> Markup {
    let (run, device) = (report.run, &report.run.device);
    let (tone, word) = origin(device.simulated);
    html! {
        p.faint { "setclash · " (cache_level(device)) " cache-set conflicts · " (run.started) }
        h1 { @if report.is_sheet() { "Data sheet: " (marked_name(device)) } @else { (finding) } }
        p {
            strong { (device.name) } " (" (device.id) ", " (device.target) (position(device)) ") "
            (tag(tone, word)) " "
            @match &run.controls {
                Some(controls) if controls.passed => (tag(Tone::Good, "controls passed")),
                Some(_) => (tag(Tone::Bad, "controls failed")),
                None => (tag(Tone::Bad, "no controls")),
            }
        }
        (notices(run))
    }
}

/// What a reader must know before trusting `run`.
fn notices(run: &Run) -> Markup {
    let warnings = run.device.warnings.iter().filter(|warning| !run.warnings.contains(warning));
    let failed = run.failed_controls();
    html! {
        (simulated_notice(&run.device))
        @if let Some(controls) = failed {
            (notice(Tone::Bad, "No timing here can be trusted.", &controls.message))
        }
        @if !run.complete {
            (notice(Tone::Bad, "This run is incomplete.", "It shows what had been finished when it stopped."))
        }
        @if let Some(error) = run.error.as_ref().filter(|error| error.kind != "controls" || failed.is_none()) {
            (notice(Tone::Bad, "It ended with an error:", &error.message))
        }
        @for warning in warnings.chain(&run.warnings) { (notice(Tone::Bad, "Warning:", warning)) }
    }
}
