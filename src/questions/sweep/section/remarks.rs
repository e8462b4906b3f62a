//! What there is to say of a sweep besides its finding.

use super::curve::Curve;
use crate::record::{Addresses, Camping, Run, Verdict};
use crate::report::Block;
use crate::report::wording::{count, percent, shell_command};
use crate::units::Bytes;

pub fn all(run: &Run, leading: &[Curve]) -> Vec<Block> {
    let agreement = (!run.points.is_empty()).then(|| counter_agreement(run));
    camping(leading)
        .into_iter()
        .chain(agreement)
        .map(Block::Paragraph)
        .chain(pointer_to_pad(run))
        .collect()
}

/// Strides that one lane finds harmless may still put every row on one bank.
fn pointer_to_pad(run: &Run) -> Option<Block> {
    let strided = || run.points.iter().filter(|point| point.addresses == Addresses::Stride);
    let stride = strided().filter_map(|point| point.stride).min()?;
    (!run.device.tests_l1() && !strided().any(|point| point.conflict)).then(|| {
        let command =
            ["setclash", "pad", "--device", &run.device.id, "--pitch", &stride.to_string()];
        Block::Command(
            "No stride conflicts for one lane. For what it costs a whole kernel, run:",
            shell_command(command),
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

/// How the counters stand to the clock over all points, in a sentence.
fn counter_agreement(run: &Run) -> String {
    let with = |verdict| run.points.iter().filter(|point| point.verdict == verdict).count();
    let (agree, unchecked) = (with(Verdict::Agree), with(Verdict::Unchecked));
    let checked = run.points.len() - unchecked;

    if checked == 0 {
        let reason = run.why_uncounted().unwrap_or("none were read");
        return format!("No point is checked by counters: {}.", reason.trim_end_matches('.'));
    }
    let source = match run.counters.as_ref().and_then(|stage| stage.source.as_deref()) {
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
