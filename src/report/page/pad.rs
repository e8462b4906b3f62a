//! Throughput against pitch, with the advice or the card's rule.

use maud::{Markup, html};

use crate::pattern::Walk;
use crate::record::{Pad, PitchPoint, Run};
use crate::report::answers::{answer_table, of_pad};
use crate::report::pad::{self, readers};
use crate::report::plot::{Axis, Figures, LineChart, Mark, Series, Style};
use crate::report::wording::{count, gigabytes};
use crate::units::Bytes;

const RATE: &str = "Throughput (GB/s)";

fn series<'a>(
    label: String,
    nth: usize,
    points: impl Iterator<Item = &'a PitchPoint>,
    x: fn(&PitchPoint) -> u64,
) -> Series {
    let mark = |point: &PitchPoint| {
        let rate = point.throughput.rate;
        Mark {
            x: x(point) as f64,
            value: rate.median / 1e9,
            interval: Some((rate.low / 1e9, rate.high / 1e9)),
            hover: format!("pitch {} B: {} GB/s", point.pitch, gigabytes(rate.median)),
            ..Mark::default()
        }
    };
    let mut marks = Vec::from_iter(points.map(mark));
    marks.sort_by(|a, b| a.x.total_cmp(&b.x));
    Series { label, style: Style::nth(nth), marks }
}

fn of_pitch(pad: &Pad, pitch: u64, figures: &mut Figures) -> Markup {
    let padded = pad.points.iter().filter(|point| point.pad > 0);
    let ends = [padded.clone().next(), padded.clone().next_back()].into_iter().flatten();
    let as_given = pad
        .points
        .first()
        .into_iter()
        .flat_map(|first| ends.clone().map(|end| PitchPoint { pad: end.pad, ..first.clone() }));
    let as_given = Vec::from_iter(as_given);
    let all = vec![
        series("with the pad".to_owned(), 0, padded.clone(), |point| point.pad),
        series("with none".to_owned(), 1, as_given.iter(), |point| point.pad),
    ];
    let mut chart = LineChart::from_zero(RATE, all);
    chart.x_axis = Some(Axis::bytes("Pad", padded.map(|point| point.pad as f64)));
    chart.ends.extend(
        pad.advice
            .filter(|advice| advice.pad > 0)
            .map(|advice| (advice.pad as f64, "advised".to_owned())),
    );
    let title = format!("Pads for a pitch of {}, read by {}", Bytes(pitch), readers(pad.access));
    figures.add("pads", &title, &chart, "Medians with their 95% intervals. The pads were measured in turn, in a new order each round.")
}

fn of_rule(pad: &Pad, access: Walk, cure: Option<u64>, figures: &mut Figures) -> Markup {
    let factor =
        |point: &PitchPoint| 1 << point.pitch.saturating_sub(point.pad).trailing_zeros().min(63);
    let with =
        |bytes| pad.points.iter().filter(move |point| point.access == access && point.pad == bytes);
    let mut all = vec![series("as it is".to_owned(), 1, with(0), factor)];
    all.extend(
        cure.map(|bytes| series(format!("with {} more", Bytes(bytes)), 0, with(bytes), factor)),
    );
    let mut chart = LineChart::from_zero(RATE, all);
    chart.x_axis = Some(Axis::bytes(
        "Largest power of two in the pitch",
        with(0).map(|point| factor(point) as f64),
    ));
    let title = format!("Throughput against pitch, read by {}", readers(access));
    figures.add(
        &format!("rule-{access}"),
        &title,
        &chart,
        "Medians with their 95% intervals, for up to two odd multiples of each power of two.",
    )
}

pub fn section(run: &Run, pad: &Pad, figures: &mut Figures) -> Markup {
    let table = pad::table(&run.device, pad);
    html! {
        h2 #pitch { "Row pitch" }
        p {
            "The whole card reads " (Bytes(pad.width)) " of each of " (count(pad.rows, "row")) ", over and over. An element has "
            (Bytes(pad.element)) "."
        }
        (answer_table(&of_pad(&run.device, pad)))
        @for line in pad::details(run) { p { (line) } }
        div.plots {
            @if let Some(pitch) = pad.pitch { (of_pitch(pad, pitch, figures)) }
            @for rule in &pad.rules { (of_rule(pad, rule.access, rule.rule.value.map(|rule| rule.pad), figures)) }
        }
        @if pad.pitch.is_some() {
            (table.markup(usize::MAX))
            details {
                summary { "All " (count(pad.points.len(), "pitch")) ", not only those that beat every smaller pad" }
                (pad::pads_table(pad, |_| true).markup(usize::MAX))
            }
        } @else {
            p { "For a library's table, in bytes:" }
            pre { (table.csv(&run.device)) }
        }
    }
}
