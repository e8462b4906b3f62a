//! Why the figures can be trusted: the controls, and where each figure comes from.

use maud::{Markup, html};

use crate::cache::Grade;
use crate::record::{Controls, Figure, Level, Run, Status};
use crate::report::markup::{Tone, origin_tag, table, tag};
use crate::report::sheet::{is_sheet, panels};
use crate::report::wording::{cache_level, count, figure};
use crate::units::Bytes;

pub fn controls(run: &Run) -> Markup {
    html! {
        h2 { "Controls" }
        @if let Some(controls) = &run.controls {
            p {
                @if controls.passed {
                    (tag(Tone::Good, "passed"))
                } @else {
                    (tag(Tone::Bad, "failed"))
                }
                @if let Some(diagnosis) = controls.diagnosis {
                    " " (tag(Tone::Bad, &diagnosis.to_string()))
                }
                " " (controls.message)
            }
            (levels(run, controls))
        } @else {
            p { "The run stopped before its controls ended." }
        }
    }
}

fn levels(run: &Run, controls: &Controls) -> Markup {
    let (levels, unit) = (&controls.times, run.device.unit);
    let single_loads = !run.device.tests_l1();
    let checks: &[(&str, f64, &str)] = if single_loads {
        &[
            ("Empty", levels.empty, "Two clock readings with no load between."),
            ("L1 hit", levels.l1_hit, "A plain load of a line just loaded."),
            ("Must hit", levels.must_hit, "A load past L1 of a line just loaded."),
            (
                "Must miss",
                levels.must_miss,
                "A first load, after reading several times the size of L2.",
            ),
        ]
    } else {
        &[
            ("Must hit", levels.must_hit, "One load of a short ring of adjacent lines."),
            (
                "Must miss",
                levels.must_miss,
                "One load of a ring with more lines in one set than any L1d has ways.",
            ),
        ]
    };
    let l3 = levels
        .l3_hit
        .map(|time| ("L3 hit", time, "A line that has left L2, but not the Infinity Cache."));
    let rows = html! {
        @for (name, value, meaning) in checks.iter().chain(&l3) {
            tr { td { (name) } td { (figure(*value)) " " (unit) } td.prose { (meaning) } }
        }
    };
    let variants = html! {
        @for control in &controls.variants {
            tr {
                td { (control.variant) }
                td { (figure(control.reload)) " " (unit) }
                td {
                    (match control.served_by { Level::L1 => "L1", Level::L2 => "L2",
                    Level::Memory => "beyond L2" })
                }
            }
        }
    };
    html! {
        (table(&["Control", if run.device.simulated { "Simulated median" } else { "Median" },
            "What is timed"], rows))
        @if single_loads {
            p.faint {
                "These are single loads, and include the timer's cost. One line's hits vary by "
                (figure(levels.noise)) " " (unit) " (standard deviation)"
                @if levels.wander > 0.0 {
                    ", and move by up to " (figure(levels.wander)) " between dispatches"
                }
                ". A load counts as a miss from " (figure(levels.margin)) " " (unit) " above its own line's hit, and as \
                 unclear from " (figure(levels.ceiling)) "."
            }
            @if !controls.variants.is_empty() {
                details {
                    summary { "What serves a second load, by variant" }
                    (table(&["Variant", "Second load", "Served by"], variants))
                }
            }
        }
    }
}

