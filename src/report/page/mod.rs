//! The page of one run: the finding first, then the evidence, then how to repeat it.

mod channels;
mod explanation;
mod heat;
mod latency;
mod levels;
mod map;
mod marks;
mod miss_rates;
mod operators;
mod pad;
mod probe;
mod provenance;
mod reproduce;
mod sequences;
mod sheet;
mod variants;

use maud::{Markup, html};

use super::curve::{curves, leading_curves};
use super::finding;
use super::markup::{Page, Tone, document, origin_tag, tag};
use super::plot::{Figures, Source};
use super::sheet::is_sheet;
use super::summary::counter_agreement;
use super::wording::{cache_level, count, marked_name};
use crate::record::Run;

/// The run as one HTML file that needs no other.
pub fn html(run: &Run) -> String {
    page(run).html
}

/// The same, with each plot as a file of its own besides.
pub fn page(run: &Run) -> Page {
    let finding = finding(run);
    let (all, leading) = (curves(run), leading_curves(run));
    let mut figures = Figures::new(Source::of(&[run]));
    let body = html! {
        (header(run, &finding))
        @if is_sheet(run) { (sheet::section(run)) p.wide { (finding) } }
        @if !leading.is_empty() {
            h2 { "Latency" }
            (latency::introduction(run))
            div.plots {
                (latency::cliff(run, &leading, &mut figures))
                (heat::by_ring(run, &leading, &mut figures))
            }
            (explanation::of_addresses(run, &leading))
        }
        @if let Some(probe) = &run.probe { (probe::section(run, probe, &mut figures)) }
        @if let Some(map) = run.map.as_ref().filter(|map| map.span > 0) {
            (map::section(run, map, &mut figures))
        }
        @if let Some(all) = &run.levels { (levels::section(run, all, &mut figures)) }
        @if let Some(all) = &run.operators { (operators::section(run, all)) }
        @if let Some(pad) = &run.pad { (pad::section(run, pad, &mut figures)) }
        (sequences::section(run))
        (provenance::controls(run))
        (provenance::origins(run))
        @if !leading.is_empty() {
            (miss_rates::section(run, &leading, &mut figures))
            (variants::section(run, &all, &leading, &mut figures))
            (channels::section(run, &leading, &mut figures))
        }
        (reproduce::section(run))
    };
    Page { html: document(&finding, body), plots: figures.into_saved() }
}

fn header(run: &Run, finding: &str) -> Markup {
    let device = &run.device;
    let warnings = device.warnings.iter().filter(|warning| !run.warnings.contains(warning));
    let warnings: Vec<&String> = warnings.chain(&run.warnings).collect();
    html! {
        p.faint { "setclash · " (cache_level(device)) " cache-set conflicts · " (run.started) }
        @if is_sheet(run) {
            h1 { "Data sheet: " (marked_name(device)) }
        } @else {
            h1 { (finding) }
        }
        p {
            strong { (device.name) } " (" (device.id) ", " (device.target)
                (super::wording::position(device)) ") "
                (origin_tag(device.simulated)) " "
            @match &run.controls {
                Some(controls) if controls.passed => (tag(Tone::Good, "controls passed")),
                Some(_) => (tag(Tone::Bad, "controls failed")),
                None => (tag(Tone::Bad, "no controls")),
            }
            @if !run.points.is_empty() {
                br; (count(run.points.len(), "point")) ". " (counter_agreement(run))
                @if let Some(ways) = &run.ways {
                    br; @if ways.known().is_some() { "Verified: " } @else { "The ways are not measured: " }
                    (ways.reason) "."
                }
            }
        }
        @if device.simulated {
            p.notice.simulated {
                strong { "Simulated, not measured. " }
                "Every figure here comes from a software model of a cache, and is no evidence \
                 about any hardware."
            }
        }
        @if let Some(controls) = run.controls.as_ref().filter(|controls| !controls.passed) {
            p.notice.bad { strong { "No timing here can be trusted. " } (controls.message) }
        }
        @if !run.complete {
            p.notice.bad {
                strong { "This run is incomplete. " }
                "It shows what had been finished when it stopped."
                @if !run.config.lines.is_empty() {
                    " " code { "setclash sweep --resume --out DIR" } " finishes it, where DIR is \
                     the run's folder."
                }
            }
        }
        @if let Some(error) = run.error.as_ref().filter(|error| error.kind != "controls") {
            p.notice.bad { strong { "It ended with an error: " } (error.message) }
        }
        @for warning in warnings { p.notice.bad { strong { "Warning: " } (warning) } }
    }
}
