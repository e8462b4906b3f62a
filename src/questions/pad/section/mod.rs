//! Throughput against pitch, with the advice or the card's rule.

mod allocation;
mod finding;
mod plots;
mod tables;

use std::collections::BTreeSet;

use crate::pattern::Walk;
use crate::record::{AccessRule, Advice, Case, Cause, MatrixShape, Pad, PitchPoint, Rule, Run};
use crate::report::wording::{ABSENT, count, list, role, series, yes_or_no};
use crate::report::{Block, Fact, Listing, Section, Value, csv, pads};
use crate::units::Bytes;

pub const FILE: &str = "pad.csv";

pub fn of(run: &Run) -> Option<Section> {
    let pad = run.pad.as_ref()?;
    let own = match pad.main_case() {
        Some(main) => of_cases(run, pad, &main),
        None => of_rules(run, pad),
    };
    Some(Section {
        anchor: "pitch",
        title: "Row pitch",
        brief: Some(finding::brief(pad)),
        introduction: format!(
            "A matrix's pitch is the bytes from the start of one row to that of the next, and a pad \
             adds to it. The whole card reads a shape, which is the start of each of so many rows, \
             over and over{}. Stores are not timed.",
            own.introduction
        ),
        curves: plots::curves(pad),
        files: vec![(FILE, tables::points(pad))],
        parameters: vec![("Element", Bytes(pad.element).to_string())],
        method: "Workgroups of 256 lanes, up to eight for each compute unit, by the host's clock over two \
            dispatches that differ only in their laps.",
        ..own
    })
}

fn of_rules(run: &Run, pad: &Pad) -> Section {
    let table = tables::rules(&run.device, pad);
    let slow = |own: &AccessRule| {
        let (readers, pitches) = (readers(own.access), list(&own.slow_pitches));
        let text = format!("Pitches that were slow for {readers}, in bytes: {pitches}.");
        (!own.slow_pitches.is_empty()).then_some(Block::Note(text))
    };
    let mut evidence = vec![Block::Plots(plots::of_rules(pad))];
    evidence.extend(pad.rules.iter().filter_map(slow));
    evidence.push(Block::Paragraph("For a library's table, in bytes:".to_owned()));
    evidence.push(Block::Code(csv(&[&table], &run.device)));
    let shapes = pad.points.iter().map(|point| shape_of(pad, point));
    Section {
        finding: finding::of_rules(&run.device, pad),
        answers: pad.rules.iter().map(rule).collect(),
        overview: Some(table),
        evidence,
        workload: workload([], shapes, format!("tiles and {}", lanes(pad)), ""),
        ..Section::default()
    }
}

fn of_cases(run: &Run, pad: &Pad, main: &Case) -> Section {
    let cases = if pad.cases.is_empty() { std::slice::from_ref(main) } else { &pad.cases };
    let mut remarks =
        Vec::from_iter(finding::details(run, main, cases).into_iter().map(Block::Paragraph));
    if let Some(advice) = main.advice.filter(|advice| advice.pad > 0).or(main.cure()) {
        remarks.push(Block::Code(allocation::code(&run.device, main.pitch, pad.element, advice)));
    }
    let is_list = cases.len() > 1;
    let table = if is_list { tables::cases(pad, cases) } else { tables::best_pads(main) };
    let mut evidence =
        vec![Block::Table(table.clone()), Block::Plots(vec![plots::of_case("pads", pad, main)])];
    evidence.extend(cases.iter().enumerate().map(|(nth, case)| {
        let plot = (case != main).then(|| plots::of_case(&format!("pads-{}", nth + 1), pad, case));
        let blocks = plot.map(|plot| Block::Plots(vec![plot])).into_iter();
        let reason = is_list.then(|| Block::Note(format!("Evidence: {}.", case.cause.reason)));
        Block::Folded(
            format!("{}: all {}", name(case), count(case.points.len(), "pitch")),
            blocks.chain(reason).chain([Block::Table(tables::pads(case, |_| true))]).collect(),
        )
    }));
    let mut answers = advice(main);
    answers.extend(cases.iter().filter(|_| is_list).map(verdict));
    answers.extend(
        cases.iter().flat_map(|case| {
            case.points.iter().map(|own| rate(own, is_list.then_some(case.shape)))
        }),
    );
    let read_by = if pad.access == Walk::Lane { lanes(pad) } else { readers(Walk::Tile).into() };
    let loads = main.points.first().map_or("", |point| role(&run.device, &point.variant));
    let (pitches, shapes) = (cases.iter().map(|own| own.pitch), cases.iter().map(|own| own.shape));
    Section {
        finding: finding::of_cases(&run.device, pad, main, cases),
        introduction: format!(", in {}: {}", readers(pad.access), manner(pad.access)),
        answers,
        overview: Some(table),
        remarks,
        evidence,
        workload: workload(pitches, shapes, read_by, loads),
        ..Section::default()
    }
}

