//! What Accel-Sim's log of a sweep shows, beside what the card did.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::sweep::{self, Laps, Pass};
use crate::error::{Error, Result};
use crate::export::card::{Card, Level};
use crate::profiler::read::CYCLES;
use crate::profiler::{Dispatch, Format, Profile};
use crate::record::{CliffStep, LevelName, Run};
use crate::report::wording::{count, figure, marked_name, series};
use crate::units::Bytes;

/// Latencies agree within this share of the card's.
pub const TOLERANCE: f64 = 0.05;

#[derive(Serialize)]
pub struct Comparison<'a> {
    #[serde(skip)]
    pub(super) run: &'a Run,
    /// In one sentence.
    pub(super) finding: String,
    pub(super) figures: Vec<Figure>,
    /// By ascending length.
    pub(super) rings: Vec<Ring>,
}

#[derive(Serialize)]
pub struct Figure {
    pub name: &'static str,
    pub card: Side,
    pub simulator: Side,
    /// Absent if either side cannot tell.
    pub agrees: Option<bool>,
}

/// Cycles, lines or bytes, if they are known exactly, and what is known in words.
#[derive(Default, Serialize)]
pub struct Side {
    pub value: Option<f64>,
    pub text: String,
}

#[derive(Serialize)]
pub struct Ring {
    pub lines: u32,
    /// The probe's ring of this length, if it had one.
    pub card: Option<CliffStep>,
    pub simulator: CliffStep,
}

impl<'a> Comparison<'a> {
    pub fn new(run: &'a Run, log: &Profile) -> Result<Self> {
        let card = Card::with_shape(run)?;
        let kernels = Kernels(log.dispatches.iter().map(|own| (&*own.kernel, own)).collect());
        let lengths =
            BTreeSet::from_iter(kernels.0.keys().filter_map(|name| sweep::lines_of(name)));
        let steps = Vec::from_iter(lengths.into_iter().filter_map(|lines| kernels.ring(lines)));
        if log.format != Format::GpgpuSim || steps.is_empty() {
            return Err(Error::input(
                "the log has no whole ring of a sweep; simulate the traces of `setclash emit --accel-sim --run RUN`, and keep all that Accel-Sim prints. A log of sequences goes to `setclash seq --accel-sim`",
            ));
        }
        let served = |rate| steps.iter().find(|own| own.miss_rate == Some(rate));
        let served = |rate| served(rate).map(|own| own.latency);
        let conflicting = card.l2.ways.value + 1;
        let overflow = |steps: &[CliffStep]| {
            steps.iter().find(|own| u64::from(own.lines) == conflicting).map(|own| own.latency)
        };
        let cycles = |level: Option<&Level>| level.map(|own| own.latency.value);
        let figures = vec![
            first_conflict(conflicting, &steps),
            kernels.size(card.l2.size.value),
            latency("L1 hit", cycles(card.nearest_level()), kernels.l1_hit()),
            latency("L2 hit", cycles(card.level(LevelName::L2)), served(0.0)),
            latency("memory", cycles(card.level(LevelName::Memory)), served(1.0)),
            // A level between L2 and memory may serve it, and the overlay has none.
            latency("ring of ways + 1", overflow(cliff(run)), overflow(&steps)),
        ];
        let ring = |&simulator: &CliffStep| {
            let card = cliff(run).iter().find(|own| own.lines == simulator.lines).copied();
            Ring { lines: simulator.lines, card, simulator }
        };
        let rings = steps.iter().map(ring).collect();
        Ok(Self { finding: finding(run, &figures), run, figures, rings })
    }
}

/// The probe's rings in one set of the card.
pub fn cliff(run: &Run) -> &[CliffStep] {
    run.probe.as_ref().map_or(&[], |probe| &probe.evidence.cliff)
}

/// A log's, by name.
struct Kernels<'a>(HashMap<&'a str, &'a Dispatch>);

