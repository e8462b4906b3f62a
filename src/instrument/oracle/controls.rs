//! The timing controls: empty, must-hit and must-miss. They give a scale, or the likely cause of none.

use super::scale::{Excess, Load, Scale};
use super::wander::{RELOADS, SureHits};
use crate::cache::{Geometry, PAGE, Target};
use crate::error::Result;
use crate::instrument::rig::Rig;
use crate::instrument::sampling;
use crate::instrument::stats::{histogram, median, middle_mean, quantile};
use crate::instrument::subject::Subject;
use crate::kernel::Variant;
use crate::pattern::{Program, Step, TRACE_STEPS, twice};
use crate::record::{
    ControlLoads, ControlTimes, Diagnosis, HistogramBin, Level, Memory, VariantControl,
};

const CONTROL_LINES: u64 = 128;
/// An odd number of 256 B blocks, so that the control lines spread over banks and sets.
const CONTROL_SPACING: u64 = 31 * 256;
const VARIANT_LINES: usize = 16;
/// Floods, in quarters of the nominal size. The smaller one spares the level behind L2, such as
/// the other half of an H100's, whose answer costs under half of what memory's does.
const FLOOD_QUARTERS: [u64; 2] = [3, 16];
/// Dispatches may land on different compute units, so hits are timed over several.
const DISPATCHES: usize = 3;
const WANDER_DISPATCHES: usize = 16;
/// Dispatches whose first few loads miss, and those loads.
const WAKINGS: (usize, usize) = (8, 4);
/// From a control line to one that no round uses.
const SPARE: u64 = 512;
/// The first loads of another variant are spread over so many dispatches, to average the wander out.
const COLD_DISPATCHES: usize = 8;
/// A burst of other work, or a step in the clock, may spoil the controls once or twice.
const TRIES: usize = 3;

pub struct Outcome {
    pub scale: Scale,
    pub failure: Option<Diagnosis>,
    pub histogram: Vec<HistogramBin>,
    pub loads: ControlLoads,
    /// Whose [`lines`] it used.
    pub round: u64,
}

/// Lines in the first half of the first page. Seven rounds in a row each get others.
pub fn lines(round: u64) -> Vec<u64> {
    (1..=CONTROL_LINES).map(|line| line * CONTROL_SPACING + round % 7 * 1024).collect()
}

/// A read of four times the nominal size, clear of the first page.
pub fn flood(geometry: &Geometry) -> Step {
    read_quarters(geometry, 16)
}

fn read_quarters(geometry: &Geometry, quarters: u64) -> Step {
    Step::Read { start: PAGE, lines: (quarters * geometry.size / 4 / geometry.line).max(1) as u32 }
}

/// Loads `before`, reads `flood`, and gives the time of each of `lines` after that, beside that of a
/// hit on it in the same dispatch.
fn after_flood(
    rig: &mut Rig,
    subject: &Subject,
    before: &[u64],
    flood: Step,
    lines: &[u64],
) -> Result<Vec<Load>> {
    let timed = |lines: &[u64]| Vec::from_iter(lines.iter().copied().map(Step::Time));
    // One more timed load refills the TLB and fetches the timing code.
    let steps = [timed(before), vec![flood, Step::Time(0)], timed(lines), timed(&twice(lines))];
    let program = Program::Evict { steps: steps.concat(), stride: subject.geometry.line };
    let times = rig.time(&program, subject.variant)?;
    let (first, again) = times[before.len() + 1..].split_at(lines.len());
    Ok(first
        .iter()
        .zip(again.chunks(2))
        .map(|(&time, pair)| Load { time, hit_time: pair[1] })
        .collect())
}

/// A first load of each of `lines`, which must not have been loaded of late.
pub fn first_loads(rig: &mut Rig, subject: &Subject, lines: &[u64]) -> Result<Vec<Load>> {
    after_flood(rig, subject, &[], flood(&subject.geometry), lines)
}

/// What the first misses of a dispatch add to a hit, on lines beside `lines` that a flood has just
/// evicted. On an MI100 half of them take 350 cycles more than later ones.
fn waking_misses(rig: &mut Rig, lines: &[u64], variant: Variant) -> Result<Vec<f64>> {
    let (spare, mut excess) = (Vec::from_iter(lines.iter().map(|line| line + SPARE)), Vec::new());
    for lines in spare.chunks(WAKINGS.1).take(WAKINGS.0) {
        let times = rig.time(&Program::trace(vec![0], twice(lines)), variant)?;
        excess.extend(times.chunks(2).map(|pair| pair[0] - pair[1]));
    }
    Ok(excess)
}

/// For each line, the times of `N` loads that follow a first one.
fn reloads<const N: usize>(
    rig: &mut Rig,
    lines: &[u64],
    variant: Variant,
) -> Result<Vec<[f64; N]>> {
    let mut reloads = Vec::new();
    for batch in lines.chunks(TRACE_STEPS / (N + 1)) {
        let timed = batch.iter().flat_map(|&line| std::iter::repeat_n(line, N + 1)).collect();
        let times = rig.time(&Program::trace(vec![batch[0]], timed), variant)?;
        reloads.extend(times.chunks(N + 1).map(|times| std::array::from_fn(|nth| times[nth + 1])));
    }
    Ok(reloads)
}

