//! Which L2 channels took each ring's traffic, and the extra counters.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use crate::record::{Channel, ChannelEvidence, Point, Run};
use crate::report::curve::Curve;
use crate::report::markup::{Tone, table, tag};
use crate::report::plot::{Cell, Figures, Grid, Shade};
use crate::report::wording::{ABSENT, count, figure, percent};

const MOST_RINGS: usize = 16;
/// More than any device has.
const MOST_CHANNELS: usize = 256;
const MOST_EXTRA_ROWS: usize = 300;
const MOST_EXTRA_COUNTERS: usize = 16;

pub fn section(run: &Run, curves: &[Curve], figures: &mut Figures) -> Markup {
    let mut rings: Vec<_> =
        curves.iter().rev().filter_map(telling_point).take(MOST_RINGS).collect();
    rings.reverse();
    let rows = html! {
        @for (_, point, evidence) in &rings {
            tr {
                td { (point.id) }
                td {
                    (evidence.lit.len()) " of " (evidence.reported)
                    @if let [only] = &evidence.lit[..] { ": channel " (only.index) }
                    @if evidence.refuted { " " (tag(Tone::Bad, "refuted")) }
                    @if evidence.partial { " " (tag(Tone::Neutral, "partial")) }
                }
            }
        }
    };
    html! {
        @if !rings.is_empty() {
            h2 { "Channels" }
            p {
                "A set lives in one L2 channel. Lines that light several channels cannot share a \
                 set; lines that light one may. These figures come from the profiled process, not \
                 from the one that was timed."
            }
            div.plots {
                (figures.add("channels", "Share of each ring's traffic by L2 channel",
                &grid(&rings),
                    "The longest ring of each kind. An empty cell had no traffic above the \
                     background, or was not reported."))
                (table(&["Ring", "Channels lit"], rows))
            }
            p.faint {
                (tag(Tone::Bad, "refuted")) " The ring was meant as one set, but lit several \
                 channels. "
                (tag(Tone::Neutral, "partial")) " The profiler left channels out, and those may be \
                 lit too."
            }
        }
        (extra_counters(run))
    }
}

type Telling<'a> = (String, &'a Point, &'a ChannelEvidence);

/// A curve's longest ring with channels; a refuted one comes before any other.
fn telling_point<'a>(curve: &Curve<'a>) -> Option<Telling<'a>> {
    let with_channels =
        |&point: &&'a Point| Some((point, point.counters.as_ref()?.channels.as_ref()?));
    let points = curve.points.iter().filter_map(with_channels);
    let (point, evidence) =
        points.max_by_key(|(point, evidence)| (evidence.refuted, point.lines))?;
    Some((curve.placement.to_string(), point, evidence))
}

fn traffic(channel: &Channel) -> f64 {
    channel.hits.unwrap_or(0) as f64 + channel.misses.unwrap_or(0) as f64
}

fn grid(rings: &[Telling]) -> Grid {
    let mut cells = BTreeMap::new();
    let mut columns = 0;
    for (row, (_, point, evidence)) in rings.iter().enumerate() {
        let total: f64 = evidence.lit.iter().map(traffic).sum();
        columns = columns.max((evidence.reported as usize).min(MOST_CHANNELS));
        for channel in
            evidence.lit.iter().filter(|channel| (channel.index as usize) < MOST_CHANNELS)
        {
            let share = traffic(channel) / total.max(1.0);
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
    let label = |(ring, _, evidence): &Telling| {
        if evidence.partial { format!("{ring} *") } else { ring.clone() }
    };
    let partial = rings.iter().any(|(_, _, evidence)| evidence.partial);
    Grid {
        rows: rings.iter().map(label).collect(),
        columns: (0..columns).map(|index| index.to_string()).collect(),
        column_axis: format!(
            "L2 channel (index){}",
            if partial { "; * some not reported" } else { "" }
        ),
        cells,
        quantity: "% of the ring's hits and misses".to_owned(),
        range: (0.0, 100.0),
        flag: "refuted: meant as one set",
    }
}

fn extra_counters(run: &Run) -> Markup {
    let points: Vec<_> = run
        .points
        .iter()
        .filter_map(|point| Some((point, &point.counters.as_ref()?.extra)))
        .filter(|(_, extra)| !extra.is_empty())
        .collect();
    let names: BTreeSet<&str> =
        points.iter().flat_map(|(_, extra)| extra.keys()).map(String::as_str).collect();
    let headings: Vec<&str> =
        ["Point"].into_iter().chain(names.iter().copied().take(MOST_EXTRA_COUNTERS)).collect();
    let rows = html! {
        @for (point, extra) in points.iter().take(MOST_EXTRA_ROWS) {
            tr {
                td { (point.id) }
                @for &name in &headings[1..] {
                    td {
                        (extra.get(name).map_or_else(|| ABSENT.to_owned(), |&value| figure(value)))
                    }
                }
            }
        }
    };
    html! {
        @if !points.is_empty() {
            h2 { "Extra counters" }
            p {
                (tag(Tone::Neutral, "other passes"))
                " Each pass is a process of its own with other physical pages, so these need not \
                 add up with the hits and misses."
            }
            details {
                summary { (count(names.len(), "counter")) " on " (count(points.len(), "point")) }
                (table(&headings, rows))
                @if points.len() > MOST_EXTRA_ROWS || names.len() > MOST_EXTRA_COUNTERS {
                    p.faint { "run.json has the rest." }
                }
            }
        }
    }
}
