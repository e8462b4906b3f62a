//! Throughput against pad for each variant, with the advice and the kernel's text.

mod finding;
mod points;

use crate::record::{Cause, Run, Tune, TuneAdvice};
use crate::report::wording::{ABSENT, count, list, printable, series, yes_or_no};
use crate::report::{Block, Fact, Section, Value, pads};

pub const FILE: &str = "tune.csv";

pub fn of(run: &Run) -> Option<Section> {
    let tune = run.tune.as_ref()?;
    let mut remarks = finding::details(tune);
    let name = |nth| if nth == 0 { "the kernel as it is" } else { "the cure" }.to_owned();
    remarks.extend(pads::counted(run, &tune.counted, name));
    let overview = points::best(tune);
    let all = format!("All {}", count(tune.points.len(), "point"));
    Some(Section {
        anchor: "kernel",
        title: "Kernel",
        finding: finding::sentence(&run.device, tune),
        introduction: format!(
            "The whole card makes the loads and stores of a kernel file, over and over, with a pad \
             added to the size `{}`. Throughput counts the bytes that the accesses name.",
            tune.vary
        ),
        answers: answers(tune),
        overview: Some(overview.clone()),
        remarks: remarks.into_iter().map(Block::Paragraph).collect(),
        evidence: vec![
            Block::Plots(vec![points::plot(tune)]),
            listing(tune),
            Block::Table(overview),
            Block::Folded(all, vec![Block::Table(points::table(tune, |_| true))]),
        ],
        curves: vec![points::curve(tune)],
        files: vec![(FILE, points::file(tune))],
        workload: vec![
            ("Kernel", tune.kernel.clone()),
            ("Accesses", list(tune.accesses.iter().map(|access| &access.text))),
            ("Sizes set", list(&tune.set)),
            ("Varied", format!("{} = {}", tune.vary, tune.value)),
        ],
        method: "The kernel file's own grid and blocks, by the host's clock over two rows of launches \
            that differ only in their number.",
        ..Section::default()
    })
}

fn listing(tune: &Tune) -> Block {
    let line = |(number, text): (usize, &String)| {
        let is_here = |&&nth: &&usize| tune.accesses.get(nth).is_some_and(|own| own.line == number);
        let culprits = Vec::from_iter(tune.access.known().into_iter().flatten().filter(is_here));
        (
            printable(text),
            (!culprits.is_empty()).then(|| format!("suffers: access {}", list(culprits))),
        )
    };
    Block::Marked((1..).zip(&tune.text).map(line).collect())
}

fn answers(tune: &Tune) -> Vec<Fact> {
    let or_none = |text: String| if text.is_empty() { "none".to_owned() } else { text };
    let causes = |all: &Vec<Cause>| or_none(series(all, "and"));
    let slow = Fact::exact("slow", "whether any pad or bits are faster", &tune.slow, |own| {
        yes_or_no(*own)
    });
    let meaning = "the accesses that suffer, counted from 0";
    let mut access = Fact::exact("access", meaning, &tune.access, |all| or_none(list(all)));
    if tune.slow.known() != Some(&true) {
        access.reason.clear();
    }
    let mut answers = vec![
        // The cause gives the same reason, or a fuller one.
        Fact { reason: String::new(), ..slow },
        Fact::exact("cause", "why the kernel is slow", &tune.cause, causes),
        access,
        advice(tune),
    ];
    let rate = |point| pads::rate_fact(points::label(tune, point), point.throughput.rate);
    answers.extend(tune.points.iter().map(rate));
    answers
}

fn advice(tune: &Tune) -> Fact {
    let fact = |shown| Fact::new("advice", "what cures it, and its gain", shown);
    let Some(advice @ TuneAdvice { pad, variant, gain, .. }) = &tune.advice else {
        return fact(ABSENT.to_owned());
    };
    fact(if advice.changes_anything() { finding::remedy(tune, advice) } else { "none".to_owned() })
        .with("pad", "pad", Value::exactly(pad))
        .with("variant", "variant", Value::exactly(variant))
        .with("gain", "gain", Value::about(gain.low, gain.high))
}