fn reload_time(rig: &mut Rig, lines: &[u64], variant: Variant) -> Result<f64> {
    Ok(median(reloads::<2>(rig, lines, variant)?.as_flattened()))
}

fn sure_hits(rig: &mut Rig, lines: &[u64], variant: Variant) -> Result<SureHits> {
    let dispatches = (0..WANDER_DISPATCHES).map(|_| reloads(rig, lines, variant));
    dispatches.collect::<Result<_>>().map(SureHits)
}

/// Each line's own hit time. Disturbances only ever add time, so the estimate leans low.
pub fn hit_times(rig: &mut Rig, lines: &[u64], variant: Variant) -> Result<Vec<f64>> {
    let mut all = vec![Vec::new(); lines.len()];
    for _ in 0..DISPATCHES {
        let more = reloads::<2>(rig, lines, variant)?;
        all.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
    }
    Ok(all.iter().map(|times| quantile(times, 0.4)).collect())
}

/// Runs the controls on the lines of `round`, which must not have been loaded of late.
fn run_once(rig: &mut Rig, subject: &Subject, round: u64) -> Result<Outcome> {
    let (Subject { variant, geometry, .. }, lines) = (*subject, &lines(round));
    let empty = sampling::empty_time(rig, variant)?;
    if subject.is_l1() {
        // A dispatch starts with an empty L1, and what it misses there should come from the next level.
        rig.time(&Program::trace(lines.clone(), Vec::new()), variant)?;
    }
    let cold = first_loads(rig, subject, lines)?;
    let waking = waking_misses(rig, lines, variant)?;
    let own = hit_times(rig, lines, variant)?;
    let mut evicted = Vec::new();
    for quarters in FLOOD_QUARTERS {
        evicted.push(after_flood(rig, subject, lines, read_quarters(&geometry, quarters), lines)?);
    }
    let hits = sure_hits(rig, lines, variant)?;
    // Drift moves the times once, and wander does so again.
    let wander = match hits.wander() {
        0.0 => 0.0,
        wander => wander.min(sure_hits(rig, lines, variant)?.wander()),
    };
    let raw = |loads: &Vec<Load>| Vec::from_iter(loads.iter().map(|load| load.time));
    let last = |lines: &Vec<[f64; RELOADS]>| lines.iter().map(|own| own[RELOADS - 1]).collect();
    let loads = ControlLoads {
        offsets: lines.clone(),
        must_hit: hits.0.iter().map(last).collect(),
        must_miss: raw(&cold),
        evicted: evicted.iter().map(raw).collect(),
    };
    let in_evict = median(&Vec::from_iter(cold.iter().map(|load| load.hit_time)));
    let timers = if subject.is_l1() { (in_evict - median(&own)).abs() } else { 0.0 };
    // As if from a dispatch in which each line had its own hit time.
    let steadied = |loads: &Vec<Load>| {
        let time =
            |(load, own): (&Load, &f64)| load.time - (load.hit_time - own).clamp(-wander, wander);
        Vec::from_iter(loads.iter().zip(&own).map(time))
    };
    let (cold, mut evicted) = (steadied(&cold), Vec::from_iter(evicted.iter().map(steadied)));
    let last_hits = loads.must_hit.concat();
    let over_own = |times: &Vec<f64>| {
        times.iter().zip(own.iter().cycle()).map(|(time, own)| time - own).collect()
    };
    let excess = Excess {
        hits: over_own(&last_hits),
        cold: over_own(&cold),
        waking,
        evicted: evicted.iter().map(over_own).collect(),
    };
    let times = ControlTimes {
        empty,
        l1_hit: reload_time(rig, lines, Variant::PLAIN)?,
        must_hit: median(&own),
        must_miss: median(&cold),
        noise: hits.noise(),
        wander,
        timers,
        ..ControlTimes::default()
    };
    let (mut scale, failure) = Scale::fit(times, variant, excess);
    // On a coarse clock, times look noisy or uncached whatever the cache does.
    let failure =
        failure.map(|other| loads.coarse_step(empty).map_or(other, |_| Diagnosis::CoarseClock));
    let flooded = evicted.pop().unwrap_or_default();
    let threshold = times.must_hit + scale.times.margin;
    let missed = Vec::from_iter(flooded.iter().copied().filter(|&time| time > threshold));
    let has_l3 = rig.describe().l3.is_some() && !subject.is_l1() && 4 * missed.len() > lines.len();
    scale.times.l3_hit = Some(middle_mean(&missed))
        .filter(|&time| has_l3 && scale.times.separates(time, middle_mean(&cold)));
    // With all the hits, the misses' bars would be too small to see.
    let (some_hits, misses) =
        (Vec::from_iter(last_hits.into_iter().step_by(3)), [cold, flooded].concat());
    Ok(Outcome { scale, failure, histogram: histogram(&some_hits, &misses), loads, round })
}

