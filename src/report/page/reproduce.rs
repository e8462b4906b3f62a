//! How to repeat a run: its command, its launch shape and every parameter.

use maud::{Markup, html};

use crate::limits;
use crate::record::Backend;
use crate::report::block::Block;
use crate::report::markup::{definitions, encode_path};
use crate::report::section::Report;
use crate::report::wording::{figure, list, shell_command};

pub fn blocks(report: &Report) -> Vec<Block> {
    let run = report.run;
    let mut blocks = vec![Block::Code(shell_command(&run.command))];
    let caveats = [
        (
            !run.device.simulated && !run.sets.is_empty(),
            "A found set holds for one allocation only, so a new run finds other lines, and their \
             hit times may differ.",
        ),
        (
            !run.resumed.is_empty(),
            "This run was resumed, each time in a new allocation: its figures do not all share the \
             same physical pages.",
        ),
    ];
    blocks.extend(caveats.iter().filter(|own| own.0).map(|own| Block::Paragraph(own.1.to_owned())));
    for (set, nth) in run.sets.iter().chain(&run.strided_set).zip(1..) {
        let minimal = set.offsets.iter().take(set.ways.min(limits::WAYS) as usize + 1);
        let offsets = Block::Code(list(minimal.map(|offset| format!("{offset:#x}"))));
        blocks.push(Block::Folded(format!("Offsets of minimal conflict set {nth}"), vec![offsets]));
    }
    blocks
}

pub fn parameters(report: &Report, beside: &[&str]) -> Markup {
    let (run, device) = (report.run, &report.run.device);
    let mut entries = vec![
        ("setclash", run.version.clone()),
        ("Started", run.started.clone()),
        ("Resumed", list(&run.resumed)),
        ("Seed", run.seed.to_string()),
        ("Launch shape", launch_shape(report)),
    ];
    for section in &report.sections {
        for entry in section.workload.iter().chain(&section.parameters) {
            entries.extend((!entries.contains(entry)).then(|| entry.clone()));
        }
    }
    let clock = device.clock_mhz.map(|rate| format!("{} MHz", figure(rate)));
    entries.extend([
        ("Counters", run.config.counters.clone()),
        ("Nominal clock", clock.unwrap_or_default()),
        ("Driver", device.driver.clone().unwrap_or_default()),
    ]);
    entries.extend(device.details.iter().map(|(name, value)| (name.as_str(), value.clone())));
    html! {
        (definitions(&entries))
        p { "Beside this page:" @for name in beside { " " a href=(encode_path(name)) { (name) } } }
    }
}

fn launch_shape(report: &Report) -> String {
    if report.run.device.simulated {
        return "None: the simulator's model gives the time of each load and step.".to_owned();
    } else if report.run.device.backend == Backend::Cpu {
        return "One thread, with one dependent load at a time.".to_owned();
    }
    let sections = Vec::from_iter(report.sections.iter().filter(|own| !own.method.is_empty()));
    let alike = sections.chunk_by(|a, b| a.method == b.method);
    let methods = alike.map(|some| match sections.len() == some.len() {
        true => some[0].method.to_owned(),
        false => format!("{}: {}", list(some.iter().map(|section| section.title)), some[0].method),
    });
    Vec::from_iter(methods).join(" ")
}
