//! A probe's answers, and the evidence for each.

use maud::{Markup, html};

use super::marks::latency_axis;
use crate::record::{CliffStep, Probe, Run, XorMapping};
use crate::report::answers::{answer_table, answers};
use crate::report::markup::table;
use crate::report::plot::{Figures, Histogram, LineChart, Mark, Series, Share, Shares, Style};
use crate::report::wording::{cache_level, count, figure, percent};
use crate::units::Bytes;

pub fn section(run: &Run, probe: &Probe, figures: &mut Figures) -> Markup {
    let evidence = &probe.evidence;
    let histogram = Histogram { bins: &evidence.histogram, unit: run.device.unit };
    html! {
        h2 #structure { "Structure of the cache" }
        (answer_table(&answers(&run.device, probe)))
        div.plots {
            @if !evidence.cliff.is_empty() { (cliff(run, probe, figures)) }
            @if !evidence.histogram.is_empty() {
                (figures.add("histogram", "Single loads that must hit and must miss", &histogram,
                    "Every answer rests on telling a hit from a miss, so the two should lie apart. \
                     Loads beyond the last bin are counted in it."))
            }
            @if !evidence.policies.is_empty() { (policies(probe, figures)) }
            @if let Some(mapping) = probe.mapping.known().or(evidence.best_linear.as_ref()) {
                (masks(probe, mapping))
            }
        }
    }
}

fn cliff(run: &Run, probe: &Probe, figures: &mut Figures) -> Markup {
    let mark = |step: &CliffStep| {
        let misses = step
            .miss_rate
            .map(|rate| format!("\n{} of loads miss", percent(rate)))
            .unwrap_or_default();
        let hover = format!(
            "{}: {} {}{misses}",
            count(step.lines, "line"),
            figure(step.latency),
            run.device.unit
        );
        Mark { x: step.lines.into(), value: step.latency, hover, ..Mark::default() }
    };
    let mut marks: Vec<Mark> = probe.evidence.cliff.iter().map(mark).collect();
    marks.sort_by(|a, b| a.x.total_cmp(&b.x));
    let series = Series { label: "lines of one set".to_owned(), style: Style::nth(0), marks };
    let mut chart = LineChart::from_zero(&latency_axis(run), vec![series]);
    let first_conflict = probe.ways.known().map(|ways| ways.saturating_add(1));
    chart
        .notes
        .extend(first_conflict.map(|lines| (lines.into(), format!("conflict at {lines} lines"))));
    let title = format!("{} latency against ring length", cache_level(&run.device));
    figures.add(
        "cliff",
        &title,
        &chart,
        "Lines of one set, loaded in a ring. Latency steps up at \
         one line more than the set has ways.",
    )
}

fn policies(probe: &Probe, figures: &mut Figures) -> Markup {
    let chosen = probe.policy.known().map_or(&[][..], Vec::as_slice);
    let bars = probe.evidence.policies.iter().map(|agreement| Share {
        label: agreement.policy.name().to_owned(),
        share: agreement.share,
        chosen: chosen.contains(&agreement.policy),
        hover: format!(
            "{}: {} of {}",
            agreement.policy,
            percent(agreement.share),
            count(agreement.accesses, "access")
        ),
    });
    let chart = Shares { quantity: "Accesses predicted", bars: bars.collect() };
    let mut caption =
        "Each candidate against the sequences that were chosen to tell them apart.".to_owned();
    if let Some(fresh) = &probe.evidence.confirmation {
        let (share, accesses) = (percent(fresh.share), count(fresh.accesses, "access"));
        caption +=
            &format!(" On fresh sequences, {} predicted {share} of {accesses}.", fresh.policy);
    }
    figures.add("policies", "Agreement of each replacement policy", &chart, &caption)
}

pub fn mask_table(masks: &[u64]) -> Markup {
    let rows = html! {
        @for mask in masks {
            @let bits = (0..u64::BITS).filter(|bit| mask >> bit & 1 == 1);
            @let bits = bits.map(|bit| bit.to_string());
            tr {
                td {
                    code { (format!("{mask:#08x}")) }
                }
                td { (bits.collect::<Vec<_>>().join(" ⊕ ")) }
            }
        }
    };
    table(&["Mask", "Address bits"], rows)
}

fn masks(probe: &Probe, mapping: &XorMapping) -> Markup {
    html! {
        div {
            @if probe.mapping.known().is_some() {
                h3 { "Address mapping" }
                p.faint {
                    "Two lines of one " (Bytes(mapping.page_bytes)) " page share a set exactly \
                     when all these parities agree. Any masks that span the same space say the \
                     same."
                }
            } @else {
                h3 { "Best linear mapping: not an answer" }
                p.faint {
                    "These masks came closest within a page of " (Bytes(mapping.page_bytes))
                    ", and were not confirmed."
                }
            }
            @if let Some(accuracy) = probe.evidence.linear_accuracy {
                p.faint {
                    "On fresh pages, of the pairs of lines that either these masks or the device \
                     put in one set, both did for " (percent(accuracy)) "."
                }
            }
            (mask_table(&mapping.masks))
        }
    }
}