/// Runs the controls, and again while they fail, on the lines of `round` and of those after it.
pub fn run(rig: &mut Rig, subject: &Subject, round: u64) -> Result<Outcome> {
    let mut outcome = run_once(rig, subject, round)?;
    for _ in 1..TRIES {
        if outcome.failure.is_some() {
            outcome = run_once(rig, subject, outcome.round + 1)?;
        }
    }
    Ok(outcome)
}

/// Runs the controls for the first time. If the variant is `l2`, it leaves no line in L2, and another
/// that passes L1 by does, that one takes its place.
pub fn first(rig: &mut Rig, subject: &mut Subject, target: &'static Target) -> Result<Outcome> {
    let mut outcome = run(rig, subject, 0)?;
    if subject.is_l1() {
        return Ok(outcome);
    }
    let times = outcome.scale.times;
    let is_faster = |time: f64| times.separates_medians(time, times.must_miss);
    if outcome.failure == Some(Diagnosis::Uncached) && subject.variant == Variant::l2(target) {
        for variant in
            Variant::all(target).into_iter().filter(|variant| variant.bypasses_l1(target))
        {
            if variant != subject.variant && is_faster(reload_time(rig, &lines(0), variant)?) {
                subject.variant = variant;
                let outcome = run(rig, subject, outcome.round + 1)?;
                return check_l1(rig, subject, target, outcome);
            }
        }
        if subject.memory == Memory::Device
            && is_faster(times.l1_hit)
            && is_faster(past_l1(rig, subject, target, Variant::PLAIN)?)
        {
            outcome.failure = Some(Diagnosis::NotAllocating);
        }
    }
    check_l1(rig, subject, target, outcome)
}

/// If plain loads are no faster than the subject's, either both reach L2 or neither does. Lines
/// pushed out of L1 alone tell which: they get slower only if L1 had been serving them.
fn check_l1(
    rig: &mut Rig,
    subject: &Subject,
    target: &Target,
    mut outcome: Outcome,
) -> Result<Outcome> {
    let times = outcome.scale.times;
    if outcome.failure.is_none()
        && !times.separates_medians(times.l1_hit, times.must_hit)
        && times.separates_medians(times.must_hit, past_l1(rig, subject, target, subject.variant)?)
    {
        outcome.failure = Some(Diagnosis::ServedByL1);
    }
    Ok(outcome)
}

/// The time to reload a line that has been pushed out of L1, but not of L2.
fn past_l1(rig: &mut Rig, subject: &Subject, target: &Target, variant: Variant) -> Result<f64> {
    let ((l1_size, line), lines) = (target.l1, lines(0));
    let pushing = ((4 * l1_size).min(subject.geometry.size / 2) / line).max(1) as u32;
    let subject = Subject { variant, geometry: Geometry { line, ..subject.geometry }, ..*subject };
    let push = Step::Read { start: PAGE, lines: pushing };
    let loads = after_flood(rig, &subject, &lines, push, &lines)?;
    Ok(median(&Vec::from_iter(loads.iter().map(|load| load.time))))
}

/// What the cheaper first loads under `variant` add to a hit. The lines of `round` are moved to the
/// buffer's last page, which no flood reads.
pub fn cold_excess(rig: &mut Rig, subject: &Subject, variant: Variant, round: u64) -> Result<f64> {
    let page = (rig.buffer() / PAGE - 1) * PAGE;
    let lines = Vec::from_iter(lines(round).iter().map(|line| page + line));
    first_loads(rig, subject, &[])?;
    let mut sum = 0.0;
    for lines in lines.chunks(lines.len() / COLD_DISPATCHES) {
        let times = rig.time(&Program::trace(vec![page], lines.into()), variant)?;
        // Under another variant a reload need not hit, or may hit L1.
        let hits = hit_times(rig, lines, subject.variant)?;
        let excess = times.iter().zip(hits).map(|(time, hit)| time - hit);
        sum += quantile(&Vec::from_iter(excess), 0.25);
    }
    Ok(sum / COLD_DISPATCHES as f64)
}

/// What serves a reload under each variant, on lines that no other variant has brought in.
pub fn of_variants(
    rig: &mut Rig,
    scale: &Scale,
    subject: &Subject,
    variants: &[Variant],
) -> Result<Vec<VariantControl>> {
    let untouched: Vec<u64> = lines(0).iter().map(|line| PAGE / 2 + line).collect();
    let control = |(&variant, lines): (&Variant, &[u64])| {
        // A variant that drops what it hits misses on every other load.
        let reloads = reloads::<2>(rig, lines, variant)?;
        let [second, third] =
            [0, 1].map(|nth| median(&Vec::from_iter(reloads.iter().map(|times| times[nth]))));
        let reload = second.max(third);
        // The times may have drifted since the controls.
        let hit_time = reload_time(rig, lines, subject.variant)?;
        let served_by = scale.level(Load { time: reload, hit_time }).unwrap_or(Level::L2);
        let served_by = subject.recorded(served_by);
        Ok(VariantControl { variant: variant.to_string(), reload, served_by })
    };
    variants.iter().zip(untouched.chunks(VARIANT_LINES).cycle()).map(control).collect()
}