fn workload(
    pitches: impl IntoIterator<Item = u64>,
    shapes: impl Iterator<Item = MatrixShape> + Clone,
    read_by: String,
    loads: &str,
) -> Vec<(&'static str, String)> {
    vec![
        ("Pitch", list(BTreeSet::from_iter(pitches).into_iter().map(Bytes))),
        ("Rows", list(BTreeSet::from_iter(shapes.clone().map(|own| own.rows)))),
        ("Width", list(BTreeSet::from_iter(shapes.map(|own| own.width)).into_iter().map(Bytes))),
        ("Read by", read_by),
        ("Loads of the rows", loads.to_owned()),
    ]
}

fn shape_of(pad: &Pad, point: &PitchPoint) -> MatrixShape {
    point.shape.unwrap_or(MatrixShape { rows: pad.rows, width: pad.width })
}

/// `128 rows × 4 KiB`.
fn shape(MatrixShape { rows, width }: MatrixShape) -> String {
    format!("{} × {}", count(rows, "row"), Bytes(width))
}

fn name(case: &Case) -> String {
    format!("A pitch of {}, {}", Bytes(case.pitch), shape(case.shape))
}

fn lanes(pad: &Pad) -> String {
    format!("lanes, {} at a time", Bytes(pad.element))
}

fn readers(access: Walk) -> &'static str {
    match access {
        Walk::Tile => "tiles",
        Walk::Lane => "lanes",
    }
}

fn manner(access: Walk) -> &'static str {
    match access {
        Walk::Tile => "all rows read their next 128 B together, as in a tiled matrix product",
        Walk::Lane => "each thread walks along a row of its own",
    }
}

fn verdict(case: &Case) -> Fact {
    Fact::exact(&format!("{}: slow", name(case)), "", &case.slow, |&own| yes_or_no(own))
        .listed(Listing::Detail)
}

fn advice(case: &Case) -> Vec<Fact> {
    let spell = |causes: &Vec<Cause>| match causes.is_empty() {
        true => "none".to_owned(),
        false => format!(
            "{}: its rows {}",
            series(causes, "and"),
            series(causes.iter().map(pads::cause), "and")
        ),
    };
    let advised = |shown| Fact::new("advised pad", "the pad that cures it, and its gain", shown);
    let advised = match case.advice {
        None => advised(ABSENT.to_owned()),
        Some(Advice { pad: bytes, gain, .. }) => {
            let cure = format!("{}, for {} times the throughput", Bytes(bytes), pads::factor(gain));
            advised(if bytes == 0 { "none".to_owned() } else { cure })
                .with("pad", "pad", Value::exactly(bytes))
                .with("gain", "gain", Value::about(gain.low, gain.high))
        }
    };
    // The cause gives the same reason, or a fuller one.
    let slow = Fact::exact("slow", "whether any pad is faster", &case.slow, |&own| yes_or_no(own));
    let cause = Fact::exact("cause", "why the pitch is slow", &case.cause, spell);
    vec![Fact { reason: String::new(), ..slow }, cause, advised]
}

fn rule(rule: &AccessRule) -> Fact {
    let spell =
        |own: &Rule| format!("add {} to multiples of {}", Bytes(own.pad), finding::numbers(own));
    let fact = Fact::exact(readers(rule.access), manner(rule.access), &rule.rule, spell);
    if !fact.is_measured() || rule.rule.value.is_some() {
        return fact;
    }
    Fact { shown: finding::no_rule(rule), ..fact }.valued(Some(Value::exactly("none")))
}

/// `own` is its shape, where the run has several.
fn rate(point: &PitchPoint, own: Option<MatrixShape>) -> Fact {
    let pitch = point.pitch.saturating_sub(point.pad);
    let shape = own.map(|own| format!(", {}", shape(own))).unwrap_or_default();
    let name = format!("{pitch} + {} B, {}{shape}", point.pad, point.access);
    pads::rate_fact(name, point.throughput.rate)
}
