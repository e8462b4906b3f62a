//! A sweep's rings: where their latency steps up, and what the model and the counters say to that.

mod channels;
mod curve;
mod explanation;
mod finding;
mod heat;
mod latency;
mod marks;
mod miss_rates;
mod remarks;
mod variants;

use crate::record::{Run, Shape};
use crate::report::structure;
use crate::report::wording::{cache_level, cache_name, count, figure, list, role};
use crate::report::{self, Block, Fact, Listing, ONE_LANE, Section, Table, Value};
use crate::units::Bytes;
use curve::Curve;

/// More rings than this are left to the page.
const MOST_RINGS: usize = 12;

pub fn of(run: &Run) -> Option<Section> {
    let config = Some(&run.config).filter(|config| !config.lines.is_empty())?;
    let all = curve::curves(run);
    let leading = Vec::from_iter(all.iter().filter(|curve| curve.leading).cloned());
    // The end of the list holds the computed and found rings, which matter most.
    let skipped = leading.len().saturating_sub(MOST_RINGS);
    let mut rows = Vec::from_iter(leading[skipped..].iter().map(overview_row));
    rows.extend(
        (skipped > 0)
            .then(|| vec![format!("({} left to the report)", count(skipped, "smaller stride"))]),
    );
    let ways = run.ways.iter().filter(|_| !run.points.is_empty()).map(structure::ways);
    let follows = if config.lines_follow_ways { ", and those around the ways found" } else { "" };
    let variants = |names: &[String]| list(names.iter().map(|name| role(&run.device, name)));
    Some(Section {
        anchor: "conflicts",
        title: "Conflicts",
        finding: finding::of(run, &cache_name(&run.device)),
        introduction: format!(
            "A ring is a list of cache lines, loaded one after another for many laps; each ring of each \
             length is a point. While its lines fit in their {} set, every load hits. With more lines in \
             one set than the set has ways, they evict each other, and latency steps up.",
            cache_level(&run.device)
        ),
        answers: ways.chain(all.iter().map(|curve| outcome(run, curve))).collect(),
        overview: (!rows.is_empty())
            .then(|| Table::new(["Ring", "Loads", "Outcome", "Latency"], rows)),
        remarks: remarks::all(run, &leading),
        evidence: evidence(run, &all, &leading),
        curves: to_compare(run, &all),
        workload: vec![
            ("Addresses", list(&config.addresses)),
            ("Strides", list(config.strides.iter().map(|&stride| Bytes(stride)))),
            ("Lines", ranges(&config.lines) + follows),
            ("Variants", variants(&config.variants)),
        ],
        parameters: vec![
            ("On the found ring also", list(&config.found_variants)),
            ("Sampling", sampling(run)),
            (
                "Model's policy",
                format!("{}, assumed; only the predicted miss rates rest on it", config.policy),
            ),
            ("Extra counters", list(&config.extra_counters)),
        ],
        method: ONE_LANE,
        ..Section::default()
    })
}

fn evidence(run: &Run, all: &[Curve], leading: &[Curve]) -> Vec<Block> {
    let resume = "`setclash sweep --resume --out DIR` finishes this run, where DIR is its folder.";
    let mut blocks = Vec::from_iter((!run.complete).then(|| Block::Paragraph(resume.to_owned())));
    let Some(cliff) = latency::cliff(run, leading) else { return blocks };
    blocks.push(Block::Plots(vec![cliff, heat::by_ring(run, leading)]));
    blocks.extend(explanation::of_addresses(run, leading));
    blocks.extend(miss_rates::blocks(run, leading));
    blocks.extend(variants::blocks(run, all, leading));
    blocks.extend(channels::blocks(leading));
    blocks.extend(channels::extra_counters(run));
    blocks
}

/// Variants go by their role, so that one vendor's `glc` meets another's `cg`.
fn label(run: &Run, curve: &Curve) -> String {
    format!("{} ring, {} loads", curve.placement, role(&run.device, curve.variant))
}

fn outcome(run: &Run, curve: &Curve) -> Fact {
    let value = (curve.shape != Shape::Unclear).then(|| Value::exactly(curve.outcome()));
    Fact::new(label(run, curve), "", curve.outcome()).listed(Listing::Detail).valued(value)
}

/// Those that tell most come first: the loads that pass L1 by, and of those the found ring.
fn to_compare(run: &Run, all: &[Curve]) -> Vec<report::Curve> {
    let mut all = Vec::from_iter(all.iter().rev());
    all.sort_by_key(|curve| curve.variant != run.device.own_variant());
    let to_compare = |curve: &Curve| report::Curve {
        name: format!("{}-{}", curve.placement, role(&run.device, curve.variant)),
        title: format!("Latency: {}", label(run, curve)),
        bytes_axis: None,
        quantity: "Latency per load",
        marks: marks::latencies(run, curve),
        points: curve.points.iter().copied().cloned().collect(),
    };
    all.into_iter().map(to_compare).collect()
}

fn overview_row(curve: &Curve) -> Vec<String> {
    let (from, to) = match curve.shape {
        Shape::Conflicts { from, fits } => {
            (fits.and_then(|fits| curve.point(fits)), curve.point(from))
        }
        _ => (None, curve.points.last().copied()),
    };
    let from =
        from.map(|point| format!("{} -> ", figure(point.latency.median))).unwrap_or_default();
    let to = to.map(|point| format!("{} {}", figure(point.latency.median), point.latency.unit));
    vec![
        curve.placement.to_string(),
        curve.variant.to_owned(),
        curve.outcome(),
        from + &to.unwrap_or_default(),
    ]
}

fn sampling(run: &Run) -> String {
    let counts = || run.points.iter().map(|point| point.latency.samples.len());
    let (Some(fewest), Some(most)) = (counts().min(), counts().max()) else { return String::new() };
    let each = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let outliers: u64 = run.points.iter().map(|point| u64::from(point.latency.outliers)).sum();
    let dropped: u64 = run.points.iter().map(|point| u64::from(point.latency.dropped)).sum();
    format!(
        "{each} samples a point; in all, outliers kept: {outliers}, invalid samples dropped: \
         {dropped}"
    )
}

/// `1, 2, 4, 15..18`, as `--lines` takes them.
fn ranges(counts: &[u32]) -> String {
    list(counts.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|adjacent| match adjacent {
        [first, _, .., last] => format!("{first}..{last}"),
        few => list(few),
    }))
}