pub fn origins(run: &Run) -> Markup {
    let (device, geometry) = (&run.device, &run.config.geometry);
    let (level, table_of) = (cache_level(device), &device.l2);
    let origin = origin_tag(device.simulated);
    let clock = if device.simulated {
        "The simulator's model."
    } else if is_sheet(run) {
        "The device's own clock, without a profiler; for bytes a second, the host's."
    } else if run.pad.is_some() {
        "The host's clock, over two dispatches that differ only in their laps."
    } else {
        "The device's own clock, without a profiler."
    };
    // A set that the rest of the run does not bear out is no result.
    let answer = run.ways.as_ref().or(run.probe.as_ref().map(|probe| &probe.ways));
    let answer = answer.or(run.operators.as_ref().map(|all| &all.ways));
    let has_ways = answer.is_none_or(|ways| ways.known().is_some());
    let bytes = |value: u64| Bytes(value).to_string();
    let number = |value: u64| value.to_string();
    let panels = panels(run);
    let figure_row = |name: &str, used: u64, stated: &Figure, spell: fn(u64) -> String| {
        let mut answers = panels.iter().flat_map(|panel| &panel.rows);
        match answers
            .find(|row| row.name.eq_ignore_ascii_case(name) && row.status == Status::Measured)
        {
            Some(row) => html! {
                tr {
                    td { (name) } td { (row.value) } td { (origin) }
                    td.prose { "Before this run, it was taken to be " (spell(used)) "." }
                }
            },
            None => given(name, used, stated, spell),
        }
    };
    let rows = html! {
        tr { td { "Timings" } td { @if run.pad.is_some() && !is_sheet(run) { "in seconds" } @else { "in " (device.unit) } } td { (origin) } td.prose { (clock) } }
        @for set in run.sets.iter().chain(&run.strided_set).filter(|_| has_ways) {
            tr {
                td { "Minimal set" } td { (count(set.ways, "way")) } td { (origin) }
                td.prose {
                    "Verified by timing, in "
                    @if set.tests > 0 { (count(set.tests, "test")) " and " }
                    (count(set.attempts, "attempt"))
                    @if let Some(seconds) = set.seconds { " (" (figure(seconds)) " s)" }
                    ". " (count(set.offsets.len(), "line")) " of it are known."
                }
            }
        }
        @if let Some(stage) = &run.counters {
            tr {
                td { "Counters" }
                td { (stage.source.as_deref().unwrap_or("none")) }
                td {
                    @if stage.source.is_some() && stage.reason.is_none() {
                        (origin)
                    } @else {
                        (tag(Tone::Neutral, "unchecked"))
                    }
                }
                td.prose {
                    @if let Some(reason) = &stage.reason { (reason) " " }
                    @if let Some(counts) = stage.counts_per_miss {
                        "A missing load adds " (figure(counts)) " to the miss counter. "
                    }
                    @if let Some(background) = stage.background {
                        "An empty dispatch counts " (figure(background)) " misses."
                    }
                }
            }
        }
        (given(&format!("{level} size"), geometry.size, &table_of.size, bytes))
        (figure_row("Line", geometry.line, &table_of.line, bytes))
        (figure_row("Ways", geometry.ways.into(), &table_of.ways, number))
        (figure_row("Banks", geometry.banks.into(), &table_of.banks, number))
        (figure_row("Interleave", geometry.interleave, &table_of.interleave, bytes))
        @if !run.points.is_empty() {
            tr {
                td {
                    "Model's policy"
                }
                td { (run.config.policy.name()) } td { (tag(Tone::Neutral, "assumed")) }
                td.prose { "Only the predicted miss rates rest on it." }
            }
        }
    };
    html! {
        h2 { @if device.simulated { "Simulated and assumed" } @else { "Measured and assumed" } }
        p {
            "Only a row marked " (origin) " is a result of this run. The others were known or \
             assumed beforehand; computed addresses and the model rest on them."
        }
        (table(&["Figure", "Value", "Status", "Source"], rows))
    }
}

/// One figure of the geometry that was used, which a flag may have put in place of the device's.
fn given(name: &str, used: u64, stated: &Figure, spell: fn(u64) -> String) -> Markup {
    let grade = match stated.grade {
        _ if used != stated.value => "assumed",
        Grade::Documented => "documented",
        Grade::Inferred => "inferred",
        Grade::Assumed => "assumed",
        Grade::Reported => "reported",
    };
    let source = stated.source.strip_prefix(&format!("{grade}: ")).unwrap_or(&stated.source);
    html! {
        tr {
            td { (name) } td { (spell(used)) } td { (tag(Tone::Neutral, grade)) }
            td.prose {
                @if used == stated.value { (source) }
                @else {
                    "Set for this run, in place of " (spell(stated.value)) " (" (stated.source) ")."
                }
            }
        }
    }
}
