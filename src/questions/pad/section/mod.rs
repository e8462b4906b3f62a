//! Throughput against pitch, with the advice or the card's rule.

mod finding;
mod plots;

use crate::pattern::Walk;
use crate::record::{AccessRule, Advice, Cause, Description, Pad, PitchPoint, Rule, Run, Status};
use crate::report::wording::{ABSENT, count, gigabytes, role, series};
use crate::report::{Block, Fact, Listing, Section, Table, Value, csv};
use crate::units::Bytes;

pub const FILE: &str = "pad.csv";

pub fn of(run: &Run) -> Option<Section> {
    let pad = run.pad.as_ref()?;
    let table = table(&run.device, pad);
    let mut evidence = vec![Block::Plots(plots::all(pad))];
    evidence.extend(match pad.pitch {
        Some(_) => [
            Block::Table(table.clone()),
            Block::Folded(
                format!(
                    "All {}, not only those that beat every smaller pad",
                    count(pad.points.len(), "pitch")
                ),
                vec![Block::Table(pads_table(pad, |_| true))],
            ),
        ],
        None => [
            Block::Paragraph("For a library's table, in bytes:".to_owned()),
            Block::Code(csv(&[&table], &run.device)),
        ],
    });
    let rates = pad.points.iter().filter(|_| pad.pitch.is_some()).map(rate);
    let given = pad.points.first().filter(|_| pad.pitch.is_some());
    let lanes = format!("lanes, {} at a time", Bytes(pad.element));
    let read_by = match (pad.pitch, pad.access) {
        (None, _) => format!("tiles and {lanes}"),
        (_, Walk::Lane) => lanes,
        (_, Walk::Tile) => readers(Walk::Tile).to_owned(),
    };
    Some(Section {
        anchor: "pitch",
        title: "Row pitch",
        finding: finding::finding(&run.device, pad),
        brief: Some(finding::brief(pad)),
        introduction: format!(
            "A matrix's pitch is the bytes from the start of one row to that of the next, and a pad \
             adds to it. The whole card reads {} of each of {}, over and over{}.",
            Bytes(pad.width),
            count(pad.rows, "row"),
            given
                .map(|_| format!(", in {}: {}", readers(pad.access), manner(pad.access)))
                .unwrap_or_default()
        ),
        answers: advice(pad).into_iter().chain(pad.rules.iter().map(rule)).chain(rates).collect(),
        overview: Some(table),
        remarks: finding::details(run).into_iter().map(Block::Paragraph).collect(),
        evidence,
        curves: plots::curves(pad),
        files: vec![(FILE, points_table(pad))],
        workload: vec![
            ("Pitch", pad.pitch.map(|pitch| Bytes(pitch).to_string()).unwrap_or_default()),
            ("Rows", pad.rows.to_string()),
            ("Width", Bytes(pad.width).to_string()),
            ("Read by", read_by),
            (
                "Loads of the rows",
                given.map_or("", |point| role(&run.device, &point.variant)).into(),
            ),
        ],
        parameters: vec![("Element", Bytes(pad.element).to_string())],
        method: "Workgroups of 256 lanes, up to eight for each compute unit, by the host's clock over two \
            dispatches that differ only in their laps.",
    })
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

/// The cause and the pad, where one pitch was asked about.
fn advice(pad: &Pad) -> Vec<Fact> {
    let Some(cause) = &pad.cause else { return Vec::new() };
    let spell = |causes: &Vec<Cause>| match causes.is_empty() {
        true => "none".to_owned(),
        false => format!(
            "{}: its rows {}",
            series(causes, "and"),
            series(causes.iter().map(finding::cause), "and")
        ),
    };
    let advised = |shown| Fact::new("advised pad", "the pad that cures it, and its gain", shown);
    let advised = match pad.advice {
        None => advised(ABSENT.to_owned()),
        Some(Advice { pad: bytes, gain, .. }) => {
            let cure = format!("{}, for {:.2} times the throughput", Bytes(bytes), gain.median);
            advised(if bytes == 0 { "none".to_owned() } else { cure })
                .with("pad", "pad", Value::exactly(bytes))
                .with("gain", "gain", Value::about(gain.low, gain.high))
        }
    };
    vec![Fact::exact("cause", "why the pitch is slow", cause, spell), advised]
}

fn rule(rule: &AccessRule) -> Fact {
    let spell =
        |own: &Rule| format!("add {} to multiples of {}", Bytes(own.pad), Bytes(own.multiple_of));
    let fact = Fact::exact(readers(rule.access), manner(rule.access), &rule.rule, spell);
    if !fact.is_measured() || rule.rule.value.is_some() {
        return fact;
    }
    Fact { shown: "no pad is needed".to_owned(), ..fact }.valued(Some(Value::exactly("none")))
}

fn rate(point: &PitchPoint) -> Fact {
    let (rate, pitch) = (point.throughput.rate, point.pitch.saturating_sub(point.pad));
    let name = format!("{pitch} + {} B, {}", point.pad, point.access);
    let fact = Fact::new(name, "", gigabytes(rate.median) + " GB/s").listed(Listing::Detail);
    fact.valued(Some(Value::about(rate.low, rate.high)))
}

/// The pads that are advised or beat every smaller one by 3%, or else the rule as rows for a
/// library's table.
fn table(device: &Description, pad: &Pad) -> Table {
    if pad.pitch.is_none() {
        let row = |rule: &AccessRule| {
            let [multiple_of, pad] = match (rule.rule.value, rule.rule.status) {
                (Some(rule), _) => [rule.multiple_of, rule.pad].map(|bytes| bytes.to_string()),
                (None, Status::Measured) => ["none", "0"].map(str::to_owned),
                (None, _) => ["inconclusive", ""].map(str::to_owned),
            };
            let origin = if device.simulated { "simulated " } else { "" };
            vec![format!("{origin}{}", device.target), rule.access.to_string(), multiple_of, pad]
        };
        return Table::new(
            ["Target", "Access", "Avoid multiples of", "Add"],
            pad.rules.iter().map(row),
        );
    }
    let mut best = f64::NEG_INFINITY;
    pads_table(pad, |point| {
        let rate = point.throughput.rate.median;
        let is_better = rate > 1.03 * best;
        best = best.max(rate);
        is_better || pad.advice.is_some_and(|advice| advice.pad == point.pad)
    })
}

fn pads_table(pad: &Pad, is_shown: impl FnMut(&&PitchPoint) -> bool) -> Table {
    let row = |point: &PitchPoint| {
        let rate = point.throughput.rate;
        let is_advised = pad.advice.is_some_and(|advice| advice.pad == point.pad);
        vec![
            format!("{} B{}", point.pad, if is_advised { " (advised)" } else { "" }),
            point.pitch.to_string(),
            gigabytes(rate.median),
            format!("{} to {}", gigabytes(rate.low), gigabytes(rate.high)),
        ]
    };
    Table::new(
        ["Pad", "Pitch", "GB/s", "95% interval"],
        pad.points.iter().filter(is_shown).map(row),
    )
}

fn points_table(pad: &Pad) -> Table {
    let row = |point: &PitchPoint| {
        let rate = point.throughput.rate;
        let sizes =
            [point.pitch, point.pad, pad.rows.into(), pad.width].map(|size| size.to_string());
        let rates = [rate.median, rate.low, rate.high].map(|rate| format!("{rate:.0}"));
        [point.access.to_string(), point.variant.clone()].into_iter().chain(sizes).chain(rates)
    };
    let headings =
        ["Access", "Variant", "Pitch", "Pad", "Rows", "Width", "Bytes a second", "Low", "High"];
    Table::new(headings, pad.points.iter().map(row))
}