impl Kernels<'_> {
    /// The cycles, the hits and the misses that the long kernel has more than the short one.
    fn difference(&self, name: impl Fn(Laps) -> String) -> Option<[f64; 3]> {
        let figures = |laps| {
            let kernel = self.0.get(&*name(laps))?;
            let (hits, misses) = kernel.lookups()?;
            Some([kernel.value(CYCLES)?, hits as f64, misses as f64])
        };
        let (short, long) = (figures(Laps::Short)?, figures(Laps::Long)?);
        Some([0, 1, 2].map(|nth| long[nth] - short[nth])).filter(|more| more[0] > 0.0)
    }

    fn ring(&self, lines: u32) -> Option<CliffStep> {
        let [cycles, hits, misses] =
            self.difference(|laps| sweep::ring_name(lines.into(), laps))?;
        let loads = sweep::timed_loads(lines) as f64;
        // Otherwise L2 saw more than the ring, such as the fetches of its code.
        let miss_rate = (hits + misses == loads).then_some(misses / loads);
        Some(CliffStep { lines, latency: cycles / loads, miss_rate })
    }

    fn l1_hit(&self) -> Option<f64> {
        let [cycles, hits, misses] = self.difference(sweep::l1_name)?;
        (hits + misses == 0.0).then_some(cycles / sweep::timed_loads(1) as f64)
    }

    fn size(&self, card: u64) -> Figure {
        let size = self.0.keys().filter_map(|name| sweep::size_of(name)).min().unwrap_or(0);
        let lookups = |pass| self.0.get(&*sweep::pass_name(size, pass))?.lookups();
        let bytes = |bytes| Side { value: Some(bytes as f64), text: Bytes(bytes).to_string() };
        let bound = |side: &str| Side { value: None, text: format!("{side} {}", Bytes(size)) };
        let (simulator, agrees) = match (lookups(Pass::Second), lookups(Pass::Again)) {
            (Some((1.., 0)), Some((0, 1..))) => (bytes(size), Some(size == card)),
            (Some((1.., 0)), Some((1.., _))) => {
                (bound("more than"), (size >= card).then_some(false))
            }
            (Some((_, 1..)), _) => (bound("less than"), (size <= card).then_some(false)),
            _ => (Side::default(), None),
        };
        Figure { name: "size", card: bytes(card), simulator, agrees }
    }
}

/// The shortest ring that misses, which on the card has `card` lines.
fn first_conflict(card: u64, steps: &[CliffStep]) -> Figure {
    let misses = |step: &&CliffStep| step.miss_rate.is_some_and(|rate| rate > 0.0);
    let most = steps.iter().find(misses).map(|step| u64::from(step.lines));
    let fitting =
        steps.iter().take_while(|step| !misses(step)).filter(|own| own.miss_rate.is_some());
    let least = fitting.last().map_or(1, |step| u64::from(step.lines) + 1);
    let lines = |lines| Side { value: Some(lines as f64), text: count(lines, "line") };
    let simulator = match most {
        Some(most) if most == least => lines(most),
        Some(most) => Side { value: None, text: format!("{least} to {most} lines") },
        None => Side { value: None, text: format!("{least} or more lines") },
    };
    let agrees = match (least..=most.unwrap_or(u64::MAX)).contains(&card) {
        true => simulator.value.map(|_| true),
        false => Some(false),
    };
    Figure { name: "first ring that misses", card: lines(card), simulator, agrees }
}

fn latency(name: &'static str, card: Option<f64>, simulator: Option<f64>) -> Figure {
    let side = |value: Option<f64>| Side {
        value,
        text: value.map(|cycles| format!("{} cycles", figure(cycles))).unwrap_or_default(),
    };
    let agrees = card.zip(simulator).map(|(card, own)| (own - card).abs() <= TOLERANCE * card);
    Figure { name, card: side(card), simulator: side(simulator), agrees }
}

fn finding(run: &Run, figures: &[Figure]) -> String {
    let named = |agrees| {
        Vec::from_iter(figures.iter().filter(|own| own.agrees == agrees).map(|own| own.name))
    };
    let (same, other, open) = (named(Some(true)), named(Some(false)), named(None));
    let mut sentence = format!(
        "Accel-Sim agrees with {} in {} of {}",
        marked_name(&run.device),
        same.len(),
        count(figures.len(), "figure")
    );
    for (names, words) in [(other, "they differ in"), (open, "nothing compares")] {
        sentence
            .extend((!names.is_empty()).then(|| format!("; {words}: {}", series(names, "and"))));
    }
    sentence + "."
}
