//! The curves of several runs laid over each other, and their pictures side by side.

use std::collections::{BTreeSet, HashMap};

use maud::{Markup, html};

use super::points::{in_nanoseconds, tick_in};
use super::text::name;
use super::{Comparison, Entrant};
use crate::record::Unit;
use crate::report::block::Block;
use crate::report::plot::{Axis, Figures, LineChart, Mark, Plot, Series, Source, Style};
use crate::report::section::{Curve, Section};

/// Beyond these the page would grow too large.
const MOST_CURVES: usize = 6;
const MOST_RUNS_PICTURED: usize = 4;

type Owned<'a, T> = (&'a Entrant<'a>, &'a T);

/// Those of the sections with this anchor.
pub fn of_section(comparison: &Comparison, anchor: &str, figures: &mut Figures) -> Markup {
    let sections = Vec::from_iter(comparison.runs.iter().filter_map(|entrant| {
        Some((entrant, entrant.named.report.sections.iter().find(|own| own.anchor == anchor)?))
    }));
    let shared = shared_curves(&sections);
    let mut drawn = Vec::new();
    for (nth, curves) in shared.iter().take(MOST_CURVES).enumerate() {
        drawn
            .extend(units(curves, nth == 0).into_iter().map(|unit| overlay(curves, unit, figures)));
    }
    let mut pictures = pictures(&sections[..sections.len().min(MOST_RUNS_PICTURED)]);
    pictures.sort_by_key(|(_, plot)| std::cmp::Reverse(plot.name()));
    for (entrant, plot) in pictures {
        figures.source = Source::of(&[entrant.named.report.run]);
        drawn.push(figures.add(plot, Some(&entrant.letter)));
    }
    html! {
        @if !drawn.is_empty() { div.plots { @for figure in drawn { (figure) } } }
        @if shared.len() > MOST_CURVES {
            p.faint { (MOST_CURVES) " of the " (shared.len()) " shared curves are drawn; all are tested." }
        }
    }
}

fn pictures<'a>(sections: &[Owned<'a, Section>]) -> Vec<Owned<'a, Plot>> {
    let mut pictures = Vec::new();
    for &(entrant, section) in sections {
        for block in &section.evidence {
            let Block::Plots(plots) = block else { continue };
            pictures
                .extend(plots.iter().filter(|plot| plot.is_compared).map(|plot| (entrant, plot)));
        }
    }
    pictures
}

/// The curves that two or more runs have, in the order of the first to have each.
fn shared_curves<'a>(sections: &[Owned<'a, Section>]) -> Vec<Vec<Owned<'a, Curve>>> {
    let (mut names, mut by_name) = (Vec::new(), HashMap::<&str, Vec<_>>::new());
    for &(entrant, section) in sections {
        for curve in &section.curves {
            names.push(&*curve.name);
            by_name.entry(&curve.name).or_default().push((entrant, curve));
        }
    }
    let all = names.into_iter().filter_map(|name| by_name.remove(name));
    all.filter(|curves| curves.len() > 1).collect()
}

/// The units in which two or more rings can be drawn: all, or the one that suits most. Other curves
/// have no unit to convert.
fn units(curves: &[Owned<Curve>], all: bool) -> Vec<Option<Unit>> {
    if curves[0].1.points.is_empty() {
        return vec![None];
    }
    let drawn =
        |unit| curves.iter().filter_map(|own| tick_in(own.0.named.report.run, unit)).count();
    let units = [Unit::Cycles, Unit::Nanoseconds].into_iter().filter(|&unit| drawn(unit) > 1);
    let mut units = Vec::from_iter(units);
    units.sort_by_key(|&unit| std::cmp::Reverse(drawn(unit)));
    units.into_iter().take(if all { 2 } else { 1 }).map(Some).collect()
}

fn overlay(curves: &[Owned<Curve>], unit: Option<Unit>, figures: &mut Figures) -> Markup {
    let (mut runs, mut series) = (Vec::new(), Vec::new());
    for &(entrant, curve) in curves {
        let run = entrant.named.report.run;
        let Some(tick) = unit.map_or(Some(1.0), |unit| tick_in(run, unit)) else { continue };
        let marked =
            entrant.pairs.iter().filter(|pair| pair.significant && Some(pair.unit) == unit);
        let marked = BTreeSet::from_iter(marked.map(|pair| &pair.point.id));
        let mark = |(nth, mark): (usize, &Mark)| {
            let point = curve.points.get(nth);
            let converted = point.map(|point| in_nanoseconds(run, point)).unwrap_or_default();
            Mark {
                value: mark.value * tick,
                interval: mark.interval.map(|(low, high)| (low * tick, high * tick)),
                significant: point.is_some_and(|point| marked.contains(&point.id)),
                hover: format!("{}: {}\n{}", entrant.letter, mark.hover, converted.trim_start()),
                link: None,
                ..*mark
            }
        };
        let style = Style::nth(entrant.nth).dashed(run.device.simulated);
        let marks = curve.marks.iter().enumerate().map(mark).collect();
        series.push(Series { label: name(entrant), style, marks });
        runs.push(run);
    }
    let Curve { name, title, bytes_axis, quantity, .. } = curves[0].1;
    let (name, quantity) = match unit {
        Some(unit) => (format!("{name}-{unit}"), format!("{quantity} ({unit})")),
        None => (name.clone(), quantity.to_string()),
    };
    let mut chart = LineChart::from_zero(&quantity, series);
    let sizes = curves.iter().flat_map(|own| &own.1.marks).map(|mark| mark.x);
    chart.x_axis = bytes_axis.map(|label| Axis::bytes(label, sizes));
    let is_converted = runs.iter().any(|run| unit.is_some_and(|unit| unit != run.device.unit));
    let (clock, caption) = match is_converted {
        true => (
            ", at nominal clocks",
            "Cycles are converted at each device's nominal clock rate, which it may not have held.",
        ),
        false => ("", "Each run's own page explains its curve."),
    };
    figures.source = Source::of(&runs);
    figures.add(&Plot::new(&name, &format!("{title}{clock}"), chart, caption), None)
}
