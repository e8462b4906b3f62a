//! Which L2 channels took each ring's traffic, and the extra counters.

use std::collections::{BTreeMap, BTreeSet};

use super::curve::Curve;
use crate::record::{Channel, ChannelEvidence, Placement, Point, Run};
use crate::report::plot::{Cell, Grid, Plot, Shade};
use crate::report::wording::{count, figure, percent};
use crate::report::{self, Block, Table, Tone};

const MOST_RINGS: usize = 16;
/// More than any device has.
const MOST_CHANNELS: usize = 256;
const MOST_EXTRA_COUNTERS: usize = 16;

pub fn blocks(curves: &[Curve]) -> Vec<Block> {
    let mut rings: Vec<_> = curves.iter().rev().filter_map(shown_ring).take(MOST_RINGS).collect();
    if rings.is_empty() {
        return Vec::new();
    }
    rings.reverse();
    let row = |(point, evidence): &Counted| {
        let lit = match &evidence.lit[..] {
            [only] => format!("1 of {}: channel {}", evidence.reported, only.index),
            lit => format!("{} of {}", lit.len(), evidence.reported),
        };
        let lit = report::Cell::from(lit).tagged_if(evidence.refuted, Tone::Bad, "refuted");
        [point.id.clone().into(), lit.tagged_if(evidence.partial, Tone::Neutral, "partial")]
    };
    let plot = Plot::new(
        "channels",
        "Share of each ring's traffic by L2 channel",
        grid(&rings),
        "The longest ring of each kind. An empty cell had no traffic above the background, or was not \
         reported.",
    );
    vec![
        Block::Heading("Channels".to_owned()),
        Block::Paragraph(
            "A set lives in one L2 channel, or bank. Lines that light several channels cannot share a \
             set; lines that light one may. These figures come from the profiled process, not from the \
             one that was timed."
                .to_owned(),
        ),
        Block::Plots(vec![plot]),
        Block::Table(Table::new(["Ring", "Channels lit"], rings.iter().map(row))),
        Block::terms(&[
            ("refuted", "The ring was meant as one set, but lit several channels."),
            ("partial", "The profiler left channels out, and those may be lit too."),
        ]),
    ]
}

/// A ring that has a count for each channel.
type Counted<'a> = (&'a Point, &'a ChannelEvidence);

/// A curve's longest ring with channels; a refuted one comes before any other.
fn shown_ring<'a>(curve: &Curve<'a>) -> Option<Counted<'a>> {
    let with_channels =
        |&point: &&'a Point| Some((point, point.counters.as_ref()?.channels.as_ref()?));
    let points = curve.points.iter().filter_map(with_channels);
    points.max_by_key(|(point, evidence)| (evidence.refuted, point.lines))
}

fn grid(rings: &[Counted]) -> Grid {
    let mut cells = BTreeMap::new();
    let mut columns = 0;
    for (row, (point, evidence)) in rings.iter().enumerate() {
        let total: f64 = evidence.lit.iter().map(Channel::traffic).sum();
        columns = columns.max((evidence.reported as usize).min(MOST_CHANNELS));
        for channel in
            evidence.lit.iter().filter(|channel| (channel.index as usize) < MOST_CHANNELS)
        {
            let share = channel.traffic() / total.max(1.0);
            let cell = Cell {
                shade: Shade::Value(share * 100.0),
                flagged: evidence.refuted,
                hover: format!("{}\nchannel {}: {}", point.id, channel.index, percent(share)),
                link: None,
            };
            cells.insert((row, channel.index as usize), cell);
            columns = columns.max(channel.index as usize + 1);
        }
    }
    let label = |(point, evidence): &Counted| {
        format!("{}{}", Placement::of(point), if evidence.partial { " *" } else { "" })
    };
    let partial = rings.iter().any(|(_, evidence)| evidence.partial);
    Grid {
        rows: rings.iter().map(label).collect(),
        columns: (0..columns).map(|index| index.to_string()).collect(),
        column_axis: format!(
            "L2 channel (index){}",
            if partial { "; * some not reported" } else { "" }
        ),
        cells,
        quantity: "% of the ring's traffic".to_owned(),
        range: (0.0, 100.0),
        flag: "refuted: meant as one set",
    }
}

pub fn extra_counters(run: &Run) -> Vec<Block> {
    let points: Vec<_> = run
        .points
        .iter()
        .filter_map(|point| Some((point, &point.counters.as_ref()?.extra)))
        .filter(|(_, extra)| !extra.is_empty())
        .collect();
    let names: BTreeSet<&str> =
        points.iter().flat_map(|(_, extra)| extra.keys()).map(String::as_str).collect();
    if points.is_empty() {
        return Vec::new();
    }
    let shown = || names.iter().copied().take(MOST_EXTRA_COUNTERS);
    let rows = points.iter().map(|(point, extra)| {
        let figures =
            shown().map(|name| extra.get(name).map(|&own| figure(own)).unwrap_or_default());
        [point.id.clone()].into_iter().chain(figures)
    });
    let table = Table::new(["Point"].into_iter().chain(shown()), rows);
    let (counters, points) = (count(names.len(), "counter"), count(points.len(), "point"));
    vec![
        Block::Heading("Extra counters".to_owned()),
        Block::Paragraph(
            "These come from other passes. Each is a process of its own with other physical pages, so \
             they need not add up with the hits and misses."
                .to_owned(),
        ),
        Block::Folded(format!("{counters} on {points}; the run's JSON has all"), vec![Block::Table(table)]),
    ]
}
