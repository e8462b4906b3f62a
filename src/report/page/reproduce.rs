//! How to repeat a run: its command, its launch shape and every parameter.

use maud::{Markup, html};

use crate::limits;
use crate::record::Run;
use crate::report::markup::facts;
use crate::report::sheet::is_sheet;
use crate::report::wording::{figure, list, shell_command};
use crate::units::Bytes;

pub fn section(run: &Run) -> Markup {
    let (device, config) = (&run.device, &run.config);
    let lines = match (ranges(&config.lines), config.lines_follow_ways) {
        (lines, true) if !lines.is_empty() => format!("{lines}, and those around the ways found"),
        (lines, _) => lines,
    };
    let mut entries = vec![
        ("setclash", run.version.clone()),
        ("Started", run.started.clone()),
        ("Resumed", list(&run.resumed)),
        ("Seed", run.seed.to_string()),
        ("Launch shape", launch_shape(run).to_owned()),
        ("Addresses", list(&config.addresses)),
        ("Strides", list(config.strides.iter().map(|&stride| Bytes(stride)))),
        ("Lines", lines),
        ("Variants", list(&config.variants)),
        ("On the found ring also", list(&config.found_variants)),
        ("Sampling", sampling(run)),
        ("Memory", config.memory.to_string()),
        ("Counters", config.counters.clone()),
        ("Extra counters", list(&config.extra_counters)),
        (
            "Nominal clock",
            device.clock_mhz.map(|rate| format!("{} MHz", figure(rate))).unwrap_or_default(),
        ),
        ("Driver", device.driver.clone().unwrap_or_default()),
    ];
    entries.extend(device.details.iter().map(|(name, value)| (name.as_str(), value.clone())));
    html! {
        h2 { "Reproduce" }
        pre { (shell_command(&run.command)) }
        @if !device.simulated && !run.sets.is_empty() {
            p {
                "A found set holds for one allocation only, so a new run finds other lines, and \
                 their hit times may differ."
            }
        }
        @if !run.resumed.is_empty() {
            p {
                "This run was resumed, each time in a new allocation: its points do not all share \
                 the same physical pages."
            }
        }
        (facts(&entries))
        @for (set, nth) in run.sets.iter().chain(&run.strided_set).zip(1..) {
            @let minimal = set.offsets.iter().take(set.ways.min(limits::WAYS) as usize + 1);
            details {
                summary { "Offsets of minimal conflict set " (nth) }
                pre { (list(minimal.map(|offset| format!("{offset:#x}")))) }
            }
        }
    }
}

fn launch_shape(run: &Run) -> &'static str {
    if !run.device.simulated && (is_sheet(run) || run.map.is_some()) {
        "One workgroup, wherever single loads are timed; the whole card, for banks and bytes a second."
    } else if run.pad.is_some() && !is_sheet(run) {
        if run.device.simulated {
            "None: the simulator works out what each step costs."
        } else {
            "Workgroups of 256 lanes, up to eight for each compute unit."
        }
    } else if run.device.simulated {
        "None: the simulator plays the loads one at a time, as one lane of one workgroup would."
    } else if run.device.tests_l1() {
        "One thread, with one dependent load at a time."
    } else {
        "One workgroup. Ring and Trace use one lane, with one load at a time; Evict, which drives \
         the search and the working sets, reads with every lane."
    }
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
