//! A run in a few lines for the terminal.

use super::answers::{answers, of_levels, of_map, of_operators, of_pad};
use super::curve::{Curve, leading_curves};
use super::table::Table;
use super::wording::{columns, count, device_name, figure, percent, shell_command, terminal_text};
use super::{finding, levels, map, operators, pad, sheet};
use crate::record::{Addresses, Camping, Run, Shape, Verdict};
use crate::units::Bytes;

/// More rings than this are left to the page.
const MOST_RINGS: usize = 12;

/// The device, the outcome of each ring or the probe's answers, the counters, and last the finding.
pub fn summary(run: &Run) -> String {
    let mut lines = vec![device_name(&run.device)];
    if let Some(controls) =
        run.controls.as_ref().filter(|controls| !controls.passed || controls.diagnosis.is_some())
    {
        lines.push(format!("Controls: {}", controls.message));
    }
    let curves = leading_curves(run);
    lines.extend(if sheet::is_sheet(run) { sheet::lines(run) } else { results(run, &curves) });
    let map = run.map.as_ref().filter(|map| map.span > 0);
    lines.extend(map.iter().flat_map(|map| map::remarks(&run.device, map)));
    if let Some(ways) =
        run.ways.as_ref().filter(|ways| ways.known().is_none() && !run.points.is_empty())
    {
        lines.push(format!("The ways are not measured: {}.", ways.reason));
    }
    if !run.points.is_empty() {
        lines.extend(camping(&curves));
        lines.push(counter_agreement(run));
    }
    lines.extend(pointer_to_pad(run));
    lines.push(finding(run));
    terminal_text(lines)
}

fn results(run: &Run, curves: &[Curve]) -> Vec<String> {
    let mut lines = Vec::new();
    // The end of the list holds the computed and found rings, which matter most.
    let skipped = curves.len().saturating_sub(MOST_RINGS);
    let mut rows: Vec<Vec<String>> = curves[skipped..].iter().map(curve_row).collect();
    let device = &run.device;
    let tables = [
        run.operators.as_ref().map(operators::table),
        run.levels.as_ref().map(levels::table),
        run.pad.as_ref().map(|pad| pad::table(device, pad)),
    ];
    lines.extend(tables.iter().flatten().flat_map(Table::lines).map(|row| format!("  {row}")));
    let all_answers = (run.probe.iter().flat_map(|probe| answers(device, probe)))
        .chain(run.operators.iter().flat_map(|all| of_operators(device, all)))
        .chain(run.levels.iter().flat_map(|all| of_levels(device, all)))
        .chain(run.pad.iter().flat_map(|pad| of_pad(device, pad)))
        .chain(run.map.iter().filter(|map| map.span > 0).flat_map(|map| of_map(device, map)));
    for answer in all_answers {
        let status = format!("{}: {}", answer.status(), answer.reason);
        rows.push(vec![answer.name, answer.value, status]);
    }
    if skipped > 0 {
        lines.push(format!("  ({} left to the report)", count(skipped, "smaller stride")));
    }
    lines.extend(columns(&rows).iter().map(|row| format!("  {row}")));
    lines.extend(pad::details(run));
    lines
}

/// Strides that one lane finds harmless may still put every row on one bank.
fn pointer_to_pad(run: &Run) -> Option<String> {
    let strided = || run.points.iter().filter(|point| point.addresses == Addresses::Stride);
    let stride = strided().filter_map(|point| point.stride).min()?;
    (!run.device.tests_l1() && !strided().any(|point| point.conflict)).then(|| {
        let command =
            ["setclash", "pad", "--device", &run.device.id, "--pitch", &stride.to_string()];
        format!(
            "No stride conflicts for one lane. For what it costs a whole kernel, run: {}",
            shell_command(&command.map(str::to_owned))
        )
    })
}

/// The least stride whose longest ring keeps to one channel. Other rings are meant to.
fn camping(curves: &[Curve]) -> Option<String> {
    let longest = curves.iter().filter_map(|curve| curve.points.last());
    longest.filter(|point| point.addresses == Addresses::Stride && point.lines >= 8).find_map(
        |point| {
            let evidence = point.counters.as_ref()?.channels.as_ref().filter(|all| !all.partial)?;
            let Camping { channel, share } =
                Camping::among(&evidence.lit, evidence.reported as usize)?;
            let (share, lines, stride) = (percent(share), point.lines, Bytes(point.stride?));
            Some(format!(
                "Channel {channel} takes {share} of the traffic of {lines} lines {stride} apart."
            ))
        },
    )
}

fn curve_row(curve: &Curve) -> Vec<String> {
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

/// How the counters stand to the clock over all points, in a sentence.
pub(super) fn counter_agreement(run: &Run) -> String {
    let with = |verdict| run.points.iter().filter(|point| point.verdict == verdict).count();
    let (agree, unchecked) = (with(Verdict::Agree), with(Verdict::Unchecked));
    let checked = run.points.len() - unchecked;
    let stage = run.counters.as_ref();
    if checked == 0 {
        let reason = stage.and_then(|stage| stage.reason.as_deref()).unwrap_or("none were read");
        return format!("No point is checked by counters: {}.", reason.trim_end_matches('.'));
    }
    let source = match stage.and_then(|stage| stage.source.as_deref()) {
        _ if run.device.simulated => "Simulated counters".to_owned(),
        Some(source) => format!("Counters from {source}"),
        None => "Counters".to_owned(),
    };
    let rest = if unchecked > 0 { format!("; {unchecked} unchecked") } else { String::new() };
    format!(
        "{source} agree with the clock on {agree} of {}{rest}.",
        count(checked, "checked point")
    )
}
